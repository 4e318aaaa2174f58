/* The sections of a dump that are FFS's own. */
#ifndef FFS_DUMP_DUMP_H
#define FFS_DUMP_DUMP_H

#include "dump/dump.h"
#include "ffs/ffs.h"

extern const struct dump_ops ffs_dump_ops;

/* stored.c */
bool ffs_find_stored(struct volume *vol, enum fsimg_section section, uint64_t number,
    stored_list *found, struct fsimg_error *err);

/* dump_groups.c */
bool ffs_dump_summary(struct fsimg_dump *dump, struct fsimg_error *err);
bool ffs_dump_groups(struct fsimg_dump *dump, struct fsimg_error *err);
bool ffs_dump_group(struct fsimg_dump *dump, uint64_t index, struct fsimg_error *err);

/* dump_journal.c */
bool ffs_dump_wapbl(struct fsimg_dump *dump, struct fsimg_error *err);

/* For `part_of` and `usage_of_parts`. */
uint64_t ffs_part_of(struct volume *vol, uint64_t parts, uint64_t addr);
bool ffs_usage_of_parts(struct volume *vol, uint64_t parts, fsimg_region_visitor *visit,
    void *context, struct fsimg_error *err);

#endif
