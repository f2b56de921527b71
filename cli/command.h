/* What a command is. cli/commands/NAME.c defines `const struct command NAME_command`. */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "babeltrace/components.h"
#include "debug_info.h"
#include "input.h"
#include "output.h"
#include "report.h"

enum { EXIT_DAMAGED = 1, EXIT_NOT_DONE = 2 };

/* One run of a command. */
struct call {
    const struct command *command;
    struct word_list operands;
    size_t before_dashes; /* How many operands came before "--". */
    bool is_babeltrace;   /* The program was run under the name babeltrace or babeltrace2. */
    struct input_options input;
    struct output_options output;
    struct debug_info_options debug_info;
    struct components components;
    struct symbols *symbols; /* From call_load_symbols(). */
    struct report report;
    /* From call_open_reader(). It is closed, and losses are summed up, after the run. */
    runnel_reader *reader;
    /* Set by a command that reads a second trace, which is an input too. It is closed after the run. */
    struct {
        const char *path;
        runnel_reader *reader;
        struct symbols *symbols;
    } other;
    int status; /* The exit status of a run that succeeds. With 0, the notices decide it. */
};

struct command {
    const char *name;
    const char *operands; /* As the help shows them. */
    const char *summary;  /* One line, for the list of commands. */
    const char *details;  /* Lines for its own help. */
    const struct cli_option *options;
    size_t option_count;
    /* The size of the structure that its options fill. It starts zeroed. */
    size_t settings_size;
    bool reads_events;  /* Takes the options of input.h. */
    bool writes_result; /* Takes -w and --force. */
    bool takes_debug_info;
    bool takes_components; /* Takes babeltrace2's --component, and its options that do nothing here. */
    /* A failure goes in `err`, and is reported for it. */
    void (*run)(struct call *call, void *settings, runnel_error *err);
};

#define COMMAND(name) extern const struct command name##_command;
#include "commands.inc"
#undef COMMAND

#endif
