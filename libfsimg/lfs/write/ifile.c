#include "lfs/write/ifile.h"

#include "ufs/stage.h"

uint8_t *
ifile_stage(struct lfs *fs, struct ifile_place place, struct fsimg_error *err)
{
	struct inode *ifile = stage_inode(&fs->vol, IFILE_INO, err);
	uint8_t *block = ifile == NULL ? NULL : stage_block(&fs->vol, ifile, place.lbn, true, err);

	return block == NULL ? NULL : block + place.offset;
}

static bool
put(struct lfs *fs, const struct record *record, struct ifile_place place, const void *host,
    struct fsimg_error *err)
{
	uint8_t *raw = ifile_stage(fs, place, err);

	if (raw != NULL)
		record_encode(record, fs->how, host, raw);
	return raw != NULL;
}

bool
cleaner_info_put(struct lfs *fs, const struct cleaner_info *info, struct fsimg_error *err)
{
	return put(fs, &cleaner_info_record, (struct ifile_place){0, 0}, info, err);
}

bool
seguse_put(struct lfs *fs, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	return put(fs, &seguse_record, seguse_place(fs, segment), use, err);
}

bool
ifile_entry_put(
    struct lfs *fs, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err)
{
	return put(fs, &ifile_entry_record, ifile_entry_place(fs, ino), entry, err);
}

struct ifile_entry
entry_in_use(const struct inode *inode, uint64_t addr)
{
	return (struct ifile_entry){inode->gen, addr, 0, inode->atime, inode->atimensec};
}

struct ifile_entry
entry_freed(uint64_t version)
{
	return (struct ifile_entry){.version = version % UINT32_MAX + 1};
}

bool
ifile_reach(struct lfs *fs, uint64_t ino, struct fsimg_error *err)
{
	struct volume *vol = &fs->vol;
	struct ifile_entry fresh = entry_freed(0);

	if (ino >= UINT32_MAX - fs->entries_per_block)
		return fail(err, FSIMG_LIMIT, "no inode number is left");
	while (ino >= vol->inode_limit) {
		struct inode *ifile = stage_inode(vol, IFILE_INO, err);
		int64_t lbn = ifile_entry_place(fs, vol->inode_limit).lbn;

		if (ifile == NULL)
			return false;
		ifile->size = ((uint64_t)lbn + 1) * vol->block_bytes;
		if (stage_block(vol, ifile, lbn, false, err) == NULL)
			return false;
		for (uint64_t i = 0; i < fs->entries_per_block; i++) {
			if (!ifile_entry_put(fs, vol->inode_limit++, &fresh, err))
				return false;
		}
	}
	return true;
}

bool
ifile_stage_whole(struct lfs *fs, struct fsimg_error *err)
{
	for (uint64_t lbn = 0; lbn < ifile_inode(fs)->size / fs->vol.block_bytes; lbn++) {
		if (ifile_stage(fs, (struct ifile_place){(int64_t)lbn, 0}, err) == NULL)
			return false;
	}
	return true;
}
