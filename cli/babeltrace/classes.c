#include "classes.h"

#include "../command.h"
#include "../print_settings.h"
#include "base/suggest.h"
#include "base/text.h"

/* Applying one component. Each get function leaves its target alone if the parameter is absent. */
struct applying {
    const struct component *component;
    struct call *call;
    struct print_settings *settings;
    runnel_error *err;
};

struct component_class {
    const char *name;
    const char *const *param_names;
    void (*apply)(const struct applying *a);
};

/* The last one counts. */
static const struct param *find_param(const struct applying *a, const char *name)
{
    for (size_t i = a->component->param_count; i--;)
        if (strcmp(a->component->params[i].name, name) == 0)
            return &a->component->params[i];
    return NULL;
}

static void blame(const struct applying *a, const char *name, const runnel_error *cause)
{
    if (failed(cause))
        error_set(a->err, cause->code, "%s: %s: %s", a->component->cls->name, name, cause->message);
}

static void refuse(const struct applying *a, const char *name, const char *why)
{
    error_set(a->err, RUNNEL_USAGE, "%s: %s: %s", a->component->cls->name, name, why);
}

static const struct param *find_single(const struct applying *a, const char *name)
{
    const struct param *param = find_param(a, name);
    if (param && !param->text)
        refuse(a, name, "expected one value, and found an array");
    return failed(a->err) ? NULL : param;
}

static void get_flag(const struct applying *a, const char *name, bool *flag)
{
    const struct param *param = find_single(a, name);
    runnel_error cause = { 0 };
    if (param && !param_as_flag(param, flag, &cause))
        blame(a, name, &cause);
}

static void get_integer(const struct applying *a, const char *name, int64_t *number)
{
    const struct param *param = find_single(a, name);
    runnel_error cause = { 0 };
    if (param && !param_as_integer(param, number, &cause))
        blame(a, name, &cause);
}

/* Reads the value as one of runnel's own options would. */
static void get_as_option(const struct applying *a, const char *name, option_taker *take, void *target)
{
    const struct param *param = find_single(a, name);
    runnel_error cause = { 0 };
    if (param && !take(target, param->text, &cause))
        blame(a, name, &cause);
}

static void get_choice(const struct applying *a, const char *name, const char *const *words, size_t *index)
{
    const struct param *param = find_single(a, name);
    runnel_error cause = { 0 };
    if (param && !choose_word(param->text, words, index, &cause))
        blame(a, name, &cause);
}

static void add_inputs(const struct applying *a)
{
    const struct param *inputs = find_param(a, "inputs");
    if (a->component->operand && inputs)
        refuse(a, "inputs", "this belongs after --component, and not after a trace");
    else if (!a->component->operand && (!inputs || !inputs->item_count))
        refuse(a, "inputs", "expected an array, as in --params='inputs=[\"trace\"]'");
    for (size_t i = 0; inputs && i < inputs->item_count; i++)
        word_list_add(&a->call->operands, inputs->items[i], a->err);
}

static void shift_clock(const struct applying *a, const char *path)
{
    int64_t seconds = 0, nanoseconds = 0;
    get_integer(a, "clock-class-offset-s", &seconds);
    get_integer(a, "clock-class-offset-ns", &nanoseconds);
    if (seconds || nanoseconds)
        clock_options_add(&a->call->input.clock, path, seconds, nanoseconds, a->err);
}

static void apply_file_source(const struct applying *a)
{
    const struct word_list *operands = &a->call->operands;
    const size_t first = operands->count;
    add_inputs(a);
    if (a->component->operand)
        shift_clock(a, a->component->operand);
    for (size_t i = first; i < operands->count; i++)
        shift_clock(a, operands->words[i]);
    a->settings->renames_trace |= find_param(a, "trace-name") != NULL;
}

static void apply_live_source(const struct applying *a)
{
    add_inputs(a);
    get_as_option(a, "session-not-found-action", take_session_action, &a->call->input.live);
}

