/* Lists every combination of options in an event header's variants, so that writing a header takes a few
 * shifts and no branch. */
#include "ctf/encode/mapper.h"

#include <stdlib.h>

enum { MOST_FORMS = 64, MOST_FIELDS = 64, LARGEST_ALIGNMENT = 64 };

/* Counts the combinations of options in a field. Returns 0 if it holds anything but ids, times, and variants
 * that they select. */
static uint64_t count_ways(const struct field_class *cls, const struct clock_class *clock)
{
    if (cls->alignment > LARGEST_ALIGNMENT)
        return 0;
    if (is_plain_unsigned(cls))
        return cls->roles ? cls->roles == ROLE_EVENT_CLASS_ID ||
                                (cls->roles == ROLE_TIMESTAMP && field_counts_in(cls, clock))
                          : cls->is_target;
    bool is_variant = cls->kind == FIELD_VARIANT;
    if (is_variant ? cls->alignment > 1 || cls->location->target_count > 1 ||
                         (cls->location->targets[0]->roles & ROLE_TIMESTAMP)
                   : cls->kind != FIELD_STRUCT)
        return 0;
    uint64_t ways = !is_variant;
    for (size_t i = 0; i < cls->member_count; i++) {
        uint64_t inner = count_ways(cls->members[i].cls, clock);
        if (!inner || (!is_variant && !cls->members[i].name))
            return 0;
        ways = is_variant ? ways + inner * cls->members[i].selector.count : ways * inner;
        if (ways > MOST_FORMS)
            return 0;
    }
    return ways;
}

static bool options_overlap(const struct field_class *cls)
{
    for (size_t i = 0; i < cls->member_count; i++) {
        const struct range_set *set = &cls->members[i].selector;
        for (size_t j = 0; j < cls->member_count; j++)
            for (size_t k = 0; j != i && k < set->count; k++)
                if (range_set_holds(&cls->members[j].selector, &set->ranges[k].low))
                    return true;
        if (options_overlap(cls->members[i].cls))
            return true;
    }
    return false;
}

static bool header_is_plain(const struct field_class *header, const struct clock_class *clock)
{
    return header && header->roles_within && header->node_count <= MOST_FIELDS && count_ways(header, clock) &&
           !options_overlap(header);
}

static bool fold_into_word(struct header_recipe *form, const struct header_step *steps)
{
    struct header_word *word = &form->word;
    if (!form->step_count || steps[0].alignment != 8 || form->bits >= 64)
        return false;
    *word = (struct header_word){ 0 };
    for (size_t i = 0, offset = 0; i < form->step_count; offset += steps[i++].bits) {
        if (steps[i].big_endian || steps[i].alignment > 8 || offset % steps[i].alignment ||
            (steps[i].time_mask && word->time_mask))
            return false;
        word->constant |= steps[i].constant << offset;
        word->id_factor |= (uint64_t)(steps[i].id_mask != 0) << offset;
        word->time_factor |= (uint64_t)(steps[i].time_mask != 0) << offset;
        word->time_mask |= steps[i].time_mask;
    }
    return true;
}

/* One combination of options, as far as it has been followed. Each field may hold the values `low` to
 * `high`. */
struct way {
    struct {
        const struct field_class *cls;
        uint64_t low, high;
    } fields[MOST_FIELDS];
    size_t count;
    const struct field_class *end; /* The first of the user's members, which no form writes; or NULL. */
};

