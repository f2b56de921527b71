/* A ring file, as a collector or a recovery sees it. Nothing in the file is trusted. */
#ifndef RT_VIEW_H
#define RT_VIEW_H

#include "rt/lane.h"
#include "rt/system.h"

#include <sys/types.h>

enum { TRACE_NAME_BYTES = 64 };

struct metadata_text {
    char *bytes;
    size_t size;
};

struct view {
    char *path;
    bool is_writable;
    bool is_copy; /* It maps a copy of what is at `path`, which cannot grow. */
    ino_t inode;
    struct ring_header header; /* A copy, of which the part that never changes has been checked. */
    struct geometry geometry;
    struct metadata_text metadata; /* A copy too. */
    uint8_t *file;
    size_t file_bytes;
    uint32_t lane_count; /* Those that `file` holds. */
};

/* "PROGRAM-PID-XXXXXXXX", from the UUID: the name of a ring file, and of the folder of its trace. */
void trace_name(const struct ring_header *header, char name[TRACE_NAME_BYTES]);

bool is_ring_name(const char *file_name);

/* Whatever happens, pass the view to view_close(). It holds no descriptor. */
bool view_open(struct view *view, const char *path, bool is_writable, runnel_error *err);
/* The same for reading, from an open copy of a file that cannot be mapped itself. `path` is for messages. */
bool view_open_copy(struct view *view, const char *path, int descriptor, runnel_error *err);
void view_close(struct view *view);

/* The part of view_open() that does not allocate: it maps the file at `path`, and checks its header. */
bool view_map(struct view *view, runnel_error *err);

/* Takes in the metadata that was added. That covers every event that was seen in a lane before the call. */
bool view_follow_metadata(struct view *view, runnel_error *err);

/* Takes in the lanes that were added, which may move all of them. If the file is cut short, it fails but
 * keeps the lanes that are whole. */
bool view_refresh(struct view *view, runnel_error *err);

static inline const struct ring_header *view_live_header(const struct view *view)
{
    return (const struct ring_header *)view->file;
}

static inline struct lane *view_lane(const struct view *view, uint32_t index)
{
    return (struct lane *)(view->file + lane_offset(&view->geometry, index));
}

#endif
