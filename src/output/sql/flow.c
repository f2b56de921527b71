/* Follows values through a statement's bytecode, along every branch, until nothing more is learnt. Registers
 * are used again for other values, so what they hold is kept for each place that is jumped to. */
#include "output/sql/uses.h"

#if RUNNEL_HAVE_SQLITE
#include "output/sql/tokens.h"

#include <stdlib.h>

enum { MOST_OPERANDS = 1 << 21, MOST_PASSES = 200 };

/* SQLite's letters for affinities. Those from NUMERIC on turn digits into a number. */
enum { AFFINITY_TEXT = 'B', AFFINITY_NUMERIC = 'C', AFFINITY_REAL = 'E', AFFINITY_MASK = 0x47 };

/* What is known at an instruction. */
struct vm_place {
    struct vm_value *registers; /* If it is jumped to. */
    struct vm_value *fields;    /* Of the record that it makes, or of the table that it opens. */
    size_t field_count;
    const char *function; /* That it calls. */
    size_t argument_count;
};

struct flow {
    struct uses uses;
    const struct vm_instruction *code;
    size_t count;
    struct vm_place *places;
    struct vm_value *registers;
    size_t register_count;
    int *openers; /* By cursor, an address. */
    struct map hexadecimals;
    bool has_decimals, groups_are_ordered, has_order, has_changed;
    size_t operand_count;
};

static struct vm_value *new_operands(struct flow *flow, size_t count)
{
    flow->uses.guard->is_opaque |= count > MOST_OPERANDS || (flow->operand_count += count) > MOST_OPERANDS;
    return flow->uses.guard->is_opaque
               ? NULL
               : ARENA_NEW(&flow->uses.guard->arena, struct vm_value, count + 1, flow->uses.err);
}

/* Registers from `first` on. Any that is out of range ends the analysis. */
static struct vm_value *registers_at(struct flow *flow, int first, size_t count)
{
    bool is_in_range = first >= 0 && (size_t)first + count <= flow->register_count;
    flow->uses.guard->is_opaque |= !is_in_range;
    return is_in_range ? &flow->registers[first] : NULL;
}

static struct vm_value get(struct flow *flow, int number)
{
    const struct vm_value *value = registers_at(flow, number, 1);
    return value ? *value : (struct vm_value){ 0 };
}

static void set(struct flow *flow, int number, struct vm_value value)
{
    struct vm_value *slot = registers_at(flow, number, 1);
    if (slot)
        *slot = value;
}

static struct vm_value of_kind(unsigned kinds)
{
    return (struct vm_value){ .kinds = kinds };
}

static int opener_of(struct flow *flow, int cursor)
{
    int address = cursor >= 0 && (size_t)cursor < flow->register_count ? flow->openers[cursor] : 0;
    flow->uses.guard->is_opaque |= !address;
    return address;
}

static struct vm_value field_of(struct flow *flow, int origin, size_t index)
{
    flow->uses.guard->is_opaque |= origin == SEVERAL;
    return origin > 0 && index < flow->places[origin].field_count ? flow->places[origin].fields[index]
                                                                  : of_kind(0);
}

static void add_field(struct flow *flow, int origin, size_t index, struct vm_value value)
{
    struct vm_place *place = &flow->places[origin];
    if (index >= place->field_count) {
        struct vm_value *fields = new_operands(flow, 2 * index + 1);
        if (!fields)
            return;
        for (size_t i = 0; i < place->field_count; i++)
            fields[i] = place->fields[i];
        place->fields = fields;
        place->field_count = 2 * index + 1;
    }
    flow->has_changed |= vm_value_merge(&place->fields[index], value);
}

static struct vm_value with_affinity(struct vm_value value, int affinity)
{
    if (affinity >= AFFINITY_NUMERIC && value.kinds & (MAY_BE_NUMBER | MAY_BE_DIGITS))
        value.kinds |= MAY_BE_ROUNDED;
    return value;
}

