/* Joins a generated tracer to a back end: the place where its packets go. C89, and needs no libc. */
#ifndef RUNNEL_PLATFORM_H
#define RUNNEL_PLATFORM_H

#include <stdint.h>

/* The first member of every back end. */
struct runnel_backend {
    uint8_t *packet; /* Where the next packet is built. */
    uint32_t packet_size;
    int is_read_in_place; /* The open packet may be read at any time, so each event must seal it. */
    int (*is_full)(const struct runnel_backend *backend);
    /* Takes the first `size` bytes of `packet`, and may then move it. */
    void (*deliver)(struct runnel_backend *backend, uint32_t size);
};

/* Defines, for the tracer with this identifier prefix and for one of its streams:
 *
 *     struct NAME { struct PREFIX##STREAM##_ctx ctx; ...; void *user; };
 *     static void NAME_start(struct NAME *platform, struct runnel_backend *backend,
 *                            struct PREFIX##platform_callbacks clocks);
 *
 * Only the clock callbacks of `clocks` are used; they get the `struct NAME`. `arguments` are those of the
 * stream's open_packet function, in parentheses, and may use `platform`:
 *
 *     RUNNEL_PLATFORM(tracer, barectf_, default, (&platform->ctx))
 */
#define RUNNEL_PLATFORM(name, prefix, stream, arguments)                                                     \
    struct name {                                                                                            \
        struct prefix##stream##_ctx ctx;                                                                     \
        struct runnel_backend *backend;                                                                      \
        void *user;                                                                                          \
    };                                                                                                       \
                                                                                                             \
    static int name##_is_full(void *data)                                                                    \
    {                                                                                                        \
        const struct runnel_backend *backend = ((struct name *)data)->backend;                               \
        return backend->is_full(backend);                                                                    \
    }                                                                                                        \
                                                                                                             \
    static void name##_open(void *data)                                                                      \
    {                                                                                                        \
        struct name *platform = (struct name *)data;                                                         \
        prefix##stream##_open_packet arguments;                                                              \
    }                                                                                                        \
                                                                                                             \
    static void name##_close(void *data)                                                                     \
    {                                                                                                        \
        struct name *platform = (struct name *)data;                                                         \
        struct runnel_backend *backend = platform->backend;                                                  \
        prefix##stream##_close_packet(&platform->ctx);                                                       \
        backend->deliver(backend, prefix##packet_buf_size(&platform->ctx));                                  \
        prefix##packet_set_buf(&platform->ctx, backend->packet, backend->packet_size);                       \
    }                                                                                                        \
                                                                                                             \
    static void name##_start(struct name *platform, struct runnel_backend *backend,                          \
                             struct prefix##platform_callbacks clocks)                                       \
    {                                                                                                        \
        clocks.is_backend_full = name##_is_full;                                                             \
        clocks.open_packet = name##_open;                                                                    \
        clocks.close_packet = name##_close;                                                                  \
        platform->backend = backend;                                                                         \
        prefix##init(&platform->ctx, backend->packet, backend->packet_size, clocks, platform);               \
        platform->ctx.parent.seal_each_event = backend->is_read_in_place;                                    \
    }

#endif
