/* Jobs: analyses that outlast the request that starts them, and whose results are kept until they are
 * fetched. */
#ifndef VIEW_SERVER_JOBS_H
#define VIEW_SERVER_JOBS_H

#include "view/server/request.h"

enum { MOST_JOBS = 32 };

#define NO_JOBS ((struct jobs){ .lock = PTHREAD_MUTEX_INITIALIZER })

struct jobs {
    pthread_mutex_t lock;
    struct job *slots[MOST_JOBS]; /* NULL where there is none. */
    int64_t last_id;
};

/* The last two take the parameter "id". */
request_handler answer_new_job, answer_job, answer_cancel_job;

/* Cancels those that run, and waits for them. No request may be running. */
void jobs_free(struct jobs *jobs);

#endif
