/* The vocabulary that reading and writing CTF 2 share. */
#ifndef CTF_METADATA_CTF2_WORDS_H
#define CTF_METADATA_CTF2_WORDS_H

#include "ctf/metadata/json/notes.h"

#define PROTECTION_EXTENSION "packet-protection"
#define SEAL_FRAGMENT "runnel-seal"

enum {
    /* Packets that are only compressed or summed are still written as version 1. */
    PROTECTION_VERSION = 1,
    SEALED_VERSION = 2,

    /* The roles that the specification allows in each scope. */
    CTF2_PACKET_HEADER_ROLES = ROLE_MAGIC | ROLE_UUID | ROLE_STREAM_CLASS_ID | ROLE_STREAM_ID,
    CTF2_PACKET_CONTEXT_ROLES = ROLE_TOTAL_LENGTH | ROLE_CONTENT_LENGTH | ROLE_TIMESTAMP |
                                ROLE_END_TIMESTAMP | ROLE_DISCARDED | ROLE_SEQUENCE,
    CTF2_EVENT_HEADER_ROLES = ROLE_EVENT_CLASS_ID | ROLE_TIMESTAMP,
};

extern const struct word ctf2_origins[];          /* enum scope */
extern const struct word ctf2_encodings[];        /* enum encoding */
extern const struct word ctf2_roles[];            /* enum role */
extern const struct word ctf2_protection_roles[]; /* enum role, by the name of a packet context's member */

#endif