static void apply_trimmer(const struct applying *a)
{
    struct input_options *input = &a->call->input;
    bool in_utc = false;
    if (input->begin.kind != BOUND_NONE || input->end.kind != BOUND_NONE)
        refuse(a, "begin and end", "there can be only one time range");
    get_as_option(a, "begin", take_bound, &input->begin);
    get_as_option(a, "end", take_bound, &input->end);
    get_flag(a, "gmt", &in_utc);
    input->begin.has_zone |= in_utc;
    input->end.has_zone |= in_utc;
}

static void apply_debug_info(const struct applying *a)
{
    struct debug_info_options *options = &a->call->debug_info;
    options->is_wanted = true;
    get_as_option(a, "debug-info-dir", take_text, (void *)&options->settings.debug_folder);
    get_as_option(a, "target-prefix", take_text, (void *)&options->settings.target_prefix);
    get_flag(a, "full-path", &options->settings.has_full_paths);
}

struct item_param {
    const char *name;
    unsigned flag;
};

/* One parameter shows or hides all the items, and the others then change one each. */
static void get_items(const struct applying *a, const char *default_name, const struct item_param *params,
                      unsigned usual, struct items *items)
{
    size_t choice = 2;
    get_choice(a, default_name, (const char *const[]){ "hide", "show", NULL }, &choice);
    const unsigned defaults[] = { 0, ~0U, items->is_given ? items->flags : usual };
    *items = (struct items){ .is_given = true, .flags = defaults[choice] };
    for (; params->name; params++) {
        bool is_shown = items->flags & params->flag;
        get_flag(a, params->name, &is_shown);
        items->flags = is_shown ? items->flags | params->flag : items->flags & ~params->flag;
    }
}

static void apply_pretty(const struct applying *a)
{
    static const struct item_param names[] = {
        { "name-payload", NAMES_PAYLOAD },
        { "name-context", NAMES_CONTEXT },
        { "name-scope", NAMES_SCOPE },
        { "name-header", NAMES_HEADER },
        { 0 },
    };
    static const struct item_param fields[] = {
        { "field-trace", SHOW_TRACE },
        { "field-trace:hostname", SHOW_HOSTNAME },
        { "field-trace:domain", SHOW_DOMAIN },
        { "field-trace:procname", SHOW_PROCNAME },
        { "field-trace:vpid", SHOW_VPID },
        { "field-loglevel", SHOW_LOG_LEVEL },
        { "field-emf", SHOW_EMF },
        { 0 },
    };
    struct print_settings *settings = a->settings;
    bool splits_flags = false;
    get_as_option(a, "path", take_text, (void *)&a->call->output.path);
    get_choice(a, "color", COLOURING_WORDS, &settings->colouring);
    get_flag(a, "no-delta", &settings->hides_delta);
    get_flag(a, "clock-cycles", &settings->as_cycles);
    get_flag(a, "clock-seconds", &settings->as_seconds);
    get_flag(a, "clock-date", &settings->with_date);
    get_flag(a, "clock-gmt", &settings->in_utc);
    get_items(a, "name-default", names, style_default().names, &settings->names);
    get_items(a, "field-default", fields, style_default().shows, &settings->fields);
    get_flag(a, "print-enum-flags", &splits_flags);
    if (splits_flags)
        refuse(a, "print-enum-flags", "runnel does not split an enumeration's value into flags");
}

static void apply_trace_sink(const struct applying *a)
{
    struct print_settings *settings = a->settings;
    size_t version = 0;
    settings->kind = RESULT_CTF;
    settings->layout.is_used = true;
    if (!find_param(a, "path"))
        refuse(a, "path", "it is missing; name the folder as in --params='path=\"out\"'");
    get_as_option(a, "path", take_text, (void *)&a->call->output.path);
    get_flag(a, "assume-single-trace", &settings->layout.is_single_trace);
    get_flag(a, "quiet", &settings->layout.is_quiet);
    get_choice(a, "ctf-version", (const char *const[]){ "1", "1.8", "2", "2.0", NULL }, &version);
    settings->format.has_language = find_param(a, "ctf-version") != NULL;
    settings->format.language = version < 2 ? METADATA_CTF1 : METADATA_CTF2;
}

