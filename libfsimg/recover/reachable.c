#include "recover/reachable.h"

#include "ufs/blockmap.h"
#include "ufs/stage.h"

static bool
classify(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct reach *reach = context;
	const struct inode *staged = staged_inode(reach->vol, ino);

	if (staged != NULL)
		inode = staged;
	if (inode == NULL || ino < FSIMG_ROOT_INO || ino >= reach->linked.size ||
	    inode->nlink == 0 || !is_inode_type(inode_type(inode)) ||
	    inode->size > max_file_bytes(reach->vol))
		return true;
	bitmap_set(&reach->linked, ino);
	if (inode_is_directory(inode))
		bitmap_set(&reach->directories, ino);
	return progress_count(
	    &reach->vol->listener, "reading inodes", ino, reach->linked.size, err);
}

static bool
arrive(struct reach *reach, uint64_t ino, struct fsimg_error *err)
{
	if (!bitmap_test(&reach->linked, ino)) {
		reach->met_damage = true;
		return true;
	}
	if (bitmap_test(&reach->reached, ino))
		return true;
	bitmap_set(&reach->reached, ino);
	return !bitmap_test(&reach->directories, ino) || vector_push(&reach->pending, ino, err);
}

static bool
follow_entries(struct reach *reach, const struct inode *directory, struct fsimg_error *err)
{
	struct dir_cursor cursor;
	struct dir_entry entry;
	enum dir_event event;

	reach->met_damage |= directory->size == 0;
	dir_cursor_open(&cursor, reach->vol, directory);
	while ((event = dir_next(&cursor, &entry)) != DIR_END) {
		bool follow = event == DIR_ENTRY && dir_entry_is_child(&entry);

		reach->met_damage |= event == DIR_DAMAGE;

		if (follow && !arrive(reach, entry.ino, err))
			return false;
	}
	return true;
}

static bool
reach_from(struct reach *reach, uint64_t ino, struct fsimg_error *err)
{
	bool ok = arrive(reach, ino, err);

	while (ok && reach->pending.count > 0) {
		struct inode directory;

		if (inode_read(
			reach->vol, reach->pending.items[--reach->pending.count], &directory, err))
			ok = follow_entries(reach, &directory, err);
		else
			ok = reach->met_damage = fsimg_is_loss(err);
	}
	return ok;
}

bool
reach_open(struct reach *reach, struct volume *vol, struct fsimg_error *err)
{
	const struct map_entry *staged;

	*reach = (struct reach){.vol = vol};
	if (!bitmap_resize(&reach->linked, vol->inode_limit, err) ||
	    !bitmap_resize(&reach->directories, vol->inode_limit, err) ||
	    !bitmap_resize(&reach->reached, vol->inode_limit, err) ||
	    !vol->ops->scan_inodes(vol, classify, reach, err))
		return false;
	for (size_t at = 0; (staged = map_next(&vol->stage.files, &at)) != NULL;) {
		if (!classify(reach, staged->key, NULL, err))
			return false;
	}
	reach->met_damage = !bitmap_test(&reach->directories, FSIMG_ROOT_INO);
	return reach->met_damage || reach_from(reach, FSIMG_ROOT_INO, err);
}

void
reach_close(struct reach *reach)
{
	bitmap_free(&reach->linked);
	bitmap_free(&reach->directories);
	bitmap_free(&reach->reached);
	free(reach->pending.items);
}

uint64_t
next_unreached(const struct reach *reach, uint64_t ino)
{
	for (; (ino = bitmap_find(&reach->linked, min_u64(ino, reach->linked.size),
		    reach->linked.size, true)) < reach->linked.size;
	     ino++) {
		if (!bitmap_test(&reach->reached, ino))
			return ino;
	}
	return 0;
}

uint64_t
chunk_starts_directory(const struct volume *vol, const uint8_t *chunk, uint64_t *parent)
{
	const size_t first_name_end = dir_entry_size(vol, 1);
	struct dir_entry dot, dotdot;

	/* Most of what a search offers fails here, before the costlier decoding. */
	if (memchr(chunk, '.', first_name_end) == NULL)
		return 0;
	if (dir_entry_decode(vol, chunk, 0, &dot) != NULL || strcmp(dot.name, ".") != 0 ||
	    dot.reclen == vol->dir_chunk_bytes ||
	    dir_entry_decode(vol, chunk, dot.reclen, &dotdot) != NULL ||
	    strcmp(dotdot.name, "..") != 0)
		return 0;
	*parent = dotdot.ino;
	return dot.ino;
}
