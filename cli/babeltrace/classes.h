/* The component classes that runnel stands in for, and their parameters. */
#ifndef CLI_BABELTRACE_CLASSES_H
#define CLI_BABELTRACE_CLASSES_H

#include "params.h"

struct call;
struct print_settings;

struct component {
    const struct component_class *cls;
    const char *operand; /* The path or the address that stands for a source, if no option named it. */
    struct param *params;
    size_t param_count;
};

/* `name` is [NAME:]TYPE.PLUGIN.CLASS. For another class, the error says how runnel does that job. */
const struct component_class *component_class_find(const char *name, runnel_error *err);

bool component_is_sink(const struct component *component);

bool component_apply(const struct component *component, struct call *call, struct print_settings *settings,
                     runnel_error *err);

#endif
