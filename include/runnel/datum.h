/* A value to be written. It borrows what it points to, and needs no freeing. */
#ifndef RUNNEL_DATUM_H
#define RUNNEL_DATUM_H

#include <runnel/error.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum runnel_datum_kind {
    RUNNEL_DATUM_NULL = 0, /* An absent optional, a null field, or a length or selector left to the writer. */
    RUNNEL_DATUM_U64 = 1,  /* These two suit every number. A boolean takes 0 or 1. */
    RUNNEL_DATUM_I64 = 2,
    RUNNEL_DATUM_DOUBLE = 3,  /* A floating point field rounds it to nearest. */
    RUNNEL_DATUM_DECIMAL = 4, /* A number of any width, spelt as in JSON. */
    RUNNEL_DATUM_TEXT = 5,    /* UTF-8; also an enumeration's label, or a BLOB in hexadecimal. */
    RUNNEL_DATUM_BYTES = 6,   /* A BLOB, or an array of 8-bit integers. */
    RUNNEL_DATUM_LIST = 7,    /* The elements of an array, or the members of a structure. */
} runnel_datum_kind;

/* A variant and an optional take the value of what they hold. The members of a structure come in order with
 * no names, or in any order with names; a member that is left out is RUNNEL_DATUM_NULL. docs/writing.md says
 * what each field takes. */
typedef struct runnel_datum {
    union {
        uint64_t u64;
        int64_t i64;
        double real;
        const char *text; /* Also of a decimal. It need not end in a null byte. */
        const void *bytes;
        const struct runnel_datum *items;
    } as;
    size_t size;      /* Bytes, or items. */
    const char *name; /* Of the member it is for, or NULL. */
    runnel_datum_kind kind;
} runnel_datum;

/* A zeroed datum is RUNNEL_DATUM_NULL, and so is text that is NULL. Fill in the members for a decimal, and
 * for text with no null byte after it. */
RUNNEL_API runnel_datum runnel_datum_u64(uint64_t value);
RUNNEL_API runnel_datum runnel_datum_i64(int64_t value);
RUNNEL_API runnel_datum runnel_datum_double(double value);
RUNNEL_API runnel_datum runnel_datum_text(const char *text);
RUNNEL_API runnel_datum runnel_datum_bytes(const void *bytes, size_t size);
RUNNEL_API runnel_datum runnel_datum_list(const runnel_datum *items, size_t count);
RUNNEL_API runnel_datum runnel_datum_named(const char *name, runnel_datum value);

#ifdef __cplusplus
}
#endif

#endif
