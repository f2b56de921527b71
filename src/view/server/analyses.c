#include "view/server/analyses.h"

#include "analysis/cpu.h"
#include "analysis/critical_path.h"
#include "analysis/latency.h"
#include "analysis/stacks.h"
#include "output/sql/plain.h"
#include "output/sql/sql.h"
#include "trace/learn_symbols.h"
#include "view/server/json.h"
#include "view/server/replay.h"

/* The selection that the page asked for, on a trace that may be read. */
struct selected {
    struct work *work;
    struct snapshot *snapshot;
    struct query query;
    struct index_track track;
    struct symbols *own_symbols;
    struct pass *pass;
    struct checkpoint checkpoint;
    struct buffer checkpoint_bytes;
};

bool work_prepare(struct work *work, runnel_error *err)
{
    work->begin = request_time(&work->request, "begin", INT64_MIN, err);
    work->end = request_time(&work->request, "end", INT64_MAX, err);
    work->track = (uint32_t)request_number(&work->request, "track", 0, NO_TRACK - 1, NO_TRACK, err);
    work->permille = -1;
    return !failed(err);
}

static void tell_progress(struct work *work, int64_t time)
{
    const struct index_status status = viewer_status(work->request.viewer);
    const int64_t end = MIN(work->end, status.end);
    if (status.begin != TIME_NONE && status.begin < end && time >= status.begin)
        work->permille = (int)(1000 * MIN((double)((uint64_t)time - (uint64_t)status.begin) /
                                              (double)((uint64_t)end - (uint64_t)status.begin),
                                          1.0));
}

/* Not by its tid, which other threads may share, and which execve() may change. */
static bool select_track(struct selected *selected, runnel_error *err)
{
    const struct index_track *track = &selected->track;
    if (!request_find_track(&selected->work->request, selected->work->track, &selected->track, err))
        return false;
    if ((track->kind == TRACK_THREAD    ? track->who.utid
         : track->kind == TRACK_PROCESS ? track->who.upid
                                        : -1) < 0)
        return fail(err, RUNNEL_USAGE, "the track is not a thread or a process with a known id");
    selected->query.only = &track->who;
    return true;
}

static bool learn_symbols(struct selected *selected, runnel_error *err)
{
    const struct symbol_settings *given = selected->work->request.viewer->source.symbol_settings;
    if (!given)
        return true;
    struct symbol_settings settings = *given;
    settings.is_optional = true;
    selected->query.symbols = selected->own_symbols = symbols_new(&settings, err);
    return selected->own_symbols && symbols_learn(selected->own_symbols, selected->snapshot->trace, err);
}

/* Whatever these two return, selected_free() must follow. */
static bool select_events(struct selected *selected, struct work *work, runnel_error *err)
{
    *selected = (struct selected){ .work = work, .snapshot = request_snapshot(&work->request, err) };
    if (!selected->snapshot)
        return false;
    selected->query = viewer_query(work->request.viewer, selected->snapshot, work->begin, work->end);
    return learn_symbols(selected, err) && (work->track == NO_TRACK || select_track(selected, err));
}

static void watch_run(void *work, const struct event_run *run, runnel_error *err)
{
    (void)err;
    if (run->count && event_has_time(run->events[0]))
        tell_progress(work, run->events[0]->time);
}

/* A checkpoint lacks what a cut knows of its end. It tells which open spans the
 * user's filters select, and of those only a choice of threads can be narrowed. */
static const struct checkpoint *find_checkpoint(struct selected *selected, runnel_error *err)
{
    const struct work *work = selected->work;
    const struct snapshot *snapshot = selected->snapshot;
    if (snapshot->copy || trace_catalog(snapshot->trace)->cut_count ||
        (work->track != NO_TRACK && query_filters(&snapshot->query)))
        return NULL;
    return index_find_checkpoint(work->request.viewer->index, time_clamp(selected->query.range.begin),
                                 &selected->checkpoint, &selected->checkpoint_bytes, err)
               ? &selected->checkpoint
               : NULL;
}

static bool select_pass(struct selected *selected, struct work *work, runnel_error *err)
{
    if (select_events(selected, work, err))
        selected->pass = pass_open(selected->snapshot->trace, &selected->query,
                                   &(struct pass_opts){ .checkpoint = find_checkpoint(selected, err) }, err);
    return selected->pass && pass_add(selected->pass, &(struct observer){ work, .take = watch_run }, err);
}

static void selected_free(struct selected *selected)
{
    pass_close(selected->pass);
    buffer_free(&selected->checkpoint_bytes);
    symbols_free(selected->own_symbols);
    if (selected->snapshot)
        source_release(&selected->work->request.viewer->source, selected->snapshot);
}

static void add_track(struct work *work, const runnel_thread *who)
{
    job_table_add_number(&work->table, track_of_thread(work->request.viewer, who), NO_TRACK);
}

static bool add_match(void *context, const struct replayed *replayed, runnel_error *err)
{
    struct work *work = context;
    (void)err;
    if (work->table.total % 1024 == 0)
        tell_progress(work, replayed->place.time);
    if (!job_table_begin_row(&work->table))
        return true;
    job_table_add_number(&work->table, replayed->place.time, TIME_NONE);
    job_table_add_text(&work->table, replayed_name(replayed));
    add_track(work, replayed->who);
    job_table_end_row(&work->table);
    return true;
}

