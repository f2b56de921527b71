/* The vocabulary that reading and writing CTF2-PROP-1.0 share. */
#ifndef CTF_METADATA_CTF2PROP_WORDS_H
#define CTF_METADATA_CTF2PROP_WORDS_H

#include "ctf/metadata/json/notes.h"

#define PROP_VERSION "CTF 2"
#define SPACE_STANDARD "diamon.org/ctf/ns/std"

extern const struct word prop_scopes[]; /* enum scope */
extern const struct word prop_tags[];   /* enum role */

#endif
