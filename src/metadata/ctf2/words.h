/* The vocabulary that reading and writing CTF 2 share. */
#ifndef METADATA_CTF2_WORDS_H
#define METADATA_CTF2_WORDS_H

#include "metadata/json/props.h"

#define RECORD_SEPARATOR '\x1E'

/* Namespaces of attributes and extensions. */
#define SPACE_BABELTRACE "babeltrace.org,2020"
#define SPACE_LTTNG "lttng.org,2009"
#define SPACE_RUNNEL "runnel"

#define PROTECTION_EXTENSION "packet-protection"

enum {
    PROTECTION_VERSION = 1,
    ROLES_PROTECTION =
        ROLE_COMPRESSION_SCHEME | ROLE_ENCRYPTION_SCHEME | ROLE_CHECKSUM_SCHEME | ROLE_CHECKSUM,
};

extern const struct word ctf2_origins[];          /* enum scope */
extern const struct word ctf2_encodings[];        /* enum encoding */
extern const struct word ctf2_roles[];            /* enum role */
extern const struct word ctf2_protection_roles[]; /* enum role, by the name of a packet context's member */
extern const struct word ctf2_log_levels[];

/* The roles that the specification allows in each scope. */
extern const uint32_t ctf2_scope_roles[SCOPE_COUNT];

#endif
