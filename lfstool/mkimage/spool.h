/* Temporary files with no name, for what comes from a pipe or goes to one. */
#ifndef MKIMAGE_SPOOL_H
#define MKIMAGE_SPOOL_H

#include <stdbool.h>

/* In TMPDIR. After a failure, which is reported, -1. */
int spool_open(void);

/* Writes all of it to a descriptor. A failure is reported, with `name` for that. */
bool spool_copy(int spool, int to, const char *name);

#endif
