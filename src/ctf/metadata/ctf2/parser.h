/* What the files that read CTF 2 share. */
#ifndef CTF_METADATA_CTF2_PARSER_H
#define CTF_METADATA_CTF2_PARSER_H

#include "ctf/metadata/ctf2/words.h"

struct ctf2_parser {
    struct json_reader reader;
    bool has_preamble, has_trace_class;
    bool is_protected; /* The preamble declares packet protection. */
};

static inline struct ctf2_parser *ctf2_parser_of(struct json_reader *r)
{
    return (struct ctf2_parser *)r;
}

/* objects.c: what every fragment, field class, member and option has. */

/* Notes that a release candidate's spelling was used where the final one is `instead`. */
bool ctf2_note_candidate(struct json_reader *r, uint32_t offset, const char *old, const char *instead);

/* Gives a property its final key, if it has only the `old` one. */
bool ctf2_respell(struct json_reader *r, struct json *object, const char *old, const char *key);

/* Takes out the attributes, which are NULL if absent, and checks the extensions. */
bool ctf2_take_common(struct json_reader *r, struct json *object, struct json **attributes);

/* Reads properties by one or two tables, and warns of any that are left. */
bool ctf2_read_props(struct json_reader *r, struct json *object, const struct prop *table,
                     const struct prop *more, void *out);

bool ctf2_declare_extensions(struct json_reader *r, struct json *preamble);

/* fields.c: each fills in a struct field_class *. */
prop_reader ctf2_read_class;
prop_reader ctf2_read_root;

/* seal.c */
bool ctf2_read_seal(struct json_reader *r, struct json *fragment, struct json *attributes);

/* roles.c */

/* Checks an instance, which may be NULL, against the rules for roles. `stream` is NULL for a packet header.
 */
bool ctf2_check_roles(struct json_reader *r, const struct field_class *root,
                      const struct stream_class *stream);

/* Replaces a packet context's declaration by one whose members have the protection roles. */
bool ctf2_add_protection_roles(struct json_reader *r, struct field_class **context);

#endif
