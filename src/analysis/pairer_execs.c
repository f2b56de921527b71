/* When a process runs a new program, the spans of its old one can never end. They are reported as open until
 * then, and the new program's spans nest under nothing. */
#include "analysis/pairer_private.h"

struct ending {
    struct pairer *pairer;
    int64_t time;
    runnel_error *err;
};

/* A span that a checkpoint gave may be of a stream that has not been read yet. */
static bool is_of_kernel(struct pairer *pairer, const struct open_span *span, runnel_error *err)
{
    struct conventions *conventions = &pairer->system->conventions;
    const struct model_facts *model = span->stream->model;
    if (!model) {
        const struct event_class *cls =
            span_matcher_class(&conventions->spans, span->action->event_name, err);
        model = cls ? conventions_model(conventions, cls->stream->model, err) : NULL;
    }
    return span->action->family.is_syscall || !model || model->is_kernel;
}

/* The call of execve() itself goes on, with what the kernel does inside it. */
static void end_stack(const struct ending *ending, const struct thread *thread)
{
    struct span_stack *stack = thread ? pairer_thread_stack(ending->pairer, thread) : NULL;
    uint32_t count = stack ? stack->count : 0;
    while (count && is_of_kernel(ending->pairer, &stack->items[count - 1], ending->err))
        count--;
    /* At the time itself, the process already has its new name. */
    if (count)
        pairer_end_as_open(ending->pairer, stack, count, ending->time - 1, ending->err);
}

static void end_thread(void *ending, const struct thread *thread)
{
    end_stack(ending, thread);
    end_stack(ending, thread->local_thread);
}

static void end_process(struct pairer *pairer, struct exec exec, runnel_error *err)
{
    execs_add(&pairer->actions.execs, &pairer->system->threads, exec, end_thread,
              &(struct ending){ pairer, exec.time, err }, err);
}

void pairer_take_stored_execs(struct pairer *pairer, int64_t until, runnel_error *err)
{
    struct execs *execs = &pairer->actions.execs;
    while (execs->stored_taken < execs->stored_count && execs->stored[execs->stored_taken].time <= until) {
        const struct exec exec = execs->stored[execs->stored_taken++];
        execs_forget_program(execs, exec.process);
        end_process(pairer, exec, err);
    }
}

void pairer_follow_program(struct pairer *pairer, enum exec_sign sign, int64_t time,
                           const struct event_thread *own, runnel_error *err)
{
    struct execs *execs = &pairer->actions.execs;
    pairer_take_stored_execs(pairer, time, err);
    if (sign == SIGN_NONE || !own->thread)
        return;
    /* The kernel tells of the other threads' exits too. */
    if (sign == SIGN_EXEC) {
        execs_forget_program(execs, own->thread->process);
        end_thread(&(struct ending){ pairer, time, err }, own->thread);
    } else if (execs_observe(execs, sign, own, err)) {
        end_process(pairer, (struct exec){ own->thread->process, time }, err);
    }
}
