/* The header and the source of a tracer for librunnel-rt. */
#include "gen/runtime.h"

#include "gen/context.h"
#include "gen/names.h"
#include "gen/record_code.h"
#include "rt/layout.h"

static const char opening[] =
    "#ifndef @H_INCLUDED\n"
    "#define @H_INCLUDED\n"
    "\n"
    "#include <runnel_rt.h>\n"
    "\n"
    "#ifdef __cplusplus\n"
    "extern \"C\" {\n"
    "#endif\n"
    "\n"
    "/* Each program or shared library has its own copy of the tracer, and so reaches it with one load. */\n"
    "#pragma GCC visibility push(hidden)\n"
    "\n"
    "extern runnel_rt_switched_tracer $tracer;\n"
    "extern runnel_rt_switch $switches[];\n"
    "\n"
    "/* While this is false, $trace_EVENT() does not even evaluate its arguments. */\n"
    "#define $is_recording() RUNNEL_RT_IS_RECORDING($tracer.tracer)\n"
    "\n";

static const char closing[] = "#pragma GCC visibility pop\n"
                              "\n"
                              "#ifdef __cplusplus\n"
                              "}\n"
                              "#endif\n"
                              "\n"
                              "#endif\n";

static const char registration[] =
    "/* With this priority, the program's own constructors and destructors may trace too. */\n"
    "__attribute__((__constructor__(101))) static void $register_tracer(void)\n"
    "{\n"
    "    runnel_rt_register(&$tracer.tracer);\n"
    "}\n"
    "\n"
    "__attribute__((__destructor__(101))) static void $unregister_tracer(void)\n"
    "{\n"
    "    runnel_rt_unregister(&$tracer.tracer);\n"
    "}\n"
    "\n";

static const char *parameters_of(struct generator *g, const struct record *record, bool with_types)
{
    const char *list = record_parameter_list(g, record, with_types);
    return list + strspn(list, ", ");
}

static const char *prototype_of(struct generator *g, const struct record *record)
{
    const char *list = parameters_of(g, record, true);
    return gen_printf(g, "void $record_%s(%s)", g->event_names[record->event->index], *list ? list : "void");
}

static void declare_event(struct generator *g, const struct record *record, struct code *out)
{
    const struct event_class *event = record->event;
    const char *name = g->event_names[event->index], *arguments = parameters_of(g, record, false);
    const char *omit = context_omit_macro(g, event);
    code_line(out, "%s;", prototype_of(g, record));
    if (event->has_log_level)
        code_line(
            out,
            "#if !defined(%s) && defined(@MAX_LOG_LEVEL) && @MAX_LOG_LEVEL + 0 < %ld\n#define %s\n#endif",
            omit, (long)gen_log_level(event), omit);
    for (int is_kept = 0; is_kept < 2; is_kept++)
        code_line(out, "%s\n#define $trace_%s(%s) \\\n    (%s ? $record_%s(%s) : (void)0)",
                  is_kept ? "#else" : gen_printf(g, "#ifdef %s", omit), name, arguments,
                  is_kept ? gen_printf(g, "RUNNEL_RT_IS_RECORDING($switches[%zu])", event->index) : "0", name,
                  arguments);
    code_line(out, "#endif\n");
}

void runtime_header(struct generator *g, const struct record *records, struct code *out)
{
    code_text(out, opening);
    code_take(out, &g->types);
    for (size_t i = 0; i < g->model->event_count; i++)
        declare_event(g, &records[g->model->stream_count + i], out);
    code_text(out, closing);
}

/* Whatever could end a literal, or start a trigraph or a prefix, is written as a number. */
static void add_literal(const char *text, size_t size, struct code *out)
{
    code_text(out, "\"");
    for (size_t i = 0; i < size; i++) {
        unsigned char c = (unsigned char)text[i];
        const char *named = c == '\n' ? "\\n" : c == '\t' ? "\\t" : c == '"' ? "\\\"" : NULL;
        if (named)
            code_text(out, named);
        else
            buffer_printf(&out->text, c < ' ' || c > '~' || strchr("\\?$@", c) ? "\\%03o" : "%c", c);
    }
    code_text(out, "\"");
}

/* One literal for each line. */
static void define_metadata(const char *metadata, struct code *out)
{
    enum { LONGEST_PIECE = 100 };
    code_text(
        out, "/* The runtime fills in the bytes from 1 to 5: the UUID, the clock's offset, the host and the\n"
             " * namespace of process ids. */\n"
             "static const char *const $metadata[] = {\n");
    for (size_t size; *metadata; metadata += size) {
        size = strnlen(metadata, LONGEST_PIECE);
        const char *line_end = memchr(metadata, '\n', size);
        size = line_end ? (size_t)(line_end - metadata) + 1 : size;
        code_text(out, "    ");
        add_literal(metadata, size, out);
        code_text(out, ",\n");
    }
    code_text(out, "    0\n};\n\n");
}

static void define_switches(const struct model *model, struct code *out)
{
    code_text(out, "/* The runtime switches on the events that the recording wants. */\n"
                   "runnel_rt_switch $switches[] = {\n");
    for (size_t i = 0; i < model->event_count; i++) {
        const struct event_class *event = model->events[i];
        const char *name = event_class_name(event);
        buffer_printf(&out->text, "    { 0, %ld, ", event->has_log_level ? (long)gen_log_level(event) : -1L);
        add_literal(name, strlen(name), out);
        code_text(out, " },\n");
    }
    code_text(out, "    { 0, 0, 0 }\n};\n\n");
}

static void define_event(struct generator *g, struct record *record, struct code *out)
{
    static const char *const inputs[INPUT_COUNT] = {
        [INPUT_BUFFER] = "room->buffer", [INPUT_AT] = "room->at",   [INPUT_LIMIT] = "room->limit",
        [INPUT_TIME] = "room->time",     [INPUT_GAP] = "room->gap",
    };
    code_line(out, "#ifndef %s", context_omit_macro(g, record->event));
    record->starts_on_byte = true;
    record_define(g, record, inputs, out);
    code_line(out, "%s\n{\nrunnel_rt_room *room;\nuint32_t end;", prototype_of(g, record));
    record_locals(record, out);
    code_line(out, "\nif (!(room = runnel_rt_begin(&$tracer.tracer)))\n    return;");
    record_prepare(record, out);
    code_line(out,
              "while ((end = %s) > room->limit)\n    if (!runnel_rt_make_room(room, end))\n        return;",
              record->measure_call);
    code_line(out, "runnel_rt_commit(room, %s);\n}\n#endif\n", record->write_call);
}

void runtime_source(struct generator *g, struct record *records, const char *metadata, struct code *out)
{
    code_line(out, "#include \"%s.h\"\n#include \"%s-bitfield.h\"\n", g->file_prefix, g->file_prefix);
    define_metadata(metadata, out);
    define_switches(g->model, out);
    code_line(out, "runnel_rt_switched_tracer $tracer = { { 0, %d, $metadata, { 0, 0 } }, $switches };\n",
              TRACER_VERSION);
    code_text(out, registration);
    for (size_t i = 0; i < g->model->event_count && !failed(g->err); i++)
        define_event(g, &records[g->model->stream_count + i], out);
}
