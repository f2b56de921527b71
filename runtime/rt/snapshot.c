#include "rt/snapshot.h"

#include <string.h>

static bool renew_uuid(struct view *view, runnel_error *err)
{
    char uuid[UUID_CHARACTERS + 1];
    if (!random_uuid(uuid, err))
        return false;
    char *at = view->metadata.bytes, *end = at + view->metadata.size;
    for (; (at = memmem(at, (size_t)(end - at), view->header.uuid, UUID_CHARACTERS)); at += UUID_CHARACTERS)
        memcpy(at, uuid, UUID_CHARACTERS);
    memcpy(view->header.uuid, uuid, UUID_CHARACTERS);
    return true;
}

bool snapshot_open(struct snapshot *snapshot, const char *ring_path, const char *folder, runnel_error *err)
{
    struct view *view = &snapshot->view;
    snapshot->drain = (struct drain){ .view = view, .handler = store_packet, .context = &snapshot->store };
    if (!view_open(view, ring_path, false, err) || !renew_uuid(view, err))
        return false;
    trace_name(&view->header, snapshot->name);
    snapshot->store =
        (struct trace_store){ .parent = folder,
                              .name = snapshot->name,
                              .metadata = &view->metadata,
                              .is_private = true, /* A snapshot is private, as the ring file is. */
                              .err = err };
    return true;
}

void snapshot_close(struct snapshot *snapshot)
{
    drain_free(&snapshot->drain);
    view_close(&snapshot->view);
}
