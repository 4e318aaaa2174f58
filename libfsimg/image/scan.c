/*
 * Finding volumes without a partition table. A superblock may be any of its volume's copies, so
 * where the volume starts is worked out from it, and must be borne out by a second structure.
 */
#include "image/scan.h"

#include "ffs/super.h"
#include "image/survey.h"
#include "lfs/super.h"

#define BUFFER_BYTES MIB
#define MAX_SIGHTINGS 4096

struct seen {
	struct fsimg_range range;
	uint64_t id;
};

struct scan {
	struct device *image;
	fsimg_sighting_visitor *visit;
	void *context;
	VECTOR(struct seen) seen;
	uint64_t unreadable_bytes;
};

/* A journal holds stray copies of its own volume's structures. */
static bool
is_known(const struct scan *scan, uint64_t at, uint64_t id)
{
	for (size_t i = 0; i < scan->seen.count; i++) {
		const struct seen *seen = &scan->seen.items[i];

		if (seen->id == id && at >= seen->range.offset &&
		    at - seen->range.offset < seen->range.length)
			return true;
	}
	return false;
}

static bool
announce(struct scan *scan, struct fsimg_sighting *sighting, uint64_t id, struct fsimg_error *err)
{
	struct seen seen = {{sighting->offset_bytes, sighting->size_bytes}, id};
	struct primary primary = primary_at(scan->image, sighting->offset_bytes);

	if (scan->seen.count == MAX_SIGHTINGS)
		return fail(err, FSIMG_LIMIT, "there are more than %d volumes", MAX_SIGHTINGS);
	for (size_t i = 0; i < scan->seen.count; i++) {
		struct fsimg_range other = scan->seen.items[i].range;

		sighting->overlaps |= seen.range.offset < other.offset + other.length &&
		    other.offset < seen.range.offset + seen.range.length;
	}
	sighting->has_primary = primary.is_sound && primary.format == sighting->format;
	return vector_push(&scan->seen, seen, err) && scan->visit(scan->context, sighting, err);
}

static uint64_t
copy_offset(const struct lfs *fs, size_t index)
{
	return index == 0 ? LFS_PAD_BYTES : addr_offset(&fs->vol, fs->sb.sboffs[index]);
}

static unsigned
count_lfs_copies(struct device *image, const struct lfs *fs, uint64_t start)
{
	struct lfs_super_copy other;
	unsigned count = 0;

	for (size_t i = 0; i < LFS_SUPERBLOCKS && copy_offset(fs, i) != 0; i++) {
		lfs_super_read(image, add_capped(start, copy_offset(fs, i)), &other);
		count += other.fault == NULL && other.sb.ident == fs->sb.ident &&
		    other.sb.size == fs->sb.size;
	}
	return count;
}

/*
 * Backups are evenly spaced, so shifting by one may explain as many. Then the start that has a
 * summary of this volume at the head of the log is the true one.
 */
static unsigned
judge_lfs_start(struct device *image, const struct lfs *fs, uint64_t start)
{
	uint8_t raw[SECTOR_BYTES];
	struct summary summary = {0};

	if (table_peek(image, raw, sizeof(raw),
		add_capped(start, addr_offset(&fs->vol, segment_log_start(fs, 0)))))
		record_decode(&summary_record, fs->how, raw, &summary);
	return 2 * count_lfs_copies(image, fs, start) +
	    (summary.magic == SUMMARY_MAGIC && segment_of(fs, summary.next) < fs->segment_count);
}

static bool
consider_lfs(struct scan *scan, uint64_t at, struct fsimg_error *err)
{
	struct lfs_super_copy copy;

	lfs_super_read(scan->image, at, &copy);
	if (copy.fault != NULL || is_known(scan, at, copy.sb.ident))
		return true;

	struct lfs fs = {.sb = copy.sb, .how = copy.how};
	struct fsimg_sighting sighting = {.big_endian = copy.how.order == BIG,
	    .time = copy.sb.tstamp,
	    .last_mount = copy.sb.fsmnt};
	unsigned best = 0;

	lfs_set_geometry(&fs);
	for (size_t i = 0;
	     i < LFS_SUPERBLOCKS && copy_offset(&fs, i) != 0 && copy_offset(&fs, i) <= at; i++) {
		unsigned score = judge_lfs_start(scan->image, &fs, at - copy_offset(&fs, i));

		if (score > best) {
			best = score;
			sighting.offset_bytes = at - copy_offset(&fs, i);
		}
	}
	sighting.format = fs.vol.format;
	sighting.size_bytes = fs.vol.size_bytes;
	return best <= 2 || announce(scan, &sighting, copy.sb.ident, err);
}