static struct vm_value constant(const struct flow *flow, const struct vm_instruction *in)
{
    if (in->action == VM_STRING) {
        bool is_like_number = *in->p4 && strchr(" +-.0123456789", *in->p4);
        bool is_digits = is_wide_integer(in->p4, strlen(in->p4));
        /* Negative digits would come after every integer that fits. */
        unsigned kinds = is_digits        ? MAY_BE_DIGITS | (*in->p4 == '-' ? MAY_BE_OTHER : 0)
                         : is_like_number ? MAY_BE_INEXACT
                                          : MAY_BE_OTHER;
        return (struct vm_value){ .kinds = kinds, .origin = (int)(in - flow->code) };
    }
    if (in->action == VM_INT64) {
        uint64_t bits = (uint64_t)strtoll(in->p4, NULL, 10);
        bool is_literal = map_get(&flow->hexadecimals, &bits, sizeof bits) != NULL;
        return of_kind(is_literal ? MAY_BE_LITERAL | MAY_BE_HEXADECIMAL | MAY_BE_INEXACT : MAY_BE_SMALL);
    }
    /* EXPLAIN writes an exponent for a large real number. */
    bool is_large = strstr(in->p4, "e+") || strstr(in->p4, "Inf");
    return of_kind(!is_large            ? MAY_BE_SMALL
                   : flow->has_decimals ? MAY_BE_LITERAL | MAY_BE_INEXACT
                                        : MAY_BE_INEXACT);
}

/* The collation of a key, from a list such as "k(2,B,-digits)". NULL past the last key. */
static const char *key_collation(const char *keys, size_t index)
{
    if (strncmp(keys, "k(", 2) != 0 || index >= strtoul(keys + 2, NULL, 10))
        return NULL;
    for (size_t i = 0; keys && i <= index; i++)
        keys = strchr(keys + 1, ',');
    return keys ? keys + strspn(keys, ",-N.") : "";
}

/* The rows of such a sort are compared with the one before, to find where a group ends. */
static bool sorts_for_groups(const struct flow *flow, const struct vm_instruction *in)
{
    for (in++;
         in < flow->code + flow->count && (in->action == VM_READ_RECORD || in->action == VM_READ_COLUMN);)
        in++;
    return in < flow->code + flow->count && in->action == VM_COMPARE_ROWS;
}

static void sort(struct flow *flow, const struct vm_instruction *in)
{
    int table = opener_of(flow, in->p1);
    const char *collation;
    if (!flow->has_order || (!flow->groups_are_ordered && sorts_for_groups(flow, in)))
        return;
    for (size_t i = 0; (collation = key_collation(flow->code[table].p4, i)) != NULL; i++)
        use_in_order(&flow->uses, field_of(flow, table, i), field_of(flow, table, i), collation);
}

/* With the flag 1, it merges the sorted parts of a compound query, by keys that EXPLAIN lists just before. */
static void compare_rows(struct flow *flow, const struct vm_instruction *in)
{
    const char *order = in->p5 & 1 ? in[-1].p4 : NULL;
    for (int i = 0; i < in->p3; i++) {
        int column = order && *order ? (int)strtol(order + 1, NULL, 10) : i;
        const char *collation = key_collation(in->p4, (size_t)i);
        struct vm_value a = get(flow, in->p1 + column), b = get(flow, in->p2 + column);
        if (order) {
            use_in_order(&flow->uses, a, b, collation ? collation : "");
            order += *order ? 1 + strcspn(order + 1, ",") : 0;
        } else {
            use_in_equality(&flow->uses, a, b);
        }
    }
}

static void call(struct flow *flow, const struct vm_instruction *in)
{
    const struct vm_place *place = &flow->places[in - flow->code];
    const struct vm_value *arguments = registers_at(flow, in->p2, place->argument_count);
    if (!arguments)
        return;
    struct vm_value result = use_in_function(&flow->uses, place->function, arguments, place->argument_count);
    if (in->action == VM_AGGREGATE)
        vm_value_merge(&result, get(flow, in->p3));
    set(flow, in->p3, result);
}

