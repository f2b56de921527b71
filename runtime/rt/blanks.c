#include "rt/blanks.h"

#include <inttypes.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SAMPLES = 8, VALUE_BYTES = HOST_NAME_MAX + 1 };

struct values {
    char of[LAST_BLANK + 1][VALUE_BYTES];
};

int64_t measure_epoch(void)
{
    /* Of several samples, the quickest is the least likely to have been interrupted. */
    uint64_t least = UINT64_MAX, epoch = 0;
    for (unsigned i = 0; i < SAMPLES; i++) {
        uint64_t before = monotonic_now(), unix_time = nanoseconds_of(CLOCK_REALTIME);
        uint64_t taken = monotonic_now() - before;
        if (taken < least) {
            least = taken;
            epoch = unix_time - (before + taken / 2);
        }
    }
    return (int64_t)epoch;
}

/* With it, readers tell apart processes that have the same id in different containers. 0 if it is not known.
 */
static uint64_t pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

/* All the tracers of a process get the same number, and get another after execve(), for which the kernel
 * draws new random bytes. The C library guards the stack with half of those and pointers with the other half,
 * so the number mixes both and keeps only 16 bits. 0 if it is not known. */
static uint32_t exec_id(void)
{
    uint32_t words[4] = { 0 };
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives the address as a number */
    const void *random = (const void *)getauxval(AT_RANDOM);
    if (random)
        memcpy(words, random, sizeof words);
    const uint32_t mixed = words[0] ^ words[1] ^ words[2] ^ words[3];
    return (mixed ^ mixed >> 16) & UINT16_MAX;
}

static void find_values(const char uuid[UUID_CHARACTERS], int64_t epoch, struct values *values)
{
    const int64_t second = (int64_t)SECOND, seconds = epoch / second - (epoch % second < 0);
    char host[VALUE_BYTES] = "";
    gethostname(host, sizeof host - 1);
    memcpy(values->of[BLANK_UUID], uuid, UUID_CHARACTERS);
    snprintf(values->of[BLANK_OFFSET_SECONDS], VALUE_BYTES, "%" PRId64, seconds);
    snprintf(values->of[BLANK_OFFSET_NANOSECONDS], VALUE_BYTES, "%" PRId64, epoch - seconds * second);
    copy_plain_name(values->of[BLANK_HOSTNAME], VALUE_BYTES, host);
    snprintf(values->of[BLANK_PID_NAMESPACE], VALUE_BYTES, "%" PRIu64, pid_namespace());
    snprintf(values->of[BLANK_EXEC_ID], VALUE_BYTES, "%" PRIu32, exec_id());
}

/* Returns the size. With no `out`, only measures. */
static size_t expand(const char *const *pieces, const struct values *values, char *out)
{
    size_t size = 0;
    for (; *pieces; pieces++) {
        for (const char *c = *pieces; *c; c++) {
            bool is_blank = (unsigned char)*c <= LAST_BLANK;
            const char *text = is_blank ? values->of[(unsigned char)*c] : c;
            size_t length = is_blank ? strlen(text) : 1;
            for (size_t i = 0; out && i < length; i++)
                out[size + i] = text[i];
            size += length;
        }
    }
    return size;
}

char *blanks_fill(const char *const *pieces, const char uuid[UUID_CHARACTERS], int64_t epoch, size_t *size,
                  runnel_error *err)
{
    struct values values = { 0 };
    find_values(uuid, epoch, &values);
    *size = expand(pieces, &values, NULL);
    if (!*size || *size > MOST_METADATA_BYTES) {
        rt_fail(err, RUNNEL_LIMIT, NULL, "a tracer's metadata has %zu bytes; expected at most %d MiB", *size,
                MOST_METADATA_BYTES >> 20);
        return NULL;
    }
    char *text = map_zeros(*size, err);
    if (text)
        expand(pieces, &values, text);
    return text;
}
