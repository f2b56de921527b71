/* The steps that turn a declared scope into an instance. Private to the model. */
#ifndef CTF_MODEL_INSTANCE_H
#define CTF_MODEL_INSTANCE_H

#include "ctf/model/model.h"

struct instancing {
    struct model *model;
    const struct clock_class *stream_clock;
    struct field_class *roots[SCOPE_COUNT]; /* Those made so far. */
    enum scope scope;
    uint32_t next_index;
    runnel_error *err;
};

/* Replaces the declaration `*root`, which may be NULL, with its instance. */
bool instantiate_scope(struct instancing *job, enum scope scope, struct field_class **root);

/* The rules about one field, checked before what it holds is laid out. */
bool validate_field(struct instancing *job, const struct field_class *cls);

/* Finds the targets of the field's location. */
bool resolve_location(struct instancing *job, struct field_class *cls);

/* For a variant or an optional that has its targets: checks its ranges, or takes them from labels. */
bool settle_options(struct instancing *job, struct field_class *cls);

static inline bool spend_steps(struct instancing *job, uint32_t offset, uint64_t steps)
{
    return model_spend(job->model, offset, steps, job->err);
}

#define fail_in_model(job, ...) fail_in_source((job)->model, (job)->err, RUNNEL_INVALID, __VA_ARGS__)
#define fail_past_limit(job, ...) fail_in_source((job)->model, (job)->err, RUNNEL_LIMIT, __VA_ARGS__)

#endif
