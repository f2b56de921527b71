/* Command-line options, described by tables. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "base/arena.h"
#include "base/array.h"

/* Stores an option's argument, which is NULL if it takes none. A failure's message need not name the option.
 */
typedef bool option_taker(void *target, const char *text, runnel_error *err);

/* The member of the settings that an option fills. */
struct option_target {
    size_t offset;
    bool is_word_list; /* options_free() frees it. */
};

/* clang-format off */
#define OPTION_TARGET(type, member) \
    { offsetof(type, member), _Generic(((type *)0)->member, struct word_list: true, default: false) }
#define WHOLE_SETTINGS { 0, false }
/* clang-format on */

struct cli_option {
    char letter; /* 0 for none. */
    const char *name;
    const char *argument; /* As the help shows it; NULL if it takes none. */
    const char *help;
    option_taker *take;
    struct option_target target;
};

/* A table, and the settings that it fills. */
struct option_group {
    const char *title;
    const struct cli_option *options;
    size_t count;
    void *settings;
};

/* Points into the arguments. */
struct word_list {
    const char **words;
    size_t count;
    struct array room; /* What `words` points to. */
};

/* A number whose default is not 0. */
struct optional_count {
    bool is_given;
    uint64_t value;
};

/* The usual targets. */
option_taker take_flag;  /* bool */
option_taker take_text;  /* const char * */
option_taker take_texts; /* struct word_list */
option_taker take_u64;   /* uint64_t */
option_taker take_i64;   /* int64_t */
option_taker take_jobs;  /* uint64_t, which is not 0 */
option_taker take_bound; /* struct time_bound */
option_taker take_optional_count;
option_taker take_nothing;

/* A duration of 1 us to a century, in nanoseconds. A number with no unit counts in `bare_unit` nanoseconds.
 */
bool parse_wait(const char *text, uint64_t bare_unit, uint64_t *wait, runnel_error *err);

/* Gives `take` each item of a list with commas between them. An item lasts only for the call. */
bool take_each(void *target, const char *list, option_taker *take, runnel_error *err);

/* The index of `text` among `choices`, which end in NULL. Anything else is an error that lists them. */
bool choose_word(const char *text, const char *const *choices, size_t *index, runnel_error *err);

bool word_list_add(struct word_list *list, const char *word, runnel_error *err);
void word_list_free(struct word_list *list);

/* Options and operands may come in any order; all that follows "--" is an operand. If two groups have an
 * option, the first takes it. `before_dashes` is how many operands came before any "--". */
bool options_parse(const struct option_group *groups, size_t group_count, char *const *words,
                   struct word_list *operands, size_t *before_dashes, runnel_error *err);

/* Frees the word lists that the options have filled. */
void options_free(const struct option_group *groups, size_t group_count);

void options_print(const struct option_group *groups, size_t group_count, FILE *to);

#endif
