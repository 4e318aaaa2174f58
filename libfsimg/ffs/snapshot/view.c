#include "ffs/snapshot/view.h"

#include "ufs/blockmap.h"

#define NOT_KEPT UINT64_MAX

struct snapshot_device {
	struct device dev;
	struct volume *live;
	struct inode file;
	bool owns_live, adds_up;
};

static struct snapshot_device *
device_of(const struct volume *view)
{
	return (struct snapshot_device *)view->uncached;
}

/* A snapshot is born with all of its indirect blocks, so to lack one is damage, and no hole. */
static bool
find_pointer(const struct snapshot_device *snapshot, int64_t lbn, struct block *block,
    struct fsimg_error *err)
{
	struct volume *live = snapshot->live;
	struct pointer_home home;
	struct block parent;

	if (!block_find(live, &snapshot->file, lbn, block, err))
		return false;
	if (block->addr != 0)
		return true;
	if (!pointer_home(live, lbn, &home, err))
		return false;
	if (home.in_inode)
		return true;
	return block_find(live, &snapshot->file, home.parent_lbn, &parent, err) &&
	    (addr_in_range(live, parent.addr, parent.size_bytes) ||
		fail(err, FSIMG_DAMAGED, "an indirect block is missing"));
}

/* Where the live volume has the byte that the snapshot has at `offset`; or NOT_KEPT. */
static bool
locate(const struct snapshot_device *snapshot, uint64_t offset, uint64_t *place,
    struct fsimg_error *err)
{
	struct volume *live = snapshot->live;
	const struct ffs_super *sb = &ffs_of(live)->sb;
	struct block block;

	if (!find_pointer(snapshot, (int64_t)(offset / live->block_bytes), &block, err))
		return fail_within(err, "the snapshot's map");
	if (block.addr == 0)
		*place = offset;
	else if (addr_is_placeholder(live, &snapshot->file, block.addr))
		*place = NOT_KEPT;
	else if (ffs_run_is_data(sb, (struct frag_run){block.addr, sb->frag}))
		*place = addr_offset(live, block.addr) + offset % live->block_bytes;
	else
		return fail(err, FSIMG_DAMAGED,
		    "the snapshot's map has the impossible address %" PRId64, (int64_t)block.addr);
	return true;
}

/* The same, and how many of `*length` bytes follow it there. */
static bool
locate_run(const struct snapshot_device *snapshot, uint64_t offset, uint64_t *place,
    uint64_t *length, struct fsimg_error *err)
{
	uint64_t block_bytes = snapshot->live->block_bytes, next;
	uint64_t run = block_bytes - offset % block_bytes;

	if (!locate(snapshot, offset, place, err))
		return false;
	while (*place != NOT_KEPT && run < *length && locate(snapshot, offset + run, &next, err) &&
	    next == *place + run)
		run += block_bytes;
	*length = min_u64(*length, run);
	return true;
}

/* What was not kept reads as zeros, as from a kernel. */
static bool
read_through(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	for (uint64_t done = 0, run, place; done < length; done += run) {
		uint8_t *to = (uint8_t *)buffer + done;

		run = length - done;
		if (!locate_run((struct snapshot_device *)dev, offset + done, &place, &run, err))
			return false;
		if (place == NOT_KEPT)
			memset(to, 0, run);
		else if (!device_read(dev->below, to, run, place, err))
			return false;
	}
	return true;
}

/* A hole of the image says nothing of what the snapshot has there. */
static uint64_t
next_data(struct device *dev, uint64_t offset)
{
	(void)dev;
	return offset;
}

static void
release(struct device *dev)
{
	struct snapshot_device *snapshot = (struct snapshot_device *)dev;

	if (snapshot->owns_live)
		volume_close(snapshot->live);
}

static bool
vouch(struct volume *view, const struct inode *owner, const struct block *block,
    struct fsimg_error *err)
{
	uint64_t place;

