#include "input/archive/unpack.h"

bool archive_matches(const uint8_t start[ARCHIVE_START_BYTES])
{
    static const struct {
        size_t offset, size;
        const char *bytes;
    } magics[] = {
        { 257, 5, "ustar" },          /* tar */
        { 0, 4, "PK\x03\x04" },       /* zip */
        { 0, 4, "PK\x05\x06" },       /* an empty zip */
        { 0, 3, "\x1F\x8B\x08" },     /* gzip */
        { 0, 3, "BZh" },              /* bzip2 */
        { 0, 5, "\xFD\x37zXZ" },      /* xz */
        { 0, 4, "\x28\xB5\x2F\xFD" }, /* zstd */
        { 0, 4, "\x50\x2A\x4D\x18" }, /* zstd, in parallel */
        { 0, 4, "\x04\x22\x4D\x18" }, /* lz4 */
        { 0, 4, "LZIP" },             /* lzip */
        { 0, 3, "\x5D\0\0" },         /* lzma */
        { 0, 3, "\x1F\x9D\x90" },     /* compress */
    };
    for (size_t i = 0; i < COUNT_OF(magics); i++)
        if (memcmp(start + magics[i].offset, magics[i].bytes, magics[i].size) == 0)
            return true;
    return false;
}

#if RUNNEL_HAVE_ARCHIVE
#include "base/bits.h"
#include "base/library.h"
#include "base/path.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>

/* clang-format off */
#define ARCHIVE_FUNCTIONS(X) \
    X(archive_entry_filetype) X(archive_entry_hardlink) X(archive_entry_pathname) X(archive_entry_size) \
    X(archive_entry_symlink) X(archive_errno) X(archive_error_string) X(archive_filter_bytes) \
    X(archive_filter_count) X(archive_format) X(archive_read_data_block) X(archive_read_free) \
    X(archive_read_new) X(archive_read_next_header) X(archive_read_open_fd) \
    X(archive_read_support_filter_bzip2) X(archive_read_support_filter_compress) \
    X(archive_read_support_filter_gzip) X(archive_read_support_filter_lz4) \
    X(archive_read_support_filter_lzip) X(archive_read_support_filter_lzma) \
    X(archive_read_support_filter_xz) X(archive_read_support_filter_zstd) \
    X(archive_read_support_format_raw) X(archive_read_support_format_tar) \
    X(archive_read_support_format_zip)
/* clang-format on */
DEFINE_LIBRARY(libarchive, LIBRARY_ARCHIVE, "reading an archive", ARCHIVE_FUNCTIONS);

/* An archive may inflate to the first, plus the second times its own size. */
enum { LIMIT_ARCHIVE_BYTES = 256 << 20, LIMIT_ARCHIVE_INFLATION = 200 };

struct unpacking {
    struct archive *archive;
    const char *path;
    struct archive_members *members;
    uint64_t limit, inflated;
    bool has_ended;
};

static bool check_limit(const struct unpacking *job, uint64_t more, runnel_error *err)
{
    const uint64_t total =
        MAX(add_saturating(job->inflated, more), (uint64_t)libarchive.archive_filter_bytes(job->archive, 0));
    return total <= job->limit || fail(err, RUNNEL_LIMIT,
                                       "the archive inflates past the limit of %d MiB plus %d times its "
                                       "size; if you trust it, unpack it "
                                       "and read the result",
                                       LIMIT_ARCHIVE_BYTES >> 20, LIMIT_ARCHIVE_INFLATION);
}

/* `name` is the member's, or NULL. */
static void add_fault(const struct unpacking *job, const char *name, const char *outcome, const char *cause)
{
    struct archive_members *members = job->members;
    if (members->fault_count == ARCHIVE_FAULTS_KEPT)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s%s", job->path, name ? "/" : "", name ? name : "");
    runnel_error *fault = &members->faults[members->fault_count++];
    error_set(fault, RUNNEL_INVALID, "%s: %.*s", outcome, (int)strcspn(cause, "\n"), cause);
    error_locate(fault, path, RUNNEL_NO_OFFSET);
}

static bool add_library_fault(struct unpacking *job, int status, const char *name, const char *outcome,
                              runnel_error *err)
{
    const char *cause = libarchive.archive_error_string(job->archive);
    job->has_ended = status == ARCHIVE_FATAL;
    add_fault(job, name, outcome, cause ? cause : "it is cut short or damaged");
    return libarchive.archive_errno(job->archive) != ENOMEM || fail_memory(err);
}

