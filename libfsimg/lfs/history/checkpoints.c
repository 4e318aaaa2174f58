/*
 * How much of each checkpoint survives. Most of one checkpoint's inode map is also the next's, so
 * the counts are kept for each of its blocks and each inode, and only what has moved is read again.
 */
#include "lfs/history/past.h"
#include "lfs/ifile.h"
#include "ufs/content.h"
#include "ufs/path.h"

struct tally {
	uint64_t addr; /* of the inode, or the block of the map, that was counted */
	uint64_t surviving_bytes;
	uint32_t files, whole_files;
};

typedef VECTOR(struct tally) tally_list;

struct census {
	struct lfs_past *past;
	tally_list blocks, inodes;
};

static struct tally *
tally_at(tally_list *list, uint64_t index, struct fsimg_error *err)
{
	while (list->count <= index) {
		if (!vector_push(list, (struct tally){0}, err))
			return NULL;
	}
	return &list->items[index];
}

static bool
count_inode(struct lfs *fs, uint64_t ino, struct tally *tally, struct fsimg_error *err)
{
	struct ifile_entry entry;
	struct inode inode;

	if (!ifile_entry_get(fs, ino, &entry, err)) {
		*tally = (struct tally){.files = 1};
		return fsimg_is_loss(err);
	}
	if (ino < FSIMG_ROOT_INO || ifile_entry_is_free(&entry)) {
		*tally = (struct tally){0};
		return true;
	}
	if (tally->addr == entry.daddr && tally->whole_files == 1)
		return true;
	*tally = (struct tally){.addr = entry.daddr, .files = 1};
	if (!inode_read_linked(&fs->vol, ino, &inode, err))
		return fsimg_is_loss(err);
	tally->surviving_bytes = surviving_bytes(&fs->vol, &inode);
	tally->whole_files = tally->surviving_bytes == inode.size;
	return true;
}

static bool
count_block(struct census *census, uint64_t index, struct tally *tally, struct fsimg_error *err)
{
	struct lfs *fs = &census->past->fs;
	struct block block;

	if (!block_find(&fs->vol, &fs->ifile, (int64_t)(fs->entries_lbn + index), &block, err) ||
	    !block_is_sound(&fs->vol, &fs->ifile, &block, err)) {
		*tally = (struct tally){.files = (uint32_t)fs->entries_per_block};
		return fsimg_is_loss(err);
	}
	if (tally->addr == block.addr)
		return true;
	*tally = (struct tally){.addr = block.addr};
	for (uint64_t ino = index * fs->entries_per_block;
	     ino < (index + 1) * fs->entries_per_block; ino++) {
		struct tally *file = tally_at(&census->inodes, ino, err);

		if (file == NULL || !count_inode(fs, ino, file, err))
			return false;
		tally->files += file->files;
		tally->whole_files += file->whole_files;
		tally->surviving_bytes = add_capped(tally->surviving_bytes, file->surviving_bytes);
	}
	return true;
}

static bool
count_checkpoint(struct census *census, size_t position, struct fsimg_checkpoint *checkpoint,
    struct fsimg_error *err)
{
	struct lfs *fs = &census->past->fs;
	struct inode root;

	if (!past_enter(census->past, position, err))
		return fsimg_is_loss(err);
	for (uint64_t i = 0; i < fs->vol.inode_limit / fs->entries_per_block; i++) {
		struct tally *tally = tally_at(&census->blocks, i, err);

		if (tally == NULL || !count_block(census, i, tally, err))
			return false;
		checkpoint->files += tally->files;
		checkpoint->whole_files += tally->whole_files;
		checkpoint->surviving_bytes =
		    add_capped(checkpoint->surviving_bytes, tally->surviving_bytes);
	}
	if (!path_resolve(&fs->vol, "/", false, &root, err))
		return fsimg_is_loss(err);
	if (surviving_bytes(&fs->vol, &root) > 0)
		checkpoint->survival =
		    checkpoint->whole_files == checkpoint->files ? FSIMG_WHOLE : FSIMG_PARTIAL;
	return true;
}

bool
lfs_checkpoints(
    struct volume *present, fsimg_checkpoint_visitor *visit, void *context, struct fsimg_error *err)
{
	struct census census = {.past = past_open(present, NULL, err)};

	if (census.past == NULL)
		return false;

	const struct log_index *index = census.past->index;
	size_t count = partials_up_to(index, lfs_of(present)->sb.serial);
	bool ok = true;

	if (present->vouch == NULL)
		census.past->trusted = lfs_of(present);
	for (size_t i = 0; ok && i < count; i++) {
		struct fsimg_checkpoint checkpoint = {.serial = index->by_serial.items[i]->serial,
		    .time = index->by_serial.items[i]->time,
		    .survival = FSIMG_GONE};

		ok = progress_count(&present->listener, "counting what survives", i, count, err);
		if (ok && past_checkpoint_addr(census.past, i) != 0)
			ok = count_checkpoint(&census, i, &checkpoint, err) &&
			    visit(context, &checkpoint, err);
	}
	free(census.blocks.items);
	free(census.inodes.items);
	past_close(census.past);
	return ok;
}
