/* The handlers of the requests that read the index or the trace. */
#ifndef VIEW_SERVER_ANSWERS_H
#define VIEW_SERVER_ANSWERS_H

#include "view/server/request.h"

/* From status.c. */
request_handler answer_status, answer_overview, answer_notices, answer_names;

/* From tracks.c. */
request_handler answer_tracks;
const char *lane_kind_name(enum lane_kind kind);

/* From tiles.c, item.c and events.c. */
request_handler answer_tiles, answer_item, answer_events;

#endif
