/* Choosing the command, and what surrounds every run of one. */
#include "command.h"

#include "base/path.h"
#include "base/suggest.h"
#include "base/text.h"
#include "option_names.h"
#include "progress.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_GROUPS = 7 };

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "commands.inc"
#undef COMMAND
};

struct requests {
    bool help, version;
};

static const struct cli_option general_options[] = {
    { 'h', "help", NULL, "show this help", take_flag, OPTION_TARGET(struct requests, help) },
    { 'V', "version", NULL, "show the version", take_flag, OPTION_TARGET(struct requests, version) },
};

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(commands); i++)
        if (strcmp(commands[i]->name, name) == 0)
            return commands[i];
    return NULL;
}

static void print_overview(FILE *to)
{
    fputs("Usage: runnel [COMMAND] [OPTION...] TRACE...\n\n"
          "Reads, checks, queries, converts and writes traces in the Common Trace Format.\n"
          "With no command, it prints the events.\n\nCommands:\n",
          to);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(to, "  %-10s%s\n", commands[i]->name, commands[i]->summary);
    fputs(
        "\n\"runnel COMMAND --help\" lists the options of one.\n"
        "Exit status: 0, done; 1, the trace is invalid or partly unreadable; 2, the job could not be done.\n",
        to);
}

static void print_help(const struct command *command, const struct option_group *groups, size_t count)
{
    printf("Usage: runnel %s [OPTION...] %s\n\n%s\n", command->name, command->operands, command->details);
    options_print(groups, count, stdout);
}

static size_t list_groups(struct call *call, void *settings, struct requests *requests,
                          struct option_group groups[MOST_GROUPS])
{
    const struct command *command = call->command;
    size_t count = 0;
    groups[count++] = (struct option_group){ "Options", command->options, command->option_count, settings };
    if (command->reads_events)
        groups[count++] = input_option_group(&call->input);
    /* Its --params takes the place of the one for streaming. */
    if (command->takes_components)
        groups[count++] = component_option_group(call);
    if (command->reads_events)
        groups[count++] = live_option_group(&call->input.live);
    if (command->takes_debug_info)
        groups[count++] = debug_info_option_group(&call->debug_info);
    if (command->writes_result)
        groups[count++] = output_option_group(&call->output);
    groups[count++] =
        (struct option_group){ "General", general_options, COUNT_OF(general_options), requests };
    return count;
}

/* A command that is mistyped, or that follows an option, is taken for a path to print. If there is no such
 * path, suggest the command. */
static void hint_at_command(const struct call *call, runnel_error *err)
{
    if (err->code != RUNNEL_NOT_FOUND || !call->operands.count ||
        strcmp(err->file, call->operands.words[0]) != 0)
        return;
    struct suggestion suggestion = { .typed = call->operands.words[0] };
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        suggest(&suggestion, commands[i]->name);
    size_t size = strlen(err->message);
    if (access(suggestion.typed, F_OK) == 0)
        return;
    if (find_command(suggestion.typed))
        snprintf(err->message + size, sizeof err->message - size, "; a command must be the first word");
    else if (suggestion.best)
        snprintf(err->message + size, sizeof err->message - size, "; did you mean the command \"%s\"?",
                 suggestion.best);
}

static int finish(struct call *call, runnel_error *err)
{
    progress_stop();
    live_finish(&call->input.live);
    call_end_symbols(call, err);
    runnel_reader_close(call->reader);
    symbols_free(call->other.symbols);
    runnel_reader_close(call->other.reader);
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
        fail_errno(err, "write", "standard output");
    *err = with_option_names(err);
    int status = runnel_error_report(err, stderr);
    report_print_summary(&call->report);
    if (!status)
        status = call->status ? call->status : call->report.error_count ? EXIT_DAMAGED : 0;
    report_free(&call->report);
    word_list_free(&call->operands);
    input_options_free(&call->input);
    arena_free(&call->components.arena);
    return status;
}

