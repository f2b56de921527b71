#include "ctf/packet/schemes.h"

#if RUNNEL_HAVE_ZLIB
#define ZLIB_CONST
#include <zlib.h>

/* clang-format off */
#define ZLIB_FUNCTIONS(X) \
    X(crc32_z) X(deflate) X(deflateEnd) X(deflateInit2_) X(inflate) X(inflateEnd) X(inflateInit2_)
/* clang-format on */
DEFINE_LIBRARY(zlib, LIBRARY_ZLIB, "gzip compression or a crc32 checksum", ZLIB_FUNCTIONS);

enum { GZIP_WINDOW = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

static enum outcome run(z_stream *stream, int (*step)(z_stream *, int), int (*end)(z_stream *),
                        struct transfer *transfer)
{
    stream->next_in = transfer->from;
    stream->avail_in = (uInt)transfer->from_size;
    stream->next_out = transfer->to;
    stream->avail_out = (uInt)transfer->to_size;
    int status = step(stream, Z_FINISH);
    transfer->taken = stream->total_in;
    transfer->made = stream->total_out;
    end(stream);
    if (status == Z_OK || status == Z_BUF_ERROR)
        return OUTCOME_UNFINISHED;
    return status == Z_STREAM_END  ? OUTCOME_FINISHED
           : status == Z_MEM_ERROR ? OUTCOME_NO_MEMORY
                                   : OUTCOME_CORRUPT;
}

static enum outcome gzip_compress(struct transfer *transfer)
{
    z_stream stream = { 0 };
    if (zlib.deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
                          Z_DEFAULT_STRATEGY))
        return OUTCOME_NO_MEMORY;
    return run(&stream, zlib.deflate, zlib.deflateEnd, transfer);
}

static enum outcome decompress(struct transfer *transfer, int window)
{
    z_stream stream = { 0 };
    if (zlib.inflateInit2(&stream, window))
        return OUTCOME_NO_MEMORY;
    return run(&stream, zlib.inflate, zlib.inflateEnd, transfer);
}

static enum outcome gzip_decompress(struct transfer *transfer)
{
    return decompress(transfer, GZIP_WINDOW);
}

static enum outcome zlib_decompress(struct transfer *transfer)
{
    return decompress(transfer, MAX_WBITS);
}

const struct codec gzip_codec = { "gzip", "zlib", &zlib_library, gzip_compress, gzip_decompress };
const struct codec zlib_codec = { "zlib", "zlib", &zlib_library, NULL, zlib_decompress };

bool digest_crc32(const uint8_t *data, size_t size, uint8_t *digest, runnel_error *err)
{
    if (!library_load(&zlib_library, err))
        return false;
    uLong value = zlib.crc32_z(0, data, size);
    for (int i = 0; i < 4; i++)
        digest[i] = (uint8_t)(value >> (24 - 8 * i));
    return true;
}
#else
const struct codec gzip_codec = { "gzip", "zlib", NULL, NULL, NULL };
const struct codec zlib_codec = { "zlib", "zlib", NULL, NULL, NULL };

bool digest_crc32(const uint8_t *data, size_t size, uint8_t *digest, runnel_error *err)
{
    (void)data, (void)size, (void)digest;
    return fail_without(err, "the crc32", "checksum", "zlib");
}
#endif
