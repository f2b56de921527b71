#include <runnel/error.h>

const char *runnel_version(void)
{
    return RUNNEL_VERSION_TEXT;
}
