#include "rt/settings.h"

#include "rt/address.h"
#include "rt/selection.h"
#include "rt/system.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { USUAL_RING_BYTES = 1 << 20, USUAL_PACKET_BYTES = 64 << 10, USUAL_SENT_PACKET_BYTES = 8 << 10 };
enum { USUAL_CHUNKS_KEPT = 8, LEAST_MAX_BYTES = 64 << 10 };

static const char output_variable[] = "RUNNEL_RT_OUTPUT", rings_variable[] = "RUNNEL_RT_RINGS",
                  mode_variable[] = "RUNNEL_RT_MODE", ring_variable[] = "RUNNEL_RT_RING_SIZE",
                  packet_variable[] = "RUNNEL_RT_PACKET_SIZE", rotate_variable[] = "RUNNEL_RT_ROTATE_SIZE",
                  max_variable[] = "RUNNEL_RT_MAX_SIZE", events_variable[] = "RUNNEL_RT_EVENTS",
                  exclude_variable[] = "RUNNEL_RT_EXCLUDE", level_variable[] = "RUNNEL_RT_LOG_LEVEL";

static const char *const mode_names[] = {
    [RUNNEL_RT_DISCARD] = "discard",
    [RUNNEL_RT_BLOCK] = "block",
    [RUNNEL_RT_OVERWRITE] = "overwrite",
};

uint32_t settings_parse_mode(const char *name, const char *text, runnel_error *err)
{
    for (uint32_t mode = RUNNEL_RT_DISCARD; text && mode <= RUNNEL_RT_OVERWRITE; mode++)
        if (!strcmp(text, mode_names[mode]))
            return mode;
    if (text)
        rt_fail(err, RUNNEL_USAGE, NULL, "%s is \"%.40s\"; expected discard, block or overwrite", name, text);
    return 0;
}

uint64_t settings_parse_size(const char *name, const char *text, uint64_t most, runnel_error *err)
{
    static const char units[] = "kKmMgG";
    if (!text)
        return 0;
    char *rest;
    errno = 0;
    uint64_t number = strtoull(text, &rest, 10);
    const char *unit = *rest ? strchr(units, *rest) : NULL;
    unsigned shift = unit ? 10 + 10 * (unsigned)((unit - units) / 2) : 0;
    if (unit)
        rest += strcmp(rest + 1, "iB") ? 1 : 3;
    if (*text < '0' || *text > '9' || *rest || !number)
        return rt_fail(err, RUNNEL_USAGE, NULL, "%s is \"%.40s\"; expected a size such as 4096, 64k or 16M",
                       name, text);
    if (errno || number > most >> shift)
        return rt_fail(err, RUNNEL_USAGE, NULL, "%s is \"%.40s\", which is too large", name, text);
    return number << shift;
}

static bool copy_known(const runnel_rt_opts *given, runnel_rt_opts *settings, runnel_error *err)
{
    if (!given || given->size < offsetof(runnel_rt_opts, max_bytes))
        return rt_fail(err, RUNNEL_USAGE, NULL, "the options must be given, with their `size` set");
    for (size_t i = sizeof *given; i < given->size; i++)
        if (((const char *)given)[i])
            return rt_fail(err, RUNNEL_UNSUPPORTED, NULL, "an option needs a newer librunnel-rt");
    *settings = (runnel_rt_opts){ 0 };
    memcpy(settings, given, given->size < sizeof *given ? given->size : sizeof *given);
    settings->size = sizeof *settings;
    return true;
}

static bool complete_sizes(runnel_rt_opts *settings, bool is_sent, runnel_error *err)
{
    uint32_t ring = settings->ring_bytes ? settings->ring_bytes : USUAL_RING_BYTES;
    if (ring < LEAST_RING_BYTES || ring > MOST_RING_BYTES || ring & (ring - 1))
        return rt_fail(err, RUNNEL_USAGE, NULL,
                       "the ring size is %" PRIu32 "; expected a power of two from 4k to 1G", ring);
    uint32_t most = is_sent ? MOST_SENT_PACKET_BYTES : MOST_PACKET_BYTES;
    uint32_t packet = is_sent ? USUAL_SENT_PACKET_BYTES : USUAL_PACKET_BYTES;
    if (most > ring / LEAST_PACKETS_IN_RING)
        most = ring / LEAST_PACKETS_IN_RING;
    if (settings->output && settings->max_bytes && packet > settings->max_bytes / USUAL_CHUNKS_KEPT)
        packet = (uint32_t)(settings->max_bytes / USUAL_CHUNKS_KEPT);
    packet = settings->packet_bytes ? settings->packet_bytes : packet < most ? packet : most;
    if (packet < LEAST_PACKET_BYTES || packet > most)
        return rt_fail(err, RUNNEL_USAGE, NULL,
                       "the packet size is %" PRIu32 "; expected %d to %" PRIu32
                       " (at most a quarter of the ring, and 60k over UDP)",
                       packet, LEAST_PACKET_BYTES, most);
    settings->ring_bytes = ring;
    settings->packet_bytes = packet;
    return true;
}

