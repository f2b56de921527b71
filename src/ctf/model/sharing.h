/* A tracer that writes a trace for each process repeats the same classes thousands of times. A model whose
 * classes are like those of an earlier one keeps only what is its own: its identity, its environment, its
 * clocks and its stream classes. Its fields are those of that original.
 *
 * Such models of one host also borrow one set of event classes from a lender, so that their events have the
 * same plans, and whatever is worked out for a plan is worked out once. Hosts have separate lenders, since
 * what a class tells of threads depends on the other traces of its host. */
#ifndef CTF_MODEL_SHARING_H
#define CTF_MODEL_SHARING_H

#include "ctf/model/model.h"

/* The originals and lenders seen so far. Start with a zeroed one. */
struct originals {
    struct map by_hash, lenders;
};

/* Takes a model that was just parsed. If it is like an original, frees it and returns a smaller one that lies
 * in `arena`; otherwise it becomes an original and is returned. Pass the result to model_free() either way.
 * An original and the arena must last as long as the models that share them. NULL with `err` set on failure.
 */
struct model *model_share(struct originals *originals, struct arena *arena, struct model *model,
                          runnel_error *err);

/* Gives a model that borrows its event classes copies of them, which lead to its own streams and clocks. The
 * plans of its events still have the lender's. */
bool model_own_events(struct model *model, runnel_error *err);

/* From likeness.c. Like models have the same hash. */
uint64_t model_hash_classes(const struct model *model);

/* Whether they differ only in what a sharing model keeps for itself. */
bool models_are_alike(const struct model *a, const struct model *b);

#endif
