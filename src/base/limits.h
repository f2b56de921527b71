/* What an untrusted trace may demand. docs/limits.md states the same figures. */
#ifndef BASE_LIMITS_H
#define BASE_LIMITS_H

enum {
    LIMIT_METADATA_BYTES = 64 << 20,   /* Of one trace's metadata text. */
    LIMIT_METADATA_MEMORY = 384 << 20, /* Of a model, and again of what its parser builds. */
    LIMIT_NESTING = 128,               /* Of field classes, and of any recursive syntax. */
    LIMIT_SCOPE_FIELDS = 1 << 18,      /* Field classes in one scope, once aliases are expanded. */
    LIMIT_FIELD_BITS = 1 << 16,        /* Of one integer, bit array or floating point number. */
    LIMIT_ALIGNMENT_BITS = 1 << 30,
    LIMIT_EVENT_BYTES = 256 << 20,  /* Also of a restored packet. */
    LIMIT_EVENT_VALUES = 1 << 21,   /* In one event, besides those inside fields of a fixed size. */
    LIMIT_EMPTY_ELEMENTS = 1 << 16, /* In one event: array elements that take no bits. */
};

#endif
