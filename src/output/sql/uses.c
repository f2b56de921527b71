#include "output/sql/uses.h"

#include "base/text.h"

#if RUNNEL_HAVE_SQLITE
#include <stdio.h>

bool vm_value_merge(struct vm_value *into, struct vm_value other)
{
    const struct vm_value old = *into;
    if (other.kinds)
        into->origin = !old.kinds || old.origin == other.origin ? other.origin : SEVERAL;
    into->sources |= other.sources;
    into->kinds |= other.kinds;
    return into->sources != old.sources || into->kinds != old.kinds || into->origin != old.origin;
}

static uint64_t bit_of_source(struct uses *uses, struct wide_source wanted)
{
    struct sql_guard *guard = uses->guard;
    size_t i = 0;
    while (i < guard->source_count && (guard->sources[i].column != wanted.column ||
                                       !texts_are_equal(guard->sources[i].name, wanted.name) ||
                                       !texts_are_equal(guard->sources[i].member, wanted.member)))
        i++;
    if (i == guard->source_count)
        ARENA_PUSH(&guard->arena, guard->sources, guard->source_count, wanted, uses->err);
    return UINT64_C(1) << i % 64;
}

struct vm_value vm_value_of_column(struct uses *uses, const struct sql_column *column)
{
    static const unsigned kinds[] = {
        [SQL_INTEGER] = MAY_BE_SMALL, [SQL_REAL] = MAY_BE_INEXACT, [SQL_TEXT] = MAY_BE_OTHER,
        [SQL_BLOB] = MAY_BE_OTHER,    [SQL_WIDE] = MAY_BE_NUMBER,  [SQL_MIXED] = MAY_BE_NUMBER | MAY_BE_OTHER,
        [SQL_JSON] = MAY_BE_OTHER,    [SQL_TIME] = MAY_BE_NUMBER,
    };
    struct vm_value value = { .kinds = kinds[column->type] };
    if (value.kinds & MAY_BE_NUMBER || column->type == SQL_JSON)
        value.sources = bit_of_source(uses, (struct wide_source){ column, .name = column->name });
    return value;
}

static void add_hazard(struct uses *uses, struct vm_value value, unsigned hazard)
{
    for (uint64_t left = value.sources; left; left &= left - 1)
        uses->hazards[__builtin_ctzll(left)] |= hazard;
}

void use_as_is(struct uses *uses, struct vm_value value)
{
    uses->guard->uses_literal_otherwise |= (value.kinds & MAY_BE_LITERAL) != 0;
    if (value.kinds & MAY_BE_ROUNDED)
        add_hazard(uses, value, HAZARD_STORAGE);
}

void use_with_hazard(struct uses *uses, struct vm_value value, unsigned hazard)
{
    use_as_is(uses, value);
    add_hazard(uses, value, hazard);
}

struct vm_value use_as_text(struct uses *uses, struct vm_value value)
{
    use_as_is(uses, value);
    return (struct vm_value){ value.sources, .kinds = MAY_BE_INEXACT };
}

/* The hazards to `a`. A rounded wide integer still compares rightly with every integer that fits. */
static void compare_with(struct uses *uses, struct vm_value a, struct vm_value b)
{
    if (!(a.kinds & MAY_BE_NUMBER)) {
        uses->guard->uses_literal_otherwise |=
            a.kinds && b.kinds & MAY_BE_LITERAL && !(a.kinds & MAY_BE_LITERAL);
        return;
    }
    uses->guard->compares_literal |= (b.kinds & MAY_BE_LITERAL) != 0;
    if (b.kinds & MAY_BE_INEXACT ||
        ((a.kinds | b.kinds) & MAY_BE_ROUNDED && b.kinds & (MAY_BE_NUMBER | MAY_BE_DIGITS)))
        add_hazard(uses, a, HAZARD_COMPARISON);
}

void use_in_equality(struct uses *uses, struct vm_value a, struct vm_value b)
{
    compare_with(uses, a, b);
    compare_with(uses, b, a);
}

static const char *constant_text(const struct uses *uses, struct vm_value value)
{
    const struct vm_instruction *maker = value.origin > 0 ? &uses->code->instructions[value.origin] : NULL;
    return maker && maker->action == VM_STRING ? maker->p4 : NULL;
}

static void order_with(struct uses *uses, struct vm_value a, struct vm_value b, bool is_by_digits)
{
    if (!(a.kinds & MAY_BE_NUMBER))
        return;
    uses->guard->is_wrong_by_literal |= (b.kinds & MAY_BE_HEXADECIMAL) != 0;
    add_hazard(uses, a, (a.kinds | b.kinds) & MAY_BE_OTHER ? HAZARD_COMPARISON : HAZARD_ORDER);
    if (!is_by_digits && b.kinds & (MAY_BE_NUMBER | MAY_BE_DIGITS))
        add_hazard(uses, a, HAZARD_TEXT_ORDER);
    if (!is_by_digits && b.kinds & MAY_BE_DIGITS) {
        const char *digits = constant_text(uses, b);
        guard_note_length(uses->guard, digits ? strlen(digits) : SIZE_MAX);
    }
}

void use_in_order(struct uses *uses, struct vm_value a, struct vm_value b, const char *collation)
{
    bool is_by_digits = starts_with(collation, "digits");
    use_in_equality(uses, a, b);
    order_with(uses, a, b, is_by_digits);
    order_with(uses, b, a, is_by_digits);
}

