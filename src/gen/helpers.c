#include "gen/helpers.h"

static const char common[] =
    "#include <stddef.h>\n"
    "#include <stdint.h>\n"
    "#include <string.h>\n"
    "\n"
    "#if defined(__GNUC__)\n"
    "#define @INLINE static __inline__ __attribute__((__unused__))\n"
    "#define @ALWAYS_INLINE @INLINE __attribute__((__always_inline__))\n"
    "#define @RARE static __attribute__((__noinline__, __unused__))\n"
    "#define @BARRIER() __asm__ __volatile__(\"\" : : : \"memory\")\n"
    "#define @COPY __builtin_memcpy /* Becomes one store even with -ffreestanding. */\n"
    "#else\n"
    "#define @INLINE static\n"
    "#define @ALWAYS_INLINE static\n"
    "#define @RARE static\n"
    "#define @BARRIER() ((void)0)\n"
    "#define @COPY memcpy\n"
    "#endif\n"
    "\n"
    "/* Positions count bits from the start of the packet. Sizes stop growing near TOO_BIG, and never wrap. "
    "*/\n"
    "#define @MAX_BITS ((uint32_t)1 << 30)\n"
    "#define @TOO_BIG ((uint32_t)1 << 31)\n"
    "\n"
    "#define @LE 0\n"
    "#define @BE 1\n"
    "\n"
    "#if defined(__BYTE_ORDER__) && defined(__ORDER_BIG_ENDIAN__)\n"
    "#define @HOST_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)\n"
    "#else\n"
    "static const uint16_t $order_probe = 0x100;\n"
    "#define @HOST_ORDER (*(const uint8_t *)&$order_probe)\n"
    "#endif\n";

static const char align[] = "@ALWAYS_INLINE uint32_t $align(uint32_t at, uint32_t alignment)\n"
                            "{\n"
                            "    return (at + (alignment - 1)) & ~(alignment - 1);\n"
                            "}\n";

static const char skip[] =
    "/* The position after `count` items of `bits` each. */\n"
    "@ALWAYS_INLINE uint32_t $skip(uint32_t at, uint64_t count, uint32_t bits)\n"
    "{\n"
    "    return at > @MAX_BITS || count > @MAX_BITS / bits ? @TOO_BIG : at + (uint32_t)count * bits;\n"
    "}\n";

static const char words[] =
    "@ALWAYS_INLINE uint32_t $swap32(uint32_t value)\n"
    "{\n"
    "    return value << 24 | (value & 0xff00) << 8 | (value >> 8 & 0xff00) | value >> 24;\n"
    "}\n"
    "\n"
    "@ALWAYS_INLINE void $put16(uint8_t *to, uint16_t value, int order)\n"
    "{\n"
    "    if (order != @HOST_ORDER)\n"
    "        value = (uint16_t)(value << 8 | value >> 8);\n"
    "    @COPY(to, &value, 2);\n"
    "}\n"
    "\n"
    "@ALWAYS_INLINE void $put32(uint8_t *to, uint32_t value, int order)\n"
    "{\n"
    "    if (order != @HOST_ORDER)\n"
    "        value = $swap32(value);\n"
    "    @COPY(to, &value, 4);\n"
    "}\n"
    "\n"
    "@ALWAYS_INLINE void $put64(uint8_t *to, uint64_t value, int order)\n"
    "{\n"
    "    if (sizeof(size_t) < 8 || order != @HOST_ORDER) {\n"
    "        $put32(to + (order == @BE ? 4 : 0), (uint32_t)value, order);\n"
    "        $put32(to + (order == @BE ? 0 : 4), (uint32_t)(value >> 32), order);\n"
    "    } else {\n"
    "        @COPY(to, &value, 8);\n"
    "    }\n"
    "}\n";

static const char bits[] =
    "/* Writes at any position, and keeps the bits on both sides. */\n"
    "@INLINE void $put_bits(uint8_t *buf, uint32_t at, unsigned bits, uint64_t value, int order)\n"
    "{\n"
    "    while (bits) {\n"
    "        const unsigned used = (unsigned)(at % 8);\n"
    "        const unsigned count = bits < 8 - used ? bits : 8 - used;\n"
    "        const unsigned shift = order == @BE ? 8 - used - count : used;\n"
    "        const unsigned mask = ((1u << count) - 1) << shift;\n"
    "        const unsigned piece = (unsigned)(order == @BE ? value >> (bits - count) : value) << shift;\n"
    "\n"
    "        buf[at / 8] = (uint8_t)((buf[at / 8] & ~mask) | (piece & mask));\n"
    "        if (order == @LE)\n"
    "            value >>= count;\n"
    "        at += count;\n"
    "        bits -= count;\n"
    "    }\n"
    "}\n";

