#include "ffs/recovery_block.h"

#define WORDS 5
#define BLOCK_BYTES (WORDS * sizeof(uint32_t))
#define BLOCK_AT (UFS2_SUPER_AT - BLOCK_BYTES)

static void
encode(const struct ffs *fs, uint8_t raw[BLOCK_BYTES])
{
	const struct ffs_super *sb = &fs->sb;
	const uint64_t words[WORDS] = {sb->magic, sb->fsbtodb, sb->sblkno, sb->fpg, sb->ncg};

	for (size_t i = 0; i < WORDS; i++)
		put32(raw + sizeof(uint32_t) * i, fs->how.order, words[i]);
}

bool
ffs_recovery_block_write(const struct ffs *fs, struct fsimg_error *err)
{
	uint8_t raw[BLOCK_BYTES];

	if (fs->how.layout != FFS_UFS2 || !ffs_has_hash(&fs->sb, CK_CYLGRP))
		return true;
	encode(fs, raw);
	return device_write(fs->vol.dev, raw, sizeof(raw), BLOCK_AT, err);
}

/* Only the last word ever changes, so the others tell it from boot code. */
bool
ffs_recovery_block_refresh(const struct ffs *fs, struct fsimg_error *err)
{
	uint8_t raw[BLOCK_BYTES], found[BLOCK_BYTES];

	if (fs->primary_offset != UFS2_SUPER_AT)
		return true;
	encode(fs, raw);
	return device_read(fs->vol.dev, found, sizeof(found), BLOCK_AT, err) &&
	    (memcmp(found, raw, sizeof(raw) - sizeof(uint32_t)) != 0 ||
		device_write(fs->vol.dev, raw, sizeof(raw), BLOCK_AT, err));
}
