/* Pieces of CTF 2 metadata, for frame_json(). */
#ifndef TESTS_METADATA_CTF2_SPELLING_H
#define TESTS_METADATA_CTF2_SPELLING_H

#define FIXED(type, length, more)                                                                            \
    "{'type':'fixed-length-" type "','byte-order':'little-endian','length':" #length more "}"
#define UNSIGNED(length, more) FIXED("unsigned-integer", length, ",'alignment':8" more)
#define ROLE(length, role) UNSIGNED(length, ",'roles':['" role "']")
#define MEMBER(name, cls) "{'name':'" name "','field-class':" cls "}"
#define STRUCT(members) "{'type':'structure','member-classes':[" members "]}"
#define SEQUENCE(location)                                                                                   \
    "{'type':'dynamic-length-array','element-field-class':'u8','length-field-location':" location "}"
#define OPTION(ranges, cls) "{'selector-field-ranges':" ranges ",'field-class':" cls "}"
#define VARIANT(path, options)                                                                               \
    "{'type':'variant','selector-field-location':{'path':" path "},'options':[" options "]}"
#define OPTIONAL(path, more)                                                                                 \
    "{'type':'optional','field-class':'u8','selector-field-location':{'path':" path "}" more "}"

#define ALIAS(name, cls) "|{'type':'field-class-alias','name':'" name "','field-class':" cls "}\n"
#define PREAMBLE "|{'type':'preamble','version':2}\n" ALIAS("u8", UNSIGNED(8, ""))
#define TRACE(more) "|{'type':'trace-class'" more "}\n"
#define CLOCK(more) "|{'type':'clock-class','id':'c','frequency':10" more "}\n"
#define STREAM(more) "|{'type':'data-stream-class'" more "}\n"
#define EVENT(more) "|{'type':'event-record-class'" more "}\n"
#define PACKET_HEADER(members) TRACE(",'packet-header-field-class':" STRUCT(members))
#define PACKET_CONTEXT(members) ",'packet-context-field-class':" STRUCT(members)
#define EVENT_HEADER(members) ",'event-record-header-field-class':" STRUCT(members)

/* The members of a payload go between these. */
#define BEFORE_MEMBERS                                                                                       \
    PREAMBLE STREAM(                                                                                         \
        "") "|{'type':'event-record-class','payload-field-class':{'type':'structure','member-classes':["
#define AFTER_MEMBERS "]}}\n"

#endif
