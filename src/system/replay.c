#include "system/replay.h"

#include "system/losses.h"
#include "system/thread_changes.h"

#include <stdlib.h>

static const char losses_title[] = "changes of losses";

void replay_start_recording(struct system *system, const struct cut *cut, runnel_error *err)
{
    system->threads.keeps_renamings = cut_selects_threads(cut);
    system->keeps_loss_changes = true;
    for (struct stream_state *stream = system->streams; stream; stream = stream->next)
        if (loss_window_overlaps(&stream->losses, INT64_MIN, INT64_MAX - 1))
            system_note_loss_change(system, stream, cut->begin, err);
}

static void describe_loss_change(struct section *section, struct loss_change *change)
{
    struct serializer *serializer = &section->serializer;
    serialize_i64(serializer, &change->time);
    serialize_u64(serializer, &change->stream_id);
    serialize_i64(serializer, &change->window.lost_until);
    serialize_i64(serializer, &change->window.doubt_from);
    serialize_i64(serializer, &change->lost_from);
    serialize_bool(serializer, &change->lacks_scheduler);
}

static void save_losses(struct section *section, void *unused)
{
    const struct system *system = section->system;
    (void)unused;
    for (size_t i = 0; section_more(section, i < system->loss_change_count); i++)
        describe_loss_change(section, &system->loss_changes[i]);
}

bool replay_save(struct system *system, struct buffer *out, runnel_error *err)
{
    return checkpoint_save(out, losses_title, system, save_losses, NULL, err) &&
           (!cut_selects_threads(system->cut_being_saved) || thread_changes_save(system, out, err));
}

static void load_losses(struct section *section, void *unused)
{
    struct system *system = section->system;
    (void)unused;
    while (section_more(section, false)) {
        struct loss_change change = { .order = system->due_loss_count };
        describe_loss_change(section, &change);
        ARENA_PUSH(&system->arena, system->due_losses, system->due_loss_count, change, section->err);
    }
}

static int later_first(const void *left, const void *right)
{
    const struct loss_change *a = right, *b = left;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->order, b->order);
}

/* A checkpoint lacks the losses that were only in sight, so earlier changes of losses are made again. */
bool replay_load(struct system *system, const struct cut *cut, int64_t since, runnel_error *err)
{
    if (cut->has_losses && checkpoint_load(&cut->state, losses_title, system, load_losses, NULL, err) &&
        system->due_loss_count)
        qsort(system->due_losses, system->due_loss_count, sizeof *system->due_losses, later_first);
    return thread_changes_load(system, cut, since, err);
}

static void apply_loss_change(struct system *system, const struct loss_change *change, runnel_error *err)
{
    struct stream_state *stream = system_stream(system, change->stream_id, err);
    if (!stream)
        return;
    stream->lacks_scheduler = change->lacks_scheduler;
    stream->losses = (struct loss_window){ MAX(stream->losses.lost_until, change->window.lost_until),
                                           change->window.doubt_from };
    system->all_losses = stream_state_update_tree(stream);
    if (change->lost_from != INT64_MAX)
        system_add_loss(system, stream, change->lost_from, change->window.lost_until, err);
    system_note_loss_change(system, stream, change->time, err);
}

int64_t replay_until(struct system *system, int64_t time, runnel_error *err)
{
    size_t left = system->due_loss_count;
    for (; left && system->due_losses[left - 1].time <= time && !failed(err); left--)
        apply_loss_change(system, &system->due_losses[left - 1], err);
    system->due_loss_count = left;
    const int64_t next = thread_changes_apply(system, time, err);
    return left ? MIN(next, system->due_losses[left - 1].time) : next;
}
