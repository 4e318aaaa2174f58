/* Giving a name, in memory only, to whatever the root does not lead to. */
#ifndef RECOVER_LOST_FOUND_H
#define RECOVER_LOST_FOUND_H

#include "ufs/volume.h"

/*
 * Stages an entry in /lost+found for the top of each unreachable subtree, and a root if there is
 * none, and reports each as a loss. The inodes in `unnamed`, which ends with 0, need no name.
 * The result is for reading: it must never be flushed.
 */
bool name_unreachable(struct volume *vol, const uint64_t *unnamed,
    const struct fsimg_losses *losses, struct fsimg_error *err);

#endif
