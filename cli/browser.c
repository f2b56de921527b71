#include "browser.h"

#include "base/file.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

/* The browser gets a session of its own, so that Ctrl-C ends the viewer alone. Standard input may be the
 * trace. */
static bool spawn_detached(const char *program, char *path, runnel_error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    pid_t child;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int status = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    for (int descriptor = STDIN_FILENO; !status && descriptor <= STDERR_FILENO; descriptor++)
        status = posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
    if (!status)
        status = posix_spawnp(&child, program, &actions, &attributes,
                              (char *[]){ (char *)program, path, NULL }, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return !status || fail(err, RUNNEL_IO, "cannot run %s: %s", program, strerror(status));
}

bool browser_open(const char *address, struct temporary *folder, runnel_error *err)
{
    const char *parent = temporary_parent(), *browser = getenv("BROWSER");
    char path[PATH_MAX], page[512];
    temporary_sweep(parent);
    if (!temporary_make(folder, parent))
        return fail_errno(err, "make a temporary folder", parent);
    snprintf(page, sizeof page,
             "<!doctype html>\n<meta http-equiv=\"refresh\" content=\"0;url=%s\">\n<title>runnel</title>\n"
             "<a href=\"%s\">Open the trace</a>\n",
             address, address);
    return file_replace(temporary_entry(folder->path, "open.html", path), page, strlen(page), err) &&
           spawn_detached(browser && *browser ? browser : "xdg-open", path, err);
}
