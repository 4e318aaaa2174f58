#include "lfs/ifile.h"

#include "io/read_batch.h"
#include "ufs/blockmap.h"
#include "ufs/stage.h"

#define MAX_RECORD_BYTES 48
#define LFS32_INUMBER_AT 4
#define LFS64_INUMBER_AT 240

uint64_t
inode_slot_number(const struct lfs *fs, const uint8_t *block, uint64_t slot)
{
	const uint8_t *raw = block + slot * fs->vol.inode_bytes;

	return fs->how.layout == LFS_64 ? get64(raw + LFS64_INUMBER_AT, fs->how.order)
					: get32(raw + LFS32_INUMBER_AT, fs->how.order);
}

bool
inode_block_find(const struct lfs *fs, const uint8_t *block, uint64_t addr, uint64_t ino,
    struct inode *inode, struct fsimg_error *err)
{
	for (uint64_t slot = fs->inodes_per_block; slot-- > 0;) {
		if (inode_slot_number(fs, block, slot) == ino) {
			inode_decode(&fs->vol, block + slot * fs->vol.inode_bytes, inode);
			inode->disk_offset =
			    addr_offset(&fs->vol, addr) + slot * fs->vol.inode_bytes;
			return true;
		}
	}
	return fail(err, FSIMG_DAMAGED, "inode %" PRIu64 " is missing from its block at %" PRIu64,
	    ino, addr);
}

static bool
inode_addr_is_sound(const struct lfs *fs, uint64_t addr, uint64_t ino, struct fsimg_error *err)
{
	return addr_in_range(&fs->vol, addr, fs->inode_block_bytes) ||
	    fail(err, FSIMG_DAMAGED, "inode %" PRIu64 " has the impossible address %" PRId64, ino,
		(int64_t)addr);
}

bool
inode_read_at(
    struct lfs *fs, uint64_t addr, uint64_t ino, struct inode *inode, struct fsimg_error *err)
{
	uint8_t block[MAX_BLOCK_BYTES];

	if (!inode_addr_is_sound(fs, addr, ino, err))
		return false;
	if (!device_read(
		fs->vol.dev, block, fs->inode_block_bytes, addr_offset(&fs->vol, addr), err))
		return fail_within(err, "inode %" PRIu64, ino);
	return inode_block_find(fs, block, addr, ino, inode, err);
}

bool
ifile_open(struct lfs *fs, uint64_t addr, struct fsimg_error *err)
{
	struct inode ifile;

	if (!inode_read_at(fs, addr, IFILE_INO, &ifile, err))
		return fail_within(err, "the Ifile");

	uint64_t blocks = ifile.size / fs->vol.block_bytes;

	if (inode_type(&ifile) != FSIMG_REGULAR || blocks <= fs->entries_lbn ||
	    ifile.size > volume_real_bytes(&fs->vol))
		return fail(err, FSIMG_DAMAGED, "the Ifile has an impossible mode or size");
	fs->ifile = ifile;
	fs->has_ifile = true;
	fs->vol.inode_limit = (blocks - fs->entries_lbn) * fs->entries_per_block;
	return true;
}

const struct inode *
ifile_inode(const struct lfs *fs)
{
	const struct inode *staged = staged_inode(&fs->vol, IFILE_INO);

	return staged != NULL ? staged : &fs->ifile;
}

struct ifile_place
seguse_place(const struct lfs *fs, uint64_t segment)
{
	return (struct ifile_place){(int64_t)(fs->seguse_lbn + segment / fs->seguses_per_block),
	    segment % fs->seguses_per_block * seguse_record.size_bytes[fs->how.layout]};
}

struct ifile_place
ifile_entry_place(const struct lfs *fs, uint64_t ino)
{
	return (struct ifile_place){(int64_t)(fs->entries_lbn + ino / fs->entries_per_block),
	    ino % fs->entries_per_block * ifile_entry_record.size_bytes[fs->how.layout]};
}

static bool
ifile_read(
    struct lfs *fs, struct ifile_place place, uint8_t *raw, size_t length, struct fsimg_error *err)
{
	const struct inode *ifile = ifile_inode(fs);
	struct block block;

	if (!fs->has_ifile)
		return fail(err, FSIMG_DAMAGED, "the Ifile is lost");
	if (!block_find(&fs->vol, ifile, place.lbn, &block, err))
		return fail_within(err, "the Ifile");
	if (block.addr == 0 ||
	    (block.addr == ADDR_UNWRITTEN && staged_data(&fs->vol, IFILE_INO, place.lbn) == NULL))
		return fail(
		    err, FSIMG_DAMAGED, "block %" PRId64 " of the Ifile is missing", place.lbn);
	return block_read(&fs->vol, ifile, &block, raw, length, place.offset, err) ||
	    fail_within(err, "the Ifile");
}

bool
cleaner_info_get(struct lfs *fs, struct cleaner_info *info, struct fsimg_error *err)
{
	uint8_t raw[MAX_RECORD_BYTES];

	if (!ifile_read(fs, (struct ifile_place){0, 0}, raw,
		cleaner_info_record.size_bytes[fs->how.layout], err))
		return false;
	record_decode(&cleaner_info_record, fs->how, raw, info);
	return true;
}

bool
seguse_get(struct lfs *fs, uint64_t segment, struct seguse *use, struct fsimg_error *err)
{
	uint8_t raw[MAX_RECORD_BYTES];

	if (segment >= fs->segment_count)
		return fail(err, FSIMG_DAMAGED, "an address lies outside every segment");
	if (!ifile_read(
		fs, seguse_place(fs, segment), raw, seguse_record.size_bytes[fs->how.layout], err))
		return false;
	seguse_decode(fs->how, raw, use);
	return true;
}

