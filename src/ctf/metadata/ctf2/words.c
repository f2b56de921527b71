#include "ctf/metadata/ctf2/words.h"

const struct word ctf2_origins[] = {
    { "packet-header", SCOPE_PACKET_HEADER },
    { "packet-context", SCOPE_PACKET_CONTEXT },
    { "event-record-header", SCOPE_EVENT_HEADER },
    { "event-record-common-context", SCOPE_COMMON_CONTEXT },
    { "event-record-specific-context", SCOPE_SPECIFIC_CONTEXT },
    { "event-record-payload", SCOPE_PAYLOAD },
    { 0 },
};

const struct word ctf2_encodings[] = {
    { "utf-8", ENCODING_UTF8 },       { "utf-16be", ENCODING_UTF16BE }, { "utf-16le", ENCODING_UTF16LE },
    { "utf-32be", ENCODING_UTF32BE }, { "utf-32le", ENCODING_UTF32LE }, { 0 },
};

const struct word ctf2_roles[] = {
    { "packet-magic-number", ROLE_MAGIC },
    { "metadata-stream-uuid", ROLE_UUID },
    { "data-stream-class-id", ROLE_STREAM_CLASS_ID },
    { "data-stream-id", ROLE_STREAM_ID },
    { "packet-total-length", ROLE_TOTAL_LENGTH },
    { "packet-content-length", ROLE_CONTENT_LENGTH },
    { "default-clock-timestamp", ROLE_TIMESTAMP },
    { "packet-end-default-clock-timestamp", ROLE_END_TIMESTAMP },
    { "discarded-event-record-counter-snapshot", ROLE_DISCARDED },
    { "packet-sequence-number", ROLE_SEQUENCE },
    { "event-record-class-id", ROLE_EVENT_CLASS_ID },
    { 0 },
};

const struct word ctf2_protection_roles[] = {
    { "compression_scheme", ROLE_COMPRESSION_SCHEME },
    { "encryption_scheme", ROLE_ENCRYPTION_SCHEME },
    { "checksum_scheme", ROLE_CHECKSUM_SCHEME },
    { "checksum", ROLE_CHECKSUM },
    { 0 },
};
