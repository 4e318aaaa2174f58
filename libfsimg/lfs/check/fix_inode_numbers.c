/* Finding an inode that is still in its block, under a damaged number. */
#include "check/guess.h"
#include "lfs/check/check.h"
#include "ufs/stage.h"

struct inode_block {
	struct check *check;
	uint8_t bytes[MAX_BLOCK_BYTES];
};

/* Whether all that is known of inode `ino` fits the slot, which is decoded under that number. */
static bool
slot_fits(const struct inode_block *block, uint64_t slot, uint64_t ino, struct inode *inode)
{
	struct volume *vol = block->check->vol;
	const struct check_node *node = check_node(block->check, ino);
	struct fsimg_error ignored;
	struct ifile_entry entry;

	inode_decode(vol, block->bytes + slot * vol->inode_bytes, inode);
	inode->inumber = ino;
	return node != NULL && ifile_entry_get(lfs_of(vol), ino, &entry, &ignored) &&
	    inode->gen == entry.version && inode->nlink > 0 && is_inode_type(inode_type(inode)) &&
	    (node->entry_type == FSIMG_UNKNOWN || node->entry_type == inode_type(inode)) &&
	    !inode_is_garbage(vol, inode) && lfs_log_lists_file(block->check, inode);
}

/* Another slot with the same number; else the slot itself. */
static uint64_t
find_twin(const struct inode_block *block, uint64_t slot)
{
	const struct lfs *fs = lfs_of(block->check->vol);
	uint64_t number = inode_slot_number(fs, block->bytes, slot);

	for (uint64_t other = 0; number != 0 && other < fs->inodes_per_block; other++) {
		if (other != slot && inode_slot_number(fs, block->bytes, other) == number)
			return other;
	}
	return slot;
}

/* A slot with another's number took that inode's place, so both are written again. */
static bool
part_twins(const struct inode_block *block, uint64_t slot, uint64_t twin, struct finding *finding,
    struct fsimg_error *err)
{
	struct volume *vol = block->check->vol;
	uint64_t number = inode_slot_number(lfs_of(vol), block->bytes, slot);
	struct inode ours, theirs;
	bool is_ambiguous =
	    slot_fits(block, twin, finding->ino, &ours) && slot_fits(block, slot, number, &theirs);

	/* With nothing else to go by, inodes are mostly written in rising order. */
	if ((is_ambiguous && (slot < twin) != (finding->ino < number)) ||
	    !slot_fits(block, slot, finding->ino, &ours) ||
	    !slot_fits(block, twin, number, &theirs))
		return true;
	finding->lost = is_ambiguous;
	finding->action = "give the inode its own number again";
	if (is_ambiguous)
		check_report_loss(block->check, finding,
		    &(struct fsimg_loss){.ino = number,
			.reason = "two inodes have its number, and either could be the right one"});
	return stage_inode_as(vol, &ours, err) != NULL && stage_inode_as(vol, &theirs, err) != NULL;
}

/* Without blocks to vouch for it, a slot with a possible number may be another's old copy. */
static bool
consider_slot(const struct inode_block *block, uint64_t slot, struct finding *finding,
    struct fsimg_error *err)
{
	struct volume *vol = block->check->vol;
	uint64_t number = inode_slot_number(lfs_of(vol), block->bytes, slot);
	uint64_t twin = find_twin(block, slot);
	struct inode inode;

	if (twin != slot)
		return part_twins(block, slot, twin, finding, err);
	if (!slot_fits(block, slot, finding->ino, &inode) ||
	    (inode.blocks == 0 && number != 0 && number < vol->inode_limit))
		return true;
	finding->lost = false;
	finding->action = "give the inode its own number again";
	return stage_inode_as(vol, &inode, err) != NULL;
}

bool
lfs_renumber_inode(
    struct check *check, uint64_t addr, struct finding *finding, struct fsimg_error *err)
{
	const struct lfs *fs = lfs_of(check->vol);
	struct inode_block block = {.check = check};
	bool ok = true;

	if (!addr_in_range(&fs->vol, addr, fs->inode_block_bytes) ||
	    !device_read(
		fs->vol.dev, block.bytes, fs->inode_block_bytes, addr_offset(&fs->vol, addr), err))
		return true;
	for (uint64_t slot = 0; ok && finding->action == NULL && slot < fs->inodes_per_block;
	     slot++)
		ok = consider_slot(&block, slot, finding, err);
	return ok;
}
