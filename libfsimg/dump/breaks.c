/* Fragmentation: where a file's next block is not the next on the disk. */
#include "dump/dump.h"
#include "ufs/blockmap.h"
#include "ufs/placement.h"

struct tally {
	uint64_t following_blocks, breaks;
};

struct census {
	struct volume *vol;
	const struct dump_ops *ops;
	uint64_t parts;
	struct map by_region; /* -> one more than an index of `tallies` */
	VECTOR(struct tally) tallies;
	uint64_t inodes, spent;

	fsimg_region_visitor *visit;
	void *context;
};

static bool
count_block(struct census *census, uint64_t addr, uint64_t expected_addr, struct fsimg_error *err)
{
	struct volume *vol = census->vol;
	uint64_t index = census->parts == 0 ? census->ops->region_of(vol, addr)
					    : census->ops->part_of(vol, census->parts, addr);
	struct map_entry *entry = map_add(&census->by_region, index, err);

	if (entry == NULL)
		return false;
	if (entry->number == 0) {
		if (!vector_push(&census->tallies, (struct tally){0}, err))
			return false;
		entry->number = census->tallies.count;
	}

	struct tally *tally = &census->tallies.items[entry->number - 1];

	tally->following_blocks++;
	tally->breaks += is_break(vol, expected_addr, addr);
	return true;
}

static bool
count_file(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct census *census = context;
	struct volume *vol = census->vol;
	struct block_cursor cursor;
	struct block block;
	uint64_t expected_addr = 0;

	if (inode == NULL)
		return fsimg_is_loss(err);
	if (ino < FSIMG_ROOT_INO)
		return true;
	block_cursor_among(&cursor, vol, inode, &census->spent);
	for (enum block_event event; (event = block_next(&cursor, &block)) != BLOCK_END;) {
		if (event == BLOCK_LOST || block.lbn < 0 ||
		    addr_is_placeholder(vol, inode, block.addr) ||
		    !addr_in_range(vol, block.addr, block.size_bytes))
			continue;
		if (expected_addr != 0 && !count_block(census, block.addr, expected_addr, err))
			return false;
		expected_addr = block.addr + block.size_bytes / vol->addr_bytes;
	}
	return progress_count(&vol->listener, "reading inodes", ++census->inodes, 0, err);
}

static bool
add_tally(void *context, const struct fsimg_region *region, struct fsimg_error *err)
{
	const struct census *census = context;
	const struct map_entry *entry = map_find(&census->by_region, region->index);
	struct fsimg_region counted = *region;

	if (entry != NULL) {
		counted.following_blocks =
		    census->tallies.items[entry->number - 1].following_blocks;
		counted.breaks = census->tallies.items[entry->number - 1].breaks;
	}
	return census->visit(census->context, &counted, err);
}

bool
regions_with_breaks(struct volume *vol, const struct dump_ops *ops, uint64_t parts,
    fsimg_region_visitor *visit, void *context, struct fsimg_error *err)
{
	struct census census = {
	    .vol = vol, .ops = ops, .parts = parts, .visit = visit, .context = context};
	bool ok = (vol->ops->scan_inodes(vol, count_file, &census, err) || fsimg_is_loss(err)) &&
	    (parts == 0 ? ops->usage(vol, add_tally, &census, err)
			: ops->usage_of_parts(vol, parts, add_tally, &census, err));

	map_free(&census.by_region);
	free(census.tallies.items);
	return ok;
}
