#include "record/receive.h"

#include "ctf/metadata/metadata.h"
#include "input/named_metadata.h"
#include "rt/store.h"

#include <inttypes.h>
#include <stdlib.h>

enum { WAIT_MILLISECONDS = 50 };

/* A sender's trace. Its folder and files are named by our own counters, never by anything that was
 * received. */
struct received {
    struct received *next;
    struct trace_store store;
    struct metadata_text metadata; /* Its bytes are valid only while they are being stored. */
    char name[32];
};

struct reception {
    const struct receive_request *request;
    struct buffer plain_metadata;
    struct received *traces;
};

static bool begin_trace(struct reception *reception, const struct udp_item *item, runnel_error *err)
{
    const struct receive_request *request = reception->request;
    struct received *trace = calloc(1, sizeof *trace);
    if (!trace)
        return fail_memory(err);
    trace->next = reception->traces;
    item->sender->user = reception->traces = trace;
    snprintf(trace->name, sizeof trace->name, "sender-%" PRIu64, item->sender->number);
    trace->store = (struct trace_store){
        .parent = request->folder.path, .name = trace->name, .metadata = &trace->metadata, .err = err
    };
    return true;
}

static bool store_metadata(struct reception *reception, const struct udp_item *item, runnel_error *err)
{
    if (!item->sender->user && !begin_trace(reception, item, err))
        return false;
    struct received *trace = item->sender->user;
    trace->metadata =
        item->size ? (struct metadata_text){ (char *)item->data, item->size }
                   : (struct metadata_text){ reception->plain_metadata.data, reception->plain_metadata.size };
    return store_begin(&trace->store);
}

static void end_trace(struct reception *reception, struct received *trace)
{
    struct received **link = &reception->traces;
    while (*link != trace)
        link = &(*link)->next;
    *link = trace->next;
    free(trace);
}

static void store_item(struct reception *reception, const struct udp_item *item, runnel_error *err)
{
    struct received *trace = item->sender->user;
    struct iovec packet = { (void *)item->data, item->size };
    if (item->kind == UDP_METADATA)
        store_metadata(reception, item, err);
    else if (item->kind == UDP_PACKET)
        store_append(&trace->store, item->stream, &packet, 1);
    else
        end_trace(reception, trace);
}

static void store_all(struct reception *reception, struct udp_receiver *receiver, runnel_error *err)
{
    const struct receive_request *request = reception->request;
    uint64_t last_heard = 0;
    for (struct udp_item item;
         udp_next(receiver, WAIT_MILLISECONDS, &item, err) && item.kind != UDP_CLOSED;) {
        uint64_t now = monotonic_now();
        if (item.kind != UDP_NOTHING) {
            store_item(reception, &item, err);
            last_heard = now;
        }
        bool is_idle = last_heard && request->idle_milliseconds &&
                       (now - last_heard) / MILLISECOND >= request->idle_milliseconds;
        if (is_idle || *request->must_stop)
            udp_stop(receiver);
    }
    while (reception->traces)
        end_trace(reception, reception->traces);
}

static struct model *read_plain_metadata(struct reception *reception, runnel_error *err)
{
    const char *path = reception->request->metadata_path;
    struct buffer *bytes = &reception->plain_metadata;
    if (!path || !named_metadata_read(path, bytes, NULL, err))
        return NULL;
    return metadata_parse(path, bytes->data, bytes->size, NULL, err);
}

bool receive_traces(const struct receive_request *request, struct udp_totals *totals, runnel_error *err)
{
    struct reception reception = { .request = request };
    struct model *model = read_plain_metadata(&reception, err);
    const struct udp_settings settings = { .model = model,
                                           .sink = request->sink,
                                           .most_senders = request->most_senders };
    struct udp_receiver *receiver = failed(err) ? NULL : udp_open(request->url, &settings, err);
    struct result result = { 0 };
    if (receiver && result_begin_recording(&result, &request->folder, err)) {
        request->on_listening(udp_name(receiver));
        store_all(&reception, receiver, err);
    }
    *totals = receiver ? *udp_totals(receiver) : (struct udp_totals){ 0 };
    udp_close(receiver);
    model_free(model);
    buffer_free(&reception.plain_metadata);
    return result_end(&result, err);
}
