/* The viewer's HTTP server, on loopback. Its thread only checks requests and sends answers; tasks make them.
 */
#ifndef VIEW_SERVER_SERVER_H
#define VIEW_SERVER_SERVER_H

#include "view/server/viewer.h"

struct server;

/* Listens on the port, or on a free one for 0, and serves until it is closed. The viewer must outlast it.
 * NULL with `err` set, as it always is in a build without libevent. */
struct server *server_open(struct viewer *viewer, uint16_t port, runnel_error *err);

/* The page's address, with the token. */
const char *server_address(const struct server *server);

/* Cancels every task, waits for them, and forgets the jobs. Until server_resume(), new requests wait and the
 * viewer may change. */
void server_pause(struct server *server);
bool server_resume(struct server *server, runnel_error *err);

/* Cancels every task, and waits for them. It may be NULL. */
void server_close(struct server *server);

#endif