static void run_search(struct work *work, runnel_error *err)
{
    static const struct job_column columns[] = { { "time", CELL_TIME },
                                                 { "name", CELL_TEXT },
                                                 { "track", CELL_TRACK } };
    struct replay replay = { 0 };
    job_table_begin(&work->table, columns, COUNT_OF(columns));
    if (replay_begin(&replay, &work->request, work->track, err))
        replay_run(&replay, (struct event_place){ work->begin, 0 }, work->end, add_match, work, err);
    replay_free(&replay);
}

static void run_spans(struct work *work, runnel_error *err)
{
    static const struct job_column columns[] = {
        { "name", CELL_TEXT },     { "count", CELL_NUMBER }, { "total", CELL_DURATION },
        { "self", CELL_DURATION }, { "min", CELL_DURATION }, { "median", CELL_DURATION },
        { "p99", CELL_DURATION },  { "max", CELL_DURATION },
    };
    struct job_table *table = &work->table;
    struct selected selected;
    struct latency latency = { 0 };
    job_table_begin(table, columns, COUNT_OF(columns));
    const bool is_measured =
        select_pass(&selected, work, err) && latency_measure(&latency, selected.pass, err);
    for (size_t i = 0; is_measured && i < latency.row_count; i++) {
        struct latency_row *row = &latency.rows[i];
        if (!job_table_begin_row(table))
            continue;
        job_table_add_text(table, row->name);
        job_table_add_count(table, row->durations.count);
        job_table_add_count(table, row->total);
        job_table_add_count(table, row->self);
        job_table_add_count(table, row->durations.least);
        job_table_add_count(table, durations_percentile(&row->durations, 50));
        job_table_add_count(table, durations_percentile(&row->durations, 99));
        job_table_add_count(table, row->durations.most);
        job_table_end_row(table);
    }
    latency_free(&latency);
    selected_free(&selected);
}

static void add_share(struct work *work, const runnel_thread *who, uint64_t time, int64_t runs)
{
    if (!job_table_begin_row(&work->table))
        return;
    job_table_add_text(&work->table, who->name);
    job_table_add_number(&work->table, who->tid, -1);
    job_table_add_number(&work->table, who->pid, -1);
    job_table_add_count(&work->table, time);
    job_table_add_number(&work->table, runs, -1);
    add_track(work, who);
    job_table_end_row(&work->table);
}

static void add_rest(struct work *work, const char *name, uint64_t time)
{
    if (time)
        add_share(work, &(runnel_thread){ .tid = -1, .pid = -1, .name = name, .utid = -1 }, time, -1);
}

static void run_cpu(struct work *work, runnel_error *err)
{
    static const struct job_column columns[] = {
        { "name", CELL_TEXT },         { "tid", CELL_NUMBER },  { "pid", CELL_NUMBER },
        { "cpu_time", CELL_DURATION }, { "runs", CELL_NUMBER }, { "track", CELL_TRACK },
    };
    struct selected selected;
    struct cpu_usage usage = { 0 };
    job_table_begin(&work->table, columns, COUNT_OF(columns));
    if (select_pass(&selected, work, err) && cpu_usage_begin(&usage, selected.pass, err) &&
        pass_run(selected.pass, err)) {
        for (size_t i = 0; i < usage.count; i++)
            add_share(work, &usage.shares[i]->who, usage.shares[i]->time, (int64_t)usage.shares[i]->runs);
        add_rest(work, "(idle)", usage.idle_time);
        add_rest(work, "(unselected)", usage.unselected_time);
        add_rest(work, "(unknown)", usage.unknown_time);
    }
    cpu_usage_free(&usage);
    selected_free(&selected);
}

static size_t count_frames(const struct stack_node *root, uint64_t least)
{
    size_t count = 0;
    for (const struct stack_node *node = stack_node_next(root); node; node = stack_node_next(node))
        count += node->total >= least;
    return count;
}

/* If there are too many frames, the lightest are left out, and not the last. A frame weighs no more than its
 * caller, so what remains is still a tree. */
static void add_frames(struct job_table *table, const struct stack_node *root)
{
    uint64_t least = 1;
    while (count_frames(root, least) > MOST_JOB_ROWS)
        least *= 2;
    for (const struct stack_node *node = stack_node_next(root); node; node = stack_node_next(node)) {
        if (node->total < least) {
            table->total++;
        } else if (job_table_begin_row(table)) {
            job_table_add_count(table, node->depth - 1);
            job_table_add_text(table, node->frame->text);
            job_table_add_count(table, node->self);
            job_table_add_count(table, node->total);
            job_table_end_row(table);
        }
    }
}

