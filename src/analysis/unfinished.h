/* What has begun and not yet ended, for those who show a trace while they read it. Later events may reveal
 * that its end was lost. */
#ifndef ANALYSIS_UNFINISHED_H
#define ANALYSIS_UNFINISHED_H

#include "analysis/pairer.h"
#include "analysis/states.h"

typedef void open_span_visitor(void *context, const struct open_span *span, runnel_error *err);

/* Visits each stack from its bottom, until `err` is set. */
void pairer_each_open_span(const struct pairer *pairer, open_span_visitor *visit, void *context,
                           runnel_error *err);

/* NULL if the thread is in no state. */
const struct current_state *states_current(const struct states *states, const struct thread *thread);

#endif
