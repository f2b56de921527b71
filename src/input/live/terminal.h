/* Making a serial device pass bytes unchanged. */
#ifndef INPUT_LIVE_TERMINAL_H
#define INPUT_LIVE_TERMINAL_H

#include "base/error.h"

#include <termios.h>

/* Opens nothing, since opening a serial port can reset the board behind it. "-" is standard input. */
bool path_is_terminal(const char *path);

/* Sets raw mode, 8N1 with no flow control, and `baud` unless that is 0. `before` is for tcsetattr(). */
bool terminal_make_raw(int descriptor, const char *path, uint32_t baud, struct termios *before,
                       runnel_error *err);

#endif
