#include "view/index/relay.h"

enum { MOST_EARLY_NOTICES = 1000 };

void notice_relay_take(void *context, const runnel_notice *notice)
{
    struct notice_relay *relay = context;
    relay->sink.handler(relay->sink.context, notice);
    if (relay->index)
        index_add_notice(relay->index, notice);
    else if (relay->early.size < MOST_EARLY_NOTICES * sizeof *notice)
        buffer_add(&relay->early, notice, sizeof *notice);
}

static bool was_told(const struct notice_relay *relay, const runnel_notice *notice)
{
    const runnel_notice *early = (const void *)relay->early.data;
    for (size_t i = 0; i < relay->early.size / sizeof *early; i++)
        if (early[i].report.offset == notice->report.offset &&
            strcmp(early[i].report.message, notice->report.message) == 0 &&
            strcmp(early[i].report.file, notice->report.file) == 0)
            return true;
    return false;
}

struct view_index *notice_relay_open_index(struct notice_relay *relay, const struct index_request *request,
                                           runnel_error *err)
{
    const runnel_notice *early = (const void *)relay->early.data;
    struct index_status status;
    runnel_notice notice;
    relay->index = buffer_check(&relay->early, err) ? index_open(request, err) : NULL;
    if (!relay->index)
        return NULL;
    index_get_status(relay->index, &status);
    for (size_t i = 0; !status.is_cached && i < relay->early.size / sizeof *early; i++)
        index_add_notice(relay->index, &early[i]);
    for (uint32_t i = 0; status.is_cached && index_get_notice(relay->index, i, &notice); i++)
        if (i >= MOST_EARLY_NOTICES || !was_told(relay, &notice))
            relay->sink.handler(relay->sink.context, &notice);
    return relay->index;
}

void notice_relay_free(struct notice_relay *relay)
{
    buffer_free(&relay->early);
}
