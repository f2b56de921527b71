#include "system/losses.h"

struct loss {
    int64_t begin, end;
};

bool system_add_loss(struct system *system, struct stream_state *stream, int64_t begin, int64_t end,
                     runnel_error *err)
{
    struct loss *last = stream->past_loss_count ? &stream->past_losses[stream->past_loss_count - 1] : NULL;
    if (!last || last->end < begin)
        return ARENA_PUSH(&system->arena, stream->past_losses, stream->past_loss_count,
                          ((struct loss){ begin, end }), err);
    last->end = MAX(last->end, end);
    return true;
}

bool system_note_loss_change(struct system *system, const struct stream_state *stream, int64_t time,
                             runnel_error *err)
{
    const size_t count = stream->past_loss_count;
    const struct loss_change change = { time, stream->id, stream->losses,
                                        count ? stream->past_losses[count - 1].begin : INT64_MAX,
                                        .lacks_scheduler = stream->lacks_scheduler };
    return !system->keeps_loss_changes ||
           ARENA_PUSH(&system->arena, system->loss_changes, system->loss_change_count, change, err);
}

static int64_t first_loss_of(const struct stream_state *stream, int64_t begin)
{
    if (begin >= stream->losses.lost_until)
        return stream->losses.doubt_from;
    size_t low = 0, high = stream->past_loss_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (stream->past_losses[middle].end > begin)
            high = middle;
        else
            low = middle + 1;
    }
    /* A checkpoint tells only when its last loss ended. */
    return low < stream->past_loss_count ? stream->past_losses[low].begin : begin;
}

int64_t stream_first_loss(const struct stream_state *stream, int64_t begin)
{
    int64_t first = first_loss_of(stream, begin);
    return MAX(first, begin);
}

int64_t system_search_loss(const struct system *system, const struct host *host, int64_t begin)
{
    int64_t first = INT64_MAX;
    for (const struct stream_state *stream = system->streams; stream; stream = stream->next)
        if (!stream->lacks_scheduler && (!stream->model || stream->model->host == host)) {
            int64_t own = stream_first_loss(stream, begin);
            first = MIN(first, own);
        }
    return first;
}