/* A recording is bounded by dropping chunks, so it needs room for two. */
static bool complete_bound(runnel_rt_opts *settings, bool is_sent, runnel_error *err)
{
    const uint64_t most = settings->max_bytes;
    if (!most)
        return true;
    if (is_sent)
        return rt_fail(err, RUNNEL_USAGE, NULL, "only a recording into a folder can have a maximum size");
    if (settings->output && !settings->rotate_bytes)
        settings->rotate_bytes = most / USUAL_CHUNKS_KEPT;
    if (most < LEAST_MAX_BYTES ||
        (settings->output && (settings->rotate_bytes > most / 2 || settings->packet_bytes > most / 2)))
        return rt_fail(err, RUNNEL_USAGE, NULL,
                       "the maximum size is %" PRIu64
                       "; expected at least 64k, and twice the size of a chunk and of a packet",
                       most);
    return true;
}

bool settings_complete(const runnel_rt_opts *given, runnel_rt_opts *settings, runnel_error *err)
{
    if (!copy_known(given, settings, err))
        return false;
    const char *output = settings->output, *rings = settings->rings;
    if ((!output && !rings) || (output && !*output) || (rings && !*rings))
        return rt_fail(err, RUNNEL_USAGE, NULL, "a recording needs an output, or a folder for its rings");
    bool is_sent = output && address_is_udp(output);
    if (output && !is_sent && strstr(output, "://"))
        return rt_fail(err, RUNNEL_USAGE, output, "expected a folder or udp://HOST:PORT");
    if (settings->mode > RUNNEL_RT_OVERWRITE)
        return rt_fail(err, RUNNEL_USAGE, NULL, "there is no mode %" PRIu32, settings->mode);
    if (!settings->mode)
        settings->mode = output ? RUNNEL_RT_DISCARD : RUNNEL_RT_OVERWRITE;
    if (settings->rotate_bytes && (!output || is_sent))
        return rt_fail(err, RUNNEL_USAGE, NULL, "only a recording into a folder can rotate");
    struct selection selection;
    return complete_bound(settings, is_sent, err) && complete_sizes(settings, is_sent, err) &&
           selection_set(&selection, settings, err);
}

/* A set-user-id program ignores these variables, since its caller must not choose where it writes. */
static const char *variable(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

static uint64_t size_variable(const char *name, uint64_t most, runnel_error *err)
{
    return settings_parse_size(name, variable(name), most, err);
}

bool settings_from_environment(runnel_rt_opts *opts, runnel_error *err)
{
    *opts = (runnel_rt_opts){
        .size = sizeof *opts,
        .output = variable(output_variable),
        .rings = variable(rings_variable),
        .events = variable(events_variable),
        .exclude = variable(exclude_variable),
        .log_level = variable(level_variable),
    };
    if (!opts->output && !opts->rings)
        return true;
    opts->mode = settings_parse_mode(mode_variable, variable(mode_variable), err);
    opts->ring_bytes = (uint32_t)size_variable(ring_variable, UINT32_MAX, err);
    opts->packet_bytes = (uint32_t)size_variable(packet_variable, UINT32_MAX, err);
    opts->rotate_bytes = size_variable(rotate_variable, UINT64_MAX, err);
    opts->max_bytes = size_variable(max_variable, UINT64_MAX, err);
    return err->code == RUNNEL_OK;
}

static bool export_size(const char *name, uint32_t size)
{
    char text[16];
    snprintf(text, sizeof text, "%" PRIu32, size);
    return setenv(name, text, true) == 0;
}

/* With no text, the variable stays as the user set it. */
static bool export_text(const char *name, const char *text)
{
    return !text || setenv(name, text, true) == 0;
}

bool settings_export(const runnel_rt_opts *settings, const char *rings, runnel_error *err)
{
    bool ok = unsetenv(output_variable) == 0 && unsetenv(rotate_variable) == 0 &&
              unsetenv(max_variable) == 0 && export_text(events_variable, settings->events) &&
              export_text(exclude_variable, settings->exclude) &&
              export_text(level_variable, settings->log_level) && setenv(rings_variable, rings, true) == 0 &&
              setenv(mode_variable, mode_names[settings->mode], true) == 0 &&
              export_size(ring_variable, settings->ring_bytes) &&
              export_size(packet_variable, settings->packet_bytes);
    return ok || rt_fail_errno(err, "set the environment", NULL);
}
