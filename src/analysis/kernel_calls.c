#include "analysis/kernel_calls.h"

#include "system/linux_sched.h"

enum call_kind { CALL_UNBOUND, CALL_NONE, CALL_INTERRUPT, CALL_SYSCALL };

struct call_class {
    enum call_kind kind;
    bool is_end;
    const struct span_action *action; /* NULL for an interrupt that has no span. */
    const char *cause;                /* Of such an interrupt. */
};

void kernel_calls_init(struct kernel_calls *calls, struct pass *pass)
{
    calls->system = pass_system(pass);
    span_actions_init(&calls->actions, pass);
}

void kernel_calls_free(struct kernel_calls *calls)
{
    span_actions_free(&calls->actions);
    plan_cache_free(&calls->classes);
    array_free(&calls->interrupts);
    array_free(&calls->syscalls);
}

static enum call_kind kind_of_family(const struct kernel_calls *calls, const struct span_family *family)
{
    return family->owner == OWNED_BY_CPU                   ? CALL_INTERRUPT
           : family->is_syscall && calls->follows_syscalls ? CALL_SYSCALL
                                                           : CALL_NONE;
}

static struct call_class class_of_other_interrupt(const struct event_class *cls)
{
    bool is_end;
    const struct linux_interrupt *interrupt = linux_interrupt_of(cls->identity.name, &is_end);
    if (!interrupt)
        return (struct call_class){ .kind = CALL_NONE };
    return (struct call_class){ CALL_INTERRUPT, is_end,
                                .cause = interrupt->is_timer ? TIMER_CAUSE : UNNAMED_INTERRUPT };
}

bool kernel_calls_want(struct kernel_calls *calls, const struct event_class *cls, runnel_error *err)
{
    struct call_class found = { .kind = CALL_NONE };
    const struct span_role *role = span_roles_of(&calls->system->conventions.spans, cls, err);
    bool is_paired = role != NULL;
    for (; role && found.kind == CALL_NONE; role = role->next)
        found.kind = kind_of_family(calls, role->family);
    if (found.kind == CALL_NONE && is_paired)
        found = class_of_other_interrupt(cls);
    calls->has_interrupts |= found.kind == CALL_INTERRUPT;
    calls->has_timers |= found.cause && strcmp(found.cause, TIMER_CAUSE) == 0;
    return found.kind != CALL_NONE;
}

static NEVER_INLINE const struct call_class *bind_class(struct kernel_calls *calls, const struct plan *plan,
                                                        runnel_error *err)
{
    struct call_class *own = PLAN_CACHE_ADD(&calls->classes, struct call_class, plan);
    const struct class_actions *actions = own ? span_actions_of(&calls->actions, plan, err) : NULL;
    if (!actions) {
        fail_memory(err);
        return NULL;
    }
    own->kind = CALL_NONE;
    for (const struct span_action *action = actions->first; action && own->kind == CALL_NONE;
         action = action->next)
        *own =
            (struct call_class){ kind_of_family(calls, &action->family), action->is_end, .action = action };
    if (own->kind == CALL_NONE && actions->first)
        *own = class_of_other_interrupt(plan->cls);
    return own;
}

static const char *name_of_begin(struct kernel_calls *calls, const struct call_class *cls,
                                 const runnel_event *event, const struct event_thread *thread,
                                 runnel_error *err)
{
    const struct span_action *action = cls->action;
    if (!action)
        return cls->cause;
    const struct span_name *name =
        action->rule->naming ? span_name_of_event(&calls->actions.names, action->rule->naming, action->name,
                                                  &action->label, action->keys, event, thread, err)
                             : action->name;
    return name ? name->text : NULL;
}

static bool is_still_known(const struct interrupt_stack *stack, const runnel_event *event,
                           const struct event_thread *thread)
{
    return stack->count && event->time >= stack->begin &&
           !loss_window_overlaps(&thread->stream->losses, stack->begin, event->time);
}

