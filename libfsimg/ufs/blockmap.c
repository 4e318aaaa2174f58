#include "ufs/blockmap.h"

#include "ufs/stage.h"

#define EVERY_LBN UINT64_MAX

/* How many data blocks lie beneath a block of this height. */
static uint64_t
reach_of(const struct volume *vol, unsigned height)
{
	uint64_t reach = 1;

	while (height-- > 0)
		reach *= vol->pointers_per_block;
	return reach;
}

/* The first data block beneath the inode's own indirect pointer of this height. */
static uint64_t
tree_start(const struct volume *vol, unsigned height)
{
	uint64_t lbn = DIRECT_BLOCKS;

	for (unsigned below = 1; below < height; below++)
		lbn += reach_of(vol, below);
	return lbn;
}

unsigned
lbn_height(const struct volume *vol, int64_t lbn)
{
	return lbn_is_indirect(lbn)
	    ? (unsigned)((-(uint64_t)lbn - DIRECT_BLOCKS) % vol->pointers_per_block) + 1
	    : 0;
}

uint64_t
lbn_first(const struct volume *vol, int64_t lbn)
{
	return lbn_is_indirect(lbn) ? -(uint64_t)lbn - (lbn_height(vol, lbn) - 1) : (uint64_t)lbn;
}

uint64_t
lbn_reach(const struct volume *vol, int64_t lbn)
{
	return reach_of(vol, lbn_height(vol, lbn));
}

uint64_t
max_file_blocks(const struct volume *vol)
{
	return tree_start(vol, INDIRECT_LEVELS + 1);
}

uint64_t
max_file_bytes(const struct volume *vol)
{
	return max_file_blocks(vol) * vol->block_bytes;
}

/* The bytes from the start of a block to the end of the file or of its attributes. */
static uint64_t
bytes_left(const struct volume *vol, const struct inode *inode, int64_t lbn)
{
	if (lbn_is_attribute(lbn))
		return sub_capped(inode->extsize, (uint64_t)(-1 - lbn) * vol->block_bytes);
	return sub_capped(inode->size, mul_capped(lbn_first(vol, lbn), vol->block_bytes));
}

uint64_t
block_size_at(const struct volume *vol, const struct inode *inode, int64_t lbn)
{
	if (lbn >= DIRECT_BLOCKS || lbn_is_indirect(lbn))
		return vol->block_bytes;

	uint64_t left = bytes_left(vol, inode, lbn);

	return left == 0 || left >= vol->block_bytes ? vol->block_bytes
						     : round_up(left, vol->frag_bytes);
}

bool
block_is_past_end(const struct volume *vol, const struct inode *inode, int64_t lbn)
{
	return bytes_left(vol, inode, lbn) == 0;
}

bool
pointer_home(
    const struct volume *vol, int64_t lbn, struct pointer_home *home, struct fsimg_error *err)
{
	*home = (struct pointer_home){.in_inode = true};
	if ((lbn >= 0 && lbn < DIRECT_BLOCKS) || lbn_is_attribute(lbn))
		return true;

	unsigned height = lbn_height(vol, lbn), tree = 1;
	uint64_t first = lbn_first(vol, lbn);

	while (tree <= INDIRECT_LEVELS && first >= tree_start(vol, tree + 1))
		tree++;

	uint64_t within = first - tree_start(vol, tree);

	if (tree > INDIRECT_LEVELS || height > tree || within % reach_of(vol, height) != 0)
		return fail(err, FSIMG_DAMAGED, "no file has a block numbered %" PRId64, lbn);
	if (height < tree) {
		uint64_t within_parent = within % reach_of(vol, height + 1);

		*home =
		    (struct pointer_home){false, indirect_lbn(first - within_parent, height + 1),
			within_parent / reach_of(vol, height)};
	}
	return true;
}

const uint64_t *
inode_pointer(const struct volume *vol, const struct inode *inode, int64_t lbn)
{
	if (lbn >= 0)
		return &inode->db[lbn];
	return lbn_is_attribute(lbn) ? &inode->extb[-1 - lbn]
				     : &inode->ib[lbn_height(vol, lbn) - 1];
}

