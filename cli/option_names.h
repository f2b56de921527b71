/* The library speaks of an option in words that suit any caller, such as "the resync option". The command
 * shows its own spelling of the option instead. */
#ifndef CLI_OPTION_NAMES_H
#define CLI_OPTION_NAMES_H

#include <runnel/error.h>

/* Returns the error with the command's options in its message. */
runnel_error with_option_names(const runnel_error *err);

#endif