/* The number of the group whose header is at this byte; UINT64_MAX if none is. */
static uint64_t
group_at(struct device *image, const struct ffs *fs, uint64_t at)
{
	uint8_t raw[2 * SECTOR_BYTES];
	struct group_header head;

	if (!table_peek(image, raw, sizeof(raw), at))
		return UINT64_MAX;
	record_decode(&group_header_record, fs->group_how, raw, &head);
	return head.magic == GROUP_MAGIC && head.cgx < fs->sb.ncg ? head.cgx : UINT64_MAX;
}

/* A backup is followed by its group's header, and a primary in due course by that of group 0. */
static bool
find_ffs_start(
    struct device *image, const struct ffs *fs, const struct ffs_super_copy *copy, uint64_t *start)
{
	const struct ffs_super *sb = &fs->sb;
	uint64_t at = copy->disk_offset, primary = ffs_primary_offset(copy);

	*start = at - primary;
	if (at >= primary && primary_at(image, *start).is_sound &&
	    group_at(image, fs, *start + group_header_offset(sb, 0)) == 0)
		return true;

	uint64_t group = group_at(image, fs, at + (sb->cblkno - sb->sblkno) * sb->fsize);

	if (group == UINT64_MAX || group_super_offset(sb, group) > at)
		return false;
	*start = at - group_super_offset(sb, group);
	return true;
}

static bool
consider_ffs(struct scan *scan, uint64_t at, struct fsimg_error *err)
{
	struct ffs_super_copy copy;

	ffs_super_read(scan->image, at, &copy);

	uint64_t id = copy.sb.id[0] << 32 ^ copy.sb.id[1] ^ copy.sb.size;

	if (copy.fault != NULL || is_known(scan, at, id))
		return true;

	struct ffs fs = {.sb = copy.sb, .how = copy.how, .dialect = copy.dialect};
	struct fsimg_sighting sighting = {
	    .big_endian = copy.how.order == BIG, .time = copy.sb.time, .last_mount = copy.sb.fsmnt};

	ffs_set_geometry(&fs);
	sighting.format = fs.vol.format;
	sighting.size_bytes = fs.vol.size_bytes;
	return !find_ffs_start(scan->image, &fs, &copy, &sighting.offset_bytes) ||
	    announce(scan, &sighting, id, err);
}

/* The buffer has FFS_SUPER_BYTES more, since that magic number is in a superblock's third sector.
 */
static bool
scan_buffer(struct scan *scan, const uint8_t *buffer, uint64_t length, uint64_t offset,
    struct fsimg_error *err)
{
	for (uint64_t i = 0; i < length; i += SECTOR_BYTES) {
		struct encoding how;

		if (lfs_super_recognise(buffer + i, &how) && !consider_lfs(scan, offset + i, err))
			return false;
		if (ffs_super_recognise(buffer + i, &how) && !consider_ffs(scan, offset + i, err))
			return false;
	}
	return true;
}

/* A bad sector reads as zeros, and takes no neighbour with it. */
static void
read_what_there_is(struct scan *scan, uint8_t *buffer, uint64_t offset)
{
	uint64_t length = min_u64(BUFFER_BYTES + FFS_SUPER_BYTES, scan->image->size_bytes - offset);

	memset(buffer + length, 0, BUFFER_BYTES + FFS_SUPER_BYTES - length);
	if (table_peek(scan->image, buffer, length, offset))
		return;
	for (uint64_t at = 0; at < length; at += SECTOR_BYTES) {
		uint64_t here = min_u64(SECTOR_BYTES, length - at);

		if (table_peek(scan->image, buffer + at, here, offset + at))
			continue;
		memset(buffer + at, 0, here);
		scan->unreadable_bytes += at < BUFFER_BYTES ? here : 0;
	}
}

bool
scan_image(struct device *image, const struct fsimg_listener *listener,
    fsimg_sighting_visitor *visit, void *context, struct fsimg_error *err)
{
	struct scan scan = {.image = image, .visit = visit, .context = context};
	uint8_t *buffer = allocate(1, BUFFER_BYTES + FFS_SUPER_BYTES, err);
	bool ok = buffer != NULL;

	for (uint64_t at = 0; ok && (at = device_next_data(image, at)) < image->size_bytes;
	     at += BUFFER_BYTES) {
		at -= at % SECTOR_BYTES;
		read_what_there_is(&scan, buffer, at);
		ok = progress_bytes(listener, "scanning", at, image->size_bytes, err) &&
		    scan_buffer(
			&scan, buffer, min_u64(BUFFER_BYTES, image->size_bytes - at), at, err);
	}
	free(buffer);
	free(scan.seen.items);
	return ok &&
	    (scan.unreadable_bytes == 0 ||
		fail(err, FSIMG_UNREADABLE,
		    "%" PRIu64 " bytes could not be read, and so were not searched",
		    scan.unreadable_bytes));
}
