/*
 * The repair of a volume that cannot be written: it has no superblock, is cut short, or is of a
 * kind that is only read. The shared checks and fixes run on the stage, as far as reading needs.
 */
#ifndef RECOVER_IN_MEMORY_H
#define RECOVER_IN_MEMORY_H

#include "check/check.h"

/*
 * `ops` is NULL if the format has nothing to add to the shared checks. The result is for reading:
 * it must never be flushed.
 */
bool repair_in_memory(struct volume *vol, const struct check_ops *ops,
    const struct fsimg_losses *losses, struct fsimg_error *err);

#endif
