/* Ring files that a crash left in TMPDIR, where nobody would look for them. */
#ifndef RT_ABANDONED_H
#define RT_ABANDONED_H

/* Names on standard error each of this user's folders of rings that has no collector, but only once. */
void name_abandoned_rings(const char *temporary_folder);

#endif
