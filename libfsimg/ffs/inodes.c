#include "ffs/inodes.h"

#include "base/hash.h"
#include "ffs/group.h"
#include "ufs/blockmap.h"

#define SCAN_BYTES (256 * KIB)

void
ffs_inode_decode(const struct ffs *fs, uint64_t ino, const uint8_t *raw, struct inode *inode)
{
	inode_decode(&fs->vol, raw, inode);
	inode->inumber = ino;
	inode->disk_offset = ffs_inode_offset(fs, ino);
	if (ffs_dialects[fs->dialect].translate_inode != NULL)
		ffs_dialects[fs->dialect].translate_inode(fs, raw, inode);
}

/* Not through the cache, where each write to a neighbour would cost a whole page again. */
bool
ffs_slot_read(
    const struct ffs *fs, uint64_t ino, uint8_t *raw, struct inode *inode, struct fsimg_error *err)
{
	if (!device_read(
		fs->vol.uncached, raw, fs->vol.inode_bytes, ffs_inode_offset(fs, ino), err))
		return fail_within(err, "inode %" PRIu64, ino);
	ffs_inode_decode(fs, ino, raw, inode);
	return true;
}

static bool
inodes_have_hash(const struct ffs *fs)
{
	return fs->how.layout == FFS_UFS2 && ffs_has_hash(&fs->sb, CK_INODE);
}

bool
ffs_inode_hash_holds(const struct ffs *fs, const uint8_t *raw)
{
	return !inodes_have_hash(fs) ||
	    get32(raw + INODE_HASH_AT, fs->how.order) ==
	    ffs_check_hash(raw, fs->vol.inode_bytes, INODE_HASH_AT);
}

void
ffs_inode_encode(const struct ffs *fs, const struct inode *inode, uint8_t *raw)
{
	inode_encode(&fs->vol, inode, raw);
	if (inode->mode != 0 && inodes_have_hash(fs))
		put32(raw + INODE_HASH_AT, fs->how.order,
		    ffs_check_hash(raw, fs->vol.inode_bytes, INODE_HASH_AT));
}

uint64_t
ffs_first_generation(const struct ffs *fs, uint64_t ino)
{
	uint64_t seed = (fs->sb.id[1] << 32 | ino) ^ (uint64_t)fs->vol.now;

	return (seed * GOLDEN_RATIO >> 32) % INT32_MAX + 1;
}

static bool
is_plausible(const struct ffs *fs, const struct inode *inode)
{
	if (inode->mode == 0)
		return inode->size == 0 && inode->blocks == 0;
	return is_inode_type(inode_type(inode)) && inode->size <= max_file_bytes(&fs->vol) &&
	    inode->blocks <= fs->vol.size_bytes / fs->vol.count_bytes;
}

/* Zeros prove nothing; most of the other slots must make sense. */
enum verdict { BLANK, INODES, JUNK };

static enum verdict
judge_block(const struct ffs *fs, uint64_t first_ino)
{
	uint8_t raw[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;
	uint64_t sound = 0;

	if (!device_read(
		fs->vol.uncached, raw, fs->sb.bsize, ffs_inode_offset(fs, first_ino), &ignored))
		return INODES; /* so that the loss is reported */
	if (all_zero(raw, fs->sb.bsize))
		return BLANK;
	for (uint64_t i = 0; i < fs->sb.inopb; i++) {
		struct inode inode;

		inode_decode(&fs->vol, raw + i * fs->vol.inode_bytes, &inode);
		sound += is_plausible(fs, &inode);
	}
	return 2 * sound >= fs->sb.inopb ? INODES : JUNK;
}

/* The count is at least `sure`, and at most `most`. Every maker readies the first block. */
static uint64_t
judge_table(const struct ffs *fs, uint64_t group, uint64_t sure, uint64_t most)
{
	sure = max_u64(sure, fs->sb.inopb);
	for (uint64_t at = sure; at < most; at += fs->sb.inopb) {
		enum verdict verdict = judge_block(fs, group * fs->sb.ipg + at);

		if (verdict == JUNK)
			break;
		if (verdict == INODES)
			sure = at + fs->sb.inopb;
	}
	return sure;
}

static uint64_t
count_ready(const struct ffs *fs, struct group *group, uint64_t index)
{
	const struct group_header *head = &group->head;
	struct fsimg_error ignored;

	if (!group_read(fs, group, index, &ignored) || head->magic != GROUP_MAGIC ||
	    head->cgx != index || head->initediblk % fs->sb.inopb != 0 ||
	    head->initediblk > fs->sb.ipg)
		return judge_table(fs, index, 0, fs->sb.ipg);

	uint64_t last_used = bitmap_find_last(&group->used_inodes, fs->sb.ipg);

	return judge_table(
	    fs, index, head->initediblk, last_used == fs->sb.ipg ? 0 : last_used + 1);
}

bool
group_inodes_ready(struct ffs *fs, uint64_t group, uint64_t *count, struct fsimg_error *err)
{
	struct group scratch;

	*count = fs->how.layout != FFS_UFS2 || group >= fs->groups_present
	    ? fs->sb.ipg
	    : fs->ready_inodes[group];
	if (*count != 0)
		return true;
	if (!group_init(fs, &scratch, err))
		return false;
	*count = count_ready(fs, &scratch, group);
	fs->ready_inodes[group] = (uint32_t)*count;
	group_free(&scratch);
	return true;
}

bool
ffs_read_inode(struct volume *vol, uint64_t ino, struct inode *inode, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);
	uint8_t raw[MAX_INODE_BYTES];
	uint64_t ready;

	if (ino >= vol->inode_limit)
		return fail(err, FSIMG_NOT_FOUND, "inode %" PRIu64 " is out of range", ino);
	if (!group_inodes_ready(fs, ino / fs->sb.ipg, &ready, err))
		return false;
	if (ino < FSIMG_ROOT_INO || ino % fs->sb.ipg >= ready)
		return fail(err, FSIMG_NOT_FOUND, "inode %" PRIu64 " is free", ino);
	if (!device_read(vol->dev, raw, vol->inode_bytes, ffs_inode_offset(fs, ino), err))
		return fail_within(err, "inode %" PRIu64, ino);
	if (ffs_slot_is_free(raw))
		return fail(err, FSIMG_NOT_FOUND, "inode %" PRIu64 " is free", ino);
	ffs_inode_decode(fs, ino, raw, inode);
	return true;
}