static void take_interrupt(struct kernel_calls *calls, const struct call_class *cls,
                           const runnel_event *event, const struct event_thread *thread, runnel_error *err)
{
    struct interrupt_stack *stack = ARRAY_AT(&calls->interrupts, struct interrupt_stack, thread->cpu->index);
    if (!stack) {
        fail_memory(err);
        return;
    }
    if (!is_still_known(stack, event, thread) || stack->count == MOST_NESTED_INTERRUPTS)
        stack->count = 0;
    if (!cls->is_end) {
        stack->begin = stack->count ? stack->begin : event->time;
        stack->names[stack->count++] = name_of_begin(calls, cls, event, thread, err);
    } else if (stack->count && !--stack->count && calls->interrupted) {
        calls->interrupted(calls->context, thread, stack->begin, event->time);
    }
}

static void set_syscall(struct kernel_calls *calls, const struct thread *thread, const char *name,
                        runnel_error *err)
{
    const char **slot = ARRAY_AT(&calls->syscalls, const char *, thread->index);
    if (slot)
        *slot = name;
    else
        fail_memory(err);
}

void kernel_calls_take(struct kernel_calls *calls, const runnel_event *event,
                       const struct event_thread *thread, runnel_error *err)
{
    const struct call_class *cls = plan_cache_has(&calls->classes, event->plan)
                                       ? PLAN_CACHE_GET(&calls->classes, struct call_class, event->plan)
                                       : NULL;
    if (UNLIKELY(!cls || !cls->kind))
        cls = bind_class(calls, event->plan, err);
    if (cls && cls->kind == CALL_INTERRUPT)
        take_interrupt(calls, cls, event, thread, err);
    else if (cls && cls->kind == CALL_SYSCALL && thread->thread)
        set_syscall(calls, thread->thread, cls->is_end ? NULL : name_of_begin(calls, cls, event, thread, err),
                    err);
}

const char *kernel_calls_interrupt(const struct kernel_calls *calls, const runnel_event *event,
                                   const struct event_thread *thread)
{
    const struct interrupt_stack *stack =
        ARRAY_FIND(&calls->interrupts, struct interrupt_stack, thread->cpu->index);
    return stack && is_still_known(stack, event, thread) ? stack->names[stack->count - 1] : NULL;
}

void kernel_calls_forget(struct kernel_calls *calls, const struct thread *thread)
{
    const char **name = ARRAY_FIND(&calls->syscalls, const char *, thread->index);
    if (name)
        *name = NULL;
}

static void describe_interrupts(struct section *section, struct kernel_calls *calls)
{
    for (size_t i = 0;; i++) {
        bool has_more =
            section_is_saving(section) && i < MIN(calls->system->cpu_count, calls->interrupts.capacity);
        const struct cpu *cpu = has_more ? calls->system->cpus[i] : NULL;
        section_cpu(section, &cpu);
        struct interrupt_stack *stack =
            cpu ? ARRAY_AT(&calls->interrupts, struct interrupt_stack, cpu->index) : NULL;
        if (cpu && !stack)
            fail_memory(section->err);
        if (!stack)
            return;
        serialize_i64(&section->serializer, &stack->begin);
        serialize_u32(&section->serializer, &stack->count);
        stack->count = MIN(stack->count, MOST_NESTED_INTERRUPTS);
        for (uint32_t depth = 0; depth < stack->count; depth++)
            section_name(section, &stack->names[depth]);
    }
}

void kernel_calls_describe(struct section *section, void *context)
{
    struct kernel_calls *calls = context;
    const struct threads *threads = &calls->system->threads;
    describe_interrupts(section, calls);
    for (size_t i = 0;; i++) {
        struct thread *thread = section_is_saving(section) && i < threads->count ? threads->list[i] : NULL;
        const char *name = thread ? kernel_calls_syscall(calls, thread) : NULL;
        if (thread && (!name || !thread->is_saved))
            continue;
        section_thread(section, &thread);
        if (!thread)
            return;
        section_name(section, &name);
        set_syscall(calls, thread, name, section->err);
    }
}
