/* The picture is complete without its script, which adds zooming and searching. Text from the trace goes only
 * into the content of elements, and the script reads it from there as text. */
#include "base/escape.h"
#include "base/utf8.h"
#include "output/grid.h"
#include "output/reports/flame.h"

#include <inttypes.h>

/* In pixels. The script has the first, the second and the last too. */
enum {
    MARGIN = 12,
    GRAPH_WIDTH = 1176,
    HEAD_HEIGHT = 64,
    FOOT_HEIGHT = 34,
    ROW_HEIGHT = 18,
    LETTER_WIDTH = 7
};

/* A frame narrower than this share of the whole is left out. */
enum { FINEST_SHARE = 10000 };

static const char style[] =
    "<style>\n"
    "text{font:11.5px ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace;fill:#1f2328}\n"
    "#title{font:600 17px system-ui,sans-serif}\n"
    ".note{font:12px system-ui,sans-serif;fill:#59636e}\n"
    "#frames g,#search{cursor:pointer}\n"
    "#search{fill:#0969da}\n"
    "#frames rect{stroke:#fff;stroke-width:.5}\n"
    "#frames g:hover rect{stroke:#1f2328}\n"
    ".caller{opacity:.55}\n"
    ".found rect{fill:#d2a8ff}\n"
    "</style>\n";

static const char script[] =
    "<script><![CDATA[\n"
    "const status = document.getElementById('status'), hint = status.textContent;\n"
    "const frames = [...document.querySelectorAll('#frames g')].map(group => {\n"
    "  const [title, box, label] = group.children, about = title.textContent;\n"
    "  return {group, box, label, about, name: about.slice(0, about.lastIndexOf(' (')),\n"
    "          x: +box.getAttribute('x'), y: +box.getAttribute('y'), width: +box.getAttribute('width')};\n"
    "});\n"
    "function zoom(to) {\n"
    "  for (const frame of frames) {\n"
    "    const from = Math.max(frame.x, to.x), until = Math.min(frame.x + frame.width, to.x + to.width);\n"
    "    const x = 12 + (from - to.x) * 1176 / to.width, width = (until - from) * 1176 / to.width;\n"
    "    const letters = [...frame.name], room = Math.floor((width - 6) / 7);\n"
    "    frame.group.style.display = until - from > 0.01 ? '' : 'none';\n"
    "    frame.group.classList.toggle('caller', frame.y > to.y);\n"
    "    frame.box.setAttribute('x', x);\n"
    "    frame.box.setAttribute('width', Math.max(width, 0));\n"
    "    frame.label.setAttribute('x', x + 3);\n"
    "    frame.label.textContent = room < 3 ? '' : letters.length <= room ? frame.name\n"
    "        : letters.slice(0, room - 1).join('') + '\\u2026';\n"
    "  }\n"
    "}\n"
    "function search(text) {\n"
    "  let edge = 0, sum = 0;\n"
    "  for (const frame of frames)\n"
    "    if (frame.group.classList.toggle('found', !!text && frame.name.includes(text)) && frame.x > edge - "
    "0.01)\n"
    "      sum += frame.width, edge = frame.x + frame.width;\n"
    "  document.getElementById('search').textContent = text ? `${text}: ${(sum / 11.76).toFixed(1)}%` : "
    "'Search';\n"
    "}\n"
    "for (const frame of frames) {\n"
    "  frame.group.onclick = () => zoom(frame);\n"
    "  frame.group.onmouseenter = () => status.textContent = frame.about;\n"
    "  frame.group.onmouseleave = () => status.textContent = hint;\n"
    "}\n"
    "document.getElementById('search').onclick = () => search(prompt('Mark the frames whose name has:'));\n"
    "]]></script>\n";

struct drawing {
    struct sink *sink;
    struct buffer out;
    const struct stack_source *source;
    bool is_off_cpu;
    uint32_t depth; /* Of the deepest frame that is drawn. */
    runnel_error *err;
};

