/* Finding the classes that an imported event may be of. */
#ifndef CONVERT_IMPORT_CLASSES_H
#define CONVERT_IMPORT_CLASSES_H

#include "convert/event_line.h"

#include <runnel/writer.h>

struct class_choice {
    const struct event_class *cls;
    struct class_choice *next;
};

/* Zeroed but for `writer`, it infers classes. */
struct import_classes {
    runnel_writer *writer;
    bool are_given;
    struct arena arena;
    struct map events, streams; /* By name if they are given, else by shape. */
    struct buffer signature;
};

/* Stops inferring classes, and uses only those that the writer already has. */
bool import_classes_adopt(struct import_classes *classes, runnel_error *err);

/* Never an empty list; NULL with `err` set. `scratch` is the line's arena. */
const struct class_choice *import_classes_for(struct import_classes *classes, const struct event_line *line,
                                              struct arena *scratch, runnel_error *err);

void import_classes_free(struct import_classes *classes);

#endif