static const char reverse[] = "@INLINE uint64_t $reverse(uint64_t value, unsigned bits)\n"
                              "{\n"
                              "    uint64_t result = 0;\n"
                              "\n"
                              "    for (; bits; bits--, value >>= 1)\n"
                              "        result = result << 1 | (value & 1);\n"
                              "    return result;\n"
                              "}\n";

static const char reals[] = "@ALWAYS_INLINE uint32_t $float_bits(float value)\n"
                            "{\n"
                            "    uint32_t bits;\n"
                            "\n"
                            "    @COPY(&bits, &value, sizeof bits);\n"
                            "    return bits;\n"
                            "}\n"
                            "\n"
                            "@ALWAYS_INLINE uint64_t $double_bits(double value)\n"
                            "{\n"
                            "    uint64_t bits = 0;\n"
                            "\n"
                            "    @COPY(&bits, &value, sizeof value);\n"
                            "    return bits;\n"
                            "}\n";

static const char bytes[] = "/* A null pointer gives zeros. */\n"
                            "@ALWAYS_INLINE void $put_bytes(uint8_t *to, const void *from, size_t size)\n"
                            "{\n"
                            "    if (from)\n"
                            "        @COPY(to, from, size);\n"
                            "    else\n"
                            "        memset(to, 0, size);\n"
                            "}\n";

static const char strings[] =
    "@ALWAYS_INLINE const char *$text(const char *text)\n"
    "{\n"
    "    return text ? text : \"(null)\";\n"
    "}\n"
    "\n"
    "/* Takes the length that was measured, in case the text has changed since. */\n"
    "@INLINE uint32_t $put_string(uint8_t *buf, uint32_t at, const char *text, size_t length)\n"
    "{\n"
    "    memcpy(buf + at / 8, text, length);\n"
    "    buf[at / 8 + length] = 0;\n"
    "    return at + ((uint32_t)length + 1) * 8;\n"
    "}\n"
    "\n"
    "/* Cuts the text to `size` bytes, or fills them up with zeros. */\n"
    "@INLINE void $put_text(uint8_t *to, const char *text, size_t size)\n"
    "{\n"
    "    for (; size && text && *text; size--)\n"
    "        *to++ = (uint8_t)*text++;\n"
    "    memset(to, 0, size);\n"
    "}\n";

static const char arrays[] =
    "/* Writes `count` numbers of `size` bytes each. */\n"
    "@ALWAYS_INLINE void $put_array(uint8_t *to, const void *from, size_t count, size_t size, int order)\n"
    "{\n"
    "    size_t i;\n"
    "\n"
    "    if (order == @HOST_ORDER || !from)\n"
    "        $put_bytes(to, from, count * size);\n"
    "    else\n"
    "        for (i = 0; i < count * size; i++)\n"
    "            to[i] = ((const uint8_t *)from)[i ^ (size - 1)];\n"
    "}\n";

static const char leb128[] =
    "/* The bits that LEB128 takes. A signed number also needs room for its sign. */\n"
    "@INLINE uint32_t $leb128_bits(uint64_t value, int is_signed)\n"
    "{\n"
    "    uint32_t bits = 8;\n"
    "\n"
    "    if (is_signed)\n"
    "        value = (value >> 63 ? ~value : value) << 1;\n"
    "    while (value >>= 7)\n"
    "        bits += 8;\n"
    "    return bits;\n"
    "}\n"
    "\n"
    "@INLINE uint32_t $put_leb128(uint8_t *buf, uint32_t at, uint64_t value, int is_signed)\n"
    "{\n"
    "    const uint32_t end = at + $leb128_bits(value, is_signed);\n"
    "    const uint64_t sign = is_signed && value >> 63 ? (uint64_t)0x7f << 57 : 0;\n"
    "\n"
    "    for (; at < end; at += 8, value = value >> 7 | sign)\n"
    "        buf[at / 8] = (uint8_t)((value & 0x7f) | (at + 8 < end ? 0x80 : 0));\n"
    "    return end;\n"
    "}\n";

static const struct {
    unsigned wanted_by;
    const char *text;
} helpers[] = {
    { HELPER_ALIGN, align },
    { HELPER_SKIP, skip },
    { HELPER_WORDS, words },
    { HELPER_BITS, bits },
    { HELPER_REVERSE, reverse },
    { HELPER_REALS, reals },
    { HELPER_BYTES | HELPER_ARRAYS, bytes },
    { HELPER_STRINGS, strings },
    { HELPER_ARRAYS, arrays },
    { HELPER_LEB128, leb128 },
};

void gen_helpers(struct generator *g, struct code *out)
{
    code_line(out, "#ifndef @BITFIELD_H_INCLUDED\n#define @BITFIELD_H_INCLUDED\n");
    code_text(out, common);
    for (size_t i = 0; i < COUNT_OF(helpers); i++) {
        if (!(g->helpers & helpers[i].wanted_by))
            continue;
        code_text(out, "\n");
        code_text(out, helpers[i].text);
    }
    code_line(out, "\n#endif");
}