static bool add_form(struct mapper *mapper, struct stream_translation *stream, const struct way *way)
{
    struct header_recipe *form =
        ARENA_APPEND(mapper->arena, struct header_recipe, stream->forms, stream->form_count, mapper->err);
    struct header_step *steps = ARENA_NEW(mapper->arena, struct header_step, way->count, mapper->err);
    if (!form || !steps)
        return false;
    form->steps = steps;
    struct header_step *id = NULL;
    uint32_t alignment = 1;
    for (size_t i = 0; i < way->count; i++) {
        const struct field_class *cls = way->fields[i].cls;
        alignment = MAX(alignment, cls->alignment);
        if (!cls->bits && i + 1 < way->count)
            continue;
        struct header_step *step = &steps[form->step_count++];
        *step = (struct header_step){ way->fields[i].low, 0, 0, alignment, cls->bits, cls->big_endian };
        form->bits = align_up(form->bits, alignment) + cls->bits;
        form->most_bits += alignment + cls->bits;
        alignment = 1;
        step->time_mask = cls->roles & ROLE_TIMESTAMP ? way->fields[i].high : 0;
        form->longest_wait = MAX(form->longest_wait, step->time_mask);
        if (cls->roles & ROLE_EVENT_CLASS_ID) {
            id = step;
            form->first_id = way->fields[i].low;
            form->last_id = way->fields[i].high;
        }
    }
    /* If a header has several ids, readers take the last. */
    if (id) {
        id->constant = 0;
        id->id_mask = UINT64_MAX;
    }
    form->is_one_word = fold_into_word(form, steps);
    return true;
}

/* The field that is decoded once `cls` has ended, or NULL. */
static const struct field_class *field_after(const struct field_class *cls)
{
    for (; cls->parent; cls = cls->parent) {
        const struct member *member = field_own_member(cls);
        if (cls->parent->kind == FIELD_STRUCT &&
            member + 1 < cls->parent->members + cls->parent->member_count)
            return member[1].cls;
    }
    return NULL;
}

static bool narrow(struct way *way, const struct field_class *selector, const struct range *range)
{
    if (range->low.high_count || range->high.negative)
        return false;
    for (size_t i = 0; i < way->count; i++) {
        if (way->fields[i].cls != selector)
            continue;
        way->fields[i].low = MAX(way->fields[i].low, range->low.negative ? 0 : range->low.low);
        way->fields[i].high = MIN(way->fields[i].high, range->high.high_count ? UINT64_MAX : range->high.low);
        return way->fields[i].low <= way->fields[i].high;
    }
    return false;
}

static bool walk(struct mapper *mapper, struct stream_translation *stream, struct way *way,
                 const struct field_class *cls)
{
    for (; cls != way->end && cls->kind != FIELD_VARIANT;
         cls = cls->member_count ? cls->members[0].cls : field_after(cls)) {
        way->fields[way->count].cls = cls;
        way->fields[way->count].low = 0;
        way->fields[way->count++].high = cls->bits ? low_mask(cls->bits) : 0;
    }
    if (cls == way->end)
        return add_form(mapper, stream, way);
    for (size_t i = 0; i < cls->member_count; i++) {
        const struct member *option = &cls->members[i];
        for (size_t j = 0; j < option->selector.count; j++) {
            struct way branch = *way;
            if (narrow(&branch, cls->location->targets[0], &option->selector.ranges[j]) &&
                !walk(mapper, stream, &branch, option->cls))
                return false;
        }
    }
    return true;
}

static int compare_forms(const void *left, const void *right)
{
    const struct header_recipe *a = left, *b = right;
    if (a->bits != b->bits)
        return a->bits < b->bits ? -1 : 1;
    return COMPARE(a->first_id, b->first_id);
}

bool list_header_forms(struct mapper *mapper, struct stream_translation *stream)
{
    const struct field_class *header = stream->to->event_header;
    const size_t own = stream->members_before_user;
    struct way way = { .end = own && own < header->member_count ? header->members[own].cls : NULL };
    if (!walk(mapper, stream, &way, header))
        return false;
    if (stream->form_count)
        qsort(stream->forms, stream->form_count, sizeof *stream->forms, compare_forms);
    return true;
}

bool header_can_stay(struct mapper *mapper)
{
    const struct stream_class *from = mapper->stream;
    struct stream_translation trial = { 0 };
    struct way way = { .count = 0 };
    /* Times that the payloads hold go into new headers, so that every reader finds them. */
    if (from->payload_time)
        return false;
    if (!header_is_plain(from->event_header, from->clock) || !walk(mapper, &trial, &way, from->event_header))
        return false;
    for (size_t i = 0; i < from->event_count; i++)
        if (!find_header_form(&trial, from->events[i]->id, 0))
            return false;
    return true;
}
