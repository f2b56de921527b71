/* Finding out which folders of a trace are cuts of another. */
#ifndef TRACE_CUTS_PRIVATE_H
#define TRACE_CUTS_PRIVATE_H

#include "input/discover.h"

/* Sets the `cut` of each folder, and the catalog's list of them. A file that cannot be used is damage. */
bool cuts_load(struct catalog *catalog, const struct discovery_request *request, runnel_error *err);

#endif