/* The text is valid UTF-8 with no control characters of ASCII. XML forbids U+FFFE and U+FFFF too. */
static void add_xml_text(struct buffer *out, const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        const char *entity = text[i] == '<'   ? "&lt;"
                             : text[i] == '>' ? "&gt;"
                             : text[i] == '&' ? "&amp;"
                                              : NULL;
        if (entity) {
            buffer_add_text(out, entity);
        } else if (text[i] == '\xEF' && text[i + 1] == '\xBF' && (uint8_t)text[i + 2] >= 0xBE) {
            buffer_add_text(out, UTF8_REPLACEMENT);
            i += 2;
        } else {
            buffer_add_char(out, text[i]);
        }
    }
}

static void add_any_text(struct buffer *out, const char *text)
{
    struct buffer escaped = { 0 }, valid = { 0 };
    escape_add_name(&escaped, text);
    add_valid_text(&valid, buffer_text(&escaped), escaped.size);
    out->exhausted |= escaped.exhausted || valid.exhausted;
    add_xml_text(out, buffer_text(&valid), valid.exhausted ? 0 : valid.size);
    buffer_free(&escaped);
    buffer_free(&valid);
}

/* Thousandths, with no printf of a float, whose point the locale chooses. */
static void add_pixels(struct buffer *out, const char *attribute, uint64_t thousandths)
{
    buffer_printf(out, " %s=\"%" PRIu64 ".%03" PRIu64 "\"", attribute, thousandths / 1000,
                  thousandths % 1000);
}

static uint64_t share_of(const struct drawing *drawing, uint64_t weight, uint64_t whole)
{
    return (uint64_t)((double)weight / (double)drawing->source->root.total * (double)whole + 0.5);
}

static bool is_drawn(const struct drawing *drawing, const struct stack_node *node)
{
    return node->total >= drawing->source->root.total / FINEST_SHARE;
}

static void add_weight(struct drawing *drawing, uint64_t weight)
{
    if (drawing->source->is_timed)
        duration_add(&drawing->out, weight);
    else
        buffer_printf(&drawing->out, "%" PRIu64 " sample%s", weight, plural(weight));
}

/* The kind of a frame decides its range of hues, and its name the place in that range, so that a function has
 * one colour in every graph. */
static void add_colour(struct drawing *drawing, const struct stack_frame *frame)
{
    static const struct palette {
        unsigned hue, hues, saturation, lightness;
    } palettes[FRAME_KINDS] = { [FRAME_CODE] = { 8, 40, 92, 66 },
                                [FRAME_KERNEL] = { 135, 40, 42, 66 },
                                [FRAME_UNKNOWN] = { 30, 10, 14, 76 },
                                [FRAME_OWNER] = { 212, 1, 18, 82 } },
      waiting = { 195, 24, 85, 72 };
    const struct palette *palette =
        drawing->is_off_cpu && frame->kind == FRAME_CODE ? &waiting : &palettes[frame->kind];
    uint64_t hash = 0;
    for (const char *c = frame->text; *c; c++)
        hash = (hash + (uint8_t)*c) * UINT64_C(0x9E3779B97F4A7C15);
    buffer_printf(&drawing->out, " fill=\"hsl(%u,%u%%,%u%%)\"",
                  palette->hue + (unsigned)(hash >> 48) % palette->hues, palette->saturation,
                  palette->lightness + (unsigned)(hash >> 32 & 7));
}

static void add_label(struct buffer *out, const char *text, uint64_t width)
{
    const uint64_t room = width < 6 + 3 * LETTER_WIDTH ? 0 : (width - 6) / LETTER_WIDTH;
    size_t size = 0, last = 0;
    for (uint64_t letters = 0; text[size] && letters < room; letters++)
        for (last = size++; ((uint8_t)text[size] & 0xC0) == 0x80;)
            size++;
    add_xml_text(out, text, text[size] ? last : size);
    if (text[size] && room)
        buffer_add_text(out, "&#x2026;");
}

