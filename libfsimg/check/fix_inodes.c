/* Fixes to inodes and their block pointers. */
#include "check/fixes.h"
#include "check/guess.h"
#include "ufs/attributes.h"
#include "ufs/content.h"

#define SPARE_STAGE_BYTES (64 * MIB)
#define SET_ID_BITS 06000 /* a damaged mode must not grant privileges */

bool
fix_by_checkpoint(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	(void)check, (void)finding, (void)err;
	return true;
}

bool
try_revival(struct check *check, struct finding *finding, bool *revived, struct fsimg_error *err)
{
	bool ok = check->ops->revive_inode == NULL || finding->ino < FSIMG_ROOT_INO ||
	    finding->ino >= check->vol->inode_limit ||
	    check->ops->revive_inode(check, finding, err);

	*revived = finding->action != NULL;
	return ok;
}

/* Its pointers mean nothing, so its blocks are left for the accounts to take back. */
bool
fix_lost_inode(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode blank = {.inumber = finding->ino};
	bool revived;

	return try_revival(check, finding, &revived, err) &&
	    (revived || check->vol->write->free_inode(check->vol, &blank, err));
}

bool
fix_type(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *inode = stage_inode(check->vol, finding->ino, err);
	const struct check_node *node = check_node(check, finding->ino);

	if (inode == NULL)
		return false;

	enum fsimg_type hint =
	    node->entry_type != FSIMG_UNKNOWN ? node->entry_type : inode_type(inode);

	inode->mode = inode_mode(
	    finding->ino == FSIMG_ROOT_INO ? FSIMG_DIRECTORY : guess_type(check->vol, inode, hint),
	    inode->mode & ~(uint64_t)SET_ID_BITS);
	return true;
}

bool
fix_size(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *inode = stage_inode(check->vol, finding->ino, err);

	if (inode != NULL)
		inode->size = finding->value;
	return inode != NULL;
}

bool
fix_stray_pointers(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *inode = stage_inode(check->vol, finding->ino, err);

	if (inode == NULL)
		return false;
	for (size_t i = inode_is_device(inode) ? 1 : 0; i < DIRECT_BLOCKS; i++)
		inode->db[i] = 0;
	memset(inode->ib, 0, sizeof(inode->ib));
	return true;
}

/* A file whose pointers were cleared may end in a hole, which the kernels do not expect. */
bool
fix_block_count(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *inode = stage_inode(check->vol, finding->ino, err);

	if (inode == NULL)
		return false;
	inode->blocks = finding->value;
	return inode_type(inode) != FSIMG_REGULAR ||
	    content_resize(check->vol, inode, inode->size, err);
}

bool
fix_bad_pointers(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *inode = stage_inode(check->vol, finding->ino, err);
	bool ok = inode != NULL;

	for (uint64_t i = 0; ok && i < finding->value; i++)
		ok = stage_pointer(check->vol, inode, (int64_t)(finding->where + i), 0, err);
	return ok;
}

bool
zero_unreadable(struct volume *vol, uint64_t offset, uint64_t length, struct fsimg_error *err)
{
	static const uint8_t zeros[SECTOR_BYTES];
	uint8_t sector[SECTOR_BYTES];

	for (uint64_t at = offset - offset % SECTOR_BYTES; at < offset + length;
	     at += SECTOR_BYTES) {
		if (!device_read(vol->uncached, sector, SECTOR_BYTES, at, err) &&
		    (!fsimg_is_loss(err) || !device_write(vol->dev, zeros, SECTOR_BYTES, at, err)))
			return false;
	}
	return true;
}

/* For a volume that has no checkpoint, and so cannot be written. */
static bool
stage_readable(struct volume *vol, uint64_t ino, const struct block *block, struct fsimg_error *err)
{
	struct inode *inode = stage_inode(vol, ino, err);
	uint8_t *data = inode == NULL ? NULL : stage_block(vol, inode, block->lbn, false, err);

	for (uint64_t at = 0; data != NULL && at < block->size_bytes; at += SECTOR_BYTES) {
		if (!device_read(vol->uncached, data + at, SECTOR_BYTES,
			add_capped(addr_offset(vol, block->addr), at), err))
			memset(data + at, 0, SECTOR_BYTES);
	}
	return data != NULL;
}

