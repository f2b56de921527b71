/* babeltrace2's --component and --params. runnel has no graph of components: each class that scripts commonly
 * name stands for some of its own settings. */
#ifndef CLI_BABELTRACE_COMPONENTS_H
#define CLI_BABELTRACE_COMPONENTS_H

#include "../options.h"

struct call;
struct print_settings;

/* What the command line has named so far. A zeroed one is empty. */
struct components {
    struct arena arena;
    struct component *items;
    size_t count;
    size_t operand_count; /* When the last was named. An operand after that takes the parameters instead. */
};

struct option_group component_option_group(struct call *call);

/* After the options have been parsed: adds the sources to the operands, and applies every parameter. */
bool components_apply(struct call *call, struct print_settings *settings, runnel_error *err);

#endif
