#include "ctf/metadata/tsdl/conventions.h"

enum {
    IN_EVENT_PREFIX =
        IN_SCOPE(SCOPE_EVENT_HEADER) | IN_SCOPE(SCOPE_COMMON_CONTEXT) | IN_SCOPE(SCOPE_SPECIFIC_CONTEXT),
    LEAST_CHECKSUM_BYTES = 4,
};

const char *const tsdl_scope_paths[SCOPE_COUNT] = {
    "trace.packet.header",  "stream.packet.context", "stream.event.header",
    "stream.event.context", "event.context",         "event.fields",
};

bool tsdl_is_unsigned(const struct field_class *cls)
{
    return cls->kind == FIELD_INTEGER && !cls->is_signed;
}

static bool is_magic(const struct field_class *cls)
{
    return tsdl_is_unsigned(cls) && cls->bits == 32;
}

/* 0 unless it is a fixed number of whole bytes in a row. */
static uint64_t byte_array_size(const struct field_class *cls)
{
    if (cls->length_kind != LENGTH_STATIC || (cls->kind != FIELD_ARRAY && cls->kind != FIELD_STRING))
        return 0;
    const struct field_class *element = cls->kind == FIELD_ARRAY ? field_element(cls) : NULL;
    return !element || (element->kind == FIELD_INTEGER && element->bits == 8 && element->alignment <= 8)
               ? cls->length
               : 0;
}

static bool is_uuid(const struct field_class *cls)
{
    return byte_array_size(cls) == UUID_BYTES;
}

static bool is_checksum(const struct field_class *cls)
{
    return (tsdl_is_unsigned(cls) && cls->bits % 8 == 0 ? cls->bits / 8 : byte_array_size(cls)) >=
           LEAST_CHECKSUM_BYTES;
}

static bool is_bitmap(const struct field_class *cls)
{
    return cls->kind == FIELD_ARRAY && field_element(cls)->kind == FIELD_INTEGER &&
           field_element(cls)->bits == 1;
}

const struct convention tsdl_conventions[] = {
    { "magic", ROLE_MAGIC, IN_SCOPE(SCOPE_PACKET_HEADER), is_magic, true },
    { "uuid", ROLE_UUID, IN_SCOPE(SCOPE_PACKET_HEADER), is_uuid, true },
    { "stream_id", ROLE_STREAM_CLASS_ID, IN_SCOPE(SCOPE_PACKET_HEADER), tsdl_is_unsigned, true },
    { "stream_instance_id", ROLE_STREAM_ID, IN_SCOPE(SCOPE_PACKET_HEADER), tsdl_is_unsigned, true },
    { "packet_size", ROLE_TOTAL_LENGTH, IN_SCOPE(SCOPE_PACKET_CONTEXT), tsdl_is_unsigned, true },
    { "content_size", ROLE_CONTENT_LENGTH, IN_SCOPE(SCOPE_PACKET_CONTEXT), tsdl_is_unsigned, true },
    { "timestamp_begin", ROLE_TIMESTAMP, IN_SCOPE(SCOPE_PACKET_CONTEXT), tsdl_is_unsigned, true },
    { "timestamp_end", ROLE_END_TIMESTAMP, IN_SCOPE(SCOPE_PACKET_CONTEXT), tsdl_is_unsigned, true },
    { "events_discarded", ROLE_DISCARDED, IN_SCOPE(SCOPE_PACKET_CONTEXT), tsdl_is_unsigned, true },
    { "packet_seq_num", ROLE_SEQUENCE, IN_SCOPE(SCOPE_PACKET_CONTEXT), tsdl_is_unsigned, true },
    { "stream_packet_count", ROLE_SEQUENCE, IN_SCOPE(SCOPE_PACKET_CONTEXT), tsdl_is_unsigned, false },
    { "stream_packet_count_bits", ROLE_SEQUENCE_BITS, IN_SCOPE(SCOPE_PACKET_CONTEXT), tsdl_is_unsigned,
      false },
    { "compression_scheme", ROLE_COMPRESSION_SCHEME, IN_SCOPE(SCOPE_PACKET_CONTEXT), tsdl_is_unsigned,
      false },
    { "encryption_scheme", ROLE_ENCRYPTION_SCHEME, IN_SCOPE(SCOPE_PACKET_CONTEXT), tsdl_is_unsigned, false },
    { "checksum_scheme", ROLE_CHECKSUM_SCHEME, IN_SCOPE(SCOPE_PACKET_CONTEXT), tsdl_is_unsigned, false },
    { "checksum", ROLE_CHECKSUM, IN_SCOPE(SCOPE_PACKET_CONTEXT), is_checksum, false },
    { "id", ROLE_EVENT_CLASS_ID, IN_SCOPE(SCOPE_EVENT_HEADER), tsdl_is_unsigned, true },
    { "timestamp", ROLE_TIMESTAMP, IN_SCOPE(SCOPE_EVENT_HEADER), tsdl_is_unsigned, true },
    { "missing_fields", ROLE_MISSING_FIELDS, IN_EVENT_PREFIX, is_bitmap, false },
    { 0 },
};

const struct convention *convention_find(const char *name, enum scope scope, bool is_at_top)
{
    for (const struct convention *each = tsdl_conventions; each->name; each++)
        if (convention_applies(each, scope, is_at_top) && strcmp(each->name, name) == 0)
            return each;
    return NULL;
}
