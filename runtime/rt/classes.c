#include "rt/classes.h"

#include "rt/system.h"
#include "rt/tsdl.h"

#include <string.h>

enum {
    MOST_CLASSES = 1 << 15,
    SLOT_COUNT = 2 * MOST_CLASSES,
    MOST_TEXT_BYTES = GROWING_METADATA_ROOM - (4 << 10), /* The preamble takes the rest. */
};

/* A place in the hash table. The key is a class's text without its id. */
struct slot {
    uint32_t key_start, key_size;
    uint32_t state; /* 0 while the slot is free. */
    bool is_scope;
};

/* Only the pages that are used take memory. */
static struct table {
    uint32_t count, text_bytes;
    struct payload payloads[MOST_CLASSES];
    struct slot slots[SLOT_COUNT];
    char text[MOST_TEXT_BYTES];
} * table;

const struct payload *class_payloads;

/* FNV-1a. */
static uint32_t hash_of(const char *bytes, size_t size)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (unsigned char)bytes[i]) * 16777619U;
    return hash;
}

static bool is_same(const struct slot *slot, const struct slot *wanted, const struct payload *payload)
{
    const void *known = &table->payloads[slot->state - FIRST_CLASS_STATE];
    return slot->key_size == wanted->key_size && slot->is_scope == wanted->is_scope &&
           memcmp(table->text + slot->key_start, table->text + wanted->key_start, slot->key_size) == 0 &&
           memcmp(known, (const void *)payload, sizeof *payload) == 0;
}

static struct slot *find_slot(const struct slot *wanted, const struct payload *payload)
{
    for (uint32_t i = hash_of(table->text + wanted->key_start, wanted->key_size);; i++) {
        struct slot *slot = &table->slots[i % SLOT_COUNT];
        if (!slot->state || is_same(slot, wanted, payload))
            return slot;
    }
}

static const char *name_suffix(uint8_t kind)
{
    return kind == RUNNEL_RT_SCOPE || kind == RUNNEL_RT_BEGIN ? "_begin"
           : kind == RUNNEL_RT_END                            ? "_end"
                                                              : "";
}

/* `text` ends with the key. */
static bool add_class(struct bounded_text *text, const runnel_rt_description *site,
                      const struct payload *payload)
{
    uint32_t count = table->count;
    tsdl_end_class(text, count++);
    if (site->kind == RUNNEL_RT_SCOPE) {
        tsdl_begin_class(text, site, "_end", &(struct payload){ 0 });
        tsdl_end_class(text, count++);
    }
    if (text->size > text->room || count > MOST_CLASSES)
        return false;
    memcpy(&table->payloads[table->count], payload, sizeof *payload);
    table->count = count;
    table->text_bytes = (uint32_t)text->size;
    return true;
}

static bool make_table(void)
{
    runnel_error ignored = { .code = RUNNEL_NO_MEMORY };
    table = map_zeros(sizeof *table, &ignored);
    class_payloads = table ? table->payloads : NULL;
    return table;
}

uint32_t classes_declare(const runnel_rt_description *site)
{
    if (!table && !make_table())
        return NO_CLASS_STATE;
    struct payload payload;
    struct bounded_text text = { table->text, table->text_bytes, sizeof table->text };
    payload_describe(site, &payload);
    tsdl_begin_class(&text, site, name_suffix(site->kind), &payload);
    if (text.size > text.room)
        return NO_CLASS_STATE;
    const struct slot wanted = { table->text_bytes, (uint32_t)text.size - table->text_bytes,
                                 FIRST_CLASS_STATE + table->count, site->kind == RUNNEL_RT_SCOPE };
    struct slot *slot = find_slot(&wanted, &payload);
    if (!slot->state && add_class(&text, site, &payload))
        *slot = wanted;
    return slot->state ? slot->state : NO_CLASS_STATE;
}

const char *classes_text(size_t *size)
{
    *size = table ? table->text_bytes : 0;
    return table ? table->text : "";
}