	return (locate(device_of(view), addr_offset(view, block->addr), &place, err) &&
		   (place != NOT_KEPT ||
		       fail(err, FSIMG_DAMAGED, "the snapshot has not kept it"))) ||
	    fail_within(err, "block %" PRId64 " of inode %" PRIu64, block->lbn, owner->inumber);
}

static uint64_t
true_offset(struct volume *view, uint64_t disk_offset)
{
	struct fsimg_error ignored;
	uint64_t place;

	return locate(device_of(view), disk_offset, &place, &ignored) && place != NOT_KEPT ? place
											   : 0;
}

/* A pointer that was wiped out means "unchanged", so only the inode's count can tell of it. */
static bool
pointers_add_up(struct volume *live, const struct inode *file)
{
	struct block_cursor cursor;
	struct block block;
	uint64_t bytes = 0;

	block_cursor_all(&cursor, live, file);
	for (enum block_event event; (event = block_next(&cursor, &block)) != BLOCK_END;) {
		/* What lies beneath is lost, and the rest has no sum to meet. */
		if (event == BLOCK_LOST)
			return true;
		if (!addr_is_placeholder(live, file, block.addr))
			bytes += block.size_bytes;
	}
	return bytes / live->count_bytes >= file->blocks;
}

bool
snapshot_inode(struct volume *live, uint64_t serial, struct inode *inode, struct fsimg_error *err)
{
	uint64_t ino = ffs_of(live)->sb.snapinum[serial - 1];

	if (!inode_read_linked(live, ino, inode, err))
		return fail_within(err, "snapshot %" PRIu64, serial);
	if (!inode_is_snapshot(live, inode) || inode->size == 0)
		return fail(err, FSIMG_DAMAGED,
		    "the superblock lists inode %" PRIu64 " as a snapshot, which it is not", ino);
	return (inode->flags & FSIMG_SF_SNAPINVAL) == 0 ||
	    fail(err, FSIMG_DAMAGED, "snapshot %" PRIu64 " was never finished", serial);
}

struct volume *
snapshot_open(struct volume *live, uint64_t serial, struct fsimg_error *err)
{
	static const struct device_ops ops = {
	    .read = read_through, .next_data = next_data, .close = release};
	const struct fsimg_open_options options = {.listener = live->listener, .tolerant = true};
	struct snapshot_device *snapshot = device_new(sizeof(*snapshot), &ops, live->uncached, err);
	struct volume *view = NULL;

	if (snapshot == NULL)
		return NULL;
	snapshot->live = live;
	snapshot->dev.size_bytes = volume_real_bytes(live);
	if (snapshot_inode(live, serial, &snapshot->file, err) &&
	    (view = ffs_open(&snapshot->dev, &options, err)) == NULL) {
		error_prefix(err, "snapshot %" PRIu64, serial);
		if (err->code == FSIMG_NOT_A_VOLUME)
			err->code = FSIMG_DAMAGED;
	}
	if (view == NULL) {
		device_close(&snapshot->dev);
		return NULL;
	}
	snapshot->adds_up = pointers_add_up(live, &snapshot->file);
	view->snapshot = serial;
	view->vouch = vouch;
	view->true_offset = true_offset;
	view->outdated = live->outdated;
	view->half_written = live->half_written;
	return view;
}

void
snapshot_close(struct volume *view)
{
	struct device *dev = view == NULL ? NULL : view->uncached;

	volume_close(view);
	device_close(dev);
}

struct device *
snapshot_adopt_live(struct volume *view)
{
	device_of(view)->owns_live = true;
	return view->uncached;
}

struct volume *
snapshot_live(struct volume *vol)
{
	return vol->snapshot == 0 ? vol : device_of(vol)->live;
}

bool
snapshot_is_trusted(const struct volume *vol, struct fsimg_error *err)
{
	return vol->snapshot == 0 || device_of(vol)->adds_up ||
	    fail(err, FSIMG_DAMAGED,
		"the snapshot has lost some of its pointers, so this may be of a later time");
}
