/* From the partitions that a caller wants to a plan: which table holds each, and where it lies. */
#ifndef DISK_PLACE_H
#define DISK_PLACE_H

#include "disk/table.h"
#include "disk/write.h"

#include <fsimg/mkdisk.h>

struct wanted_part {
	struct fsimg_disk_part given;
	struct device *content;   /* or NULL */
	const char *content_name; /* "ufs2" and so on */
	bool has_volume;

	/* These are set by place_parts. */
	struct planned_part *planned;
	struct planned_part *slice; /* NULL in a bare disklabel */
	char letter;                /* 0 outside a disklabel */
};

/* The options' sector size is not 0. Free the plan's `slices`, after a failure too. */
bool place_parts(const struct fsimg_disk_options *options, struct wanted_part *parts,
    struct disk_plan *plan, struct fsimg_error *err);

/* As a reader of the table would name it. */
struct partition placed_as(const struct disk_plan *plan, const struct wanted_part *part);

#endif
