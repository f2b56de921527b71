/* Passes a trace's notices on, and keeps them with its index. A trace is opened before its index is, so the
 * first ones wait here. */
#ifndef VIEW_INDEX_RELAY_H
#define VIEW_INDEX_RELAY_H

#include "view/index/index.h"

/* Zeroed but for `sink`, it is ready. One thread at a time. */
struct notice_relay {
    struct notice_sink sink;

    /* Private. */
    struct view_index *index;
    struct buffer early;
};

/* A handler of notices, with a relay as its context. */
void notice_relay_take(void *context, const runnel_notice *notice);

/* As index_open(). The notices that a cached index kept are passed on, as reading the trace would do. */
struct view_index *notice_relay_open_index(struct notice_relay *relay, const struct index_request *request,
                                           runnel_error *err);

void notice_relay_free(struct notice_relay *relay);

#endif