/* The last name in a JSON path; NULL if there is none, or if JSON might write it in another way. */
static const char *member_of_path(struct uses *uses, const char *path)
{
    if (!path || strchr(path, '\\'))
        return NULL;
    const char *dot = strrchr(path, '.'), *name = dot ? dot + 1 : path;
    size_t size = strcspn(name, "[");
    bool is_plain = size && !strchr(path, '"') && !strchr("$0123456789", *name) && (!dot || *path == '$');
    return is_plain ? arena_printf(&uses->guard->arena, uses->err, "%.*s", (int)size, name) : NULL;
}

static struct vm_value extract(struct uses *uses, struct vm_value document, const char *path)
{
    const char *member = member_of_path(uses, path);
    struct vm_value value = { .kinds = document.sources ? MAY_BE_NUMBER : MAY_BE_INEXACT };
    for (size_t i = 0, count = uses->guard->source_count; i < count; i++) {
        struct wide_source source = uses->guard->sources[i];
        /* JSON that the statement builds of plain values has other members than its sources. */
        bool is_document =
            source.column && source.column->type == SQL_JSON && !(document.kinds & MAY_BE_INEXACT);
        source.member = is_document ? member : source.member;
        if (document.sources >> i % 64 & 1)
            value.sources |= bit_of_source(uses, source);
    }
    return value;
}

static struct vm_value use_in_printf(struct uses *uses, const struct vm_value *arguments, size_t count)
{
    const char *format = constant_text(uses, arguments[0]);
    struct vm_value result = use_as_text(uses, arguments[0]);
    if (format && strchr(format, '*'))
        format = NULL;
    for (size_t i = 1; i < count; i++) {
        while (format && *(format += strcspn(format, "%")) && format[1] == '%')
            format += 2;
        if (format && !*format)
            break;
        if (format)
            format += 1 + strspn(format + 1, "-+ #!,.0123456789l");
        if (format && *format && strchr("sqQwz", *format))
            vm_value_merge(&result, use_as_text(uses, arguments[i]));
        else
            use_with_hazard(uses, arguments[i], HAZARD_ARITHMETIC);
    }
    return result;
}

static bool is_among(const char *name, const char *names)
{
    char word[40];
    snprintf(word, sizeof word, " %s ", name);
    return strstr(names, word) != NULL;
}

static struct vm_value function_source(struct uses *uses, const char *name)
{
    return (struct vm_value){ bit_of_source(uses, (struct wide_source){ .name = name }),
                              .kinds = MAY_BE_NUMBER };
}

/* Our own aggregates read digits, and may give them. */
static struct vm_value use_in_sum(struct uses *uses, const char *name, struct vm_value value)
{
    struct vm_value result = function_source(uses, name);
    use_with_hazard(uses, value, HAZARD_SUM);
    if (value.kinds & (MAY_BE_INEXACT | MAY_BE_OTHER))
        add_hazard(uses, value, HAZARD_ARITHMETIC);
    result.sources |= value.sources;
    return result;
}

struct vm_value use_in_function(struct uses *uses, const char *name, const struct vm_value *arguments,
                                size_t count)
{
    struct vm_value all = { 0 };
    for (size_t i = 0; i < count; i++)
        vm_value_merge(&all, arguments[i]);
    if (is_among(name, " u64 i64 ")) {
        all.kinds &= ~(unsigned)MAY_BE_LITERAL;
        use_with_hazard(uses, all, HAZARD_SUM);
        return *name == 'u' ? function_source(uses, "u64") : (struct vm_value){ .kinds = MAY_BE_SMALL };
    }
    if (count && is_among(name, " sum median percentile "))
        return use_in_sum(uses, name, arguments[0]);
    if (is_among(name, " min max ")) {
        use_in_order(uses, all, all, uses->collation);
        /* The literal may be the result, whether or not any value is wide. */
        if (all.kinds & MAY_BE_NUMBER && all.kinds & MAY_BE_LITERAL) {
            uses->guard->is_wrong_by_literal = true;
            all.kinds &= ~(unsigned)MAY_BE_LITERAL;
        }
        return all;
    }
    if (count == 2 && is_among(name, " nullif ")) {
        use_in_equality(uses, arguments[0], arguments[1]);
        return arguments[0];
    }
    if (is_among(name, " first_value last_value nth_value lead lag "))
        return all;
    if (count > 1 && is_among(name, " ->> -> json_extract "))
        return extract(uses, arguments[0], count == 2 ? constant_text(uses, arguments[1]) : NULL);
    if (count && is_among(name, " printf format "))
        return use_in_printf(uses, arguments, count);
    if (is_among(name, " count row_number rank dense_rank length like glob instr typeof json_type json_valid"
                       " json_array_length ")) {
        use_as_is(uses, all);
        return (struct vm_value){ .kinds = MAY_BE_SMALL };
    }
    if (is_among(name,
                 " group_concat string_agg quote hex lower upper trim ltrim rtrim replace substr substring"
                 " concat concat_ws ") ||
        starts_with(name, "json"))
        return use_as_text(uses, all);
    use_with_hazard(uses, all, HAZARD_ARITHMETIC);
    return (struct vm_value){ .kinds = MAY_BE_INEXACT };
}

#endif
