#include "support/scratch.h"

#include "base/file.h"
#include "base/tree.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

static char home[PATH_MAX], scratch[PATH_MAX];
static struct buffer listing;

int scratch_enter(void **state)
{
    (void)state;
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch, sizeof scratch, "%s/runnel-test-XXXXXX", temporary ? temporary : "/tmp");
    return !getcwd(home, sizeof home) || !mkdtemp(scratch) || chdir(scratch);
}

int scratch_leave(void **state)
{
    (void)state;
    buffer_free(&listing);
    int status = chdir(home);
    tree_remove(scratch);
    return status;
}

void scratch_write(const char *path, const char *text)
{
    runnel_error err = { 0 };
    char folder[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(folder, sizeof folder, "./%.*s", slash ? (int)(slash - path) : 0, path);
    if (tree_make(folder, &err))
        file_replace(path, text, strlen(text), &err);
    CHECK_OK(path, &err);
}

static void list_below(const char *folder, size_t prefix_size)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0) {
            buffer_printf(&listing, "%s%s", listing.size ? " " : "", path + prefix_size);
            list_below(path, prefix_size);
        }
        free(entries[i]);
    }
    if (count >= 0)
        free((void *)entries);
}

const char *scratch_list(const char *folder)
{
    listing.size = 0;
    list_below(folder, strlen(folder) + 1);
    return buffer_text(&listing);
}
