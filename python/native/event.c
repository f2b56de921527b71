#include "event.h"

#include "outline.h"
#include "value.h"

/* After the members' values, a detached event keeps these. */
enum { KEPT_TIME, KEPT_CYCLES, KEPT_STREAM, KEPT_THREAD, KEPT_DEBUG_INFO, KEPT_COUNT };

struct event {
    PyObject base;
    struct reader *reader; /* Borrowed; NULL once it is detached. */
    size_t place;          /* In the reader's batch. */
    PyObject *outline, *values;
};

PyObject *event_attach(struct reader *reader)
{
    struct event *self = PyObject_New(struct event, (PyTypeObject *)globals.event_type);
    if (!self)
        return NULL;
    self->reader = reader;
    self->place = reader->next++;
    self->outline = self->values = NULL;
    reader->attached[self->place] = self;
    return &self->base;
}

static void event_dealloc(struct event *self)
{
    if (self->reader)
        self->reader->attached[self->place] = NULL;
    Py_XDECREF(self->outline);
    Py_XDECREF(self->values);
    object_free(&self->base);
}

/* A collection runs Python code, during which another thread could move the reader on. */
static void resume_collector(int was_collecting)
{
    if (was_collecting)
        PyGC_Enable();
}

static const runnel_event *event_of(const struct event *self)
{
    return self->reader->batch[self->place];
}

static struct outline *outline_of(struct event *self)
{
    if (self->reader && !self->outline) {
        int was_collecting = PyGC_Disable();
        const runnel_event_class *cls = runnel_event_class_of(event_of(self));
        self->outline = Py_XNewRef(memo_get(&self->reader->outlines, cls, outline_make));
        resume_collector(was_collecting);
    }
    if (self->reader ? self->outline : self->values)
        return outline_in(self->outline);
    PyErr_NoMemory();
    return NULL;
}

/* NULL with no exception where a handle cannot give the value. */
static PyObject *read_plainly(struct event *self, struct outline_member *member)
{
    const runnel_event *event = event_of(self);
    uint64_t u64;
    int64_t i64;
    double real;
    const char *text;
    size_t size;
    if (!member->field) {
        runnel_error err = { 0 };
        member->field = runnel_reader_field(self->reader->handle, NULL, member->path, member->type, &err);
        if (!member->field)
            member->type = 0;
    }
    if (member->type == RUNNEL_U64 && runnel_event_u64(event, member->field, &u64))
        return PyLong_FromUnsignedLongLong(u64);
    if (member->type == RUNNEL_I64 && runnel_event_i64(event, member->field, &i64))
        return PyLong_FromLongLong(i64);
    if (member->type == RUNNEL_DOUBLE && runnel_event_double(event, member->field, &real))
        return PyFloat_FromDouble(real);
    if (member->type == RUNNEL_STRING && runnel_event_string(event, member->field, &text, &size))
        return text_of(text, size);
    return NULL;
}

static PyObject *decode_member(struct event *self, const struct outline_member *member)
{
    runnel_error err;
    err.code = RUNNEL_OK;
    runnel_value scope = runnel_event_scope(event_of(self), member->scope, &err);
    if (err.code != RUNNEL_OK)
        return PyErr_NoMemory();
    return value_to_object(runnel_value_child(scope, member->index), &self->reader->objects);
}

static PyObject *id_or_none(int64_t id)
{
    return id < 0 ? Py_NewRef(Py_None) : PyLong_FromLongLong(id);
}

/* This and the next give a plain tuple, or None if the pass was not asked for it. No Python code may run
 * while an event is being detached, so the named tuple is made later. */
static PyObject *decode_thread(struct event *self)
{
    if (!self->reader->tracks_threads)
        return Py_NewRef(Py_None);
    const runnel_thread *who = runnel_event_thread(event_of(self));
    struct object_memo *names = &self->reader->objects;
    return Py_BuildValue("(NNONNNO)", id_or_none(who->tid), id_or_none(who->pid),
                         who->name ? memo_name(names, who->name) : Py_None, id_or_none(who->cpu),
                         id_or_none(who->utid), id_or_none(who->upid),
                         who->host ? memo_name(names, who->host) : Py_None);
}

static PyObject *decode_debug_info(struct event *self)
{
    if (!self->reader->has_debug_info)
        return Py_NewRef(Py_None);
    runnel_error err;
    err.code = RUNNEL_OK;
    const runnel_debug_info *info = runnel_reader_debug_info(self->reader->handle, event_of(self), &err);
    return info ? Py_BuildValue("(NNN)", text_or_none(info->bin), text_or_none(info->func),
                                text_or_none(info->src))
                : PyErr_NoMemory();
}

