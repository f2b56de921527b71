/* For a pairer that needs the fields only of spans that stay open: most spans end within the run of events
 * that they began in, and their fields are then never copied. */
#ifndef ANALYSIS_LATE_FIELDS_H
#define ANALYSIS_LATE_FIELDS_H

#include "analysis/pairer.h"

/* Call it after pairer_begin(), with a listener that does not want fields. */
bool late_fields_begin(struct pairer *pairer, runnel_error *err);

#endif
