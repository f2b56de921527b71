/* Traces of well-known kinds that runnel does not read. */
#ifndef INPUT_FOREIGN_H
#define INPUT_FOREIGN_H

/* What the file is and what to do with it, as a message; NULL if it is of no known kind. */
const char *foreign_file_advice(const char *path);

#endif
