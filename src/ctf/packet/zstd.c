#include "ctf/packet/schemes.h"

#if RUNNEL_HAVE_ZSTD
#include "base/bits.h"

#include <zstd.h>
#include <zstd_errors.h>

/* clang-format off */
#define ZSTD_FUNCTIONS(X) \
    X(ZSTD_CCtx_setParameter) X(ZSTD_compress2) X(ZSTD_createCCtx) X(ZSTD_decompress) \
    X(ZSTD_findFrameCompressedSize) X(ZSTD_freeCCtx) X(ZSTD_getErrorCode) X(ZSTD_isError)
/* clang-format on */
DEFINE_LIBRARY(zstd, LIBRARY_ZSTD, "zstd compression", ZSTD_FUNCTIONS);

static enum outcome conclude(size_t result, struct transfer *transfer)
{
    switch (zstd.ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error:
        transfer->made = result;
        return OUTCOME_FINISHED;
    case ZSTD_error_dstSize_tooSmall:
        transfer->made = transfer->to_size;
        return OUTCOME_UNFINISHED;
    case ZSTD_error_memory_allocation:
        return OUTCOME_NO_MEMORY;
    default:
        return OUTCOME_CORRUPT;
    }
}

static enum outcome zstd_compress(struct transfer *transfer)
{
    ZSTD_CCtx *context = zstd.ZSTD_createCCtx();
    if (!context)
        return OUTCOME_NO_MEMORY;
    /* The other three formats always carry a check of their content. */
    zstd.ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t result =
        zstd.ZSTD_compress2(context, transfer->to, transfer->to_size, transfer->from, transfer->from_size);
    zstd.ZSTD_freeCCtx(context);
    return conclude(result, transfer);
}

/* Decompressing in a single call uses the output as the window, so a frame cannot demand more memory. */
static enum outcome zstd_decompress(struct transfer *transfer)
{
    if (transfer->from_size < 4 || load_u32(transfer->from, false) != ZSTD_MAGICNUMBER)
        return OUTCOME_CORRUPT;
    size_t frame_size = zstd.ZSTD_findFrameCompressedSize(transfer->from, transfer->from_size);
    if (zstd.ZSTD_isError(frame_size))
        return OUTCOME_CORRUPT;
    transfer->taken = frame_size;
    return conclude(zstd.ZSTD_decompress(transfer->to, transfer->to_size, transfer->from, frame_size),
                    transfer);
}

const struct codec zstd_codec = { "zstd", "libzstd", &zstd_library, zstd_compress, zstd_decompress };
#else
const struct codec zstd_codec = { "zstd", "libzstd", NULL, NULL, NULL };
#endif
