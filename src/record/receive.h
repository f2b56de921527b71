/* Storing what arrives over UDP, as one trace for each sender. */
#ifndef RECORD_RECEIVE_H
#define RECORD_RECEIVE_H

#include "input/udp/udp.h"
#include "result/result.h"

#include <signal.h>

struct receive_request {
    const char *url;
    struct result_request folder;
    const char *metadata_path; /* Of plain packets, or NULL. */
    size_t most_senders;
    uint64_t idle_milliseconds; /* Ends after so long with no packet, once there has been one; 0 for never. */
    struct notice_sink sink;
    const volatile sig_atomic_t *must_stop;
    void (*on_listening)(const char *url);
};

/* The totals are filled in even if it fails. */
bool receive_traces(const struct receive_request *request, struct udp_totals *totals, runnel_error *err);

#endif
