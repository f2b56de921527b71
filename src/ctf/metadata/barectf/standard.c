/* The files that any configuration may include. They are regular, so they are written out by loops. */
#include "ctf/metadata/barectf/stages.h"

static const struct {
    const char *prefix;
    unsigned alignment; /* 0 for the type's own size. */
} packings[] = { { "", 0 }, { "byte-packed-", 8 }, { "bit-packed-", 1 } };

static const struct {
    const char *word;
    unsigned bits;
} widths[] = { { "byte", 8 }, { "word", 16 }, { "dword", 32 }, { "qword", 64 } };

static void add_integers(struct buffer *out, unsigned version)
{
    for (size_t i = 0; i < COUNT_OF(packings) * COUNT_OF(widths); i++) {
        const char *prefix = packings[i / COUNT_OF(widths)].prefix, *word = widths[i % COUNT_OF(widths)].word;
        unsigned bits = widths[i % COUNT_OF(widths)].bits,
                 alignment = packings[i / COUNT_OF(widths)].alignment;
        const char *const names[] = { "uint", "sint", "int" };
        for (size_t j = 0; j < COUNT_OF(names); j++) {
            const char *v2 = j ? "int, signed: true" : "int", *v3 = j ? "sint" : "uint";
            buffer_printf(out, "  %s%s%u: {class: %s, size: %u, %s: %u}\n", prefix, names[j], bits,
                          version == 2 ? v2 : v3, bits, version == 2 ? "align" : "alignment",
                          alignment ? alignment : bits);
        }
        buffer_printf(out, "  %s%s: %suint%u\n", prefix, word, prefix, bits);
    }
}

static void add_reals(struct buffer *out, unsigned version)
{
    for (size_t i = 0; i < COUNT_OF(packings) * 2; i++) {
        unsigned bits = i % 2 ? 64 : 32,
                 alignment = packings[i / 2].alignment ? packings[i / 2].alignment : bits;
        unsigned exponent = ieee_exponent_bits(bits);
        buffer_printf(out, "  %s%s: ", packings[i / 2].prefix, i % 2 ? "double" : "float");
        if (version == 2)
            buffer_printf(out, "{class: float, size: {exp: %u, mant: %u}, align: %u}\n", exponent,
                          bits - exponent, alignment);
        else
            buffer_printf(out, "{class: real, size: %u, alignment: %u}\n", bits, alignment);
    }
}

#define UUID_ARRAY "{class: array, length: 16, element-type: {class: int, size: 8}}"
#define MAGIC_INTEGER "{class: int, size: 32, align: 32}"

static void add_others(struct buffer *out, unsigned version)
{
    buffer_add_text(out, "  string: {class: string}\n  str: string\n");
    if (version == 2)
        buffer_add_text(out, "  uuid: " UUID_ARRAY "\n  ctf-magic: " MAGIC_INTEGER "\n");
}

static void add_log_levels(struct buffer *out, unsigned version)
{
    static const char *const names[] = {
        "EMERG",        "ALERT",      "CRIT",           "ERR",           "WARNING",
        "NOTICE",       "INFO",       "DEBUG_SYSTEM",   "DEBUG_PROGRAM", "DEBUG_PROCESS",
        "DEBUG_MODULE", "DEBUG_UNIT", "DEBUG_FUNCTION", "DEBUG_LINE",    "DEBUG",
    };
    buffer_add_text(out, version == 2 ? "$log-levels:\n" : "$log-level-aliases:\n");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        buffer_printf(out, "  %s: %zu\n", names[i], i);
}

static void add_basic_trace(struct buffer *out, unsigned version)
{
    (void)version;
    buffer_add_text(out, "{byte-order: le, uuid: auto, packet-header-type: {class: struct, fields: {\n"
                         "  magic: " MAGIC_INTEGER ",\n  uuid: " UUID_ARRAY
                         ",\n  stream_id: {class: int, size: 8}}}}\n");
}

static const struct {
    void (*add)(struct buffer *out, unsigned version);
    bool has_type_aliases;
} files[] = {
    { add_integers, true },    { add_reals, true },        { add_others, true },
    { add_log_levels, false }, { add_basic_trace, false },
};

const char *standard_file_names(unsigned version)
{
    return version == 2 ? "stdint.yaml|stdfloat.yaml|stdmisc.yaml|lttng-ust-log-levels.yaml|trace-basic.yaml"
                        : "stdint.yaml|stdreal.yaml|stdmisc.yaml|lttng-ust-log-levels.yaml";
}

bool standard_file(unsigned version, const char *name, struct buffer *out)
{
    int index = words_find(standard_file_names(version), name);
    if (index < 0)
        return false;
    if (files[index].has_type_aliases)
        buffer_add_text(out, version == 2 ? "type-aliases:\n" : "$field-type-aliases:\n");
    files[index].add(out, version);
    return true;
}
