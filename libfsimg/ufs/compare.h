/* Comparing files and trees, in two states of one volume or in two volumes. */
#ifndef UFS_COMPARE_H
#define UFS_COMPARE_H

#include "ufs/volume.h"

#include <fsimg/history.h>

struct file_state {
	struct volume *vol;
	const struct inode *inode; /* NULL where the path does not exist */
};

/* Sets `how` to FSIMG_DIFF_ bits. With FSIMG_DIFF_UNKNOWN, `err` holds the cause. */
bool compare_files(
    struct file_state before, struct file_state after, uint32_t *how, struct fsimg_error *err);

typedef bool difference_visitor(void *context, const char *path, struct file_state before,
    struct file_state after, uint32_t how, struct fsimg_error *err);

/* As fsimg_diff. */
bool diff_trees(struct volume *before, struct volume *after, difference_visitor *visit,
    void *context, const struct fsimg_losses *losses, struct fsimg_error *err);

/* As fsimg_compare. */
bool diff_volumes(struct volume *before, struct volume *after, difference_visitor *visit,
    void *context, const struct fsimg_losses *before_losses,
    const struct fsimg_losses *after_losses, struct fsimg_error *err);

#endif
