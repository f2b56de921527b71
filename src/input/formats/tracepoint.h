/* A Linux tracepoint, as its `format` text in tracefs describes it. perf.data and trace.dat embed such texts.
 *
 * Its fields are named as `perf data convert` names them. Transcoding packs them with no gaps, in the byte
 * order of the traced machine, and moves each string or array of varying length to its field's place. */
#ifndef INPUT_FORMATS_TRACEPOINT_H
#define INPUT_FORMATS_TRACEPOINT_H

#include "ctf/model/field.h"

enum { LIMIT_TRACEPOINT_FIELDS = 1024, LIMIT_TRACEPOINT_BYTES = 1 << 20 /* Of its text, and its payload. */ };

struct model;

struct kernel_abi {
    bool big_endian;
    unsigned long_size; /* 4 or 8. */
};

enum tracepoint_place {
    PLACE_FIXED,
    PLACE_DATA_LOC, /* The field holds a length, and an offset from the payload's start. */
    PLACE_REL_LOC,  /* The same, from the field's end. */
    PLACE_TAIL,     /* From its offset to the payload's end. */
    PLACE_STACK,    /* The same, but it also ends at an address of all zeros or all ones. */
};

/* What the print format looks up by a field's value. */
enum tracepoint_pointee { POINTS_TO_NOTHING, POINTS_TO_FUNCTION, POINTS_TO_STRING };

struct tracepoint_field {
    const char *name; /* As the text spells it. */
    enum tracepoint_place place;
    uint32_t offset, size;
    uint32_t element_size; /* Of the integer, or of each in an array. */
    bool is_array, is_text, is_signed, is_hexadecimal;
    struct mapping *labels;
    size_t label_count;
    enum tracepoint_pointee pointee;
};

struct tracepoint {
    const char *name; /* Without its system. */
    uint32_t id;
    struct kernel_abi abi;
    struct tracepoint_field *fields; /* Those named common_* come first. */
    size_t field_count;
    const char *print_format;

    /* For transcoding: the fields, with neighbours of a fixed size joined. */
    struct tracepoint_field *steps;
    size_t step_count;
    uint32_t least_size; /* Of a payload. */
    uint32_t fixed_room;
};

/* Finds the id without parsing the rest. False if the text has none. */
bool tracepoint_peek_id(const char *text, size_t size, uint32_t *id);

/* Everything goes in `arena`, which should be the model's. NULL with `err` set if the text makes no sense. */
struct tracepoint *tracepoint_parse(struct arena *arena, const char *text, size_t size, struct kernel_abi abi,
                                    runnel_error *err);

/* The field that the text names so, or NULL. */
struct tracepoint_field *tracepoint_field(const struct tracepoint *tracepoint, const char *name);

/* Optional, before tracepoint_declare(): integers that the print format shows as words become enumerations.
 */
bool tracepoint_find_labels(struct tracepoint *tracepoint, struct arena *arena, runnel_error *err);

/* Sets each field's `pointee`. */
void tracepoint_find_pointees(struct tracepoint *tracepoint);

/* Appends the fields to a structure from declare_structure(). An array of varying length comes after its
 * count, NAME_size. */
bool tracepoint_declare(const struct tracepoint *tracepoint, struct model *model, struct field_class *payload,
                        runnel_error *err);

/* The most that transcoding writes for a payload of `size` bytes. */
static inline size_t tracepoint_room(const struct tracepoint *tracepoint, size_t size)
{
    return tracepoint->fixed_room + size;
}

/* Writes the declared fields, and returns their end. NULL if the payload is too short for them. */
uint8_t *tracepoint_transcode(const struct tracepoint *tracepoint, const uint8_t *payload, size_t size,
                              uint8_t *to);

/* How many addresses a field of PLACE_STACK has, in a payload of at least the least size. */
size_t tracepoint_stack_depth(const struct tracepoint_field *field, const uint8_t *payload, size_t size);

#endif
