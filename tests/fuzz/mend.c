/* Without its checksums mended, most damage would be turned away at the door. */
#include "disk/layout.h"
#include "ffs/inodes.h"
#include "ffs/super.h"
#include "fuzz/harness.h"
#include "fuzz/seed.h"
#include "lfs/log/cursor.h"
#include "lfs/super.h"

#include <sys/mman.h>
#include <zlib.h>

struct mending {
	const struct fuzz_case *fuzz_case;
	struct device *file;
	uint8_t *bytes; /* the file, mapped */
};

/* NULL unless all of it is within the file. */
static uint8_t *
bytes_at(const struct mending *mending, uint64_t offset, uint64_t length)
{
	return fits_within(offset, length, mending->file->size_bytes) ? mending->bytes + offset
								      : NULL;
}

static void
put_crc(const struct mending *mending, uint8_t *to, uint64_t offset, uint64_t length)
{
	const uint8_t *bytes = bytes_at(mending, offset, length);

	if (bytes != NULL)
		put32(to, LITTLE, crc32_z(0, bytes, length));
}

/* The offsets are those of lfstool-undo(5). */
static void
mend_journal(const struct mending *mending)
{
	enum { FINGERPRINTS_AT = 3 * SECTOR_BYTES, FINGERPRINT_BYTES = 20, RECORD_HEAD_BYTES = 28 };
	enum { OLD_IS_ZERO = 0x4, NEW_IS_ZERO = 0x8 };
	uint64_t fingerprint_bytes =
	    get32(mending->bytes + 12, LITTLE) * (uint64_t)FINGERPRINT_BYTES;
	uint64_t at = FINGERPRINTS_AT + fingerprint_bytes, stored_bytes;

	put_crc(mending, mending->bytes + 48, FINGERPRINTS_AT, fingerprint_bytes);
	for (uint64_t sector = 0; sector < FINGERPRINTS_AT; sector += SECTOR_BYTES)
		put_crc(
		    mending, mending->bytes + sector + SECTOR_BYTES - 4, sector, SECTOR_BYTES - 4);
	for (uint8_t *record; (record = bytes_at(mending, at, RECORD_HEAD_BYTES)) != NULL;
	     at += stored_bytes) {
		uint64_t flags = get32(record + 4, LITTLE), length = get32(record + 24, LITTLE);

		stored_bytes = RECORD_HEAD_BYTES + (flags & OLD_IS_ZERO ? 0 : length) +
		    (flags & NEW_IS_ZERO ? 0 : length);
		put_crc(mending, record, at + 4, stored_bytes - 4);
	}
}

static void
mend_gpt(const struct mending *mending, uint64_t offset, uint64_t sector_bytes)
{
	uint8_t *header = bytes_at(mending, offset, SECTOR_BYTES);

	if (header == NULL || memcmp(header, GPT_MAGIC, strlen(GPT_MAGIC)) != 0)
		return;
	put_crc(mending, header + GPT_ENTRIES_CRC,
	    mul_capped(get64(header + GPT_ENTRIES_LBA, LITTLE), sector_bytes),
	    (uint64_t)get32(header + GPT_ENTRY_COUNT, LITTLE) *
		get32(header + GPT_ENTRY_SIZE, LITTLE));
	put32(header + GPT_HEADER_CRC, LITTLE, 0);
	put_crc(mending, header + GPT_HEADER_CRC, offset, get32(header + GPT_HEADER_SIZE, LITTLE));
}

static void
mend_disklabel(const struct mending *mending, uint64_t offset, enum byte_order order)
{
	uint8_t *label = bytes_at(mending, offset, SECTOR_BYTES);

	if (label == NULL || get32(label, order) != LABEL_MAGIC)
		return;

	size_t count =
	    min_u64(get16(label + LABEL_COUNT, order), (SECTOR_BYTES - LABEL_TABLE) / PART_BYTES);

	put16(label + LABEL_CHECKSUM, order, 0);
	put16(label + LABEL_CHECKSUM, order, label_checksum(label, count, order));
}

/* What is known by its magic number, wherever it lies. */
static void
mend_sector(const struct mending *mending, uint64_t offset)
{
	uint8_t *raw = bytes_at(mending, offset, SECTOR_BYTES);
	struct lfs_super sb;
	struct encoding how;

	if (raw != NULL && lfs_super_recognise(raw, &how)) {
		record_decode(&lfs_super_record, how, raw, &sb);
		lfs_super_encode(&sb, how, raw);
	}
	mend_disklabel(mending, offset, LITTLE);
	mend_disklabel(mending, offset, BIG);
}