/* A virtual table that is not ours, such as json_each, gives parts of its arguments. */
static struct vm_value read_virtual(struct flow *flow, const struct vm_instruction *in)
{
    int table = opener_of(flow, in->p1);
    const struct relation *relation = map_get_text(&flow->uses.guard->relations, flow->code[table].p4);
    uint64_t sources = field_of(flow, table, 0).sources;
    if (!relation || (size_t)in->p2 >= relation->column_count)
        return (struct vm_value){ sources, .kinds = sources ? MAY_BE_NUMBER : MAY_BE_INEXACT };
    flow->uses.guard->knows_a_table = true;
    return vm_value_of_column(&flow->uses, &relation->columns[in->p2]);
}

static void filter_virtual(struct flow *flow, const struct vm_instruction *in)
{
    /* The instruction before it gives the number of arguments. */
    flow->uses.guard->is_opaque |= in[-1].action != VM_SMALL_IN_2 || in[-1].p2 != in->p3 + 1;
    for (int i = 0; i < in[-1].p1 && !flow->uses.guard->is_opaque; i++)
        add_field(flow, opener_of(flow, in->p1), 0, get(flow, in->p3 + 2 + i));
}

static void insert(struct flow *flow, const struct vm_instruction *in)
{
    int table = opener_of(flow, in->p1), record = get(flow, in->p2).origin;
    flow->uses.guard->is_opaque |= record == SEVERAL;
    for (size_t i = 0; record > 0 && record != table && i < flow->places[record].field_count; i++) {
        struct vm_value value = field_of(flow, record, i);
        if (flow->code[table].action == VM_OPEN_STORED)
            use_with_hazard(&flow->uses, value, HAZARD_STORAGE);
        else if (value.kinds)
            add_field(flow, table, i, value);
    }
}

/* A pseudo table is the record in a register. What that held before a subroutine is merged into it on the
 * return, so where it is unclear, the answer is every table that is read into the register. */
static struct vm_value read_pseudo(struct flow *flow, int number, size_t column)
{
    struct vm_value value = { 0 };
    int origin = get(flow, number).origin;
    bool is_found = false;
    for (const struct vm_instruction *in = flow->code; origin == SEVERAL && in < flow->code + flow->count;
         in++)
        if (in->action == VM_READ_RECORD && in->p2 == number) {
            vm_value_merge(&value, field_of(flow, opener_of(flow, in->p1), column));
            is_found = true;
        }
    return is_found ? value : field_of(flow, origin, column);
}

static struct vm_value read_column(struct flow *flow, int cursor, size_t column)
{
    int table = opener_of(flow, cursor);
    const struct vm_instruction *opener = &flow->code[table];
    if (opener->action == VM_OPEN_STORED)
        return of_kind(MAY_BE_INEXACT);
    return opener->action == VM_OPEN_PSEUDO ? read_pseudo(flow, opener->p2, column)
                                            : field_of(flow, table, column);
}

/* The key is P4 registers, or else one record. */
static void look_up(struct flow *flow, const struct vm_instruction *in)
{
    size_t count = strtoul(in->p4, NULL, 10);
    int record = count ? 0 : get(flow, in->p3).origin;
    flow->uses.guard->is_opaque |= record == SEVERAL;
    for (size_t i = 0; i < (record > 0 ? flow->places[record].field_count : count); i++)
        use_in_equality(&flow->uses, count ? get(flow, in->p3 + (int)i) : field_of(flow, record, i),
                        read_column(flow, in->p1, i));
}

static void step_on_tables(struct flow *flow, const struct vm_instruction *in)
{
    int address = (int)(in - flow->code);
    switch (in->action) {
    case VM_FILTER_VIRTUAL:
        filter_virtual(flow, in);
        break;
    case VM_READ_VIRTUAL:
        set(flow, in->p3, read_virtual(flow, in));
        break;
    case VM_MAKE_RECORD:
        for (size_t i = 0, letters = strlen(in->p4); i < (size_t)in->p2; i++)
            add_field(flow, address, i,
                      with_affinity(get(flow, in->p1 + (int)i), i < letters ? in->p4[i] : 0));
        set(flow, in->p3, (struct vm_value){ .kinds = MAY_BE_OTHER, .origin = address });
        break;
    case VM_INSERT:
        insert(flow, in);
        break;
    case VM_READ_RECORD:
        set(flow, in->p2, (struct vm_value){ .kinds = MAY_BE_OTHER, .origin = opener_of(flow, in->p1) });
        break;
    case VM_READ_COLUMN:
        set(flow, in->p3, read_column(flow, in->p1, (size_t)in->p2));
        break;
    case VM_LOOK_UP:
        look_up(flow, in);
        break;
    case VM_SORT:
        sort(flow, in);
        break;
    default:
        break;
    }
}

