/* Temporary files with no name, for what comes from a pipe or goes to one. */
#ifndef MKIMAGE_SPOOL_H
#define MKIMAGE_SPOOL_H

#include <stdbool.h>

/* In TMPDIR. After a failure, which is reported, -1. */
int spool_open(void);

/* Copies the rest of one descriptor to another. A failure is reported, of `what`. */
bool spool_copy(int from, int to, const char *what);

#endif
