/* The one description of a trace, whatever language it was written in.
 *
 * A front end makes a model, fills in its plain members, and then adds clocks, the packet header, stream
 * classes and event classes, in that order of dependence. Each add call instantiates, resolves and validates
 * the scopes it is given. What was added never changes or moves. */
#ifndef CTF_MODEL_MODEL_H
#define CTF_MODEL_MODEL_H

#include "base/map.h"
#include "ctf/model/field.h"
#include "ctf/model/seal.h"

#define PACKET_MAGIC UINT32_C(0xC1FC1FC1)

enum { UUID_BYTES = 16, UUID_TEXT_SIZE = 37 };

/* Each may be NULL. */
struct identity {
    const char *name_space, *name, *uid;
};

enum clock_origin { ORIGIN_UNKNOWN, ORIGIN_UNIX_EPOCH, ORIGIN_NAMED };

struct clock_class {
    const char *id; /* Unique in the model. */
    struct identity identity;
    const char *description;
    uint64_t frequency;
    int64_t offset_seconds;
    uint64_t offset_cycles; /* Below `frequency`; see clock_set_offset(). */
    enum clock_origin origin;
    struct identity named_origin;
    uint64_t precision, accuracy;
    bool has_precision, has_accuracy;
    bool is_implicit; /* The metadata declares no clock, and its timestamps count nanoseconds. */
    const char *attributes;
    uint32_t source_offset;
};

struct event_class {
    uint64_t id;
    struct identity identity;
    bool has_log_level;
    int64_t log_level; /* LTTng's numbers: 0 is an emergency, 14 is debugging. */
    const char *emf_uri;
    const char *attributes;                         /* Without the log level and the EMF URI. */
    struct field_class *specific_context, *payload; /* Structures, or NULL. So is every scope. */
    uint32_t source_offset;

    /* Set when added. Traces may share a class, so for the clock or the environment of an event, go by the
     * stream class of its packet and not by this one. */
    const struct stream_class *stream;
    size_t index;       /* In the model's `events`. */
    uint32_t field_end; /* One past the highest field index of its six scopes. */
};

struct stream_class {
    uint64_t id;
    struct identity identity;
    const struct clock_class *clock; /* Gives events their time; NULL if they have none. */
    const char *attributes;
    struct field_class *packet_context, *event_header, *common_context;
    uint32_t source_offset;

    /* Set when added. */
    const struct model *model;
    size_t index; /* In the model's `streams`. */
    uint32_t field_end;
    const struct event_class **events;
    size_t event_count;
    struct map events_by_id;

    const struct payload_time *payload_time; /* Only by the user's rules; see decode/payload_time.h. */
};

struct env_entry {
    const char *name;
    const char *text; /* NULL for an integer. */
    struct integer number;
};

/* A breach of the specification that reading accepts and `check` refuses. */
struct leniency {
    runnel_error report;
    bool warn;     /* Worth telling a user who only reads. */
    bool is_valid; /* Only a warning, even to `check`: an unknown attribute, for one. */
};

struct model {
    struct arena arena;        /* Holds the model and every string, declaration and instance in it. */
    struct source_text source; /* The metadata as plain UTF-8; empty if the model was built in code. */
    struct buffer text;        /* Holds that text, unless something else does. */
    const char *dialect;       /* For people only, such as "CTF 1.8". */
    unsigned major_version;    /* 1 or 2: what a copy of the trace is written as by default. */

    /* If set, its fields are those of this model, in whose text their offsets count; see sharing.h. Of its
     * own text it keeps only a hash, and nothing but a clock may be added to it. */
    const struct model *original;
    uint64_t text_hash;
    /* If set, its event classes are that model's, and so are the classes of its events' plans. */
    const struct model *lender;
    bool is_lender; /* It is no trace's model. Its clocks and its environment only stand for theirs. */

    struct identity identity;
    bool has_uuid;
    uint8_t uuid[UUID_BYTES];
    uint8_t packet_identity[UUID_BYTES]; /* What a ROLE_IDENTITY field must hold. */
    struct env_entry *env;
    size_t env_count;
    const char *attributes, *preamble_attributes;
    struct seal *seal; /* NULL unless the trace declares packet protection 2. */

    bool sizes_in_bytes;       /* Packet lengths count bytes, and content is rounded up to one. */
    bool discarded_before;     /* The discarded count is taken at a packet's start, not at its end. */
    bool streams_by_file_name; /* A file belongs to the stream class whose name it bears. */

