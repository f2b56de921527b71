#include "input/trace_folder.h"

static struct magic find_magic(const struct field_class *header)
{
    uint64_t end = 0;
    for (size_t i = 0; header && i < header->member_count; i++) {
        const struct field_class *cls = header->members[i].cls;
        uint64_t start = field_place(cls, end, 0);
        if (cls->fixed_bits == FIELD_SIZE_VARIES || start > UINT16_MAX)
            break;
        if ((cls->roles & ROLE_MAGIC) && start % 8 == 0 && !cls->reverse_bits) {
            struct magic magic = { .is_present = true, .offset = (size_t)(start / 8) };
            for (unsigned byte = 0; byte < MAGIC_BYTES; byte++)
                magic.bytes[cls->big_endian ? 3 - byte : byte] = (uint8_t)(PACKET_MAGIC >> 8 * byte);
            return magic;
        }
        end = start + cls->fixed_bits;
    }
    return (struct magic){ 0 };
}

#define VERSION(major, minor, patch) (((uint64_t)(major)*1000 + (minor)) * 1000 + (patch))

/* A tracer's known fault. It is in the versions from `first` up to, but not including, `mended`. */
static const struct known_fault {
    const char *tracer;
    uint64_t first, mended;
    struct quirks quirks;
} known_faults[] = {
    { "lttng-ust", 0, VERSION(2, 11, 0), { .events_after_end = true } },
    { "lttng-modules", 0, VERSION(2, 9, 13), { .events_after_end = true } },
    { "lttng-modules", VERSION(2, 10, 0), VERSION(2, 10, 10), { .events_after_end = true } },
    { "barectf", 0, VERSION(2, 3, 1), { .events_before_begin = true } },
};

static uint64_t version_part(const struct model *model, const char *name)
{
    const struct env_entry *entry = model_env(model, name);
    return entry && !entry->text ? MIN(entry->number.low, 999) : 0;
}

static struct quirks find_quirks(const struct model *model)
{
    uint64_t patch = MAX(version_part(model, "tracer_patch"), version_part(model, "tracer_patchlevel"));
    uint64_t version =
        VERSION(version_part(model, "tracer_major"), version_part(model, "tracer_minor"), patch);
    for (size_t i = 0; i < COUNT_OF(known_faults); i++) {
        const struct known_fault *fault = &known_faults[i];
        if (model_is_from(model, fault->tracer) && version >= fault->first && version < fault->mended)
            return fault->quirks;
    }
    return (struct quirks){ 0 };
}

void folder_set_model(struct trace_folder *folder, const struct model *model)
{
    folder->model = model;
    folder->magic = find_magic(model->packet_header);
    folder->quirks = find_quirks(model);
}

bool folder_set_title(struct trace_folder *folder, struct arena *arena, runnel_error *err)
{
    const char *host = model_env_text(folder->model, "hostname");
    int below = (int)strlen(folder->below);
    folder->title = arena_printf(arena, err, "%s%s%.*s", host ? host : "", host && below ? "/" : "",
                                 MAX(below - 1, 0), folder->below);
    return folder->title != NULL;
}

static const struct stream_class *class_named(const struct model *model, const char *name, size_t size)
{
    for (size_t i = 0; i < model->stream_count; i++) {
        const char *candidate = model->streams[i]->identity.name;
        if (candidate && strlen(candidate) == size && memcmp(candidate, name, size) == 0)
            return model->streams[i];
    }
    return NULL;
}

const struct stream_class *folder_class_named_by(const struct trace_folder *folder, const char *file_name)
{
    const struct model *model = folder->model;
    const struct stream_class *cls = class_named(model, file_name, strlen(file_name));
    const char *suffix = strrchr(file_name, '_');
    bool ends_in_processor = suffix && suffix[1] && !suffix[1 + strspn(suffix + 1, "0123456789")];
    if (!cls && ends_in_processor)
        cls = class_named(model, file_name, (size_t)(suffix - file_name));
    return cls;
}

const struct stream_class *folder_class_for_name(const struct trace_folder *folder, const char *file_name)
{
    const struct stream_class *cls = folder_class_named_by(folder, file_name);
    return cls || folder->model->stream_count != 1 ? cls : folder->model->streams[0];
}
