#include "record/preload.h"

#include "base/buffer.h"
#include "rt/system.h"

#include <stdlib.h>
#include <unistd.h>

#define LIBRARY_NAME "librunnel-functions.so"

/* It is beside the command in a build folder or a self-contained wheel, and else among the libraries. */
static bool find_library(char library[PATH_MAX], runnel_error *err)
{
    static const char *const places[] = { ".", RUNNEL_COMMAND_TO_LIBRARIES };
    char folder[PATH_MAX], path[PATH_MAX];
    if (!realpath("/proc/self/exe", folder))
        return fail_errno(err, "read", "/proc/self/exe");
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (!rt_path(path, err, "%s/%s/" LIBRARY_NAME, folder, places[i]) || realpath(path, library))
            return !failed(err);
    return fail_errno(err, "find the library that traces functions", path);
}

bool preload_function_hooks(runnel_error *err)
{
    char library[PATH_MAX];
    if (!find_library(library, err))
        return false;
    if (strpbrk(library, " :"))
        return rt_fail(err, RUNNEL_UNSUPPORTED, library,
                       "LD_PRELOAD cannot hold a path with a space or a colon");
    const char *others = getenv("LD_PRELOAD");
    struct buffer list = { 0 };
    buffer_printf(&list, "%s%s%s", others ? others : "", others ? ":" : "", library);
    const char *text = buffer_text(&list);
    if (buffer_check(&list, err) && setenv("LD_PRELOAD", text, true) != 0)
        fail_memory(err);
    buffer_free(&list);
    return !failed(err);
}