static void apply_counter(const struct applying *a)
{
    int64_t step = 10000;
    a->settings->kind = RESULT_COUNTER;
    get_flag(a, "hide-zero", &a->settings->counter.hides_zero);
    get_integer(a, "step", &step);
    if (step < 0)
        refuse(a, "step", "the least is 0");
    a->settings->counter.step = (uint64_t)step;
}

static void apply_dummy(const struct applying *a)
{
    a->settings->kind = RESULT_DUMMY;
}

#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static const struct component_class classes[] = {
    { "src.ctf.fs",
      NAMES("inputs", "clock-class-offset-s", "clock-class-offset-ns", "force-clock-class-origin-unix-epoch",
            "trace-name"),
      apply_file_source },
    { "src.ctf.lttng-live", NAMES("inputs", "session-not-found-action"), apply_live_source },
    { "flt.utils.muxer", NAMES(NULL), NULL },
    { "flt.utils.trimmer", NAMES("begin", "end", "gmt"), apply_trimmer },
    { "flt.lttng-utils.debug-info", NAMES("debug-info-dir", "target-prefix", "full-path"), apply_debug_info },
    { "sink.text.pretty",
      NAMES("path", "color", "no-delta", "clock-cycles", "clock-seconds", "clock-date", "clock-gmt",
            "verbose", "name-default", "name-payload", "name-context", "name-scope", "name-header",
            "field-default", "field-trace", "field-trace:hostname", "field-trace:domain",
            "field-trace:procname", "field-trace:vpid", "field-loglevel", "field-emf", "field-callsite",
            "print-enum-flags"),
      apply_pretty },
    { "sink.ctf.fs",
      NAMES("path", "assume-single-trace", "quiet", "ctf-version", "ignore-discarded-events",
            "ignore-discarded-packets"),
      apply_trace_sink },
    { "sink.utils.counter", NAMES("step", "hide-zero"), apply_counter },
    { "sink.utils.dummy", NAMES(NULL), apply_dummy },
};

/* babeltrace2 also takes "source" for "src", and "filter" for "flt". */
static bool is_named(const struct component_class *cls, const char *name)
{
    const char *source = after_prefix(cls->name, "src."), *filter = after_prefix(cls->name, "flt.");
    const char *rest = after_prefix(name, source ? "source." : "filter.");
    return strcmp(cls->name, name) == 0 ||
           (rest && (source || filter) && strcmp(source ? source : filter, rest) == 0);
}

const struct component_class *component_class_find(const char *name, runnel_error *err)
{
    const char *colon = strrchr(name, ':');
    name = colon ? colon + 1 : name;
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (is_named(&classes[i], name))
            return &classes[i];
    error_set(err, RUNNEL_USAGE, "runnel has no plugins, and nothing that stands for %.80s; %s", name,
              strstr(name, "details") ? "\"runnel inspect\" and --format jsonl show every field"
                                      : "\"runnel print --help\" lists the classes that it takes");
    return NULL;
}

bool component_is_sink(const struct component *component)
{
    return starts_with(component->cls->name, "sink.");
}

static bool check_param_name(const struct component_class *cls, const char *name, runnel_error *err)
{
    struct suggestion suggestion = { .typed = name };
    for (const char *const *known = cls->param_names; *known; known++) {
        if (strcmp(*known, name) == 0)
            return true;
        suggest(&suggestion, *known);
    }
    return fail(err, RUNNEL_USAGE, "%s has no parameter \"%.80s\" in runnel%s", cls->name, name,
                suggestion_hint(&suggestion));
}

bool component_apply(const struct component *component, struct call *call, struct print_settings *settings,
                     runnel_error *err)
{
    for (size_t i = 0; i < component->param_count; i++)
        if (!check_param_name(component->cls, component->params[i].name, err))
            return false;
    if (component->cls->apply)
        component->cls->apply(&(struct applying){ component, call, settings, err });
    return !failed(err);
}