/* Appends `hole` zeros, which a sparse file leaves out, and then the bytes. With no `member` it only counts.
 */
static bool append(struct unpacking *job, struct archive_member *member, uint64_t hole, const void *bytes,
                   size_t size, runnel_error *err)
{
    static const uint8_t zeros[4096];
    struct store *store = &job->members->store;
    if (!check_limit(job, add_saturating(hole, size), err))
        return false;
    job->inflated += hole + size;
    if (!member)
        return true;
    member->size += hole + size;
    for (uint64_t done = 0; done < hole; done += sizeof zeros)
        if (!store_add_bytes(store, zeros, (size_t)MIN(hole - done, sizeof zeros), err))
            return false;
    return !size || store_add_bytes(store, bytes, size, err);
}

/* Data that is not wanted is read all the same, since to skip it would inflate it without a limit. */
static bool read_data(struct unpacking *job, struct archive_member *member, const char *name,
                      runnel_error *err)
{
    const uint64_t start = job->inflated;
    if (member) {
        member->place = job->members->store.size;
        member->size = 0;
    }
    for (;;) {
        const void *bytes = NULL;
        size_t size = 0;
        la_int64_t offset = 0;
        const int status = libarchive.archive_read_data_block(job->archive, &bytes, &size, &offset);
        const uint64_t done = job->inflated - start;
        if (status != ARCHIVE_OK && status != ARCHIVE_EOF) {
            char outcome[96];
            snprintf(outcome, sizeof outcome, "unpacking failed after %" PRIu64 " bytes%s", done,
                     status == ARCHIVE_FATAL ? ", and any later members are lost" : "");
            return add_library_fault(job, status, name, outcome, err);
        }
        const uint64_t hole = offset > 0 && (uint64_t)offset > done ? (uint64_t)offset - done : 0;
        if (!append(job, member, hole, bytes, status == ARCHIVE_OK ? size : 0, err) || status == ARCHIVE_EOF)
            return !failed(err);
    }
}

/* macOS keeps each file's attributes in "._NAME", and in a zip under __MACOSX. */
static bool is_of_macos(const char *name)
{
    const char *folder = strstr(name, "__MACOSX/");
    return (folder && (folder == name || folder[-1] == '/')) || strncmp(path_base_name(name), "._", 2) == 0;
}

/* A compressed file that is no archive becomes one member, named without the last extension. */
static const char *member_name(const struct unpacking *job, struct archive_entry *entry,
                               char room[NAME_MAX + 1])
{
    if (libarchive.archive_format(job->archive) != ARCHIVE_FORMAT_RAW)
        return libarchive.archive_entry_pathname(entry);
    const char *name = path_base_name(job->path);
    name += strspn(name, ".");
    const char *extension = strrchr(name, '.');
    snprintf(room, NAME_MAX + 1, "%.*s", extension ? (int)(extension - name) : NAME_MAX, name);
    return room;
}

/* Returns the member if the entry's data is for it. Devices and pipes are left out. */
static struct archive_member *add_entry(const struct unpacking *job, struct archive_entry *entry,
                                        const char *name, runnel_error *err)
{
    struct archive_members *members = job->members;
    const char *twin_name = libarchive.archive_entry_hardlink(entry),
               *target = libarchive.archive_entry_symlink(entry);
    const unsigned type = libarchive.archive_entry_filetype(entry);
    if (!twin_name && type == AE_IFDIR)
        (void)members_add(members, name, MEMBER_FOLDER, err);
    if (!twin_name && type != AE_IFLNK)
        return type == AE_IFREG ? members_add(members, name, MEMBER_FILE, err) : NULL;
    const struct archive_member *twin = twin_name ? members_find(members, twin_name) : NULL;
    const bool is_file = twin && twin->kind == MEMBER_FILE;
    struct archive_member *member = members_add(members, name, is_file ? MEMBER_FILE : MEMBER_LINK, err);
    if (member && is_file) {
        member->place = twin->place;
        member->size = twin->size;
    } else if (member) {
        const bool is_usable = !twin_name && target && *target && strlen(target) < PATH_MAX;
        member->target = is_usable ? arena_strdup(&members->arena, target, err) : "/";
    }
    return NULL;
}

