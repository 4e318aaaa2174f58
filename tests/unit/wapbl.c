/* Journals written by hand: what the kernel's own crash does not happen to hold. */
#include "ffs/wapbl/replay.h"
#include "ffs/write/update.h"
#include "support/ffs_volume.h"
#include "support/memory_device.h"
#include "support/suite.h"
#include "ufs/change.h"

#define RING_START (2 * SECTOR_BYTES)
#define RING_BYTES (16 * SECTOR_BYTES)
#define TAIL (RING_START + 13 * SECTOR_BYTES) /* so that the records wrap */

/* The log lies after the volume. The tests aim it at the boot area, which nothing else writes. */
static struct device *dev;
static struct ffs *fs;
static enum byte_order order;
static uint64_t head;

static void
start(int variant)
{
	struct device *fixture = fixture_device("ffs/ufs2-quota.img");

	dev = memory_device(fixture->size_bytes + RING_START + RING_BYTES);
	memcpy(memory_device_bytes(dev), memory_device_bytes(fixture), fixture->size_bytes);
	device_close(fixture);
	fs = open_ffs(dev);
	order = variant == 0 ? LITTLE : BIG;
	head = TAIL;
}

static void
finish(void)
{
	volume_close(&fs->vol);
	device_close(dev);
}

static uint8_t *
log_bytes(void)
{
	return memory_device_bytes(dev) + fs->vol.size_bytes;
}

static uint8_t *
next_sector(void)
{
	uint8_t *sector = log_bytes() + head;

	head = RING_START + (head - RING_START + SECTOR_BYTES) % RING_BYTES;
	return sector;
}

static uint8_t *
add_record(enum wapbl_type type, uint64_t data_sectors)
{
	uint8_t *raw = next_sector();

	put32(raw, order, type);
	put32(raw + 4, order, (1 + data_sectors) * SECTOR_BYTES);
	put32(raw + 8, order, 1);
	return raw;
}

/* With a `fill` of 0, revokes. */
static uint8_t *
add_range(uint64_t sector, uint64_t count, int fill)
{
	uint8_t *raw =
	    fill == 0 ? add_record(WAPBL_REVOCATIONS, 0) : add_record(WAPBL_BLOCKS, count);

	put64(raw + 16, order, sector);
	put32(raw + 28, order, count * SECTOR_BYTES);
	for (uint64_t i = 0; fill != 0 && i < count; i++)
		memset(next_sector(), fill, SECTOR_BYTES);
	return raw;
}

static void
add_unlinked(uint64_t ino, bool starts_list)
{
	uint8_t *raw = add_record(WAPBL_INODES, 0);

	put32(raw + 12, order, starts_list);
	put32(raw + 16, order, ino);
	put32(raw + 20, order, inode_mode(FSIMG_REGULAR, 0600));
}

/* The older header, which comes first, says that the log is empty. */
static void
crash(void)
{
	const uint64_t locators[] = {
	    fs->sb.size * fs->sb.fsize / SECTOR_BYTES, 18, SECTOR_BYTES, 0};
	struct wapbl_header header = {.type = WAPBL_HEADER,
	    .version = 1,
	    .log_dev_bshift = 9,
	    .circ_off = RING_START,
	    .circ_size = RING_BYTES};

	record_encode(&wapbl_header_record, (struct encoding){0, order}, &header, log_bytes());
	header.generation = 1;
	header.tail = TAIL;
	header.head = head;
	record_encode(
	    &wapbl_header_record, (struct encoding){0, order}, &header, log_bytes() + SECTOR_BYTES);
	for (size_t i = 0; i < COUNT_OF(locators); i++)
		fs->sb.journallocs[i] =
		    order == fs->how.order ? locators[i] : __builtin_bswap64(locators[i]);
	fs->sb.journal_version = JOURNAL_VERSION;
	fs->sb.journal_location = JOURNAL_AFTER;
	fs->sb.flags |= FS_DOWAPBL;
	fs->sb.clean = 2;
	ok(ffs_primary_write(fs, &error));
	volume_close(&fs->vol);
	fs = open_ffs(dev);
}

static void
assert_sectors(const char *fills, size_t count)
{
	for (size_t i = 0; i < count * SECTOR_BYTES; i++)
		ok(memory_device_bytes(dev)[i] == (uint8_t)fills[i / SECTOR_BYTES]);
}

START_TEST(later_records_replace_and_revoke_earlier_ones)
{
	struct ffs_replay result;

	start(_i);
	add_range(0, 4, 'a');
	add_range(1, 1, 'b');
	add_range(2, 2, 0);
	add_range(3, 1, 'c');
	crash();
	fails_with(FSIMG_BUSY, ffs_begin_changes(fs, FFS_EDIT, &error));
	ok(ffs_roll_forward(fs, &result, &error));
	assert_sectors("ab\0c", 4);
	volume_close(&fs->vol);
	fs = open_ffs(dev);
	ck_assert(!wapbl_is_active(fs) && fs->sb.clean == FS_ISCLEAN);
	finish();
}
END_TEST

static uint64_t
make_unlinked(void)
{
	static const char data[20000];
	struct inode *file =
	    file_create(&fs->vol, FSIMG_ROOT_INO, inode_mode(FSIMG_REGULAR, 0600), &error);

	ok(file != NULL && content_write(&fs->vol, file, data, sizeof(data), 0, &error));

	uint64_t ino = file->inumber;

	ok(stage_checkpoint(&fs->vol, &error));
	return ino;
}

START_TEST(only_the_last_list_of_inodes_is_freed)
{
	struct ffs_replay result;
	struct inode inode;

	start(_i);
	ok(ffs_begin_changes(fs, FFS_EDIT, &error));

	uint64_t forgotten = make_unlinked();
	struct ffs_counts before = fs->sb.cstotal;
	uint64_t listed = make_unlinked();

	add_unlinked(forgotten, false);
	add_unlinked(listed, true);
	add_unlinked(FSIMG_ROOT_INO, false);
	crash();
	ok(ffs_roll_forward(fs, &result, &error));
	ck_assert_uint_eq(result.freed_inodes, 1);
	ok(inode_read(&fs->vol, forgotten, &inode, &error));
	fails_with(FSIMG_NOT_FOUND, inode_read(&fs->vol, listed, &inode, &error));
	ck_assert_mem_eq(&fs->sb.cstotal, &before, sizeof(before));
	finish();
}
END_TEST

START_TEST(a_bad_record_stops_the_whole_replay)
{
	static const size_t fields[] = {0, 4, 8, 16, 28}; /* type, length, count, address, size */
	struct ffs_replay result;

	start(0);
	add_range(0, 1, 'a');
	put32(add_range(1, 1, 'b') + fields[_i], order, 0x7fff0000);
	crash();
	fails_with(FSIMG_DAMAGED, ffs_roll_forward(fs, &result, &error));
	ok(ffs_replay_for_reading(fs, &error));
	ck_assert(fs->vol.outdated && !fs->vol.replayed);
	assert_sectors("\0", 2);
	finish();
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, later_records_replace_and_revoke_earlier_ones, 0, 2);
	tcase_add_loop_test(cases, only_the_last_list_of_inodes_is_freed, 0, 2);
	tcase_add_loop_test(cases, a_bad_record_stops_the_whole_replay, 0, 5);
}
