#include "ffs/recover/sighting.h"

#include "base/hash.h"
#include "disk/table.h"
#include "ffs/super.h"

#include <stdio.h>

#define MAGIC_BYTES 4
#define IN_EVERY_MAGIC 0x19

struct primary
ffs_primary(struct device *dev)
{
	struct ffs_super_copy copy;

	ffs_primary_read(dev, &copy);

	enum fsimg_format ufs2 = copy.sb.magic == UFS2EA_MAGIC ? FSIMG_UFS2EA : FSIMG_UFS2;

	return (struct primary){
	    copy.has_magic, copy.fault == NULL, copy.how.layout == FFS_UFS2 ? ufs2 : FSIMG_UFS1};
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
	struct window volume = window_onto(image, at - primary, UINT64_MAX);

	*start = at - primary;
	if (at >= primary && ffs_primary(&volume.dev).is_sound &&
	    group_at(image, fs, *start + group_header_offset(sb, 0)) == 0)
		return true;

	uint64_t group = group_at(image, fs, at + (sb->cblkno - sb->sblkno) * sb->fsize);

	if (group == UINT64_MAX || group_super_offset(sb, group) > at)
		return false;
	*start = at - group_super_offset(sb, group);
	return true;
}

bool
ffs_sight(struct device *image, const uint8_t *raw, uint64_t at, struct sighting *found)
{
	struct ffs_super_copy copy;

	if (!ffs_super_recognise(raw, &copy.how))
		return false;
	ffs_super_read(image, at, &copy);
	if (copy.fault != NULL)
		return false;

	struct ffs fs = {.sb = copy.sb, .how = copy.how, .dialect = copy.dialect};

	ffs_set_geometry(&fs);
	*found = (struct sighting){.id = split_mix(copy.sb.id[0] << 32 ^ copy.sb.id[1]) ^
		split_mix(copy.sb.size) ^ split_mix(copy.sb.fpg << 32 ^ copy.sb.ipg)};
	found->seen = (struct fsimg_sighting){.size_bytes = fs.vol.size_bytes,
	    .format = fs.vol.format,
	    .big_endian = copy.how.order == BIG,
	    .time = copy.sb.time};
	snprintf(found->last_mount, sizeof(found->last_mount), "%s", copy.sb.fsmnt);
	return find_ffs_start(image, &fs, &copy, &found->seen.offset_bytes);
}

size_t
ffs_find_super(const uint8_t *bytes, size_t from, size_t end)
{
	const uint8_t *magics = bytes + FFS_SUPER_BYTES - MAGIC_BYTES;
	struct encoding how;

	while (from < end) {
		const uint8_t *hit =
		    memchr(magics + from, IN_EVERY_MAGIC, end - from + MAGIC_BYTES - 1);

		if (hit == NULL)
			break;

		size_t last = (size_t)(hit - magics);

		for (from = max_u64(from, sub_capped(last, MAGIC_BYTES - 1));
		     from <= last && from < end; from++) {
			if (ffs_super_recognise(bytes + from, &how))
				return from;
		}
	}
	return end;
}