static uint16_t
datasum_of_partial(
    const struct mending *mending, const struct lfs *fs, const struct partial *partial)
{
	uint16_t sum = 0;

	for (size_t i = 0; i < partial->block_count + partial->inode_block_count; i++) {
		uint64_t addr = i < partial->block_count
		    ? partial->blocks[i].block.addr
		    : partial->inode_blocks[i - partial->block_count];
		const uint8_t *block = bytes_at(mending, addr_offset(&fs->vol, addr), SECTOR_BYTES);

		sum ^= block == NULL ? 0 : datasum_of(fs, block);
	}
	return sum;
}

/* A summary must have its own checksum right before the cursor will say where its blocks are. */
static void
mend_segment(const struct mending *mending, struct log_cursor *cursor, uint64_t segment)
{
	const struct lfs *fs = cursor->fs;

	for (uint64_t addr = segment_log_start(fs, segment); addr < segment_end(fs, segment);
	     addr = cursor->partial.end) {
		uint8_t *raw = bytes_at(mending, addr_offset(&fs->vol, addr), fs->summary_bytes);
		struct summary summary;

		if (raw == NULL)
			return;
		record_decode(&summary_record, fs->how, raw, &summary);
		if (summary.magic != SUMMARY_MAGIC)
			return;
		summary_seal(fs, raw, (uint16_t)summary.datasum);
		if (!log_read(cursor, addr))
			return;
		summary_seal(fs, raw, datasum_of_partial(mending, fs, &cursor->partial));
	}
}

static void
mend_log(const struct mending *mending, const struct lfs_super_copy *super)
{
	struct lfs *fs = lfs_new(mending->file, super, &(struct fsimg_listener){0}, &error);
	struct log_cursor cursor;

	require(fs != NULL && log_cursor_open(&cursor, fs, &error));
	for (size_t i = 0; i < mending->fuzz_case->patch_count; i++) {
		uint64_t segment =
		    segment_of(fs, lfs_addrs(fs, mending->fuzz_case->patches[i].offset));

		if (segment < fs->segment_count)
			mend_segment(mending, &cursor, segment);
	}
	log_cursor_close(&cursor);
	volume_close(&fs->vol);
}

/* Does nothing unless `offset` lies in one of `count` records from `start`. */
static void
mend_hash(const struct mending *mending, enum byte_order order, uint64_t offset, uint64_t start,
    uint64_t count, uint64_t record_bytes, size_t hash_at)
{
	uint64_t index = (offset - start) / record_bytes;
	uint8_t *raw = bytes_at(mending, start + index * record_bytes, record_bytes);

	if (offset >= start && index < count && raw != NULL)
		put32(raw + hash_at, order, ffs_check_hash(raw, record_bytes, hash_at));
}

static void
mend_hashes(const struct mending *mending, const struct ffs_super_copy *super, uint64_t offset)
{
	const struct ffs_super *sb = &super->sb;
	enum byte_order order = super->how.order;
	uint64_t group = offset / sb->fsize / sb->fpg;

	mend_hash(mending, order, offset, super->disk_offset, 1, sb->sbsize, SUPER_HASH_AT);
	mend_hash(
	    mending, order, offset, group_super_offset(sb, group), 1, sb->sbsize, SUPER_HASH_AT);
	mend_hash(
	    mending, order, offset, group_header_offset(sb, group), 1, sb->cgsize, GROUP_HASH_AT);
	mend_hash(mending, order, offset, (group_start(sb, group) + sb->iblkno) * sb->fsize,
	    sb->ipg, MAX_INODE_BYTES, INODE_HASH_AT);
}

/* The geometry is the seed's, whatever the patches have made of it. */
static void
mend_image(const struct mending *mending, const struct seed *seed)
{
	struct lfs_super_copy lfs;
	struct ffs_super_copy ffs;

	lfs_super_read(seed->file, LFS_PAD_BYTES, &lfs);
	ffs_super_read(seed->file, UFS2_SUPER_AT, &ffs);
	if (lfs.fault == NULL)
		mend_log(mending, &lfs);
	for (size_t i = 0; i < mending->fuzz_case->patch_count; i++) {
		uint64_t offset = mending->fuzz_case->patches[i].offset;

		mend_sector(mending, offset / SECTOR_BYTES * SECTOR_BYTES);
		if (ffs.fault == NULL && ffs_has_hash(&ffs.sb, CK_INODE))
			mend_hashes(mending, &ffs, offset);
	}
	for (uint64_t bytes = SECTOR_BYTES; bytes <= LARGE_SECTOR_BYTES; bytes *= 8) {
		mend_gpt(mending, bytes, bytes);
		mend_gpt(mending, mending->file->size_bytes - bytes, bytes);
	}
}

void
mend_checksums(const struct fuzz_case *fuzz_case, const struct seed *seed, struct device *file)
{
	struct mending mending = {fuzz_case, file,
	    mmap(NULL, file->size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_device_fd(file),
		0)};

	require(mending.bytes != MAP_FAILED);
	if (seed_is_journal(seed))
		mend_journal(&mending);
	else
		mend_image(&mending, seed);
	munmap(mending.bytes, file->size_bytes);
}
