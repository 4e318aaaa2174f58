/* The inode tables of a new volume. Inodes that are free stay zeros, and so holes in a file. */
#include "ffs/inodes.h"
#include "build/store.h"
#include "ffs/build/target.h"

#define CHUNK_BYTES MIB

/* Inodes with consecutive numbers, on their way to one group's table. */
struct chunk {
	uint8_t *bytes;
	uint64_t first_ino, count;
};

/* Gives each group's inodes its lowest numbers, and lists the nodes in that order. */
static uint32_t *
number_inodes(struct ffs_target *ffs, size_t *count, struct fsimg_error *err)
{
	const struct tree *tree = ffs->target.plan->tree;
	struct group_space *groups = ffs->placer.groups.items;
	uint64_t ipg = ffs->fs.sb.ipg;
	uint32_t *order = allocate(tree->nodes.count, sizeof(*order), err);
	size_t *starts = allocate(ffs->placer.groups.count, sizeof(*starts), err), total = 0;

	if (order == NULL || starts == NULL) {
		free(order);
		free(starts);
		return NULL;
	}
	for (size_t i = 0; i < ffs->placer.groups.count; i++)
		groups[i].inodes = i == 0 ? FSIMG_ROOT_INO : 0;
	for (uint32_t id = 0; id < tree->nodes.count; id++) {
		struct node *node = tree_node(tree, id);
		uint32_t home = ffs->placer.homes.items[id];

		if (node->nlink > 0) {
			node->ino = (uint32_t)(home * ipg + groups[home].inodes++);
			groups[home].directories += node->type == FSIMG_DIRECTORY;
		}
	}
	for (size_t i = 0; i < ffs->placer.groups.count; total += groups[i++].inodes)
		starts[i] = total;
	for (uint32_t id = 0; id < tree->nodes.count; id++) {
		const struct node *node = tree_node(tree, id);

		if (node->nlink > 0)
			order[starts[node->ino / ipg] + node->ino % ipg - FSIMG_ROOT_INO] = id;
	}
	*count = total - FSIMG_ROOT_INO;
	free(starts);
	return order;
}

static bool
write_chunk(const struct ffs *fs, struct chunk *chunk, struct fsimg_error *err)
{
	uint64_t length = chunk->count * fs->vol.inode_bytes;

	chunk->count = 0;
	return device_write(
	    fs->vol.dev, chunk->bytes, length, ffs_inode_offset(fs, chunk->first_ino), err);
}

static bool
add_inode(
    const struct ffs *fs, struct chunk *chunk, const struct inode *inode, struct fsimg_error *err)
{
	uint64_t bytes = fs->vol.inode_bytes;
	bool joins = inode->inumber % fs->sb.ipg != 0 && chunk->count * bytes < CHUNK_BYTES;

	if (!joins && !write_chunk(fs, chunk, err))
		return false;
	if (chunk->count == 0)
		chunk->first_ino = inode->inumber;
	ffs_inode_encode(fs, inode, memset(chunk->bytes + chunk->count++ * bytes, 0, bytes));
	return true;
}

static bool
store_all(struct ffs_target *ffs, struct store *store, const uint32_t *order, size_t count,
    struct fsimg_error *err)
{
	struct chunk chunk = {.bytes = allocate(CHUNK_BYTES, 1, err)};
	bool ok = chunk.bytes != NULL;

	for (size_t i = 0; ok && i < count; i++) {
		struct inode inode;

		ok = store_node(store, order[i], &inode, err) &&
		    add_inode(&ffs->fs, &chunk, &inode, err);
	}
	ok = ok && write_chunk(&ffs->fs, &chunk, err);
	free(chunk.bytes);
	return ok;
}

bool
put_new_inodes(struct ffs_target *ffs, struct fsimg_error *err)
{
	struct store store = {0};
	size_t count = 0;

	if (!placer_house(&ffs->placer, ffs->target.plan->tree->nodes.count, err))
		return false;
	ffs->placer.is_metadata = true;

	uint32_t *order = number_inodes(ffs, &count, err);
	bool ok = order != NULL && store_open(&store, &ffs->target, err) &&
	    store_all(ffs, &store, order, count, err);

	store_close(&store);
	free(order);
	return ok;
}
