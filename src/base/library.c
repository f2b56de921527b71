#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

/* A wheel may have its own copy of a library, to which the file `in_wheel` leads. */
static const struct library_file {
    const char *in_system, *in_wheel;
} files[LIBRARY_COUNT] = {
    [LIBRARY_CXX] = { "libstdc++.so.6", NULL },
#include "libraries.inc"
};

static bool find_functions(const struct library *library, void *handle)
{
    char *slot = library->functions;
    for (const char *name = library->names; *name; name += strlen(name) + 1, slot += sizeof(void *)) {
        void *address = dlsym(handle, name);
        if (!address)
            return false;
        memcpy(slot, (const void *)&address, sizeof address);
    }
    return true;
}

static bool load(const struct library *library, runnel_error *err)
{
    const struct library_file *file = &files[library->id];
    void *handle = file->in_wheel ? dlopen(file->in_wheel, RTLD_LAZY) : NULL;
    handle = handle ? handle : dlopen(file->in_system, RTLD_LAZY);
    if (handle && find_functions(library, handle))
        return true;
    const char *cause = dlerror();
    return fail(err, RUNNEL_IO, "%s needs %s, which cannot be loaded (%s)", library->purpose, file->in_system,
                cause ? cause : "a function is missing");
}

bool library_load(struct library *library, runnel_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (library->is_loaded)
        return true;
    pthread_mutex_lock(&lock);
    const bool is_loaded = library->is_loaded || load(library, err);
    library->is_loaded = is_loaded;
    pthread_mutex_unlock(&lock);
    return is_loaded;
}
