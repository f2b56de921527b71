#include "output/text/template.h"

#include "base/number.h"

enum { MOST_UNROLLED = 32 };

bool literal_copy(struct arena *arena, const struct buffer *text, struct literal *literal, runnel_error *err)
{
    char *copy = buffer_check(text, err) ? ARENA_NEW(arena, char, text->size + LITERAL_PADDING, err) : NULL;
    if (copy && text->size)
        memcpy(copy, text->data, text->size);
    *literal = (struct literal){ copy, text->size };
    return copy != NULL;
}

/* Takes the text since the last op. */
static bool take_literal(struct builder *builder, struct literal *literal)
{
    bool ok = literal_copy(builder->arena, builder->pen.out, literal, builder->err);
    builder->pen.out->size = 0;
    return ok;
}

static struct op *append_op(struct builder *builder, enum op_kind kind)
{
    struct template *template = builder->template;
    struct literal rest;
    if (!take_literal(builder, &rest))
        return NULL;
    for (;; rest.text += LITERAL_STEP, rest.size -= LITERAL_STEP) {
        struct op *op =
            ARENA_APPEND(builder->arena, struct op, template->ops, template->op_count, builder->err);
        bool is_last = rest.size <= LITERAL_STEP;
        if (op)
            *op = (struct op){ { rest.text, is_last ? rest.size : LITERAL_STEP },
                               .kind = is_last ? kind : OP_LITERAL };
        if (!op || is_last)
            return op;
    }
}

static void add_field_op(struct builder *builder, enum op_kind kind, struct locator locator,
                         value_writer *write)
{
    const struct field_class *cls = locator.cls;
    struct template *template = builder->template;
    struct op *op = append_op(builder, kind == OP_UNSIGNED && low_mask(cls->bits) < 1000 ? OP_SMALL : kind);
    if (!op)
        return;
    op->write = write;
    op->spare_bits = 64 - MIN(cls->bits, 64);
    op->locator = locator;
    if (locator.reach == REACH_MARK || locator.reach == REACH_STEP)
        template->mark_count = MAX(template->mark_count, locator.place.mark + 1);
    if (kind == OP_MEMO)
        op->memos = ARENA_NEW(builder->arena, struct memo, MEMO_SLOTS, builder->err);
    op->is_hex = kind == OP_NUMBERS && builder_shows_hex(builder, field_element(cls));
    op->has_indexes =
        builder->pen.style->format == FORMAT_TEXT && text_shows_names(builder->pen.style, cls->scope);
}

static enum op_kind integer_kind(const struct field_class *cls)
{
    return !field_takes_one_load(cls) ? OP_DECIMAL : cls->is_signed ? OP_SIGNED : OP_UNSIGNED;
}

/* A short array of a fixed length gets an op for each element. The text is that of OP_NUMBERS. */
static void add_elements(struct builder *builder, struct locator locator)
{
    const struct field_class *array = locator.cls, *element = locator.cls = field_element(array);
    const bool is_text = builder->pen.style->format == FORMAT_TEXT;
    const bool is_hex = builder_shows_hex(builder, element);
    for (unsigned i = 0; i < array->length; i++) {
        builder_add_text(builder, i ? "," : "[");
        builder_add_text(builder, is_text ? " " : "");
        if (is_text && text_shows_names(builder->pen.style, array->scope))
            buffer_printf(builder->pen.out, "[%u] = ", i);
        builder_add_text(builder, is_hex ? "0x" : "");
        add_field_op(builder, is_hex ? OP_HEX : integer_kind(element), locator, NULL);
        locator.place.offset += (uint32_t)field_stride(element);
    }
    builder_add_text(builder, is_text ? " ]" : "]");
}

void builder_add_op(struct builder *builder, enum op_kind kind, const struct field_class *cls,
                    value_writer *write)
{
    struct template *template = builder->template;
    template->shows_packet |= kind == OP_PACKET;
    if (kind == OP_PACKET && !template->op_count) {
        template->joins_packet = take_literal(builder, &template->head);
    } else if (kind == OP_CONTEXT && !template->op_count && template->joins_packet) {
        template->joins_context = take_literal(builder, &template->middle);
    } else if (!cls) {
        append_op(builder, kind);
    } else {
        struct locator locator = locator_for(builder->plan, cls);
        if (builder->is_general)
            locator.reach = REACH_DECODER;
        if (kind == OP_NUMBERS && locator.reach != REACH_STEP && cls->length - 1 < MOST_UNROLLED)
            add_elements(builder, locator);
        else
            add_field_op(builder, kind, locator, write);
    }
}

const char symbol_member_name[] = "debug_info", *const symbol_part_names[SYMBOL_PARTS] = { "bin", "func",
                                                                                           "src" };

bool builder_wants_symbol(const struct builder *builder, const struct field_class *cls)
{
    return builder->pen.style->symbols && cls == builder->plan->cls->stream->common_context &&
           symbols_cover_class(builder->pen.style->symbols, builder->plan->cls) &&
           !field_member(cls, symbol_member_name);
}

void builder_add_symbol(struct builder *builder, unsigned part)
{
    builder_add_op(builder, OP_SYMBOL, NULL, NULL);
    if (!failed(builder->err))
        builder->template->ops[builder->template->op_count - 1].symbol_part = part;
}

