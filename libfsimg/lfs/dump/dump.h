/* The sections of a dump that are LFS's own. */
#ifndef LFS_DUMP_DUMP_H
#define LFS_DUMP_DUMP_H

#include "dump/dump.h"
#include "lfs/lfs.h"

extern const struct dump_ops lfs_dump_ops;

/* stored.c */
bool lfs_find_stored(struct volume *vol, enum fsimg_section section, uint64_t number,
    stored_list *found, struct fsimg_error *err);

/* dump_ifile.c */
bool lfs_dump_segments(struct fsimg_dump *dump, struct fsimg_error *err);
bool lfs_dump_ifile(struct fsimg_dump *dump, struct fsimg_error *err);
bool lfs_dump_ifile_entry(struct fsimg_dump *dump, uint64_t ino, struct fsimg_error *err);
bool lfs_dump_seguse(struct fsimg_dump *dump, uint64_t segment, struct fsimg_error *err);

/* dump_log.c */
bool lfs_dump_log(struct fsimg_dump *dump, struct fsimg_error *err);
bool lfs_dump_segment(struct fsimg_dump *dump, uint64_t segment, struct fsimg_error *err);
bool lfs_dump_place(struct fsimg_dump *dump, uint64_t addr, struct fsimg_error *err);

/* dump_partial.c. `verify` reads all of its data. */
struct log_cursor;
bool lfs_dump_partial(
    struct fsimg_dump *dump, struct log_cursor *cursor, bool verify, struct fsimg_error *err);

/* Reports "path" if that version of the file still exists, and else empty text. */
bool lfs_dump_path(
    struct fsimg_dump *dump, uint64_t ino, uint64_t version, struct fsimg_error *err);

/* The segments that start within the image, which may be far shorter than the volume. */
static inline uint64_t
segments_present(const struct lfs *fs)
{
	uint64_t addrs = sub_capped(lfs_addrs(fs, fs->vol.dev->size_bytes), fs->segment0_addr);

	return min_u64(fs->segment_count, div_up(addrs, fs->segment_addrs));
}

#endif
