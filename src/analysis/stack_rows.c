#include "analysis/stack_rows.h"

const struct column_def stack_columns[] = {
    COLUMN(struct stack_row, "stack", stack, TEXT, "process;outer;inner, as in a flame graph"),
    COLUMN(struct stack_row, "weight", weight, INTEGER, "its nanoseconds, or the samples of a sampled event"),
    COLUMN(struct stack_row, "name", name, TEXT, "its innermost frame"),
    COLUMN(struct stack_row, "depth", depth, INTEGER, "how many frames follow the process"),
    COLUMN(struct stack_row, "source", source, TEXT, "spans, off-cpu, or the name of the sampled event"),
    COLUMN(struct stack_row, "tid", who.tid, INTEGER, "the thread's id"),
    COLUMN(struct stack_row, "pid", who.pid, INTEGER, "its process's id"),
    COLUMN(struct stack_row, "procname", who.name, TEXT, "its name at the time"),
    COLUMN(struct stack_row, "cpu", who.cpu, INTEGER, "the CPU, for a stack that is no thread's"),
    IDENTITY_COLUMNS(struct stack_row),
};

static void add_rows_of(const struct stack_owner *owner, struct rows *rows, struct buffer *path,
                        runnel_error *err)
{
    for (const struct stack_node *node = &owner->root;
         !failed(err) && (node = stack_node_next(node)) != NULL;) {
        struct stack_row *row = node->self ? ROWS_ADD(rows, struct stack_row, err) : NULL;
        if (!row)
            continue;
        path->size = 0;
        stack_node_add_path(path, node);
        *row = (struct stack_row){ arena_strdup(&rows->texts, buffer_text(path), err),
                                   node->frame->text,
                                   owner->source->name,
                                   (int64_t)node->self,
                                   node->depth - 1,
                                   owner->who };
    }
}

static void add_rows(struct stacks *stacks, runnel_error *err)
{
    struct buffer path = { 0 };
    struct rows *rows = ((struct stack_rows *)stacks)->rows;
    for (size_t i = 0; i < stacks->owner_count; i++) {
        add_rows_of(stacks->owners[i], rows, &path, err);
        if (rows->take_early)
            rows->take_early(rows->context, err);
    }
    buffer_check(&path, err);
    buffer_free(&path);
}

bool stack_rows_begin(struct stack_rows *state, struct pass *pass, bool is_off_cpu,
                      const struct table_request *request, struct rows *rows, runnel_error *err)
{
    state->stacks =
        (struct stacks){ BY_THREAD, is_off_cpu, .is_optional = request->is_optional, .finish = add_rows };
    state->rows = rows;
    return stacks_begin(&state->stacks, pass, err);
}

void stack_rows_free(void *state)
{
    stacks_free(&((struct stack_rows *)state)->stacks);
}
