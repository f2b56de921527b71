/* A reference names what it refers to, and is no index, since a cut may be read together with other traces.
 */
#include "system/cut.h"

bool checkpoint_save(struct buffer *out, const char *name, struct system *system,
                     section_serializer *describe, void *context, runnel_error *err)
{
    struct buffer content = { 0 };
    struct section section = { serializer_saving(&content), system, err };
    struct serializer serializer = serializer_saving(out);
    if (!failed(err))
        describe(&section, context);
    const void *bytes = content.data;
    serialize_text(&serializer, &name);
    serialize_bytes(&serializer, &bytes, &content.size);
    buffer_check(&content, err);
    buffer_free(&content);
    return buffer_check(out, err) && !failed(err);
}

bool checkpoint_load(const struct checkpoint *checkpoint, const char *name, struct system *system,
                     section_serializer *describe, void *context, runnel_error *err)
{
    struct serializer list = serializer_loading(checkpoint->bytes, checkpoint->size);
    while (list.next != list.end && !list.is_bad && !failed(err)) {
        const char *found;
        const void *bytes;
        size_t size;
        serialize_text(&list, &found);
        serialize_bytes(&list, &bytes, &size);
        if (!found || strcmp(found, name) != 0)
            continue;
        struct section section = { serializer_loading(bytes, size), system, err };
        describe(&section, context);
        list.is_bad |= section.serializer.is_bad;
    }
    return !failed(err) &&
           (!list.is_bad ||
            fail(err, RUNNEL_INVALID, "the saved state of this trace is damaged, in its %s", name));
}

bool section_more(struct section *section, bool has_more)
{
    return serialize_more(&section->serializer, has_more) && !failed(section->err);
}

void section_host(struct section *section, const struct host **host)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is set when saving */
    const char *name = section_is_saving(section) ? (*host)->name : NULL;
    serialize_text(&section->serializer, &name);
    if (!section_is_saving(section))
        *host = conventions_host(&section->system->conventions, name, section->err);
}

/* Whether there is a reference to save or to load. A missing one is loaded as NULL by the caller. */
static bool has_reference(struct section *section, const void *pointer)
{
    return section_more(section, section_is_saving(section) && pointer);
}

void section_key(struct section *section, struct thread_key *key, uint32_t *generation)
{
    section_host(section, &key->host);
    serialize_u64(&section->serializer, &key->scope);
    serialize_i64(&section->serializer, &key->tid);
    serialize_u32(&section->serializer, generation);
    section->serializer.is_bad |= key->tid < 0;
}

static bool has_generation(const struct threads *threads, struct thread_key key, uint32_t generation)
{
    const struct thread *thread = threads_get(threads, key);
    while (thread && thread->generation > generation)
        thread = thread->older;
    return thread && thread->generation == generation && !thread->is_hidden;
}

void section_thread(struct section *section, struct thread **thread)
{
    struct threads *threads = &section->system->threads;
    const struct thread *saved = section_is_saving(section) ? *thread : NULL;
    *thread = saved ? *thread : NULL;
    if (!has_reference(section, saved))
        return;
    struct thread_key key = saved ? saved->key : (struct thread_key){ 0 };
    uint32_t generation = saved ? saved->generation : 0;
    section_key(section, &key, &generation);
    /* If execve() changes its tid after a cut begins, the cut's reader may not have come that far. */
    const struct cut *cut = section->system->cut_being_saved;
    if (section_more(section,
                     saved && cut && saved->tid_since != TIME_NONE && saved->tid_since >= cut->begin)) {
        struct thread_key first = { key.host, key.scope, saved ? saved->first_tid : 0 };
        uint32_t first_generation = saved ? saved->first_generation : 0;
        section_key(section, &first, &first_generation);
        if (!key.host || !has_generation(threads, key, generation)) {
            key = first;
            generation = first_generation;
        }
    }
    if (!saved && key.host && !section->serializer.is_bad)
        *thread = threads_of_generation(threads, key, generation, section->err);
}

void section_process(struct section *section, struct process **process)
{
    struct thread *leader = section_is_saving(section) && *process ? (*process)->leader : NULL;
    section_thread(section, &leader);
    if (!section_is_saving(section))
        *process = leader ? threads_led_process(&section->system->threads, leader, section->err) : NULL;
}

void section_cpu(struct section *section, const struct cpu **cpu)
{
    bool is_saving = section_is_saving(section);
    *cpu = is_saving ? *cpu : NULL;
    if (!has_reference(section, *cpu))
        return;
    const struct host *host = is_saving ? (*cpu)->host : NULL;
    int64_t number = is_saving ? (*cpu)->number : 0;
    section_host(section, &host);
    serialize_i64(&section->serializer, &number);
    if (!is_saving && host)
        *cpu = system_cpu(section->system, host, number, section->err);
}

void section_stream(struct section *section, const struct stream_state **stream)
{
    bool is_saving = section_is_saving(section);
    *stream = is_saving ? *stream : NULL;
    if (!has_reference(section, *stream))
        return;
    uint64_t id = is_saving ? (*stream)->id : 0;
    serialize_u64(&section->serializer, &id);
    if (!is_saving)
        *stream = system_stream(section->system, id, section->err);
}

void section_name(struct section *section, const char **name)
{
    serialize_text(&section->serializer, name);
    if (*name && !section_is_saving(section))
        *name = name_pool_add(section->system->names, *name, strlen(*name), section->err);
}

void section_who(struct section *section, runnel_thread *who, const struct thread *thread)
{
    serialize_i64(&section->serializer, &who->tid);
    serialize_i64(&section->serializer, &who->pid);
    serialize_i64(&section->serializer, &who->cpu);
    section_name(section, &who->name);
    section_name(section, &who->host);
    if (section_is_saving(section))
        return;
    who->utid = thread ? thread->utid : -1;
    who->upid = thread && thread->process && thread->process->pid == who->pid ? thread->process->upid : -1;
}
