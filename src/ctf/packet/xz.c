#include "ctf/packet/schemes.h"

#if RUNNEL_HAVE_XZ
#include "base/limits.h"

#include <lzma.h>

/* clang-format off */
#define XZ_FUNCTIONS(X) \
    X(lzma_code) X(lzma_end) X(lzma_lzma_preset) X(lzma_stream_decoder) X(lzma_stream_encoder)
/* clang-format on */
DEFINE_LIBRARY(xz, LIBRARY_XZ, "xz compression", XZ_FUNCTIONS);

/* What a decoder needs besides its window. */
enum { DECODER_STATE_BYTES = 1 << 20 };

static enum outcome run(lzma_stream *stream, lzma_ret status, struct transfer *transfer)
{
    stream->next_in = transfer->from;
    stream->avail_in = transfer->from_size;
    stream->next_out = transfer->to;
    stream->avail_out = transfer->to_size;
    while (status == LZMA_OK)
        status = xz.lzma_code(stream, LZMA_FINISH);
    transfer->taken = (size_t)stream->total_in;
    transfer->made = (size_t)stream->total_out;
    xz.lzma_end(stream);
    if (status == LZMA_STREAM_END)
        return OUTCOME_FINISHED;
    if (status == LZMA_MEM_ERROR)
        return OUTCOME_NO_MEMORY;
    return status == LZMA_BUF_ERROR ? OUTCOME_UNFINISHED : OUTCOME_CORRUPT;
}

static enum outcome xz_compress(struct transfer *transfer)
{
    /* A window larger than the packet would only cost memory, and the time to clear it. */
    lzma_options_lzma options;
    xz.lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT);
    options.dict_size = MIN(options.dict_size, MAX((uint32_t)transfer->from_size, LZMA_DICT_SIZE_MIN));
    const lzma_filter filters[] = { { LZMA_FILTER_LZMA2, &options }, { LZMA_VLI_UNKNOWN, NULL } };
    lzma_stream stream = LZMA_STREAM_INIT;
    return run(&stream, xz.lzma_stream_encoder(&stream, filters, LZMA_CHECK_CRC32), transfer);
}

static enum outcome xz_decompress(struct transfer *transfer)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    return run(&stream, xz.lzma_stream_decoder(&stream, LIMIT_EVENT_BYTES + DECODER_STATE_BYTES, 0),
               transfer);
}

const struct codec xz_codec = { "xz", "liblzma", &xz_library, xz_compress, xz_decompress };
#else
const struct codec xz_codec = { "xz", "liblzma", NULL, NULL, NULL };
#endif
