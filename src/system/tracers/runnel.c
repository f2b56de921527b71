/* librunnel-rt. Its contexts have LTTng's names, and its scopes follow the common rule for NAME_begin and
 * NAME_end. */
#include "system/vocabulary.h"

static const struct span_rule span_rules[] = {
    { "func_entry", "func_exit", .name = "", .order = SPANS_NEST, .keys = { "addr" }, .naming = NAME_FUNCTION,
      .label = "addr", .needs_key = true },
    { 0 },
};

const struct vocabulary runnel_vocabulary = { .span_rules = span_rules };
