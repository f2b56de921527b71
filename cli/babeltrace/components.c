#include "components.h"

#include "../command.h"
#include "../print_settings.h"
#include "base/text.h"
#include "classes.h"

static bool add_component(struct call *call, const char *name, const char *operand, runnel_error *err)
{
    struct components *components = &call->components;
    const struct component component = { component_class_find(name, err), .operand = operand };
    components->operand_count = call->operands.count;
    return component.cls &&
           ARENA_PUSH(&components->arena, components->items, components->count, component, err);
}

static bool take_component(void *target, const char *text, runnel_error *err)
{
    return add_component(target, text, NULL, err);
}

/* Parameters belong to the last component or operand. Before either, they are for any lttng-live source. */
static struct component *current_component(struct call *call, runnel_error *err)
{
    struct components *components = &call->components;
    const struct word_list *operands = &call->operands;
    if (!components->count || components->operand_count != operands->count) {
        const char *operand = operands->count ? operands->words[operands->count - 1] : "net://";
        const bool is_live = starts_with(operand, "net") && strstr(operand, "://");
        if (!add_component(call, is_live ? "src.ctf.lttng-live" : "src.ctf.fs", operand, err))
            return NULL;
    }
    return &components->items[components->count - 1];
}

static bool take_params(void *target, const char *text, runnel_error *err)
{
    struct call *call = target;
    struct arena *arena = &call->components.arena;
    struct component *component = current_component(call, err);
    for (struct param param; component && param_next(&text, arena, &param, err);)
        ARENA_PUSH(arena, component->params, component->param_count, param, err);
    return !failed(err);
}

static bool take_input_format(void *target, const char *text, runnel_error *err)
{
    size_t index;
    (void)target;
    return choose_word(text, (const char *const[]){ "ctf", "lttng-live", NULL }, &index, err);
}

/* `record --log-level error` chooses events, so the same words here must not pass for a selection. */
static bool take_logging_level(void *target, const char *text, runnel_error *err)
{
    static const char *const levels[] = { "T", "TRACE", "D", "DEBUG", "I", "INFO", "W", "WARN", "WARNING",
                                          "E", "ERROR", "F", "FATAL", "N", "NONE", NULL };
    runnel_error unknown = { 0 };
    size_t level;
    (void)target;
    return choose_word(text, levels, &level, &unknown) ||
           fail(err, RUNNEL_USAGE,
                "\"%s\" is not a level of babeltrace2's own logging, such as WARNING. This option selects no "
                "events; \"runnel record\" has one that does",
                text);
}

static bool take_protocol_version(void *target, const char *text, runnel_error *err)
{
    size_t version;
    (void)target;
    return choose_word(text, (const char *const[]){ "0", "1", NULL }, &version, err);
}

static const struct cli_option options_table[] = {
    { 'c', "component", "CLASS",
      "src.ctf.fs, src.ctf.lttng-live, flt.utils.muxer, flt.utils.trimmer, flt.lttng-utils.debug-info, "
      "sink.text.pretty, sink.ctf.fs, sink.utils.counter or sink.utils.dummy",
      take_component, WHOLE_SETTINGS },
    { 'p', "params", "PARAMS", "NAME=VALUE,... for the component or the TRACE before it", take_params,
      WHOLE_SETTINGS },
    { 'i', "input-format", "ctf|lttng-live", "not needed: TRACE says which it is", take_input_format,
      WHOLE_SETTINGS },
    { 'd', "debug", NULL, "does nothing", take_nothing, WHOLE_SETTINGS },
    { 'l', "log-level", "LEVEL", "babeltrace2's own logging, which does nothing here; it selects no events",
      take_logging_level, WHOLE_SETTINGS },
    { 'm', "allowed-mip-versions", "0|1", "does nothing", take_protocol_version, WHOLE_SETTINGS },
    { 0, "plugin-path", "PATH", "does nothing", take_nothing, WHOLE_SETTINGS },
    { 0, "omit-home-plugin-path", NULL, "does nothing", take_nothing, WHOLE_SETTINGS },
    { 0, "omit-system-plugin-path", NULL, "does nothing", take_nothing, WHOLE_SETTINGS },
};

struct option_group component_option_group(struct call *call)
{
    return (struct option_group){ "For babeltrace2's scripts", options_table, COUNT_OF(options_table), call };
}

bool components_apply(struct call *call, struct print_settings *settings, runnel_error *err)
{
    bool has_sink = settings->kind != RESULT_TEXT;
    for (size_t i = 0; i < call->components.count && !failed(err); i++) {
        const struct component *component = &call->components.items[i];
        if (has_sink && component_is_sink(component))
            return fail(err, RUNNEL_USAGE, "there can be only one sink, named by --component or by a format");
        has_sink |= component_is_sink(component);
        component_apply(component, call, settings, err);
    }
    if (settings->renames_trace && (settings->kind == RESULT_CTF || (settings->fields.flags & SHOW_TRACE)))
        return fail(err, RUNNEL_USAGE, "src.ctf.fs: trace-name: runnel cannot show or write another name");
    return !failed(err);
}