static bool read_entry(struct unpacking *job, struct archive_entry *entry, runnel_error *err)
{
    char room[NAME_MAX + 1];
    const char *name = member_name(job, entry, room);
    if (libarchive.archive_format(job->archive) == ARCHIVE_FORMAT_RAW &&
        libarchive.archive_filter_count(job->archive) < 2)
        return fail(err, RUNNEL_INVALID, "the archive is damaged at its start");
    if (!check_limit(job, (uint64_t)MAX(libarchive.archive_entry_size(entry), 0), err))
        return false;
    runnel_error fault = { 0 };
    struct archive_member *member = NULL;
    if (!name || strlen(name) >= PATH_MAX)
        add_fault(job, NULL, "a member is left out", "its name is too long, or cannot be decoded");
    else if (!is_of_macos(name))
        member = add_entry(job, entry, name, &fault);
    if (fault.code == RUNNEL_INVALID)
        add_fault(job, name, "left out", fault.message);
    else if (failed(&fault))
        return fail_with(err, &fault);
    return read_data(job, member, name, err);
}

/* libarchive's "all" would add filters that run other programs. */
static bool add_decoders(struct archive *archive)
{
    int (*const decoders[])(struct archive *) = {
        libarchive.archive_read_support_filter_gzip, libarchive.archive_read_support_filter_bzip2,
        libarchive.archive_read_support_filter_xz,   libarchive.archive_read_support_filter_lzma,
        libarchive.archive_read_support_filter_lzip, libarchive.archive_read_support_filter_zstd,
        libarchive.archive_read_support_filter_lz4,  libarchive.archive_read_support_filter_compress,
        libarchive.archive_read_support_format_tar,  libarchive.archive_read_support_format_zip,
        libarchive.archive_read_support_format_raw,
    };
    for (size_t i = 0; i < COUNT_OF(decoders); i++)
        if (decoders[i](archive) == ARCHIVE_FATAL)
            return false;
    return true;
}

static bool read_entries(struct unpacking *job, int descriptor, runnel_error *err)
{
    static const char rest_is_lost[] = "the rest of the archive cannot be unpacked";
    if (!add_decoders(job->archive))
        return fail_memory(err);
    if (libarchive.archive_read_open_fd(job->archive, descriptor, 128 << 10) != ARCHIVE_OK)
        return add_library_fault(job, ARCHIVE_FATAL, NULL, "the archive cannot be unpacked", err);
    for (bool is_searching = false; !job->has_ended && check_limit(job, 0, err);) {
        struct archive_entry *entry;
        const int status = libarchive.archive_read_next_header(job->archive, &entry);
        if (status == ARCHIVE_EOF)
            break;
        /* After a damaged header, each block is tried until one is a header again. */
        if (status == ARCHIVE_OK || status == ARCHIVE_WARN)
            read_entry(job, entry, err);
        else if (status != ARCHIVE_RETRY)
            add_library_fault(job, ARCHIVE_FATAL, NULL, rest_is_lost, err);
        else if (!is_searching)
            add_library_fault(job, status, NULL, "a member is lost", err);
        is_searching = status == ARCHIVE_RETRY;
        job->has_ended |= failed(err);
    }
    return !failed(err);
}

bool archive_unpack(int descriptor, const char *path, uint64_t size, struct archive_members *members,
                    runnel_error *err)
{
    if (!library_load(&libarchive_library, err) || !members_add(members, "", MEMBER_FOLDER, err))
        return false;
    struct unpacking job = { .archive = libarchive.archive_read_new(),
                             .path = path,
                             .members = members,
                             .limit = add_saturating(multiply_saturating(size, LIMIT_ARCHIVE_INFLATION),
                                                     LIMIT_ARCHIVE_BYTES) };
    if (!job.archive)
        return fail_memory(err);
    /* libarchive converts names to the thread's encoding, and loses those that the "C" locale cannot spell.
     */
    const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0), before = uselocale(utf8);
    read_entries(&job, descriptor, err);
    libarchive.archive_read_free(job.archive);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    return !failed(err) &&
           (members->store.size || !members->fault_count || fail_with(err, &members->faults[0]));
}
#else
bool archive_unpack(int descriptor, const char *path, uint64_t size, struct archive_members *members,
                    runnel_error *err)
{
    (void)descriptor, (void)path, (void)size, (void)members;
    return fail(err, RUNNEL_UNSUPPORTED,
                "reading an archive needs libarchive, which this build of runnel lacks");
}
#endif
