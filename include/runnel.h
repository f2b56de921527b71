/* runnel: read, check and write traces in the Common Trace Format. This header includes the whole API. */
#ifndef RUNNEL_H
#define RUNNEL_H

#include <runnel/arrow.h>
#include <runnel/classes.h>
#include <runnel/datum.h>
#include <runnel/error.h>
#include <runnel/event.h>
#include <runnel/notice.h>
#include <runnel/part.h>
#include <runnel/query.h>
#include <runnel/reader.h>
#include <runnel/writer.h>

#endif