/* `before` is the weight of all that lies to its left. */
static void draw(struct drawing *drawing, const struct stack_node *node, uint64_t before)
{
    static const struct stack_frame all = { "all", FRAME_OWNER };
    const struct stack_frame *frame = node->frame ? node->frame : &all;
    struct buffer *out = &drawing->out;
    const uint64_t whole = UINT64_C(1000) * GRAPH_WIDTH, width = share_of(drawing, node->total, whole);
    const uint64_t x = UINT64_C(1000) * MARGIN + share_of(drawing, before, whole);
    const uint64_t share = share_of(drawing, node->total, 10000);
    const uint32_t y = HEAD_HEIGHT + (drawing->depth - node->depth) * ROW_HEIGHT;
    buffer_add_text(out, "<g><title>");
    add_xml_text(out, frame->text, strlen(frame->text));
    buffer_add_text(out, " (");
    add_weight(drawing, node->total);
    buffer_printf(out, ", %" PRIu64 ".%02" PRIu64 "%%)</title><rect", share / 100, share % 100);
    add_pixels(out, "x", x);
    add_pixels(out, "width", width);
    buffer_printf(out, " y=\"%" PRIu32 "\" height=\"%d\" rx=\"2\"", y, ROW_HEIGHT - 1);
    add_colour(drawing, frame);
    buffer_add_text(out, "/><text");
    add_pixels(out, "x", x + 3000);
    buffer_printf(out, " y=\"%" PRIu32 "\">", y + ROW_HEIGHT - 5);
    add_label(out, frame->text, width / 1000);
    buffer_add_text(out, "</text></g>\n");
    for (const struct stack_node *child = node->first_child;
         child && sink_offer(drawing->sink, out, drawing->err);
         before = weights_add(before, child->total), child = child->next_sibling)
        if (is_drawn(drawing, child))
            draw(drawing, child, before);
}

static void add_head(struct drawing *drawing, const char *subject, uint32_t height)
{
    struct buffer *out = &drawing->out;
    const int width = GRAPH_WIDTH + 2 * MARGIN;
    buffer_printf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %" PRIu32 "\" width=\"%d\" "
                  "height=\"%" PRIu32 "\">\n%s<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
                  "<text id=\"title\" x=\"%d\" y=\"28\">",
                  width, height, width, height, style, MARGIN);
    add_any_text(out, subject);
    buffer_printf(out, "</text>\n<text class=\"note\" x=\"%d\" y=\"47\">", MARGIN);
    add_weight(drawing, drawing->source->root.total);
    buffer_add_text(out, drawing->is_off_cpu         ? " off the CPU"
                         : drawing->source->is_timed ? " in spans"
                                                     : " of ");
    if (!drawing->source->is_timed)
        add_any_text(out, drawing->source->name);
    buffer_printf(
        out,
        "</text>\n<text id=\"search\" class=\"note\" x=\"%d\" y=\"47\" text-anchor=\"end\">Search</text>\n"
        "<text id=\"status\" class=\"note\" x=\"%d\" y=\"%" PRIu32 "\">Callers are below, and width is "
        "weight. Click a frame to zoom in, and the lowest to zoom out.</text>\n<g id=\"frames\">\n",
        width - MARGIN, MARGIN, height - MARGIN);
}

bool flame_write_svg(struct sink *sink, const struct stack_source *source, bool is_off_cpu,
                     const char *subject, runnel_error *err)
{
    struct drawing drawing = { sink, .source = source, .is_off_cpu = is_off_cpu, .err = err };
    for (const struct stack_node *node = source->root.first_child; node; node = stack_node_next(node))
        drawing.depth = is_drawn(&drawing, node) ? MAX(drawing.depth, node->depth) : drawing.depth;
    add_head(&drawing, subject, HEAD_HEIGHT + (drawing.depth + 1) * ROW_HEIGHT + FOOT_HEIGHT);
    if (source->root.total)
        draw(&drawing, &source->root, 0);
    buffer_printf(&drawing.out, "</g>\n%s</svg>\n", script);
    if (!failed(err))
        sink_write(sink, &drawing.out, err);
    buffer_free(&drawing.out);
    return !failed(err);
}
