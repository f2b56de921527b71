/* Pages of the table of events. */
#include "base/number.h"
#include "view/server/answers.h"
#include "view/server/json.h"
#include "view/server/replay.h"

enum { USUAL_EVENTS = 100, MOST_EVENTS = 1000, WINDOW_GROWTH = 16 };

struct page {
    struct replay replay;
    size_t limit, count;
    struct event_place next;
};

static bool add_to_page(void *context, const struct replayed *replayed, runnel_error *err)
{
    struct page *page = context;
    replay_put_event(&page->replay, replayed);
    page->next = (struct event_place){ replayed->place.time, replayed->place.skip + 1 };
    return buffer_check(&page->replay.request->body, err) && ++page->count < page->limit;
}

/* The places of the last few events before one place, in a ring. */
struct look_back {
    struct event_place before;
    struct event_place *places;
    size_t room;
    uint64_t count;
};

static bool remember_place(void *context, const struct replayed *replayed, runnel_error *err)
{
    struct look_back *back = context;
    (void)err;
    if (replayed->place.time == back->before.time && replayed->place.skip >= back->before.skip)
        return false;
    back->places[back->count++ % back->room] = replayed->place;
    return true;
}

/* Streams can only be read forward. So this reads a window of time before the place, and a wider one if that
 * holds too few events. It lowers the page's limit to how many there are, and returns the first's place. */
static struct event_place look_back(struct page *page, struct event_place before, runnel_error *err)
{
    struct request *request = page->replay.request;
    const struct index_status status = viewer_status(request->viewer);
    struct look_back back = { before, ARENA_NEW(&request->task.arena, struct event_place, page->limit, err),
                              page->limit, 0 };
    const int64_t end = MIN(before.time, status.end);
    const uint64_t reach =
        status.begin != TIME_NONE && end > status.begin ? (uint64_t)end - (uint64_t)status.begin : 0;
    uint64_t window = MAX(multiply_saturating(reach / MAX(status.event_count, 1), 2 * page->limit), 1);
    for (bool is_whole = false; !is_whole && back.count < page->limit && !failed(err);) {
        is_whole = window >= reach;
        back.count = 0;
        const struct event_place from = { is_whole ? TIME_NONE : (int64_t)((uint64_t)end - window), 0 };
        replay_run(&page->replay, from, before.time == TIME_NONE ? INT64_MAX : before.time, remember_place,
                   &back, err);
        window = multiply_saturating(window, WINDOW_GROWTH);
    }
    page->limit = failed(err) ? 0 : (size_t)MIN(back.count, (uint64_t)page->limit);
    return page->limit ? back.places[(back.count - page->limit) % back.room] : before;
}

static void put_page(struct page *page, struct event_place from, bool is_backward, runnel_error *err)
{
    struct json_writer *w = &page->replay.request->json;
    const size_t wanted = page->limit;
    if (is_backward)
        from = look_back(page, from, err);
    json_open_array(w, "events", JSON_ONE_LINE);
    if (page->limit)
        replay_run(&page->replay, from, INT64_MAX, add_to_page, page, err);
    json_close_array(w);
    if (page->count < wanted) {
        json_put_null(w, "next");
        return;
    }
    const struct event_place *next = is_backward ? &from : &page->next;
    json_open_object(w, "next", JSON_ONE_LINE);
    json_put_time(w, "time", next->time);
    json_put_u64(w, "skip", next->skip);
    json_close_object(w);
}

void answer_events(struct request *request, runnel_error *err)
{
    const char *direction = request_text(request, "direction");
    const bool is_backward = direction && strcmp(direction, "backward") == 0;
    const bool starts_at_end = is_backward && !request_text(request, "skip");
    const struct event_place from = { request_time(request, "time", starts_at_end ? INT64_MAX : TIME_NONE,
                                                   err),
                                      (uint64_t)request_number(request, "skip", 0, INT64_MAX, 0, err) };
    const uint32_t track = (uint32_t)request_number(request, "track", 0, NO_TRACK - 1, NO_TRACK, err);
    struct page page = { .limit =
                             (size_t)request_number(request, "limit", 1, MOST_EVENTS, USUAL_EVENTS, err) };
    if (direction && !is_backward && strcmp(direction, "forward") != 0)
        error_set(err, RUNNEL_USAGE, "\"direction\" must be forward or backward");
    if (!request->viewer->index) {
        json_put_written(&request->json, "events", "[]");
        json_put_null(&request->json, "next");
    } else if (replay_begin(&page.replay, request, track, err)) {
        put_page(&page, from, is_backward, err);
    }
    replay_free(&page.replay);
}