static struct vm_value cast(struct uses *uses, struct vm_value value, int affinity)
{
    if (affinity <= AFFINITY_TEXT)
        return use_as_text(uses, value);
    /* Whoever asks for a real number asks for rounding. */
    use_with_hazard(uses, value, affinity == AFFINITY_REAL ? 0 : HAZARD_ARITHMETIC);
    return of_kind(MAY_BE_INEXACT);
}

static struct vm_value both(struct flow *flow, const struct vm_instruction *in)
{
    struct vm_value value = get(flow, in->p1);
    vm_value_merge(&value, get(flow, in->p2));
    return value;
}

/* For a short IN list, SQLite gathers its sides in one register with BitAnd, only to ask if that is NULL. */
static bool gathers_nulls(const struct flow *flow, const struct vm_instruction *in)
{
    if (in->action != VM_BIT_AND || (in->p1 != in->p2 && in->p1 != in->p3))
        return false;
    for (const struct vm_instruction *later = in + 1; later < flow->code + flow->count; later++) {
        bool is_another = later->action == VM_BIT_AND && later->p1 == in->p3 && later->p3 == in->p3;
        if (later->action == VM_IF_NULL && later->p1 == in->p3)
            return later[-1].action == VM_EQUAL;
        if (later->action == VM_RESULT || (later->action == VM_BIT_AND && !is_another))
            break;
    }
    return false;
}

static void step_on_values(struct flow *flow, const struct vm_instruction *in)
{
    struct uses *uses = &flow->uses;
    int affinity = in->p5 & AFFINITY_MASK;
    switch (in->action) {
    case VM_ARITHMETIC:
    case VM_BIT_AND:
        if (!gathers_nulls(flow, in))
            use_with_hazard(uses, both(flow, in), HAZARD_ARITHMETIC);
        set(flow, in->p3, of_kind(MAY_BE_INEXACT));
        break;
    case VM_BIT_NOT:
    case VM_NEED_INTEGER:
        use_with_hazard(uses, get(flow, in->p1), HAZARD_ARITHMETIC);
        set(flow, in->action == VM_BIT_NOT ? in->p2 : in->p1,
            of_kind(in->action == VM_BIT_NOT ? MAY_BE_INEXACT : MAY_BE_SMALL));
        break;
    case VM_CONCAT:
        set(flow, in->p3, use_as_text(uses, both(flow, in)));
        break;
    case VM_CAST:
        set(flow, in->p1, cast(uses, get(flow, in->p1), in->p2));
        break;
    case VM_AFFINITY:
        for (int i = 0; i < in->p2 && in->p4[i]; i++)
            set(flow, in->p1 + i, with_affinity(get(flow, in->p1 + i), in->p4[i]));
        break;
    case VM_EQUAL:
        use_in_equality(uses, with_affinity(get(flow, in->p1), affinity),
                        with_affinity(get(flow, in->p3), affinity));
        break;
    case VM_LESS:
        use_in_order(uses, with_affinity(get(flow, in->p1), affinity),
                     with_affinity(get(flow, in->p3), affinity), in->p4);
        break;
    case VM_COMPARE_ROWS:
        compare_rows(flow, in);
        break;
    case VM_COLLATION:
        uses->collation = in->p4;
        break;
    case VM_FUNCTION:
    case VM_AGGREGATE:
        call(flow, in);
        break;
    case VM_RESULT:
        for (int i = 0; i < in->p2; i++)
            use_as_is(uses, get(flow, in->p1 + i));
        break;
    default:
        step_on_tables(flow, in);
    }
}