static PyObject *decode_extra(struct event *self, size_t which)
{
    const runnel_event *event = event_of(self);
    int64_t time;
    uint64_t cycles;
    if (which == KEPT_TIME)
        return runnel_event_time(event, &time) ? PyLong_FromLongLong(time) : Py_NewRef(Py_None);
    if (which == KEPT_CYCLES)
        return runnel_event_cycles(event, &cycles) ? PyLong_FromUnsignedLongLong(cycles) : Py_NewRef(Py_None);
    if (which == KEPT_THREAD)
        return decode_thread(self);
    if (which == KEPT_DEBUG_INFO)
        return decode_debug_info(self);
    return Py_XNewRef(memo_name(&self->reader->objects, runnel_event_stream(event)));
}

/* The collector must be off. */
static PyObject *value_at(struct event *self, const struct outline *outline, size_t number)
{
    if (!self->reader)
        return Py_XNewRef(PyTuple_GetItem(self->values, (Py_ssize_t)number));
    return number < outline->count ? decode_member(self, &outline->members[number])
                                   : decode_extra(self, number - outline->count);
}

static bool keep_values(struct event *self)
{
    const struct outline *outline = outline_of(self);
    PyObject *values = outline ? PyTuple_New((Py_ssize_t)outline->count + KEPT_COUNT) : NULL;
    for (size_t i = 0; values && i < outline->count + KEPT_COUNT; i++) {
        PyObject *value = value_at(self, outline, i);
        if (!value || PyTuple_SetItem(values, (Py_ssize_t)i, value) < 0)
            Py_CLEAR(values);
    }
    self->values = values;
    return values != NULL;
}

bool events_detach(struct reader *reader)
{
    bool ok = true;
    int was_collecting = PyGC_Disable();
    for (size_t i = 0; i < reader->next; i++) {
        struct event *event = reader->attached[i];
        if (!event)
            continue;
        ok = ok && keep_values(event);
        event->reader = NULL;
    }
    resume_collector(was_collecting);
    reader->next = reader->count = 0;
    return ok;
}

/* NULL with no exception if it has no such field. */
static PyObject *find_value(struct event *self, PyObject *name, bool wants_value)
{
    struct outline *outline = outline_of(self);
    PyObject *found = outline ? PyDict_GetItemWithError(outline->numbers, name) : NULL;
    if (!found || !wants_value)
        return Py_XNewRef(found);
    size_t number = PyLong_AsSize_t(found);
    struct outline_member *member = &outline->members[number];
    PyObject *value = self->reader && member->type ? read_plainly(self, member) : NULL;
    if (value || PyErr_Occurred())
        return value;
    int was_collecting = PyGC_Disable();
    value = value_at(self, outline, number);
    resume_collector(was_collecting);
    return value;
}

/* A subclass of str could run code when it is compared. */
static PyObject *find(struct event *self, PyObject *key, bool wants_value)
{
    if (PyUnicode_CheckExact(key))
        return find_value(self, key, wants_value);
    PyObject *name = PyUnicode_FromObject(key);
    PyObject *value = name ? find_value(self, name, wants_value) : NULL;
    Py_XDECREF(name);
    return value;
}

static PyObject *event_subscript(struct event *self, PyObject *key)
{
    PyObject *value = find(self, key, true);
    if (!value && !PyErr_Occurred())
        PyErr_SetObject(PyExc_KeyError, key);
    return value;
}

static int event_contains(struct event *self, PyObject *key)
{
    PyObject *found = find(self, key, false);
    Py_XDECREF(found);
    return found ? 1 : PyErr_Occurred() ? -1 : 0;
}

static PyObject *event_get(struct event *self, PyObject *args)
{
    PyObject *key, *fallback = Py_None;
    if (!PyArg_UnpackTuple(args, "get", 1, 2, &key, &fallback))
        return NULL;
    PyObject *value = find(self, key, true);
    return value || PyErr_Occurred() ? value : Py_NewRef(fallback);
}

static PyObject *event_keys(struct event *self, PyObject *unused)
{
    const struct outline *outline = outline_of(self);
    (void)unused;
    return outline ? PyDict_Keys(outline->numbers) : NULL;
}

static PyObject *event_iterate(struct event *self)
{
    const struct outline *outline = outline_of(self);
    return outline ? PyObject_GetIter(outline->numbers) : NULL;
}

static PyObject *get_name(struct event *self, void *unused)
{
    const struct outline *outline = outline_of(self);
    (void)unused;
    return outline ? Py_NewRef(outline->event_name) : NULL;
}

