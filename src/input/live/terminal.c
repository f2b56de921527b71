#include "input/live/terminal.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* The major number of /dev/null, /dev/zero and their like. Any other character device may be a terminal. */
enum { MEMORY_DEVICES = 1 };

#define RATE(baud)                                                                                           \
    {                                                                                                        \
        baud, B##baud                                                                                        \
    }

static const struct rate {
    uint32_t baud;
    speed_t code;
} rates[] = {
    RATE(300),     RATE(600),     RATE(1200),    RATE(2400),    RATE(4800),    RATE(9600),
    RATE(19200),   RATE(38400),   RATE(57600),   RATE(115200),  RATE(230400),  RATE(460800),
    RATE(500000),  RATE(576000),  RATE(921600),  RATE(1000000), RATE(1152000), RATE(1500000),
    RATE(2000000), RATE(2500000), RATE(3000000), RATE(3500000), RATE(4000000),
};

bool path_is_terminal(const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0)
        return isatty(STDIN_FILENO);
    return stat(path, &status) == 0 && S_ISCHR(status.st_mode) && major(status.st_rdev) != MEMORY_DEVICES;
}

static bool set_rate(struct termios *mode, uint32_t baud, runnel_error *err)
{
    size_t above = 0;
    while (above + 1 < COUNT_OF(rates) && rates[above].baud < baud)
        above++;
    if (rates[above].baud == baud)
        return cfsetispeed(mode, rates[above].code) == 0 && cfsetospeed(mode, rates[above].code) == 0;
    above = MAX(above, 1);
    return fail(err, RUNNEL_USAGE,
                "%" PRIu32 " is not a standard baud rate; the nearest are %" PRIu32 " and %" PRIu32, baud,
                rates[above - 1].baud, rates[above].baud);
}

static bool set_mode(int descriptor, const struct termios *before, uint32_t baud, runnel_error *err)
{
    struct termios mode = *before, result;
    cfmakeraw(&mode);
    mode.c_iflag &= ~(tcflag_t)(IXOFF | IXANY | INPCK | IUCLC);
    mode.c_cflag = (mode.c_cflag | CLOCAL | CREAD) & ~(tcflag_t)(CSTOPB | CRTSCTS);
    if (baud && !set_rate(&mode, baud, err))
        return false;
    /* Bytes that arrived under other settings may have been altered. */
    bool is_spoilt = (before->c_lflag & (ICANON | ISIG)) ||
                     (before->c_iflag & (ICRNL | INLCR | IGNCR | IXON | ISTRIP)) ||
                     cfgetispeed(before) != cfgetispeed(&mode);
    if (tcsetattr(descriptor, is_spoilt ? TCSAFLUSH : TCSANOW, &mode) != 0 ||
        tcgetattr(descriptor, &result) != 0)
        return fail_errno(err, "set up the serial device", "");
    if (cfgetispeed(&result) == cfgetispeed(&mode))
        return true;
    tcsetattr(descriptor, TCSANOW, before);
    return fail(err, RUNNEL_UNSUPPORTED, "the device cannot run at %" PRIu32 " baud", baud);
}

bool terminal_make_raw(int descriptor, const char *path, uint32_t baud, struct termios *before,
                       runnel_error *err)
{
    if (tcgetsid(descriptor) == getsid(0))
        error_set(err, RUNNEL_USAGE,
                  "this is the terminal that you type on; pipe the data in, or name a device");
    else if (tcgetattr(descriptor, before) != 0)
        error_set_errno(err, "set up the serial device", path);
    else
        set_mode(descriptor, before, baud, err);
    error_locate(err, path, RUNNEL_NO_OFFSET);
    return !failed(err);
}
