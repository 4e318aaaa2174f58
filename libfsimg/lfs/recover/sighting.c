#include "lfs/recover/sighting.h"

#include "base/hash.h"
#include "lfs/identity.h"
#include "lfs/super.h"

#include <stdio.h>

struct primary
lfs_primary(struct device *dev)
{
	static const enum fsimg_format formats[] = {
	    [LFS_V1] = FSIMG_LFS_V1, [LFS_32] = FSIMG_LFS32, [LFS_64] = FSIMG_LFS64};
	struct lfs_super_copy copy;

	lfs_super_read(dev, LFS_PAD_BYTES, &copy);
	return (struct primary){copy.has_magic, copy.fault == NULL, formats[copy.how.layout]};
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
 * Backups are evenly spaced, so shifting by one may explain as many. Then the log decides, or
 * failing that, whether the volume would end within the image. 0 if nothing bears the copy out.
 */
static unsigned
judge_lfs_start(struct device *image, const struct lfs *fs, uint64_t start)
{
	struct window volume = window_onto(image, start, UINT64_MAX);
	unsigned copies = count_lfs_copies(image, fs, start);
	bool has_log = lfs_log_is_in_place(&volume.dev, fs),
	     fits = fs->vol.size_bytes <= volume.dev.size_bytes;

	return has_log || copies > 1 ? copies + LFS_SUPERBLOCKS * (2U * has_log + fits) : 0;
}

bool
lfs_sight(struct device *image, const uint8_t *raw, uint64_t at, struct sighting *found)
{
	struct lfs_super_copy copy;

	if (!lfs_super_recognise(raw, &copy.how))
		return false;
	lfs_super_read(image, at, &copy);
	if (copy.fault != NULL)
		return false;

	struct lfs fs = {.sb = copy.sb, .how = copy.how};
	unsigned best = 0;

	lfs_set_geometry(&fs);
	*found = (struct sighting){.id = split_mix(copy.sb.ident) ^
		split_mix(copy.sb.ssize << 32 ^ copy.sb.bsize ^ copy.sb.fsize << 8)};
	found->seen = (struct fsimg_sighting){.size_bytes = fs.vol.size_bytes,
	    .format = fs.vol.format,
	    .big_endian = copy.how.order == BIG,
	    .time = copy.sb.tstamp};
	snprintf(found->last_mount, sizeof(found->last_mount), "%s", copy.sb.fsmnt);
	for (size_t i = 0;
	     i < LFS_SUPERBLOCKS && copy_offset(&fs, i) != 0 && copy_offset(&fs, i) <= at; i++) {
		unsigned score = judge_lfs_start(image, &fs, at - copy_offset(&fs, i));

		if (score > best) {
			best = score;
			found->seen.offset_bytes = at - copy_offset(&fs, i);
		}
	}
	return best > 0;
}
