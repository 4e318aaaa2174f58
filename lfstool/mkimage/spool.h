/* Temporary files with no name, for what is made on the way to an image. */
#ifndef MKIMAGE_SPOOL_H
#define MKIMAGE_SPOOL_H

/* In TMPDIR. After a failure, which is reported, -1. */
int spool_open(void);

#endif