static void step(struct flow *flow, const struct vm_instruction *in)
{
    switch (in->action) {
    case VM_NULL:
        for (int i = in->p2; i <= MAX(in->p2, in->p3); i++)
            set(flow, i, of_kind(0));
        break;
    case VM_SMALL_IN_2:
    case VM_SMALL_IN_3:
        set(flow, in->action == VM_SMALL_IN_2 ? in->p2 : in->p3, of_kind(MAY_BE_SMALL));
        break;
    case VM_INT64:
    case VM_REAL:
    case VM_STRING:
        set(flow, in->p2, constant(flow, in));
        break;
    case VM_OTHER_IN_2:
        set(flow, in->p2, of_kind(MAY_BE_OTHER));
        break;
    case VM_COPY:
    case VM_MOVE:
    case VM_COPY_ONE:
        for (int i = 0; i < (in->action == VM_COPY_ONE ? 1 : in->p3 + (in->action == VM_COPY)); i++)
            set(flow, in->p2 + i, get(flow, in->p1 + i));
        break;
    case VM_AGGREGATE_VALUE:
        set(flow, in->p3, get(flow, in->p1));
        break;
    default:
        step_on_values(flow, in);
    }
}

static void jump(struct flow *flow, int address)
{
    if (address <= 0 || (size_t)address >= flow->count)
        return;
    struct vm_place *place = &flow->places[address];
    if (!place->registers) {
        place->registers = new_operands(flow, flow->register_count);
        flow->has_changed = true;
    }
    for (size_t i = 0; place->registers && i < flow->register_count; i++)
        flow->has_changed |= vm_value_merge(&place->registers[i], flow->registers[i]);
}

/* A return goes to any caller, and a yield to any other, that keeps its address in the same register. */
static void jump_indirectly(struct flow *flow, const struct vm_instruction *in)
{
    for (const struct vm_instruction *other = flow->code; other < flow->code + flow->count; other++) {
        int after = (int)(other - flow->code) + 1;
        if (other->p1 != in->p1 || other == in)
            continue;
        if (in->action == VM_RETURN ? other->action == VM_GOSUB
                                    : in->action == VM_YIELD && other->action == VM_YIELD)
            jump(flow, after);
        else if (in->action == VM_YIELD && other->action == VM_START_COROUTINE)
            jump(flow, other->p3);
        else if (in->action == VM_END_COROUTINE && other->action == VM_YIELD)
            jump(flow, other->p2);
    }
}

/* Returns whether the next instruction may follow. */
static bool branch(struct flow *flow, const struct vm_instruction *in)
{
    if (in->may_jump)
        jump(flow, in->p2);
    switch (in->action) {
    case VM_JUMP_THREE_WAYS:
        jump(flow, in->p1);
        jump(flow, in->p3);
        return false;
    case VM_RETURN:
    case VM_YIELD:
    case VM_END_COROUTINE:
        jump_indirectly(flow, in);
        return in->action == VM_RETURN && in->p3;
    case VM_START_COROUTINE:
        return !in->p2;
    default:
        return in->action != VM_GOTO && in->action != VM_GOSUB && in->action != VM_HALT;
    }
}

static void pass(struct flow *flow)
{
    bool is_reached = true;
    memset(flow->registers, 0, flow->register_count * sizeof *flow->registers);
    for (size_t i = 0; i < flow->count && !flow->uses.guard->is_opaque && !failed(flow->uses.err); i++) {
        if (flow->places[i].registers) {
            if (is_reached)
                jump(flow, (int)i);
            memcpy(flow->registers, flow->places[i].registers,
                   flow->register_count * sizeof *flow->registers);
        } else if (!is_reached) {
            continue;
        }
        step(flow, &flow->code[i]);
        is_reached = branch(flow, &flow->code[i]);
    }
}

/* EXPLAIN writes "name(2)", or "name(-1)" for any number of arguments. */
static void note_function(struct flow *flow, size_t address, const char *script)
{
    const struct vm_instruction *in = &flow->code[address];
    struct vm_place *place = &flow->places[address];
    size_t size = strcspn(in->p4, "(");
    long count = in->action == VM_AGGREGATE ? in->p5
                 : in->p4[size]             ? strtol(in->p4 + size + 1, NULL, 10)
                                            : -1;
    place->function = arena_printf(&flow->uses.guard->arena, flow->uses.err, "%.*s", (int)size, in->p4);
    if (place->function)
        place->argument_count = count >= 0 ? (size_t)count : sql_most_arguments(script, place->function);
    flow->register_count = MAX(flow->register_count, (size_t)in->p2 + place->argument_count);
}