bool
block_find(struct volume *vol, const struct inode *inode, int64_t lbn, struct block *block,
    struct fsimg_error *err)
{
	struct pointer_home home;
	struct block parent;
	uint8_t raw[sizeof(uint64_t)];

	if (!pointer_home(vol, lbn, &home, err))
		return false;
	*block = (struct block){lbn, 0, block_size_at(vol, inode, lbn)};
	if (home.in_inode) {
		block->addr = *inode_pointer(vol, inode, lbn);
		return true;
	}
	if (!block_find(vol, inode, home.parent_lbn, &parent, err) ||
	    !block_read(
		vol, inode, &parent, raw, vol->pointer_bytes, home.index * vol->pointer_bytes, err))
		return false;
	block->addr = pointer_get(vol, raw, 0);
	return true;
}

bool
block_is_sound(struct volume *vol, const struct inode *inode, const struct block *block,
    struct fsimg_error *err)
{
	if (!addr_in_range(vol, block->addr, block->size_bytes))
		return fail(err, FSIMG_DAMAGED,
		    "block %" PRId64 " of inode %" PRIu64 " has the impossible address %" PRId64,
		    block->lbn, inode->inumber, (int64_t)block->addr);
	return vol->vouch == NULL || vol->vouch(vol, inode, block, err);
}

bool
block_read(struct volume *vol, const struct inode *inode, const struct block *block, void *buffer,
    size_t length, uint64_t offset, struct fsimg_error *err)
{
	const uint8_t *staged = staged_data(vol, inode->inumber, block->lbn);

	if (staged != NULL)
		memcpy(buffer, staged + offset, length);
	else if (block->addr == 0 || addr_is_placeholder(vol, inode, block->addr))
		memset(buffer, 0, length);
	else
		return block_is_sound(vol, inode, block, err) &&
		    device_read(
			vol->dev, buffer, length, addr_offset(vol, block->addr) + offset, err);
	return true;
}

void
block_cursor_range(struct block_cursor *cursor, struct volume *vol, const struct inode *inode,
    uint64_t start_lbn, uint64_t end_lbn)
{
	cursor->vol = vol;
	cursor->inode = inode;
	cursor->start_lbn = start_lbn;
	cursor->end_lbn = end_lbn;
	cursor->budget = volume_held_bytes(vol) / vol->frag_bytes;
	cursor->spent = NULL;
	cursor->depth = 0;
	cursor->next_root = inode_has_blocks(vol, inode)
	    ? (unsigned)min_u64(start_lbn, DIRECT_BLOCKS)
	    : DIRECT_BLOCKS + INDIRECT_LEVELS;
}

void
block_cursor_all(struct block_cursor *cursor, struct volume *vol, const struct inode *inode)
{
	block_cursor_range(cursor, vol, inode, 0, EVERY_LBN);
}

void
block_cursor_among(
    struct block_cursor *cursor, struct volume *vol, const struct inode *inode, uint64_t *spent)
{
	block_cursor_all(cursor, vol, inode);
	cursor->spent = spent;
	if (*spent / LIMIT_IMAGES > cursor->budget)
		cursor->budget = 0;
}

/* Offers one pointer, and gets ready to go beneath it. */
static inline bool
offer(struct block_cursor *cursor, uint64_t addr, uint64_t first_lbn, unsigned height,
    struct block *block)
{
	const struct volume *vol = cursor->vol;

	if (addr == 0 || first_lbn >= cursor->end_lbn ||
	    first_lbn + reach_of(vol, height) <= cursor->start_lbn)
		return false;

	int64_t lbn = height == 0 ? (int64_t)first_lbn : indirect_lbn(first_lbn, height);

