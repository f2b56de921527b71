/* librunnel-functions: the hooks that a program built with -finstrument-functions calls.
 *
 * A reader names a function from the file that is loaded at its address. So before a thread traces an
 * address, it traces which file holds it. Each thread does so by itself, and again from time to time, because
 * the earlier event may have been overwritten or dropped. */
#include <runnel_trace.h>

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    LEVEL_FUNCTION = 12, /* LTTng's for such events. */
    MOST_KNOWN = 16,
    CALLS_BETWEEN_REPEATS = 4096,
    MOST_BUILD_ID_BYTES = 64,
};

struct address_range {
    uintptr_t start, size;
};

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    uint32_t generation, calls_left, count;
    struct address_range known[MOST_KNOWN]; /* The files that this thread has told of. */
    bool has_forked;                        /* It is the child of a fork. */
    uint32_t own_calls; /* Of such a thread: those that it has entered since, and not left. */
} self;

/* Counts the changes after which what the threads have told is no longer so, or is in another trace. */
static uint32_t generation;

static char program_path[PATH_MAX];

static void forget_files(void)
{
    __atomic_add_fetch(&generation, 1, __ATOMIC_RELAXED);
}

static void after_fork_in_child(void)
{
    forget_files();
    self.has_forked = true;
    self.own_calls = 0;
}

__attribute__((constructor)) static void prepare(void)
{
    pthread_atfork(NULL, NULL, after_fork_in_child);
}

/* Another file may be loaded at the same address next. */
RUNNEL_API int dlclose(void *handle)
{
    int (*next)(void *);
    *(void **)&next = dlsym(RTLD_NEXT, "dlclose");
    int status = next(handle);
    forget_files();
    return status;
}

static struct address_range range_of(const struct dl_phdr_info *file)
{
    uintptr_t low = UINTPTR_MAX, high = 0;
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum; part++) {
        if (part->p_type != PT_LOAD)
            continue;
        low = part->p_vaddr < low ? part->p_vaddr : low;
        high = part->p_vaddr + part->p_memsz > high ? part->p_vaddr + part->p_memsz : high;
    }
    return (struct address_range){ file->dlpi_addr + low, high > low ? high - low : 0 };
}

static size_t padded(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static void find_build_id_in(const uint8_t *notes, size_t size, size_t alignment, char *hex)
{
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        const size_t id = padded(at + sizeof *note + note->n_namesz, alignment);
        at = padded(id + note->n_descsz, alignment);
        if (note->n_type != NT_GNU_BUILD_ID || note->n_namesz != sizeof ELF_NOTE_GNU ||
            note->n_descsz > MOST_BUILD_ID_BYTES || id + note->n_descsz > size ||
            memcmp(note + 1, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0)
            continue;
        for (size_t i = 0; i < 2 * (size_t)note->n_descsz; i++)
            hex[i] = "0123456789abcdef"[notes[id + i / 2] >> (i % 2 ? 0 : 4) & 0xF];
    }
}

static void find_build_id(const struct dl_phdr_info *file, char *hex)
{
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum; part++)
        if (part->p_type == PT_NOTE) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            find_build_id_in((const uint8_t *)(file->dlpi_addr + part->p_vaddr), part->p_memsz,
                             part->p_align == 8 ? 8 : 4, hex);
}

/* The loader has no name for the program, and keeps a relative one as it was given. The result lasts while
 * the loader's lock is held. */
static const char *absolute_path(const char *name)
{
    static char joined[PATH_MAX];
    if (!*name && !*program_path && readlink("/proc/self/exe", program_path, sizeof program_path - 1) < 0)
        return name;
    if (!*name)
        return program_path;
    if (*name == '/' || !getcwd(joined, sizeof joined) || strlen(joined) + strlen(name) + 2 > sizeof joined)
        return name;
    stpcpy(stpcpy(joined + strlen(joined), "/"), name);
    return joined;
}

static int tell_if_it_holds(struct dl_phdr_info *file, size_t size, void *address)
{
    (void)size;
    const struct address_range range = range_of(file);
    if ((uintptr_t)address - range.start >= range.size)
        return false;
    char build_id[2 * MOST_BUILD_ID_BYTES + 1] = "";
    const char *path = absolute_path(file->dlpi_name);
    const bool is_pic = file->dlpi_addr != 0;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const void *baddr = (const void *)(is_pic ? file->dlpi_addr : range.start);
    const uint64_t memsz = range.start + range.size - (uintptr_t)baddr;
    find_build_id(file, build_id);
    RUNNEL_RT_STATEMENT(RUNNEL_RT_STATE, LEVEL_FUNCTION, "name, baddr, memsz, path, build_id, is_pic",
                        "runnel:binary", baddr, memsz, path, build_id, is_pic);
    self.known[self.count++ % MOST_KNOWN] = range;
    return true;
}

static __attribute__((noinline, cold)) void tell_of_file(void *address)
{
    const int error_number = errno;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    dl_iterate_phdr(tell_if_it_holds, address);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error_number;
}

/* Returns the address. */
static inline void *after_its_file(void *address)
{
    const uint32_t now = __atomic_load_n(&generation, __ATOMIC_RELAXED);
    if (__builtin_expect(!self.calls_left-- || self.generation != now, false)) {
        self.generation = now;
        self.calls_left = CALLS_BETWEEN_REPEATS;
        self.count = 0;
    }
    for (uint32_t i = 0; i < self.count && i < MOST_KNOWN; i++)
        if ((uintptr_t)address - self.known[i].start < self.known[i].size)
            return address;
    tell_of_file(address);
    return address;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the compilers chose these names. */
RUNNEL_API void __cyg_profile_func_enter(void *function, void *call_site);
RUNNEL_API void __cyg_profile_func_exit(void *function, void *call_site);

void __cyg_profile_func_enter(void *function, void *call_site)
{
    (void)call_site;
    if (__builtin_expect(self.has_forked, false))
        self.own_calls++;
    RUNNEL_EVENT_AT(LEVEL_FUNCTION, "func_entry", RUNNEL_FIELD(addr, after_its_file(function)));
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    (void)call_site;
    if (__builtin_expect(self.has_forked, false)) {
        /* A call that was open at the fork is the parent's span. */
        if (!self.own_calls)
            return;
        self.own_calls--;
    }
    RUNNEL_EVENT_AT(LEVEL_FUNCTION, "func_exit", RUNNEL_FIELD(addr, function));
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