static PyObject *get_extra(struct event *self, void *closure)
{
    const size_t *which = closure;
    if (self->reader && (*which == KEPT_TIME || *which == KEPT_CYCLES))
        return decode_extra(self, *which);
    int was_collecting = PyGC_Disable();
    const struct outline *outline = outline_of(self);
    PyObject *value = outline ? value_at(self, outline, outline->count + *which) : NULL;
    resume_collector(was_collecting);
    return value;
}

static PyObject *get_named_tuple(struct event *self, void *closure)
{
    bool is_thread = *(const size_t *)closure == KEPT_THREAD;
    PyObject *members = get_extra(self, closure), *result = NULL;
    if (members == Py_None) {
        runnel_error err = { .code = RUNNEL_USAGE, .offset = RUNNEL_NO_OFFSET };
        snprintf(err.message, sizeof err.message, "%s",
                 is_thread ? "an event has its thread only after trace.events(track_threads=True)"
                           : "an event has debug_info only after runnel.open(debug_info=True)");
        raise_error(&err);
    } else if (members) {
        result = PyObject_CallObject(is_thread ? globals.thread_type : globals.debug_info_type, members);
    }
    Py_XDECREF(members);
    return result;
}

static PyObject *get_scope(struct event *self, void *closure)
{
    const runnel_scope *scope = closure;
    int was_collecting = PyGC_Disable();
    const struct outline *outline = outline_of(self);
    PyObject *dict = outline ? PyDict_New() : NULL;
    for (size_t i = 0; dict && i < outline->count; i++) {
        if (outline->members[i].scope != *scope)
            continue;
        PyObject *value = value_at(self, outline, i);
        if (!value || PyDict_SetItem(dict, outline->members[i].name, value) < 0)
            Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    resume_collector(was_collecting);
    return dict;
}

static size_t extras[] = { KEPT_TIME, KEPT_CYCLES, KEPT_STREAM, KEPT_THREAD, KEPT_DEBUG_INFO };
static runnel_scope scopes[] = { RUNNEL_PAYLOAD, RUNNEL_COMMON_CONTEXT, RUNNEL_SPECIFIC_CONTEXT,
                                 RUNNEL_PACKET_CONTEXT };

static PyObject *event_repr(struct event *self)
{
    PyObject *name = get_name(self, NULL), *time = name ? get_extra(self, extras) : NULL;
    PyObject *fields = time ? get_scope(self, scopes) : NULL;
    PyObject *text = fields ? PyUnicode_FromFormat("<Event %R at %R: %R>", name, time, fields) : NULL;
    Py_XDECREF(name);
    Py_XDECREF(time);
    Py_XDECREF(fields);
    return text;
}

static PyGetSetDef properties[] = {
    { "name", (getter)get_name, NULL, "The name of its class, or None.", NULL },
    { "time", (getter)get_extra, NULL, "Nanoseconds from its clock's origin, or None.", &extras[0] },
    { "cycles", (getter)get_extra, NULL, "The value of its clock, or None.", &extras[1] },
    { "stream", (getter)get_extra, NULL, "The path of its file, below the path that was opened.",
      &extras[2] },
    { "thread", (getter)get_named_tuple, NULL, "Who was running, and where.", &extras[3] },
    { "debug_info", (getter)get_named_tuple, NULL, "Where in its program it was recorded.", &extras[4] },
    { "fields", (getter)get_scope, NULL, "The payload.", &scopes[0] },
    { "context", (getter)get_scope, NULL, "The context that its stream's events share.", &scopes[1] },
    { "event_context", (getter)get_scope, NULL, "The context of its class.", &scopes[2] },
    { "packet", (getter)get_scope, NULL, "The context of its packet.", &scopes[3] },
    { 0 },
};

static PyMethodDef methods[] = {
    { "get", (PyCFunction)event_get, METH_VARARGS, "A field's value, or the default if there is none." },
    { "keys", (PyCFunction)event_keys, METH_NOARGS,
      "The names that event[name] finds, so that dict(event) works." },
    { 0 },
};

static PyType_Slot slots[] = {
    { Py_tp_doc, "One event. event[name] looks in the payload, the contexts and the packet's context." },
    { Py_tp_dealloc, event_dealloc },
    { Py_tp_repr, event_repr },
    { Py_mp_subscript, event_subscript },
    { Py_sq_contains, event_contains },
    { Py_tp_iter, event_iterate },
    { Py_tp_getset, properties },
    { Py_tp_methods, methods },
    { 0 },
};

PyType_Spec event_spec = { "runnel.Event", sizeof(struct event), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots };
