#include "ctf/packet/schemes.h"

#if RUNNEL_HAVE_BZIP2
#include <bzlib.h>

/* clang-format off */
#define BZIP2_FUNCTIONS(X) \
    X(BZ2_bzCompress) X(BZ2_bzCompressEnd) X(BZ2_bzCompressInit) X(BZ2_bzDecompress) \
    X(BZ2_bzDecompressEnd) X(BZ2_bzDecompressInit)
/* clang-format on */
DEFINE_LIBRARY(bzip2, LIBRARY_BZIP2, "bzip2 compression", BZIP2_FUNCTIONS);

static void attach(bz_stream *stream, const struct transfer *transfer)
{
    stream->next_in = (char *)transfer->from;
    stream->avail_in = (unsigned)transfer->from_size;
    stream->next_out = (char *)transfer->to;
    stream->avail_out = (unsigned)transfer->to_size;
}

static enum outcome conclude(int status, const bz_stream *stream, struct transfer *transfer)
{
    transfer->taken = stream->total_in_lo32;
    transfer->made = stream->total_out_lo32;
    if (status < 0)
        return status == BZ_MEM_ERROR ? OUTCOME_NO_MEMORY : OUTCOME_CORRUPT;
    return status == BZ_STREAM_END ? OUTCOME_FINISHED : OUTCOME_UNFINISHED;
}

static enum outcome bzip2_compress(struct transfer *transfer)
{
    /* The block size sets the memory that both sides need, so it is no larger than the packet. */
    bz_stream stream = { 0 };
    if (bzip2.BZ2_bzCompressInit(&stream, (int)MIN(transfer->from_size / 100000 + 1, 9), 0, 0))
        return OUTCOME_NO_MEMORY;
    attach(&stream, transfer);
    enum outcome outcome = conclude(bzip2.BZ2_bzCompress(&stream, BZ_FINISH), &stream, transfer);
    bzip2.BZ2_bzCompressEnd(&stream);
    return outcome;
}

static enum outcome bzip2_decompress(struct transfer *transfer)
{
    bz_stream stream = { 0 };
    if (bzip2.BZ2_bzDecompressInit(&stream, 0, 0))
        return OUTCOME_NO_MEMORY;
    attach(&stream, transfer);
    enum outcome outcome = conclude(bzip2.BZ2_bzDecompress(&stream), &stream, transfer);
    bzip2.BZ2_bzDecompressEnd(&stream);
    return outcome;
}

const struct codec bzip2_codec = { "bzip2", "libbz2", &bzip2_library, bzip2_compress, bzip2_decompress };
#else
const struct codec bzip2_codec = { "bzip2", "libbz2", NULL, NULL, NULL };
#endif
