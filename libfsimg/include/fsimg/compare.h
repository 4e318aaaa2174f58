/* Comparing the trees of any two volumes. */
#ifndef FSIMG_COMPARE_H
#define FSIMG_COMPARE_H

#include <fsimg/history.h>

/*
 * As fsimg_diff, for volumes that need have nothing in common. All content is read and judged.
 * Inode numbers do not count, and the times of directories do. Each volume has its own losses.
 */
FSIMG_API bool fsimg_compare(struct fsimg_volume *before, struct fsimg_volume *after,
    fsimg_difference_visitor *visit, void *context, const struct fsimg_losses *before_losses,
    const struct fsimg_losses *after_losses, struct fsimg_error *err);

#endif
