#include "output/text/template.h"

#include "base/number.h"

bool literal_copy(struct arena *arena, const struct buffer *text, struct literal *literal, runnel_error *err)
{
    char *copy = buffer_check(text, err) ? ARENA_NEW(arena, char, text->size + LITERAL_STEP, err) : NULL;
    if (copy && text->size)
        memcpy(copy, text->data, text->size);
    *literal = (struct literal){ copy, text->size };
    return copy != NULL;
}

void builder_add_op(struct builder *builder, enum op_kind kind, const struct field_class *cls,
                    value_writer *write)
{
    struct template *template = builder->template;
    struct op *op = ARENA_APPEND(builder->arena, struct op, template->ops, template->op_count, builder->err);
    if (!op || !literal_copy(builder->arena, builder->pen.out, &op->before, builder->err))
        return;
    builder->pen.out->size = 0;
    template->room += op->before.size + FLOAT_ROOM;
    op->kind = kind;
    op->write = write;
    if (!cls)
        return;
    op->spare_bits = 64 - MIN(cls->bits, 64);
    op->locator = locator_for(builder->plan, cls);
    if (builder->is_general)
        op->locator.reach = REACH_DECODER;
    template->needs_marks |= op->locator.reach == REACH_MARK || op->locator.reach == REACH_STEP;
    if (kind == OP_MEMO)
        op->memos = ARENA_NEW(builder->arena, struct memo, MEMO_SLOTS, builder->err);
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
        builder->template->ops[builder->template->op_count - 1].argument = part;
}

static bool is_worth_keeping(const struct builder *builder, const struct field_class *root)
{
    return root->scope == SCOPE_COMMON_CONTEXT && !builder->is_general &&
           !builder_wants_symbol(builder, root) && root->member_count > 1 && root->alignment % 8 == 0 &&
           root->fixed_bits % 8 == 0 && root->fixed_bits / 8 <= KEPT_CONTEXT_BYTES;
}

void builder_add_scope(struct builder *builder, const struct field_class *root,
                       void (*compile)(struct builder *builder, const struct field_class *cls))
{
    struct template *template = builder->template;
    size_t first = template->op_count;
    if (!is_worth_keeping(builder, root)) {
        compile(builder, root);
        return;
    }
    builder_add_op(builder, OP_RECALL_CONTEXT, root, NULL);
    compile(builder, root);
    builder_add_op(builder, OP_KEEP_CONTEXT, root, NULL);
    if (!failed(builder->err))
        template->ops[first].argument = (unsigned)(template->op_count - 1 - first);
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
    return !field_takes_one_load(cls) ? OP_DECIMAL : cls->is_signed ? OP_SIGNED : OP_UNSIGNED;
}

struct template *template_compile(struct arena *arena, const struct style *style,
                                  const struct line_format *format, const struct plan *plan, bool is_general,
                                  runnel_error *err)
{
    struct buffer literal = { 0 };
    struct builder builder = {
        .arena = arena,
        .plan = plan,
        .is_general = is_general || plan->is_general,
        .pen = { .out = &literal, .style = style },
        .template = ARENA_NEW(arena, struct template, 1, err),
        .err = err,
    };
    if (!builder.template)
        return NULL;
    builder.template->room = 2 * (size_t)LITERAL_STEP;
    format->compile(&builder);
    builder_add_text(&builder, "\n");
    builder_add_op(&builder, OP_END, NULL, NULL);
    buffer_free(&literal);
    return failed(err) ? NULL : builder.template;
}