static int run(struct call *call, char *const *words, bool is_named)
{
    const struct command *command = call->command;
    runnel_error err = { 0 };
    struct requests requests = { 0 };
    struct option_group groups[MOST_GROUPS];
    void *settings = calloc(1, command->settings_size + 1);
    size_t count = list_groups(call, settings, &requests, groups);
    if (!settings)
        fail_memory(&err);
    else if (!options_parse(groups, count, words, &call->operands, &call->before_dashes, &err))
        requests = (struct requests){ 0 };
    if (requests.help && !is_named)
        print_overview(stdout);
    else if (requests.help)
        print_help(command, groups, count);
    else if (requests.version)
        printf("runnel %s\n", runnel_version());
    else if (!failed(&err))
        command->run(call, settings, &err);
    if (!is_named)
        hint_at_command(call, &err);
    options_free(groups, count);
    free(settings);
    return finish(call, &err);
}

static bool takes_next_word(const char *option)
{
    return strcmp(option, "-l") == 0 || strcmp(option, "--log-level") == 0 ||
           strcmp(option, "--plugin-path") == 0;
}

/* Only these options may come before babeltrace2's command. Any other starts the options of "convert". */
static bool is_general_option(const char *word)
{
    static const char *const starts[] = { "-d",          "-l",        "-v",      "--debug",
                                          "--log-level", "--verbose", "--omit-", "--plugin-path" };
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(word, starts[i]))
            return !starts_with(word, "--debug-info");
    return false;
}

/* babeltrace2's general options may come before its command, which is then taken out. */
static int run_as_babeltrace(char **words)
{
    static const char *const graph_commands[] = { "run", "query", "list-plugins", "help" };
    char **first = words;
    while (*first && is_general_option(*first))
        first += first[1] && takes_next_word(*first) ? 2 : 1;
    for (size_t i = 0; *first && i < COUNT_OF(graph_commands); i++)
        if (strcmp(*first, graph_commands[i]) == 0) {
            fprintf(stderr,
                    "error: runnel has no plugins, and so no \"%s\". "
                    "\"runnel help\" lists its commands: print, count, info, convert and others.\n",
                    *first);
            return EXIT_NOT_DONE;
        }
    if (*first && strcmp(*first, "convert") == 0) {
        memmove((void *)(words + 1), (void *)words, (size_t)(first - words) * sizeof *words);
        words++;
    }
    return run(&(struct call){ .command = &print_command, .is_babeltrace = true }, words, true);
}

static int run_help(char *const *words)
{
    static char option[] = "--help";
    const struct command *command = find_command(*words);
    if (*words && !command && **words != '-') {
        fputs("error: there is no such command; \"runnel help\" lists them\n", stderr);
        return EXIT_NOT_DONE;
    }
    return run(&(struct call){ .command = command ? command : &print_command }, (char *[]){ option, NULL },
               command != NULL);
}

static void do_nothing(int signal_number)
{
    (void)signal_number;
}

/* Keeps a signal from ending the program, so that the write fails and is reported. A handler is used because
 * SIG_IGN would be inherited by the programs that we run. */
static void survive_signal(int signal_number)
{
    struct sigaction old, action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };
    if (sigaction(signal_number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
        sigaction(signal_number, &action, NULL);
}

int main(int argc, char **argv)
{
    survive_signal(SIGPIPE);
    survive_signal(SIGXFSZ);
    if (argc && strcmp(path_base_name(argv[0]), "barectf") == 0)
        return run(&(struct call){ .command = &gen_command }, argv + 1, true);
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_NOT_DONE;
    }
    if (starts_with(path_base_name(argv[0]), "babeltrace"))
        return run_as_babeltrace(argv + 1);
    const struct command *command = find_command(argv[1]);
    if (!command && strcmp(argv[1], "help") == 0)
        return run_help(argv + 2);
    return run(&(struct call){ .command = command ? command : &print_command }, argv + (command ? 2 : 1),
               command != NULL);
}
