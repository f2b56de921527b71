/* Pieces of CTF2-PROP-1.0 metadata, for frame_json(). Each item of a list brings its own comma. */
#ifndef TESTS_METADATA_CTF2PROP_SPELLING_H
#define TESTS_METADATA_CTF2PROP_SPELLING_H

#define TYPE(kind, more) "{'field-type':'" kind "'" more "}"
#define FIELD(name, type) "{'name':'" name "','field-type':" type "},"
#define HIDDEN_FIELD(name, type) FIELD(name, type ",'user-attrs':{'runnel':{'hidden':true}}")
#define FIELDS(fields) TYPE("struct", ",'fields':[" fields "]")
#define VIEWS(fields) TYPE("union", ",'fields':[" fields "]")
#define CHOICES(tag, fields) TYPE("variant", ",'tag':" tag ",'choices':[" fields "]")
#define BYTES_BY(length) TYPE("sequence", ",'element-field-type':'u8','length':" length)
#define A_OR_B TYPE("enum", ",'size':8,'alignment':8,'members':{'a':[0],'b':[1]}")

#define PATH(scope, names) "{'scope':'" scope "','path':[" names "]}"
#define TAG(tag, path) "{'tag':'" tag "','path':" path "},"
#define CLOCK_TAG(when, clock, path)                                                                         \
    "{'tag':'update-data-stream-clock-" when "','data-stream-clock-class-name':'" clock "','path':" path "}" \
    ","
#define IN_PACKET(names) PATH("data-stream-packet-context", names)
#define IN_HEADER(names) PATH("data-stream-event-record-header", names)

#define FRAGMENT(kind, more) "{'fragment':'" kind "'" more "},"
#define OPENING                                                                                              \
    "['CTF 2'," FRAGMENT("field-type-alias",                                                                 \
                         ",'name':'u8','field-type':" TYPE("int", ",'size':8,'alignment':8"))
#define TRACE_CLASS(more) FRAGMENT("trace-class", ",'default-byte-order':'le'" more)
#define CLOCK_CLASS(name) FRAGMENT("data-stream-clock-class", ",'freq':10,'name':'" name "'")
#define STREAM_CLASS(more) FRAGMENT("data-stream-class", more)

/* The fields of a payload go between these. */
#define BEFORE_FIELDS                                                                                        \
    OPENING TRACE_CLASS("") STREAM_CLASS(                                                                    \
        "") "{'fragment':'event-record-class','payload-field-type':{'field-type':'struct','fields':["
#define AFTER_FIELDS "]}}]"

#endif