static void run_flame(struct work *work, runnel_error *err)
{
    struct selected selected;
    struct stacks stacks = { .is_optional = true };
    const bool is_read = select_pass(&selected, work, err) && stacks_begin(&stacks, selected.pass, err) &&
                         pass_run(selected.pass, err);
    const struct stack_source *source = is_read ? stacks_choose_source(&stacks) : NULL;
    const enum cell_type weight = source && !source->is_timed ? CELL_NUMBER : CELL_DURATION;
    const struct job_column columns[] = {
        { "depth", CELL_NUMBER }, { "name", CELL_TEXT }, { "self", weight }, { "total", weight }
    };
    job_table_begin(&work->table, columns, COUNT_OF(columns));
    if (source)
        add_frames(&work->table, &source->root);
    stacks_free(&stacks);
    selected_free(&selected);
}

static void add_step(void *context, const struct critical_step *step, runnel_error *err)
{
    struct work *work = context;
    const runnel_thread who = thread_describe(step->thread, -1);
    (void)err;
    if (!job_table_begin_row(&work->table))
        return;
    job_table_add_number(&work->table, step->begin, TIME_NONE);
    job_table_add_number(&work->table, step->end, TIME_NONE);
    job_table_add_text(&work->table, thread_state_name(step->state));
    job_table_add_text(&work->table, who.name);
    job_table_add_number(&work->table, who.tid, -1);
    job_table_add_text(&work->table, step->cause ? step->cause : step->syscall);
    add_track(work, &who);
    job_table_end_row(&work->table);
}

static void ignore_holder(void *context, const struct critical_step *step, const struct thread *holder,
                          uint64_t time, runnel_error *err)
{
    (void)context, (void)step, (void)holder, (void)time, (void)err;
}

static void run_path(struct work *work, runnel_error *err)
{
    static const struct job_column columns[] = {
        { "begin", CELL_TIME }, { "end", CELL_TIME },   { "state", CELL_TEXT },  { "name", CELL_TEXT },
        { "tid", CELL_NUMBER }, { "cause", CELL_TEXT }, { "track", CELL_TRACK },
    };
    struct selected selected;
    struct critical_path path = { .listener = { work, add_step, ignore_holder, .needs_order = true } };
    job_table_begin(&work->table, columns, COUNT_OF(columns));
    if (select_pass(&selected, work, err) && selected.track.kind != TRACK_THREAD)
        error_set(err, RUNNEL_USAGE, "only a thread has a critical path");
    path.utid = selected.track.who.utid;
    if (!failed(err) && critical_path_begin(&path, selected.pass, err))
        pass_run(selected.pass, err);
    critical_path_free(&path);
    selected_free(&selected);
}

#if RUNNEL_HAVE_SQLITE
struct sql_rows {
    struct work *work;
    size_t column_count;
    struct buffer text;
};

static enum cell_type type_of_title(const struct sql_title *title)
{
    const char *name = title->name;
    if (title->type == SQL_TEXT || title->type == SQL_BLOB)
        return CELL_TEXT;
    if (strcmp(name, "time") == 0 || strcmp(name, "begin") == 0 || strcmp(name, "end") == 0)
        return CELL_TIME;
    return title->type == SQL_NULL ? CELL_TEXT : CELL_NUMBER;
}

static bool take_titles(void *context, const struct sql_title *titles, size_t count, runnel_error *err)
{
    struct sql_rows *rows = context;
    struct job_column *columns = ARENA_NEW(&rows->work->request.task.arena, struct job_column, count, err);
    if (!columns)
        return false;
    for (size_t i = 0; i < count; i++)
        columns[i] = (struct job_column){ titles[i].name, type_of_title(&titles[i]) };
    job_table_begin(&rows->work->table, columns, count);
    rows->column_count = count;
    return true;
}

static bool take_row(void *context, const struct sql_cell *cells, runnel_error *err)
{
    struct sql_rows *rows = context;
    struct job_table *table = &rows->work->table;
    if (!job_table_begin_row(table))
        return true;
    for (const struct sql_cell *cell = cells; cell < cells + rows->column_count; cell++) {
        rows->text.size = 0;
        if (cell->type == SQL_TEXT) {
            json_put_cell_text(&table->cells, NULL, cell->bytes, cell->size);
        } else if (cell->type == SQL_NULL) {
            job_table_add_text(table, NULL);
        } else {
            sql_add_plain(&rows->text, cell, "");
            job_table_add_text(table, buffer_text(&rows->text));
        }
    }
    job_table_end_row(table);
    return buffer_check(&rows->text, err);
}

static void run_sql(struct work *work, runnel_error *err)
{
    struct selected selected;
    struct sql_rows rows = { .work = work };
    if (select_events(&selected, work, err)) {
        const struct sql_input input = { selected.snapshot->trace, selected.query, .is_read_only = true };
        sql_give_rows(&input, request_text(&work->request, "query"),
                      &(struct sql_receiver){ &rows, take_titles, take_row, NULL }, err);
    }
    buffer_free(&rows.text);
    selected_free(&selected);
}
#endif

const struct analysis analyses[] = {
    { "search", "where", run_search },
    { "spans", NULL, run_spans },
    { "cpu", NULL, run_cpu },
    { "flame", NULL, run_flame },
    { "path", "track", run_path },
#if RUNNEL_HAVE_SQLITE
    { "sql", "query", run_sql },
#endif
    { 0 },
};
