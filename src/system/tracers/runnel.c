/* librunnel-rt. Its contexts have LTTng's names, and its scopes follow the common rule for NAME_begin and
 * NAME_end. */
#include "system/vocabulary.h"

static const struct span_rule span_rules[] = {
    { "func_entry", "func_exit", .name = "", .order = SPANS_NEST, .keys = { "addr" }, .naming = NAME_FUNCTION,
      .label = "addr", .needs_key = true },
    { 0 },
};

/* librunnel-functions tells of a file again and again while it is in use, and never that it has gone. */
static const struct load_rule load_rules[] = {
    { "runnel:binary", LOAD_FILE_IN_USE, .base = "baddr", .size = "memsz", .path = "path",
      .build_id = "build_id", .is_pic = "is_pic" },
    { 0 },
};

const struct vocabulary runnel_vocabulary = { .span_rules = span_rules, .load_rules = load_rules };
