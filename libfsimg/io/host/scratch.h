/* Temporary files that have no name, and so cannot outlive the process. */
#ifndef IO_HOST_SCRATCH_H
#define IO_HOST_SCRATCH_H

#include "base/error.h"

/* $TMPDIR, or else /var/tmp. */
const char *scratch_folder(void);

/* In that folder, if `folder` is NULL. -1 on failure. */
int scratch_create(const char *folder, struct fsimg_error *err);

#endif
