/* What the files of this folder share. */
#ifndef CTF_METADATA_LOWER_STEPS_H
#define CTF_METADATA_LOWER_STEPS_H

#include "ctf/metadata/lower/lower.h"

/* lower.c */

/* A piece with no source, not yet among its parent's children. */
struct piece *piece_new(struct lowering *l, struct piece *parent, enum field_kind kind);
struct piece *piece_new_unsigned(struct lowering *l, struct piece *parent, uint32_t bits, uint32_t alignment);
void piece_append(struct piece *piece);

/* classes.c */

/* Its alignment may still be more than the language can give it; see can_align(). */
struct piece *lower_member(struct lowering *l, struct piece *parent, const struct member *member);
bool can_align(const struct lowering *l, const struct piece *piece);

/* Lowers and appends what is in anything but a structure, where nothing can be put before it. */
struct piece *lower_lone_member(struct lowering *l, struct piece *parent, const struct member *member);

/* layout.c */
bool lower_structure(struct lowering *l, struct piece *structure);

/* roles.c */
bool lower_roles(struct lowering *l, struct piece *piece);

/* paths.c */
bool lower_location(struct lowering *l, struct piece *piece);

/* choices.c: a variant or an optional. */
bool lower_choice(struct lowering *l, struct piece *piece);

/* ranges.c. `cls` is for messages. */

/* All the values of an integer or a boolean; false if it has more than 64 bits. */
bool range_of_values(const struct field_class *cls, struct range *range);
bool ranges_subtract(struct lowering *l, const struct field_class *cls, struct range_set *set,
                     const struct range_set *removed);

/* Leaves only the values that `holder` can have, unless the language allows others. */
bool ranges_fit(struct lowering *l, const struct piece *holder, struct range_set *set);

/* From spelling.c. They fail where JSON would spell two names of one list alike. */
bool check_model_names(struct lowering *l);
bool check_field_names(struct lowering *l, const struct piece *piece);

#endif
