/*
 * The journal runs ahead of the data, so a file that is deleted soon may never have reached the
 * disk. Its last block tells most: that is written last, with zeros to the end of the page.
 */
#include "ffs/history/past.h"
#include "ufs/blockmap.h"

#define PAGE_BYTES (4 * KIB)
#define END_BYTES 4
#define SYNC_SECONDS 60 /* twice as long as the kernel lets data wait */
#define SYNC_WITNESSES 3

enum ending {
	NO_DATA,
	END_LOST,
	END_FITS,
	END_FULL,  /* it fills its block, as any other file's data might */
	END_BLANK, /* zeros, as where nothing or less was written */
	END_OVERRUN,
};

/* Of the files that one transaction wrote. */
struct witnesses {
	uint32_t fit, misfit;
};

static enum ending
ending_of(struct volume *vol, const struct inode *inode)
{
	uint8_t data[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;
	struct block block;

	if (inode_type(inode) != FSIMG_REGULAR || inode->size == 0 || inode->blocks == 0)
		return NO_DATA;
	if (!block_find(
		vol, inode, (int64_t)((inode->size - 1) / vol->block_bytes), &block, &ignored) ||
	    !block_is_sound(vol, inode, &block, &ignored) ||
	    !device_read(
		vol->uncached, data, block.size_bytes, addr_offset(vol, block.addr), &ignored))
		return END_LOST;

	uint64_t held = (inode->size - 1) % vol->block_bytes + 1, last = min_u64(held, END_BYTES);
	uint64_t slack = round_up(held, min_u64(PAGE_BYTES, vol->frag_bytes)) - held;

	if (!all_zero(data + held, slack))
		return END_OVERRUN;
	if (all_zero(data + held - last, last))
		return END_BLANK;
	return slack == 0 ? END_FULL : END_FITS;
}

/* So it would be after a wipe, a discard, or a copy that left out the free space. */
static bool
has_blank_block(struct volume *vol, const struct inode *inode)
{
	uint8_t data[MAX_BLOCK_BYTES];
	struct block_cursor cursor;
	struct fsimg_error ignored;
	struct block block;

	block_cursor_range(&cursor, vol, inode, 0, div_up(inode->size, vol->block_bytes));
	for (enum block_event event; (event = block_next(&cursor, &block)) != BLOCK_END;) {
		uint64_t at = addr_offset(vol, block.addr);

		if (event == BLOCK_FOUND && block.lbn >= 0 &&
		    block_is_sound(vol, inode, &block, &ignored) &&
		    device_read(vol->uncached, data, SECTOR_BYTES, at, &ignored) &&
		    all_zero(data, SECTOR_BYTES) &&
		    device_read(vol->uncached, data, block.size_bytes, at, &ignored) &&
		    all_zero(data, block.size_bytes))
			return true;
	}
	return false;
}

/* If the others of its transaction all reached the disk, the volume was synced. */
static void
weigh_ending(struct life *life, enum ending ending, struct witnesses others)
{
	bool is_young = life->deleted <= life->written ||
	    (uint64_t)life->deleted - (uint64_t)life->written < SYNC_SECONDS;
	bool is_borne_out = ending == END_FITS ||
	    (ending == END_FULL && others.fit >= SYNC_WITNESSES && others.misfit == 0);

	if (ending == END_OVERRUN)
		doubt_raise(&life->doubt, FSIMG_DOUBTFUL, "its last block holds more than it did");
	if (ending != NO_DATA && is_young && (!is_borne_out || life->is_unsteady))
		doubt_raise(&life->doubt, FSIMG_LIKELY,
		    "it was deleted so soon that it may not have reached the disk");
}

bool
past_weigh_writing(struct ffs_past *past, struct fsimg_error *err)
{
	struct witnesses *witnesses = allocate(past->now + 1, sizeof(*witnesses), err);
	enum ending *endings = allocate(past->lives.count + 1, sizeof(*endings), err);
	bool ok = witnesses != NULL && endings != NULL;
	struct life *lives = past->lives.items;
	struct inode inode;

	for (uint32_t at = 0; ok && at < past->lives.count; at++) {
		if (lives[at].ended == NEVER || !(ok = past_revive(past, at, &inode, err)))
			continue;
		endings[at] = ending_of(&past->reader->vol, &inode);
		if (endings[at] != NO_DATA && lives[at].doubt.certainty <= FSIMG_LIKELY &&
		    has_blank_block(&past->reader->vol, &inode))
			lives[at].doubt = (struct doubt){FSIMG_LIKELY,
			    "it has a block of zeros, which may have been erased or never written"};
		witnesses[lives[at].written_by].fit += endings[at] == END_FITS;
		witnesses[lives[at].written_by].misfit += endings[at] >= END_BLANK;
	}
	for (uint32_t at = 0; ok && at < past->lives.count; at++)
		weigh_ending(&lives[at], endings[at], witnesses[lives[at].written_by]);
	free(witnesses);
	free(endings);
	return ok;
}
