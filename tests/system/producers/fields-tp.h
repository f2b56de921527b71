/* LTTng-UST tracepoints with every kind of field. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER app
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "./fields-tp.h"

#if !defined(FIELDS_TP_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define FIELDS_TP_H
#include <lttng/tracepoint.h>
#include <stdint.h>

/* clang-format off */
LTTNG_UST_TRACEPOINT_EVENT(app, integers,
    LTTNG_UST_TP_ARGS(uint64_t, bits),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(uint8_t, u8, (uint8_t)bits)
                        lttng_ust_field_integer(int8_t, s8, (int8_t)bits)
                        lttng_ust_field_integer(uint16_t, u16, (uint16_t)bits)
                        lttng_ust_field_integer(int16_t, s16, (int16_t)bits)
                        lttng_ust_field_integer(uint32_t, u32, (uint32_t)bits)
                        lttng_ust_field_integer(int32_t, s32, (int32_t)bits)
                        lttng_ust_field_integer(uint64_t, u64, bits)
                        lttng_ust_field_integer(int64_t, s64, (int64_t)bits)
                        lttng_ust_field_integer_hex(int8_t, signed_hex, (int8_t)bits)
                        lttng_ust_field_integer_hex(uint64_t, hex, bits)
                        lttng_ust_field_integer_network(uint32_t, big, (uint32_t)bits)
                        lttng_ust_field_integer_network_hex(uint16_t, big_hex, (uint16_t)bits)))
LTTNG_UST_TRACEPOINT_LOGLEVEL(app, integers, LTTNG_UST_TRACEPOINT_LOGLEVEL_WARNING)
LTTNG_UST_TRACEPOINT_MODEL_EMF_URI(app, integers, "urn:example:integers")

LTTNG_UST_TRACEPOINT_EVENT(app, reals,
    LTTNG_UST_TP_ARGS(float, narrow, double, wide),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_float(float, narrow, narrow)
                        lttng_ust_field_float(double, wide, wide)))

LTTNG_UST_TRACEPOINT_ENUM(app, level,
    LTTNG_UST_TP_ENUM_VALUES(lttng_ust_field_enum_range("BELOW", -4, -1)
                             lttng_ust_field_enum_value("ZERO", 0)
                             lttng_ust_field_enum_auto("NEXT")
                             lttng_ust_field_enum_range("two words", 1, 3)
                             lttng_ust_field_enum_value("quote\"d", 5)))

LTTNG_UST_TRACEPOINT_EVENT(app, labels,
    LTTNG_UST_TP_ARGS(int, level),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_enum(app, level, int, level, level)
                        lttng_ust_field_enum(app, level, int8_t, small, (int8_t)level)))
LTTNG_UST_TRACEPOINT_LOGLEVEL(app, labels, LTTNG_UST_TRACEPOINT_LOGLEVEL_EMERG)

LTTNG_UST_TRACEPOINT_EVENT(app, texts,
    LTTNG_UST_TP_ARGS(const char *, text, unsigned, length),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_string(string, text)
                        lttng_ust_field_array_text(char, fixed, text, 6)
                        lttng_ust_field_sequence_text(char, counted, text, unsigned, length)))

LTTNG_UST_TRACEPOINT_EVENT(app, lists,
    LTTNG_UST_TP_ARGS(const void *, data, unsigned, count),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_array(int16_t, fixed, data, 3)
                        lttng_ust_field_array_hex(uint8_t, bytes, data, 4)
                        lttng_ust_field_array_network(uint32_t, big, data, 2)
                        lttng_ust_field_sequence(int64_t, counted, data, uint8_t, (uint8_t)count)
                        lttng_ust_field_sequence_hex(uint16_t, hex, data, size_t, count)))

LTTNG_UST_TRACEPOINT_EVENT(app, keywords,
    LTTNG_UST_TP_ARGS(int, value),
    LTTNG_UST_TP_FIELDS(lttng_ust_field_integer(int, event, value)
                        lttng_ust_field_integer(int, _underscore, value)
                        lttng_ust_field_integer(int, timestamp, value)))

LTTNG_UST_TRACEPOINT_EVENT(app, empty, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
/* clang-format on */
#endif

#include <lttng/tracepoint-event.h>
