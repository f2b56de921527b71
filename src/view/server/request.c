#include "view/server/request.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

bool request_add_parameter(struct request *request, const char *name, const char *value, runnel_error *err)
{
    struct arena *arena = &request->task.arena;
    const struct parameter parameter = { arena_strdup(arena, name, err), arena_strdup(arena, value, err) };
    return !failed(err) && ARENA_PUSH(arena, request->parameters, request->parameter_count, parameter, err);
}

const char *request_text(const struct request *request, const char *name)
{
    for (size_t i = 0; i < request->parameter_count; i++)
        if (strcmp(request->parameters[i].name, name) == 0 && *request->parameters[i].value)
            return request->parameters[i].value;
    return NULL;
}

/* Returns where the number ends; NULL if there is none, or it is out of range. */
static const char *parse_number(const char *text, int64_t least, int64_t most, int64_t *number)
{
    char *end;
    if (!isdigit((unsigned char)text[*text == '-']))
        return NULL;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return errno || *number < least || *number > most ? NULL : end;
}

int64_t request_number(const struct request *request, const char *name, int64_t least, int64_t most,
                       int64_t absent, runnel_error *err)
{
    int64_t number;
    const char *text = request_text(request, name);
    if (!text)
        return absent;
    const char *end = parse_number(text, least, most, &number);
    if (end && !*end)
        return number;
    error_set(err, RUNNEL_USAGE, "\"%s\" must be a whole number from %" PRId64 " to %" PRId64, name, least,
              most);
    return absent;
}

int64_t request_time(const struct request *request, const char *name, int64_t absent, runnel_error *err)
{
    return request_number(request, name, INT64_MIN, INT64_MAX, absent, err);
}

bool request_needs(const struct request *request, const char *name, runnel_error *err)
{
    return request_text(request, name) || fail(err, RUNNEL_USAGE, "the parameter \"%s\" is missing", name);
}

size_t request_ids(const struct request *request, const char *name, uint32_t *ids, size_t room,
                   runnel_error *err)
{
    size_t count = 0;
    for (const char *text = request_text(request, name); text; text = *text ? text + 1 : NULL) {
        int64_t id;
        text = parse_number(text, 0, UINT32_MAX, &id);
        if (!text || (*text && *text != ',') || count == room) {
            error_set(err, RUNNEL_USAGE, "\"%s\" must be at most %zu numbers with commas between them", name,
                      room);
            return 0;
        }
        ids[count++] = (uint32_t)id;
    }
    return count;
}

bool request_find_track(struct request *request, uint32_t id, struct index_track *track, runnel_error *err)
{
    struct view_index *index = request->viewer->index;
    return (!failed(err) && index && index_get_track(index, id, track)) ||
           refuse(request, STATUS_NOT_FOUND, err, "there is no track %" PRIu32, id);
}

bool request_find_lane(struct request *request, uint32_t id, struct index_lane *lane, runnel_error *err)
{
    struct view_index *index = request->viewer->index;
    return (!failed(err) && index && index_get_lane(index, id, lane)) ||
           refuse(request, STATUS_NOT_FOUND, err, "there is no lane %" PRIu32, id);
}

bool request_add_filter(struct request *request, struct trace *trace, struct query *query, runnel_error *err)
{
    const char *text = request_text(request, "where");
    if (failed(err) || !text)
        return !failed(err);
    if (!query_add_filter(query, &request->task.arena, trace, text, err) && err->code != RUNNEL_NO_MEMORY)
        request->refusal = STATUS_MALFORMED;
    return !failed(err);
}

struct snapshot *request_snapshot(struct request *request, runnel_error *err)
{
    if (!request->viewer->index)
        (void)refuse(request, STATUS_NOT_FOUND, err, "the source has given no event yet");
    return failed(err) ? NULL : source_acquire(&request->viewer->source, err);
}
