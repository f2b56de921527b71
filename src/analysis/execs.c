#include "analysis/execs.h"

#include "base/bits.h"
#include "system/cut.h"

#include <stdlib.h>

/* Each number is 0 until it is known. */
struct program_marks {
    uint64_t exec_id;
    uint64_t dumped_trace; /* From the UUID of the last trace that had a state dump. */
    int64_t dumping_tid;
};

struct listed_thread {
    const struct thread *thread;
    struct listed_thread *next;
};

struct program {
    struct program_marks marks;
    const struct model_facts *model; /* The last to give its exec id; may be NULL. */
    struct listed_thread *threads;
};

enum exec_sign exec_sign_of(struct conventions *conventions, const struct event_class *cls, runnel_error *err)
{
    struct class_facts facts;
    if (!cls->identity.name || !conventions_class(conventions, cls, &facts, err))
        return SIGN_NONE;
    if (facts.sched && facts.sched->kind == SCHED_EXEC)
        return SIGN_EXEC;
    if (strcmp(cls->identity.name, "lttng_ust_statedump:start") == 0)
        return SIGN_STATE_DUMP;
    return model_is_from(facts.model->model, "runnel-rt") ? SIGN_EXEC_ID : SIGN_NONE;
}

static struct program *program_of(struct execs *execs, const struct process *process, runnel_error *err)
{
    struct program *program = ARRAY_AT(&execs->programs, struct program, process->index);
    if (!program)
        fail_memory(err);
    return program;
}

static bool observe_exec_id(struct program *program, const struct model_facts *model)
{
    const struct env_entry *entry = program->model == model ? NULL : model_env(model->model, "exec_id");
    const uint64_t id = entry && !entry->text ? entry->number.low : 0, known = program->marks.exec_id;
    program->model = model;
    if (!id || id == known)
        return false;
    if (known)
        program->marks = (struct program_marks){ 0 };
    program->marks.exec_id = id;
    return known != 0;
}

/* The sessions of different daemons are served by different threads. */
static bool observe_state_dump(struct program *program, const struct model *model, int64_t tid)
{
    const uint64_t trace = load_le64(model->uuid);
    const struct program_marks *known = &program->marks;
    const bool is_new = known->dumping_tid && known->dumping_tid != tid && known->dumped_trace == trace;
    program->marks = (struct program_marks){ is_new ? 0 : known->exec_id, trace, tid };
    return is_new;
}

bool execs_observe(struct execs *execs, enum exec_sign sign, const struct event_thread *own,
                   runnel_error *err)
{
    const struct model_facts *model = own->stream->model;
    const struct process *process = own->thread ? own->thread->process : NULL;
    struct program *program = process ? program_of(execs, process, err) : NULL;
    if (!program)
        return false;
    const struct thread *thread = own->thread;
    if (sign == SIGN_STATE_DUMP)
        return observe_state_dump(program, model->model,
                                  thread->local_tid > 0 ? thread->local_tid : thread->key.tid);
    execs->last_model = model;
    return observe_exec_id(program, model);
}

void execs_forget_program(struct execs *execs, const struct process *process)
{
    struct program *program = process ? ARRAY_FIND(&execs->programs, struct program, process->index) : NULL;
    if (program)
        *program = (struct program){ .threads = program->threads };
    execs->last_model = NULL;
}

/* Each thread is looked at once, however many execs there are. */
static void list_new_threads(struct execs *execs, const struct threads *threads, runnel_error *err)
{
    for (; execs->listed_threads < threads->count && !failed(err); execs->listed_threads++) {
        const struct thread *thread = threads->list[execs->listed_threads];
        struct program *program = thread->process ? program_of(execs, thread->process, err) : NULL;
        struct listed_thread *listed =
            program ? ARENA_NEW(&execs->arena, struct listed_thread, 1, err) : NULL;
        if (listed) {
            *listed = (struct listed_thread){ thread, program->threads };
            program->threads = listed;
        }
    }
}

void execs_add(struct execs *execs, const struct threads *threads, struct exec exec,
               void (*visit)(void *context, const struct thread *thread), void *context, runnel_error *err)
{
    list_new_threads(execs, threads, err);
    struct program *program = program_of(execs, exec.process, err);
    if (!program || !ARENA_PUSH(&execs->arena, execs->found, execs->found_count, exec, err))
        return;
    visit(context, exec.process->leader);
    /* Threads are followed ahead of this, so some that are listed may be of the new program. */
    for (struct listed_thread **link = &program->threads; *link;) {
        const struct thread *thread = (*link)->thread;
        visit(context, thread);
        if (thread->first_seen < exec.time)
            *link = (*link)->next;
        else
            link = &(*link)->next;
    }
}

static void describe_marks(struct section *section, struct execs *execs, struct process *process)
{
    section_process(section, &process);
    struct program *program = process ? program_of(execs, process, section->err) : NULL;
    section->serializer.is_bad |= !process;
    if (!program)
        return;
    serialize_u64(&section->serializer, &program->marks.exec_id);
    serialize_u64(&section->serializer, &program->marks.dumped_trace);
    serialize_i64(&section->serializer, &program->marks.dumping_tid);
}

void execs_describe_programs(struct section *section, void *context)
{
    struct execs *execs = context;
    const struct threads *threads = &section->system->threads;
    for (size_t i = 0; section_is_saving(section) && i < threads->process_count; i++) {
        const struct program *program = ARRAY_FIND(&execs->programs, struct program, i);
        if (program && (program->marks.exec_id || program->marks.dumping_tid) &&
            threads->processes[i]->is_saved && section_more(section, true))
            describe_marks(section, execs, threads->processes[i]);
    }
    while (section_more(section, false))
        describe_marks(section, execs, NULL);
}

static void describe_exec(struct section *section, struct exec *exec)
{
    section_process(section, &exec->process);
    serialize_i64(&section->serializer, &exec->time);
    section->serializer.is_bad |= !exec->process || exec->time == TIME_NONE;
}

static int earlier_first(const void *left, const void *right)
{
    const struct exec *a = left, *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->process->index, b->process->index);
}

void execs_describe_found(struct section *section, void *context)
{
    struct execs *execs = context;
    const struct cut *cut = section->system->cut_being_saved;
    /* Loading makes the process at once, which would take its id from an earlier one that had it. */
    for (size_t i = 0; section_is_saving(section) && i < execs->found_count; i++) {
        struct exec exec = execs->found[i];
        if (exec.process->is_saved && !exec.process->leader->generation && exec.time >= cut->begin &&
            section_more(section, true))
            describe_exec(section, &exec);
    }
    while (section_more(section, false)) {
        struct exec exec = { 0 };
        describe_exec(section, &exec);
        if (!section->serializer.is_bad)
            ARENA_PUSH(&execs->arena, execs->stored, execs->stored_count, exec, section->err);
    }
    if (execs->stored_count && !section_is_saving(section))
        qsort(execs->stored, execs->stored_count, sizeof *execs->stored, earlier_first);
}

void execs_free(struct execs *execs)
{
    array_free(&execs->programs);
    arena_free(&execs->arena);
}