    /* Set by the calls below. */
    struct field_class *packet_header;
    const struct clock_class **clocks;
    size_t clock_count;
    const struct stream_class **streams;
    size_t stream_count;
    const struct event_class **events;
    size_t event_count;
    struct leniency *leniencies; /* The first few. */
    size_t leniency_count;
    struct map clocks_by_id, streams_by_id, env_by_name;
    uint64_t steps; /* See model_spend(). */
};

struct model *model_new(runnel_error *err);
void model_free(struct model *model);

/* Each copies the structure it is given, but no string: those, and the declarations, must be in the model's
 * arena. A repeated id is an error. Errors point into `model->source` by the `source_offset` members. */
const struct clock_class *model_add_clock(struct model *model, const struct clock_class *clock,
                                          runnel_error *err);
bool model_set_packet_header(struct model *model, const struct field_class *header, runnel_error *err);
const struct stream_class *model_add_stream(struct model *model, const struct stream_class *stream,
                                            runnel_error *err);
const struct event_class *model_add_event(struct model *model, const struct stream_class *stream,
                                          const struct event_class *event, runnel_error *err);
bool model_add_env(struct model *model, const struct env_entry *entry, runnel_error *err);

/* Whether to call model_add_leniency(): only the first few of each severity are kept, and working out a
 * report's line costs a pass over the text. */
bool model_wants_leniency(const struct model *model, bool is_valid);
bool model_add_leniency(struct model *model, const struct leniency *leniency, runnel_error *err);

enum tolerance {
    TOLERATE_VALID,   /* A warning, even to `check`. */
    TOLERATE_TYPO,    /* The same, and reading warns too. */
    TOLERATE_QUIETLY, /* `check` refuses it; reading says nothing. */
    TOLERATE_LOUDLY,  /* `check` refuses it; reading warns. */
};

/* Adds a leniency at an offset of `source`. False only if that fails. */
COLD bool model_tolerate(struct model *model, runnel_error *err, enum tolerance tolerance, size_t offset,
                         const char *format, ...) PRINTF_LIKE(5);

/* Like fail_in_text() on `source`, with any code. */
#define fail_in_source(model, err, code, offset, ...)                                                        \
    (error_set(err, code, __VA_ARGS__), error_locate_in_text(err, &(model)->source, offset), false)

/* Counts steps of work, and fails at `offset` once there are too many. A short text can otherwise demand a
 * great deal of work, for example through nested aliases. */
bool model_spend(struct model *model, size_t offset, uint64_t steps, runnel_error *err);

/* The bytes of a name that one step compares or hashes. */
enum { BYTES_COMPARED_PER_STEP = 64, BYTES_HASHED_PER_STEP = 8 };

/* Each gives NULL if there is none. */
const struct clock_class *model_clock(const struct model *model, const char *id);
const struct stream_class *model_stream(const struct model *model, uint64_t id);
const struct event_class *stream_event(const struct stream_class *stream, uint64_t id);
const struct env_entry *model_env(const struct model *model, const char *name);
const char *model_env_text(const struct model *model, const char *name);
/* Whether its environment gives exactly that name for the tracer. */
bool model_is_from(const struct model *model, const char *tracer);
/* The machine that it was recorded on; NULL if it does not say. */
const char *model_host_name(const struct model *model);

/* By its environment. LTTng's clocks count from the Unix epoch, which some of its metadata leaves unsaid. */
bool model_is_from_lttng(const struct model *model);

/* Whether a field's clock is this one. A field that models share points to the original's clock, whose id has
 * the same address. Either may be NULL. */
static inline bool field_counts_in(const struct field_class *cls, const struct clock_class *clock)
{
    return cls->clock == clock || (cls->clock && clock && cls->clock->id == clock->id);
}

/* Empty if the class has no name. */
static inline const char *event_class_name(const struct event_class *cls)
{
    return cls->identity.name ? cls->identity.name : "";
}

/* The class whose fields this one shares, or else itself. What depends on names and fields alone, and not on
 * the environment or a clock, can be worked out once for all the classes that have the same original. */
static inline const struct event_class *event_original(const struct event_class *cls)
{
    const struct model *original = cls->stream->model->original;
    return original ? original->events[cls->index] : cls;
}

/* The root of one of an event's six scopes, or NULL. */
const struct field_class *event_scope(const struct event_class *event, enum scope scope);

/* Sets the offset from seconds and cycles of any sign, carrying whole seconds. `frequency` must be set.
 * False if the seconds overflow. */
bool clock_set_offset(struct clock_class *clock, int64_t seconds, const struct integer *cycles);

bool uuid_parse(const char *text, uint8_t uuid[UUID_BYTES]);
void uuid_print(const uint8_t uuid[UUID_BYTES], char text[UUID_TEXT_SIZE]);

#endif
