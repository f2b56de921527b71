/* The metadata of firmware that sends plain packets. It is a header so that fuzz targets can use it too. */
#ifndef SUPPORT_PLAIN_MODEL_H
#define SUPPORT_PLAIN_MODEL_H

#include "ctf/metadata/metadata.h"

/* A packet is its two sizes, of `size_bits` each, and then `fields`, which may use u8, u32 and u64. */
static inline struct model *plain_model(unsigned size_bits, const char *fields, runnel_error *err)
{
    char text[512];
    int size = snprintf(text, sizeof text,
                        "/* CTF 1.8 */ trace { major = 1; minor = 8; byte_order = le; };"
                        "typealias integer { size = 8; } := u8; typealias integer { size = 32; } := u32;"
                        "typealias integer { size = 64; } := u64;"
                        "stream { packet.context := struct { u%u packet_size; u%u content_size; %s; }; };",
                        size_bits, size_bits, fields);
    return metadata_parse("plain", text, (size_t)size, NULL, err);
}

#endif