	*block = (struct block){lbn, addr, block_size_at(vol, cursor->inode, lbn)};
	cursor->budget = sub_capped(cursor->budget, 1);
	if (cursor->spent != NULL)
		++*cursor->spent;
	if (height > 0) {
		struct cursor_level *level = &cursor->levels[cursor->depth++];

		level->block = *block;
		level->height = height;
		level->first_lbn = first_lbn;
		level->lbns_per_pointer = reach_of(vol, height - 1);
		level->index = sub_capped(cursor->start_lbn, first_lbn) / level->lbns_per_pointer;
		level->window_start = UINT64_MAX;
	}
	return true;
}

static bool
next_in_inode(struct block_cursor *cursor, struct block *block)
{
	const struct inode *inode = cursor->inode;
	bool attributes = cursor->vol->has_attributes && cursor->end_lbn == EVERY_LBN;

	for (unsigned lbn = cursor->next_root; lbn < DIRECT_BLOCKS; lbn++) {
		if (inode->db[lbn] != 0 && offer(cursor, inode->db[lbn], lbn, 0, block)) {
			cursor->next_root = lbn + 1;
			return true;
		}
	}
	cursor->next_root = (unsigned)max_u64(cursor->next_root, DIRECT_BLOCKS);
	while (cursor->next_root < DIRECT_BLOCKS + INDIRECT_LEVELS) {
		unsigned height = ++cursor->next_root - DIRECT_BLOCKS;
		uint64_t addr = inode->ib[height - 1];

		if (addr != 0 &&
		    offer(cursor, addr, tree_start(cursor->vol, height), height, block))
			return true;
	}
	while (
	    attributes && cursor->next_root < DIRECT_BLOCKS + INDIRECT_LEVELS + ATTRIBUTE_BLOCKS) {
		unsigned index = cursor->next_root++ - DIRECT_BLOCKS - INDIRECT_LEVELS;
		int64_t lbn = attribute_lbn(index);

		if (inode->extb[index] == 0)
			continue;
		*block =
		    (struct block){lbn, inode->extb[index], block_size_at(cursor->vol, inode, lbn)};
		return true;
	}
	return false;
}

/* Brings in the sector of an indirect block that holds its next pointer. */
static bool
load_window(struct block_cursor *cursor, struct cursor_level *level)
{
	uint64_t start = level->index * cursor->vol->pointer_bytes / SECTOR_BYTES * SECTOR_BYTES;

	if (start == level->window_start)
		return true;
	if (cursor->budget == 0)
		return fail(&cursor->why, FSIMG_DAMAGED,
		    "inode %" PRIu64 " has more blocks than the volume", cursor->inode->inumber);
	if (cursor->spent != NULL)
		++*cursor->spent;
	level->window_start = start;
	return block_read(cursor->vol, cursor->inode, &level->block, level->window, SECTOR_BYTES,
	    start, &cursor->why);
}

enum block_event
block_next(struct block_cursor *cursor, struct block *block)
{
	const struct volume *vol = cursor->vol;

	while (cursor->depth > 0) {
		struct cursor_level *level = &cursor->levels[cursor->depth - 1];
		uint64_t lbn = level->first_lbn + level->index * level->lbns_per_pointer;

		if (level->index >= vol->pointers_per_block || lbn >= cursor->end_lbn) {
			cursor->depth--;
			continue;
		}
		if (!load_window(cursor, level)) {
			*block = level->block;
			cursor->lost_lbn = lbn;
			cursor->lost_end_lbn = level->first_lbn + reach_of(vol, level->height);
			cursor->depth--;
			return BLOCK_LOST;
		}

		uint64_t in_window = level->index * vol->pointer_bytes % SECTOR_BYTES;
		uint64_t addr = pointer_get(vol, level->window + in_window, 0);

		if (addr == 0 && all_zero(level->window + in_window, SECTOR_BYTES - in_window)) {
			level->index += (SECTOR_BYTES - in_window) / vol->pointer_bytes;
			continue;
		}
		level->index++;
		if (offer(cursor, addr, lbn, level->height - 1, block))
			return BLOCK_FOUND;
	}
	return next_in_inode(cursor, block) ? BLOCK_FOUND : BLOCK_END;
}

void
block_skip(struct block_cursor *cursor, const struct block *found)
{
	if (lbn_is_indirect(found->lbn))
		cursor->depth--;
}
