#include "ctf/metadata/ctf2prop/words.h"

const struct word prop_scopes[] = {
    { "trace-packet-header", SCOPE_PACKET_HEADER },
    { "data-stream-packet-context", SCOPE_PACKET_CONTEXT },
    { "data-stream-event-record-header", SCOPE_EVENT_HEADER },
    { "data-stream-event-record-context", SCOPE_COMMON_CONTEXT },
    { "event-record-context", SCOPE_SPECIFIC_CONTEXT },
    { "event-record-payload", SCOPE_PAYLOAD },
    { 0 },
};

const struct word prop_tags[] = {
    { "magic", ROLE_MAGIC },
    { "uuid", ROLE_UUID },
    { "data-stream-class-id", ROLE_STREAM_CLASS_ID },
    { "data-stream-id", ROLE_STREAM_ID },
    { "packet-total-size", ROLE_TOTAL_LENGTH },
    { "packet-content-size", ROLE_CONTENT_LENGTH },
    { "packet-sequence-number", ROLE_SEQUENCE },
    { "discarded-event-record-count", ROLE_DISCARDED },
    { "event-record-class-id", ROLE_EVENT_CLASS_ID },
    { "update-data-stream-clock-now", ROLE_TIMESTAMP },
    { "update-data-stream-clock-after-packet", ROLE_LATE_TIMESTAMP },
    { 0 },
};
