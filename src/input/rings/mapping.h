/* Mapping a ring file for reading, whether it is on disk or in an archive. */
#ifndef INPUT_RINGS_MAPPING_H
#define INPUT_RINGS_MAPPING_H

#include "rt/view.h"

/* Whatever happens, pass the view to view_close(). */
bool ring_view_open(struct view *view, const char *path, runnel_error *err);

#endif