static void survey(struct flow *flow, const char *script)
{
    size_t sorts = 0, orders = sql_count_word(script, "order");
    for (size_t i = 0; i < flow->count; i++) {
        const struct vm_instruction *in = &flow->code[i];
        bool has_range = in->action == VM_COPY || in->action == VM_MOVE || in->action == VM_COMPARE_ROWS;
        int first = in->may_jump ? 0 : in->p2,
            last = in->action == VM_SMALL_IN_2 || in->action == VM_OTHER_IN_2 ? 0 : MAX(in->p1, in->p3);
        last = has_range ? MAX(in->p1, in->p2) + in->p3 : MAX(first, last);
        if (in->action == VM_MAKE_RECORD || in->action == VM_RESULT || in->action == VM_AFFINITY)
            last = MAX(last, in->p1 + in->p2);
        if (in->action != VM_NOTHING && last > 0)
            flow->register_count = MAX(flow->register_count, (size_t)last + 1);
        if (in->action == VM_FUNCTION || in->action == VM_AGGREGATE)
            note_function(flow, i, script);
        flow->uses.guard->is_opaque |= in->action == VM_UNKNOWN;
        sorts += in->action == VM_SORT && !sorts_for_groups(flow, in);
    }
    /* An ORDER BY that has no sort of its own relies on that of a GROUP BY. */
    flow->has_order = orders != 0;
    flow->groups_are_ordered = sorts < orders;
}

static void find_openers(struct flow *flow)
{
    for (size_t i = 0; i < flow->count; i++) {
        const struct vm_instruction *in = &flow->code[i];
        bool opens = in->action == VM_OPEN_VIRTUAL || in->action == VM_OPEN_STORED ||
                     in->action == VM_OPEN_TEMPORARY || in->action == VM_OPEN_PSEUDO;
        if (opens && !flow->openers[in->p1])
            flow->openers[in->p1] = (int)i;
    }
    for (size_t i = 0; i < flow->count; i++)
        if (flow->code[i].action == VM_OPEN_DUPLICATE)
            flow->openers[flow->code[i].p1] = opener_of(flow, flow->code[i].p2);
}

static void find_literals(struct flow *flow, const char *statement)
{
    struct arena *arena = &flow->uses.guard->arena;
    for (struct wide_literal literal = { .token.text = statement }; sql_next_wide_literal(&literal);) {
        const uint64_t *bits = arena_copy(arena, &literal.bits, sizeof *bits, flow->uses.err);
        flow->has_decimals |= !literal.is_hexadecimal;
        if (bits && literal.is_hexadecimal)
            map_put(&flow->hexadecimals, arena, bits, sizeof *bits, bits, flow->uses.err);
    }
}

bool guard_follow(struct sql_guard *guard, const struct bytecode *code, const char *statement,
                  const char *script, runnel_error *err)
{
    struct flow flow = { { guard, code, .collation = "", .err = err },
                         code->instructions,
                         code->count,
                         .register_count = 1,
                         .has_changed = true };
    guard->is_opaque = !code->count;
    if (!(flow.places = ARENA_NEW(&guard->arena, struct vm_place, code->count + 1, err)))
        return false;
    survey(&flow, script);
    find_literals(&flow, statement);
    if (!(flow.registers = new_operands(&flow, flow.register_count)) ||
        !(flow.openers = ARENA_NEW(&guard->arena, int, flow.register_count, err)))
        return !failed(err);
    find_openers(&flow);
    for (int passes = 0; flow.has_changed && !guard->is_opaque && !failed(err); passes++) {
        flow.has_changed = false;
        pass(&flow);
        guard->is_opaque |= passes == MOST_PASSES;
    }
    for (size_t i = 0; i < guard->source_count; i++)
        guard->sources[i].hazards = flow.uses.hazards[i % 64];
    return !failed(err);
}

#endif