bool
ffs_read_any_inode(struct volume *vol, uint64_t ino, struct inode *inode)
{
	struct ffs *fs = ffs_of(vol);
	uint8_t raw[MAX_INODE_BYTES];
	struct fsimg_error ignored;
	uint64_t ready;

	return group_inodes_ready(fs, ino / fs->sb.ipg, &ready, &ignored) &&
	    ino % fs->sb.ipg < ready && ffs_slot_read(fs, ino, raw, inode, &ignored);
}

struct slot_scan {
	struct ffs *fs;
	inode_slot_visitor *visit;
	void *context;
	uint8_t *buffer;
};

/* A bad sector must not take the whole stretch with it. */
static bool
scan_stretch(const struct slot_scan *scan, uint64_t first, uint64_t count, struct fsimg_error *err)
{
	const struct volume *vol = &scan->fs->vol;
	uint64_t offset = ffs_inode_offset(scan->fs, first), size = vol->inode_bytes;
	bool whole = device_read(vol->uncached, scan->buffer, count * size, offset, err);

	for (uint64_t i = sub_capped(FSIMG_ROOT_INO, first); i < count; i++) {
		uint8_t *raw = scan->buffer + i * size;

		if (!whole && !device_read(vol->uncached, raw, size, offset + i * size, err)) {
			error_prefix(err, "inode %" PRIu64, first + i);
			if (!fsimg_is_loss(err))
				return false;
			raw = NULL;
		}
		if (!scan->visit(scan->context, first + i, raw, err))
			return false;
	}
	return true;
}

static bool
scan_group(const struct slot_scan *scan, uint64_t group, struct fsimg_error *err)
{
	const struct volume *vol = &scan->fs->vol;
	uint64_t first = group * scan->fs->sb.ipg, size = vol->inode_bytes;
	uint64_t table = ffs_inode_offset(scan->fs, first), ready;

	if (!group_inodes_ready(scan->fs, group, &ready, err))
		return false;
	ready = min_u64(ready, sub_capped(vol->uncached->size_bytes, table) / size);
	for (uint64_t at = 0; at < ready; at += SCAN_BYTES / size) {
		at = (device_next_data(vol->uncached, table + at * size) - table) / size;
		if (at < ready &&
		    !scan_stretch(scan, first + at, min_u64(ready - at, SCAN_BYTES / size), err))
			return false;
	}
	return true;
}

bool
ffs_scan_slots(struct ffs *fs, inode_slot_visitor *visit, void *context, struct fsimg_error *err)
{
	struct slot_scan scan = {fs, visit, context, allocate(SCAN_BYTES, 1, err)};
	bool ok = scan.buffer != NULL;

	for (uint64_t group = 0; ok && group < fs->groups_present; group++)
		ok = scan_group(&scan, group, err);
	free(scan.buffer);
	return ok;
}

struct inode_scan {
	const struct ffs *fs;
	inode_visitor *visit;
	void *context;
};

static bool
deliver_inode(void *context, uint64_t ino, const uint8_t *raw, struct fsimg_error *err)
{
	const struct inode_scan *scan = context;
	struct inode inode;

	if (raw == NULL)
		return scan->visit(scan->context, ino, NULL, err);
	if (scan->fs->watch_slot != NULL)
		scan->fs->watch_slot(scan->fs->watcher, ino, raw);
	if (ffs_slot_is_free(raw))
		return true;
	ffs_inode_decode(scan->fs, ino, raw, &inode);
	return scan->visit(scan->context, ino, &inode, err);
}

/* It stops where a truncated image does. */
bool
ffs_scan_inodes(struct volume *vol, inode_visitor *visit, void *context, struct fsimg_error *err)
{
	struct inode_scan scan = {ffs_of(vol), visit, context};

	return ffs_scan_slots(ffs_of(vol), deliver_inode, &scan, err);
}