/* The block stays where it is, so that the sectors which can be read are kept. */
bool
fix_unreadable_blocks(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	struct inode inode;
	struct block block;
	bool ok = inode_read(vol, finding->ino, &inode, err);

	/* Many directories may claim the same missing blocks. */
	if (vol->write->checkpoint == NULL &&
	    add_capped(vol->stage.bytes, finding->value * vol->block_bytes) >
		volume_real_bytes(vol) + SPARE_STAGE_BYTES)
		return fail(err, FSIMG_LIMIT, "the directories are larger than the image");
	for (uint64_t i = 0; ok && i < finding->value; i++) {
		ok = block_find(vol, &inode, (int64_t)(finding->where + i), &block, err) &&
		    (vol->write->checkpoint == NULL
			    ? stage_readable(vol, finding->ino, &block, err)
			    : zero_unreadable(
				  vol, addr_offset(vol, block.addr), block.size_bytes, err));
	}
	return ok;
}

/* A staged block that replaces nothing is given new space, and its old space is left alone. */
bool
fix_shared_blocks(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	struct inode *inode = stage_inode(vol, finding->ino, err);

	if (inode == NULL)
		return false;
	for (uint64_t lbn = finding->where; lbn - finding->where < finding->value; lbn++) {
		if (stage_block(vol, inode, (int64_t)lbn, true, err) == NULL)
			return false;

		struct staged_block *staged =
		    map_pointer(&staged_file(vol, finding->ino)->blocks, lbn);

		staged->old.addr = 0;
	}
	return true;
}

bool
fix_link_target(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	struct inode *inode = stage_inode(vol, finding->ino, err);
	char target[LONGEST_LINK_BYTES] = "";

	if (inode == NULL ||
	    !content_read(
		vol, inode, target, min_u64(inode->size, sizeof(target) - 1), 0, NULL, err))
		return false;
	return content_set_size(vol, inode, 0, err) && content_set_link(vol, inode, target, err);
}

struct attribute_area {
	const struct volume *vol;
	uint8_t *bytes;
	uint64_t size;
};

static bool
keep_attribute(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	struct attribute_area *area = context;

	if (!fits_within(
		area->size, attribute_size(attribute), ATTRIBUTE_BLOCKS * area->vol->block_bytes))
		return fail(err, FSIMG_DAMAGED, "the attributes overflow their area");
	attribute_encode(area->vol, attribute, area->bytes + area->size);
	area->size += attribute_size(attribute);
	return true;
}

static bool
replace_attributes(struct volume *vol, struct inode *inode, const struct attribute_area *area,
    struct fsimg_error *err)
{
	for (uint64_t i = 0; i < ATTRIBUTE_BLOCKS; i++) {
		if (!stage_free_block(vol, inode, attribute_lbn(i), err))
			return false;
	}
	inode->extsize = area->size;
	for (uint64_t at = 0; at < area->size; at += vol->block_bytes) {
		uint8_t *block =
		    stage_block(vol, inode, attribute_lbn(at / vol->block_bytes), false, err);

		if (block == NULL)
			return false;
		memcpy(block, area->bytes + at, vol->block_bytes);
	}
	return true;
}

bool
fix_attributes(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	struct inode *inode = stage_inode(vol, finding->ino, err);
	struct attribute_area area = {
	    vol, inode == NULL ? NULL : allocate(ATTRIBUTE_BLOCKS, vol->block_bytes, err), 0};

	if (area.bytes == NULL)
		return false;
	inode->extsize = min_u64(inode->extsize, ATTRIBUTE_BLOCKS * vol->block_bytes);

	/* An ACL may be among what is lost, and whom it kept out is not known. */
	if (vol->acls != ACLS_OFF)
		inode->mode &= ~UINT64_C(077);

	bool ok =
	    (attributes_visit(vol, inode, keep_attribute, &area, err) || fsimg_is_loss(err)) &&
	    replace_attributes(vol, inode, &area, err);

	free(area.bytes);
	return ok;
}

bool
fix_orphan(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct inode *inode = stage_inode(check->vol, finding->ino, err);

	return inode != NULL && file_destroy(check->vol, inode, err);
}

bool
fix_link_count(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	if (finding->value > UINT16_MAX)
		return fail(
		    err, FSIMG_LIMIT, "no inode can count %" PRIu64 " links", finding->value);

	struct inode *inode = stage_inode(check->vol, finding->ino, err);

	if (inode != NULL)
		inode->nlink = finding->value;
	return inode != NULL;
}

bool
fix_clean_flag(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	(void)finding;
	return check->ops->mark_clean == NULL || check->ops->mark_clean(check, err);
}