bool
ifile_entry_get(struct lfs *fs, uint64_t ino, struct ifile_entry *entry, struct fsimg_error *err)
{
	uint8_t raw[MAX_RECORD_BYTES];

	if (fs->has_ifile && ino >= fs->vol.inode_limit)
		return fail(err, FSIMG_NOT_FOUND, "there is no inode %" PRIu64, ino);
	if (!ifile_read(fs, ifile_entry_place(fs, ino), raw,
		ifile_entry_record.size_bytes[fs->how.layout], err))
		return false;
	ifile_entry_decode(fs->how, raw, entry);
	return true;
}

/* The block of a table that a scan has reached. */
struct table_block {
	bool is_read;
	struct fsimg_error why;
	uint8_t data[MAX_BLOCK_BYTES];
};

/* The bytes of the next record, or NULL with the cause in `err`. */
static const uint8_t *
table_next(
    struct lfs *fs, struct table_block *block, struct ifile_place place, struct fsimg_error *err)
{
	if (place.offset == 0)
		block->is_read =
		    ifile_read(fs, place, block->data, fs->vol.block_bytes, &block->why);
	if (!block->is_read)
		*err = block->why;
	return block->is_read ? block->data + place.offset : NULL;
}

bool
seguse_scan(struct lfs *fs, seguse_visitor *visit, void *context, struct fsimg_error *err)
{
	struct table_block block;

	if (!fs->has_ifile)
		return fail(err, FSIMG_DAMAGED, "the Ifile is lost");
	block.is_read = false;
	for (uint64_t segment = 0; segment < fs->segment_count; segment++) {
		const uint8_t *raw = table_next(fs, &block, seguse_place(fs, segment), err);
		struct seguse use;

		if (raw != NULL)
			seguse_decode(fs->how, raw, &use);
		if (!visit(context, segment, raw == NULL ? NULL : &use, err))
			return false;
	}
	return true;
}

bool
ifile_entry_scan(struct lfs *fs, ifile_entry_visitor *visit, void *context, struct fsimg_error *err)
{
	struct table_block block;

	if (!fs->has_ifile)
		return fail(err, FSIMG_DAMAGED, "the Ifile is lost");
	block.is_read = false;
	for (uint64_t ino = 0; ino < fs->vol.inode_limit; ino++) {
		const uint8_t *raw = table_next(fs, &block, ifile_entry_place(fs, ino), err);
		struct ifile_entry entry;

		if (raw != NULL)
			ifile_entry_decode(fs->how, raw, &entry);
		if (!visit(context, ino, raw == NULL ? NULL : &entry, err))
			return false;
	}
	return true;
}

bool
lfs_read_inode(struct volume *vol, uint64_t ino, struct inode *inode, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	struct ifile_entry entry;

	if (ino == IFILE_INO && fs->has_ifile) {
		*inode = fs->ifile;
		return true;
	}
	if (!ifile_entry_get(fs, ino, &entry, err))
		return false;
	if (ino < FSIMG_ROOT_INO || ifile_entry_is_free(&entry))
		return fail(err, FSIMG_NOT_FOUND, "inode %" PRIu64 " is free", ino);
	if (!inode_read_at(fs, entry.daddr, ino, inode, err))
		return false;
	if (fs->how.layout != LFS_V1) {
		inode->atime = entry.atime_sec;
		inode->atimensec = entry.atime_nsec;
	}
	return true;
}

struct inode_scan {
	struct lfs *fs;
	inode_visitor *visit;
	void *context;
	request_list requests;
};

static bool
request_inode(void *context, uint64_t ino, const struct ifile_entry *entry, struct fsimg_error *err)
{
	struct inode_scan *scan = context;
	const struct lfs *fs = scan->fs;

	if (ino < FSIMG_ROOT_INO || (entry != NULL && ifile_entry_is_free(entry)))
		return true;
	if (staged_inode(&fs->vol, ino) != NULL)
		return scan->visit(scan->context, ino, staged_inode(&fs->vol, ino), err);
	if (entry == NULL || !inode_addr_is_sound(fs, entry->daddr, ino, err))
		return scan->visit(scan->context, ino, NULL, err);

	uint64_t offset = addr_offset(&fs->vol, entry->daddr);

	if (scan->requests.count > 0) {
		struct request *last = &scan->requests.items[scan->requests.count - 1];

		if (last->offset == offset && last->tag + last->further_tags + 1 == ino &&
		    last->further_tags < fs->inodes_per_block) {
			last->further_tags++;
			return true;
		}
	}
	return vector_push(&scan->requests,
	    ((struct request){offset, (uint32_t)fs->inode_block_bytes, .tag = ino}), err);
}

static bool
deliver_inode(
    void *context, const struct request *request, const uint8_t *data, struct fsimg_error *err)
{
	const struct inode_scan *scan = context;
	struct inode inode;
	bool found = data != NULL &&
	    inode_block_find(
		scan->fs, data, lfs_addrs(scan->fs, request->offset), request->tag, &inode, err);

	return scan->visit(scan->context, request->tag, found ? &inode : NULL, err);
}

/*
 * The Ifile comes first, then what is staged. Access times are those of the inodes, not the newer
 * ones of the map.
 */
bool
lfs_scan_inodes(struct volume *vol, inode_visitor *visit, void *context, struct fsimg_error *err)
{
	struct inode_scan scan = {.fs = lfs_of(vol), .visit = visit, .context = context};
	bool ok = (!scan.fs->has_ifile || visit(context, IFILE_INO, ifile_inode(scan.fs), err)) &&
	    ifile_entry_scan(scan.fs, request_inode, &scan, err) &&
	    batch_read(vol->uncached, &scan.requests, deliver_inode, &scan, err);

	free(scan.requests.items);
	return ok;
}
