#include "ffs/recovery_block.h"

bool
ffs_recovery_block_write(const struct ffs *fs, struct fsimg_error *err)
{
	const struct ffs_super *sb = &fs->sb;
	const uint64_t words[] = {sb->magic, sb->fsbtodb, sb->sblkno, sb->fpg, sb->ncg};
	uint8_t raw[sizeof(uint32_t) * COUNT_OF(words)];

	if (fs->how.layout != FFS_UFS2 || !ffs_has_hash(sb, CK_CYLGRP))
		return true;
	for (size_t i = 0; i < COUNT_OF(words); i++)
		put32(raw + sizeof(uint32_t) * i, fs->how.order, words[i]);
	return device_write(fs->vol.dev, raw, sizeof(raw), UFS2_SUPER_AT - sizeof(raw), err);
}