static bool is_worth_keeping(const struct builder *builder, const struct field_class *root)
{
    return root->scope == SCOPE_COMMON_CONTEXT && !builder->is_general &&
           !builder_wants_symbol(builder, root) && root->member_count > 1 && root->alignment % 8 == 0 &&
           root->fixed_bits % 8 == 0 && root->fixed_bits / 8 <= KEPT_CONTEXT_BYTES;
}

static bool begin_template(struct builder *builder)
{
    builder->template = ARENA_NEW(builder->arena, struct template, 1, builder->err);
    if (builder->template)
        builder->template->mark_count = 1;
    return builder->template != NULL;
}

static bool can_follow(const struct op *op, const struct step *step, uint32_t mark)
{
    if (step->mark != op->locator.place.mark || step->align_mask > 7 || step->skip % 8)
        return false;
    if (step->kind == STEP_STRING)
        return op->kind == OP_MARKED_STRING;
    return op->kind == OP_NUMBERS && step->stride % 8 == 0 && !step->padding && step->source &&
           field_has_fixed_bits(step->source) && step->source_place.mark == mark;
}

static bool follow_steps(struct template *template, const struct block *block)
{
    uint32_t mark = 0;
    size_t taken = 0;
    for (struct op *op = template->ops; op != template->ops + template->op_count; op++) {
        if (op->locator.reach == REACH_STEP) {
            if (taken == block->step_count || !can_follow(op, &block->steps[taken], mark))
                return false;
            op->step = &block->steps[taken++];
            mark = op->step->mark;
        } else if (op_counts_from_mark(op) && op->locator.place.mark != mark) {
            return false;
        }
    }
    return true;
}

static struct template *end_template(struct builder *builder)
{
    struct template *template = builder->template;
    if (failed(builder->err))
        return NULL;
    size_t room = LITERAL_PADDING, sharing = 0;
    for (size_t i = template->op_count; i--;) {
        struct op *op = &template->ops[i];
        op->room = room +=
            op->before.size +
            (op->kind == OP_GENERAL_FLOAT || op->kind == OP_SHORTEST_FLOAT ? FLOAT_ROOM : NUMBER_ROOM);
        sharing += op->kind == OP_SYMBOL || op->locator.reach == REACH_DECODER;
    }
    template->needs_whole_events = sharing > 1;
    template->follows_steps = !template->op_count || follow_steps(template, &builder->plan->block);
    template->line_room = (size_t)align_up(room, LITERAL_PADDING);
    return template;
}

static struct template *compile_context(struct builder builder, const struct field_class *root,
                                        void (*compile)(struct builder *builder,
                                                        const struct field_class *cls))
{
    uint8_t *mask = ARENA_NEW(builder.arena, uint8_t, KEPT_CONTEXT_BYTES, builder.err);
    if (!mask || !begin_template(&builder))
        return NULL;
    builder.template->context_size = (size_t)(root->fixed_bits / 8);
    builder.template->context_mask = memset(mask, UINT8_MAX, builder.template->context_size);
    compile(&builder, root);
    builder_add_op(&builder, OP_LITERAL, NULL, NULL);
    return end_template(&builder);
}

void builder_add_scope(struct builder *builder, const struct field_class *root,
                       void (*compile)(struct builder *builder, const struct field_class *cls))
{
    if (!is_worth_keeping(builder, root)) {
        compile(builder, root);
        return;
    }
    builder_add_op(builder, OP_CONTEXT, NULL, NULL);
    struct field_class *const *key = &builder->plan->cls->stream->common_context;
    const size_t key_size = sizeof(struct field_class *);
    struct template *context = map_get(builder->contexts, key, key_size);
    if (!context && (context = compile_context(*builder, root, compile)) != NULL)
        map_put(builder->contexts, builder->arena, key, key_size, context, builder->err);
    builder->template->context = context;
}

static bool is_plain_integer(const struct field_class *cls)
{
    return cls->kind == FIELD_INTEGER && field_is_narrow(cls) && !cls->mapping_count;
}

enum op_kind builder_choose(const struct builder *builder, const struct field_class *cls,
                            enum op_kind float_kind)
{
    enum reach reach = locator_for(builder->plan, cls).reach;
    if (builder->is_general || reach == REACH_DECODER || reach == REACH_HEAD)
        return OP_VALUE;
    if (field_is_byte_string(cls))
        return reach == REACH_STEP ? OP_MARKED_STRING : OP_FIXED_STRING;
    if (cls->kind == FIELD_ARRAY)
        return is_plain_integer(field_element(cls)) && !field_is_text(cls) ? OP_NUMBERS : OP_VALUE;
    if (cls->kind == FIELD_FLOAT)
        return field_is_binary32(cls) || field_is_binary64(cls) ? float_kind : OP_VALUE;
    if (!is_plain_integer(cls))
        return field_is_narrow(cls) ? OP_MEMO : OP_VALUE;
    return integer_kind(cls);
}

struct template *template_compile(struct arena *arena, struct map *contexts, const struct style *style,
                                  const struct line_format *format, const struct plan *plan, bool is_general,
                                  runnel_error *err)
{
    struct buffer literal = { 0 };
    struct builder builder = {
        .arena = arena,
        .contexts = contexts,
        .plan = plan,
        .is_general = is_general || plan->is_general,
        .pen = { .out = &literal, .style = style },
        .err = err,
    };
    if (!begin_template(&builder))
        return NULL;
    format->compile(&builder);
    builder_add_text(&builder, "\n");
    take_literal(&builder, &builder.template->tail);
    struct template *template = end_template(&builder);
    buffer_free(&literal);
    return template;
}
