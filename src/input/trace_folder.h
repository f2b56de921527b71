/* The traces under the paths that the user gave, and their data files. */
#ifndef INPUT_TRACE_FOLDER_H
#define INPUT_TRACE_FOLDER_H

#include "ctf/decode/packet.h"

enum { MAGIC_BYTES = 4 };

/* Where a packet holds its magic number, and how it is spelled. */
struct magic {
    bool is_present;
    size_t offset;
    uint8_t bytes[MAGIC_BYTES];
};

/* Faults of the tracer that wrote it. */
struct quirks {
    bool events_after_end;    /* Events may be later than their packet's end time. */
    bool events_before_begin; /* The first event may be earlier than its packet's begin time. */
};

/* One folder, or the data named beside one metadata file. */
struct trace_folder {
    const struct model *model;
    const char *metadata_path;
    const char *name;  /* The folder as results show it: "" for the path given itself, else ending in "/". */
    const char *below; /* The end of `name` that is below the path given. */
    const char *title;
    struct magic magic;
    struct quirks quirks;
    size_t index;
    struct wide clock_offset; /* The nanoseconds that the user adds to this trace's clock alone. */
    const struct cut *cut;    /* What it knows of the trace that it was cut out of; NULL if it is no cut. */
    bool is_recording;        /* `metadata_path` is a file of another format, which holds the events too. */
    struct recording *recording; /* Once that is loaded. */
    bool has_traces_below;       /* Its metadata may then be only a copy, with no data of its own. */
    bool has_skipped_file;       /* One was passed over when its folder was listed. */
};

#define SIZE_UNKNOWN UINT64_MAX

struct data_file {
    struct packet_origin origin;
    const struct trace_folder *folder;
    const char *path;
    const char *part_path; /* What opens it again, if `path` does not. */
    /* The stream class, if the file's name selects it and not its packets. */
    const struct stream_class *named_class;
    uint64_t size;        /* When it was found; SIZE_UNKNOWN for a pipe or a device. */
    bool is_indexed;      /* An index lists packets for it. */
    uint64_t last_packet; /* The offset of the last that the index lists, if it is there; else 0. */
    /* If set, the bytes come from this and not from `path`. */
    bool (*read)(const struct data_file *file, uint64_t offset, uint8_t *to, size_t size, runnel_error *err);
    void *keeper;
    bool is_renamed; /* Its path does not end in the name that it was written under. */
};

static inline bool file_is_pipe(const struct data_file *file)
{
    return file->size == SIZE_UNKNOWN;
}

static inline const struct data_file *packet_file(const struct packet *packet)
{
    return (const struct data_file *)packet->origin;
}

/* Sets the trace's model, and what follows from it. */
void folder_set_model(struct trace_folder *folder, const struct model *model);

bool folder_set_title(struct trace_folder *folder, struct arena *arena, runnel_error *err);

/* Finds the stream class that a file's name selects, in a model where names do. */
const struct stream_class *folder_class_for_name(const struct trace_folder *folder, const char *file_name);

/* The same, but only by the name, even if there is only one class. */
const struct stream_class *folder_class_named_by(const struct trace_folder *folder, const char *file_name);

/* What joins the folders of one trace, such as the chunks of a rotated session; NULL if it has nothing. */
static inline const char *folder_uid(const struct trace_folder *folder)
{
    return folder->model->identity.uid;
}

#endif
