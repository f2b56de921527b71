/* The values that choose each option of a variant or an optional: taken from labels, or else checked. */
#include "ctf/model/instance.h"

#include <stdlib.h>

struct owned_range {
    const struct range *range;
    const struct member *option;
};

static int compare_lows(const void *a, const void *b)
{
    return integer_compare(&((const struct owned_range *)a)->range->low,
                           &((const struct owned_range *)b)->range->low);
}

/* `ranges` is sorted. One option's own ranges may overlap. */
static bool validate_disjoint(struct instancing *job, const struct owned_range *ranges, size_t count)
{
    const struct owned_range *furthest = ranges;
    for (size_t i = 1; i < count; i++) {
        if (ranges[i].option != furthest->option &&
            integer_compare(&ranges[i].range->low, &furthest->range->high) <= 0)
            return fail_in_model(job, MAX(ranges[i].option, furthest->option)->source_offset,
                                 "two options of this variant are chosen by the same value");
        if (integer_compare(&ranges[i].range->high, &furthest->range->high) > 0)
            furthest = &ranges[i];
    }
    return true;
}

static bool validate_variant_ranges(struct instancing *job, const struct field_class *cls)
{
    size_t count = 0;
    for (size_t i = 0; i < cls->member_count; i++)
        count += cls->members[i].selector.count;
    if (!spend_steps(job, cls->source_offset, count * 16))
        return false;
    struct owned_range *ranges = calloc(count + 1, sizeof *ranges);
    if (!ranges)
        return fail_memory(job->err);
    struct owned_range *next = ranges;
    for (size_t i = 0; i < cls->member_count; i++)
        for (size_t j = 0; j < cls->members[i].selector.count; j++)
            *next++ = (struct owned_range){ &cls->members[i].selector.ranges[j], &cls->members[i] };
    qsort(ranges, count, sizeof *ranges, compare_lows);
    bool ok = validate_disjoint(job, ranges, count);
    free(ranges);
    return ok;
}

static bool validate_option_signs(struct instancing *job, const struct field_class *cls)
{
    for (size_t i = 0; i < cls->member_count; i++) {
        const struct range_set *set = &cls->members[i].selector;
        if (!spend_steps(job, cls->source_offset, set->count))
            return false;
        for (size_t j = 0; j < set->count; j++)
            if (set->ranges[j].low.negative)
                return fail_in_model(job, cls->source_offset,
                                     "a range is negative, but the selector is unsigned");
    }
    return true;
}

static bool validate_ranges(struct instancing *job, const struct field_class *cls)
{
    const struct field_class *selector = cls->location->targets[0];
    if (cls->kind == FIELD_OPTIONAL && field_is_integer(selector) != (cls->members[0].selector.count > 0))
        return fail_in_model(job, cls->source_offset, "an optional with %s selector %s ranges",
                             field_is_integer(selector) ? "an integer" : "a boolean",
                             field_is_integer(selector) ? "needs" : "takes no");
    if (!selector->is_signed && !validate_option_signs(job, cls))
        return false;
    return cls->kind == FIELD_OPTIONAL || validate_variant_ranges(job, cls);
}

struct option_labelling {
    struct instancing *job;
    struct field_class *variant;
    struct arena scratch;
    struct map labels; /* Of one selector, to their struct range_set. */
    bool selectors_differ;
};

static bool spend_on_label(struct option_labelling *l, const char *label)
{
    return spend_steps(l->job, l->variant->source_offset, 8 + strlen(label) / BYTES_HASHED_PER_STEP);
}

static bool index_labels(struct option_labelling *l, const struct field_class *selector)
{
    arena_reset(&l->scratch);
    l->labels = (struct map){ 0 };
    for (size_t i = 0; i < selector->mapping_count; i++) {
        const struct mapping *mapping = &selector->mappings[i];
        if (!spend_on_label(l, mapping->label) ||
            !map_put_text(&l->labels, &l->scratch, mapping->label, &mapping->set, l->job->err))
            return false;
    }
    return true;
}

static struct range_set values_of(const struct option_labelling *l, const struct member *option)
{
    const struct range_set *set = map_get_text(&l->labels, member_path_name(option));
    if (!set && option->name)
        set = map_get_text(&l->labels, option->name);
    return set ? *set : (struct range_set){ 0 };
}

static bool add_values(struct option_labelling *l, struct range_set *set, struct range_set more)
{
    if (!spend_steps(l->job, l->variant->source_offset, set->count + more.count))
        return false;
    if (range_sets_equal(set, &more))
        return true;
    l->selectors_differ = true;
    struct range *both = ARENA_NEW(&l->job->model->arena, struct range, set->count + more.count, l->job->err);
    if (!both)
        return false;
    for (size_t i = 0; i < set->count + more.count; i++)
        both[i] = i < set->count ? set->ranges[i] : more.ranges[i - set->count];
    *set = (struct range_set){ both, set->count + more.count };
    return true;
}

static bool take_labels(struct option_labelling *l, const struct field_class *selector, bool is_first)
{
    if (!index_labels(l, selector))
        return false;
    for (size_t i = 0; i < l->variant->member_count; i++) {
        struct member *option = &l->variant->members[i];
        if (!member_path_name(option))
            continue;
        if (!spend_on_label(l, member_path_name(option)))
            return false;
        if (is_first)
            option->selector = values_of(l, option);
        else if (!add_values(l, &option->selector, values_of(l, option)))
            return false;
    }
    return true;
}

/* A path through a variant may mean several enumerations. A decoder sees only the value, so where their
 * labels differ, no value may stand for two options. */
static bool select_by_label(struct instancing *job, struct field_class *cls)
{
    struct option_labelling l = { .job = job, .variant = cls };
    bool ok = true;
    for (size_t i = 0; ok && i < cls->location->target_count; i++)
        ok = take_labels(&l, cls->location->targets[i], i == 0);
    arena_free(&l.scratch);
    return ok && (!l.selectors_differ || validate_variant_ranges(job, cls));
}

bool settle_options(struct instancing *job, struct field_class *cls)
{
    return cls->location->select_by_label ? select_by_label(job, cls) : validate_ranges(job, cls);
}
