/* One request under /api/, apart from HTTP: its parameters and its answer. docs/view-api.md lists them all.
 */
#ifndef VIEW_SERVER_REQUEST_H
#define VIEW_SERVER_REQUEST_H

#include "base/json_writer.h"
#include "view/server/viewer.h"

enum http_status {
    STATUS_OK = 200,
    STATUS_MALFORMED = 400,
    STATUS_NO_TOKEN = 401,
    STATUS_FOREIGN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_WRONG_METHOD = 405,
    STATUS_BUSY = 429,
    STATUS_FAILED = 500,
};

struct parameter {
    const char *name, *value;
};

struct jobs;

struct request {
    struct viewer *viewer;
    struct jobs *jobs;
    struct view_task task;
    struct parameter *parameters; /* In the task's arena. */
    size_t parameter_count;

    struct buffer body;
    struct json_writer json;  /* It writes to `body`. */
    enum http_status refusal; /* 0, or the status of the task's error. */
};

typedef void request_handler(struct request *request, runnel_error *err);

/* As fail(), for an error that has a status of its own. */
#define refuse(request, status, err, ...)                                                                    \
    ((request)->refusal = failed(err) ? (request)->refusal : (status), fail(err, RUNNEL_USAGE, __VA_ARGS__))

/* Copies both texts. */
bool request_add_parameter(struct request *request, const char *name, const char *value, runnel_error *err);

/* NULL if it is missing or empty. */
const char *request_text(const struct request *request, const char *name);

/* These give `absent` if the parameter is missing, or with `err` set. */
int64_t request_number(const struct request *request, const char *name, int64_t least, int64_t most,
                       int64_t absent, runnel_error *err);
int64_t request_time(const struct request *request, const char *name, int64_t absent, runnel_error *err);

/* Fails if the parameter is missing. */
bool request_needs(const struct request *request, const char *name, runnel_error *err);

/* Numbers with commas between them. Returns how many there are. */
size_t request_ids(const struct request *request, const char *name, uint32_t *ids, size_t room,
                   runnel_error *err);

/* These fail unless it exists. */
bool request_find_track(struct request *request, uint32_t id, struct index_track *track, runnel_error *err);
bool request_find_lane(struct request *request, uint32_t id, struct index_lane *lane, runnel_error *err);

/* Adds the parameter `where`, if there is one. */
bool request_add_filter(struct request *request, struct trace *trace, struct query *query, runnel_error *err);

/* Fails while the source has not given its first event. Pass the result to source_release(). */
struct snapshot *request_snapshot(struct request *request, runnel_error *err);

#endif
