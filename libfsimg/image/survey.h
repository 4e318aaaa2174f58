/* What a whole image holds: its partitions, and which of them have a volume. */
#ifndef IMAGE_SURVEY_H
#define IMAGE_SURVEY_H

#include "disk/table.h"
#include "ufs/format.h"

struct primary primary_at(struct device *image, uint64_t offset_bytes);

bool survey_table(struct device *image, const struct fsimg_listener *listener,
    partition_list *table, struct fsimg_error *err);

/*
 * Of the partitions that begin at one byte, such as a slice and its "a" and "c", one stands for
 * all.
 */
bool is_representative(const partition_list *table, const struct partition *partition);

/* "ufs2", "ext2" and so on; "" if it is not known. */
const char *content_at(struct device *image, uint64_t offset_bytes);

#endif
