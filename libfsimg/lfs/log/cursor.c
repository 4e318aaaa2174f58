#include "lfs/log/cursor.h"

#define SUMSUM_BYTES 4
#define VERIFY_BYTES (64 * KIB)

bool
log_cursor_open(struct log_cursor *cursor, struct lfs *fs, struct fsimg_error *err)
{
	struct partial *partial = &cursor->partial;
	uint64_t most = fs->summary_bytes / fs->vol.pointer_bytes;

	*cursor = (struct log_cursor){.fs = fs};
	partial->raw = allocate(fs->summary_bytes, 1, err);
	partial->blocks = allocate(most, sizeof(*partial->blocks), err);
	partial->inode_blocks = allocate(most, sizeof(*partial->inode_blocks), err);
	if (partial->raw != NULL && partial->blocks != NULL && partial->inode_blocks != NULL)
		return true;
	log_cursor_close(cursor);
	return false;
}

void
log_cursor_close(struct log_cursor *cursor)
{
	free(cursor->partial.raw);
	free(cursor->partial.blocks);
	free(cursor->partial.inode_blocks);
	cursor->partial = (struct partial){0};
}

static uint16_t
sumsum_of(const struct lfs *fs, const uint8_t *raw)
{
	return lfs_checksum(raw + SUMSUM_BYTES, fs->summary_bytes - SUMSUM_BYTES, fs->how.order);
}

void
summary_seal(const struct lfs *fs, uint8_t *raw, uint16_t datasum)
{
	put32(raw + SUMSUM_BYTES, fs->how.order, datasum);
	put32(raw, fs->how.order, sumsum_of(fs, raw));
}

/* Inode blocks lie between the FINFOs' blocks, wherever their addresses meet the running one. */
static void
pass_inode_blocks(const struct lfs *fs, struct partial *partial, size_t *passed)
{
	while (*passed < partial->inode_block_count &&
	    partial->inode_blocks[*passed] == partial->end) {
		partial->end += lfs_addrs(fs, fs->inode_block_bytes);
		++*passed;
	}
}

/* Gives each listed block its address. Returns what is wrong, or NULL. */
static const char *
locate_blocks(const struct lfs *fs, struct partial *partial)
{
	const struct volume *vol = &fs->vol;
	uint64_t at = summary_record.size_bytes[fs->how.layout],
		 header = finfo_record.size_bytes[fs->how.layout];
	uint64_t slots = fs->summary_bytes / vol->pointer_bytes;
	uint64_t inode_blocks = div_up(partial->summary.ninos, fs->inodes_per_block);
	uint64_t limit = sub_capped(slots, inode_blocks) * vol->pointer_bytes;
	size_t passed = 0;

	if (at > limit)
		return "counts more inodes than it has room for";
	partial->inode_block_count = inode_blocks;
	for (size_t i = 0; i < inode_blocks; i++)
		partial->inode_blocks[i] = pointer_get(vol, partial->raw, slots - 1 - i);
	partial->block_count = 0;
	partial->end = partial->addr + lfs_addrs(fs, fs->summary_bytes);

	for (uint64_t n = 0; n < partial->summary.nfinfo; n++) {
		struct finfo finfo;

		if (at + header > limit)
			return "is overfull";
		finfo_decode(fs->how, partial->raw + at, &finfo);
		at += header;
		if (at + finfo.nblocks * vol->pointer_bytes > limit)
			return "is overfull";
		if (finfo.nblocks > 0 &&
		    (finfo.lastlength == 0 || finfo.lastlength > vol->block_bytes ||
			finfo.lastlength % vol->addr_bytes != 0))
			return "gives a block an impossible length";
		pass_inode_blocks(fs, partial, &passed);
		for (uint64_t i = 0; i < finfo.nblocks; i++) {
			struct block block = {(int64_t)pointer_get(vol, partial->raw + at, i),
			    partial->end,
			    i + 1 == finfo.nblocks ? finfo.lastlength : vol->block_bytes};

			partial->blocks[partial->block_count++] =
			    (struct logged_block){finfo.ino, finfo.version, block, i == 0};
			partial->end += lfs_addrs(fs, block.size_bytes);
		}
		at += finfo.nblocks * vol->pointer_bytes;
	}
	pass_inode_blocks(fs, partial, &passed);
	if (passed < inode_blocks)
		return "places an inode block where none can be";
	if (partial->end > segment_end(fs, segment_of(fs, partial->addr)))
		return "runs past the end of its segment";
	return NULL;
}

bool
log_read(struct log_cursor *cursor, uint64_t addr)
{
	const struct lfs *fs = cursor->fs;
	struct partial *partial = &cursor->partial;
	struct fsimg_error *why = &cursor->why;

	partial->addr = addr;
	if (addr < fs->vol.first_addr || segment_of(fs, addr) >= fs->segment_count)
		return fail(why, FSIMG_DAMAGED, "the log leads outside the segments, to %" PRId64,
		    (int64_t)addr);
	if (!device_read(fs->vol.uncached, partial->raw, fs->summary_bytes,
		addr_offset(&fs->vol, addr), why))
		return false;
	record_decode(&summary_record, fs->how, partial->raw, &partial->summary);
	if (partial->summary.magic != SUMMARY_MAGIC)
		return fail(why, FSIMG_NOT_FOUND, "there is no summary at %" PRIu64, addr);
	if (partial->summary.sumsum != sumsum_of(fs, partial->raw))
		return fail(
		    why, FSIMG_DAMAGED, "the summary at %" PRIu64 " has a wrong checksum", addr);
	if (partial->summary.ident != fs->sb.ident)
		return fail(why, FSIMG_NOT_FOUND,
		    "the summary at %" PRIu64 " belongs to another volume", addr);

	const char *fault = partial->summary.serial >= 2 * SERIAL_LIMIT
	    ? "has an impossible serial"
	    : locate_blocks(fs, partial);

	return fault == NULL ||
	    fail(why, FSIMG_DAMAGED, "the summary at %" PRIu64 " %s", addr, fault);
}

uint64_t
next_partial(const struct lfs *fs, const struct partial *partial)
{
	uint64_t next = segment_of(fs, partial->summary.next);

	if (!segment_is_spent(fs, segment_of(fs, partial->addr), partial->end))
		return partial->end;
	return next < fs->segment_count ? segment_log_start(fs, next) : 0;
}

void
log_seek_segment(struct log_cursor *cursor, uint64_t segment)
{
	cursor->follows_chain = false;
	cursor->at_start = true;
	cursor->segment = segment;
	cursor->next_addr = segment_log_start(cursor->fs, segment);
}

void
log_seek_chain(struct log_cursor *cursor, uint64_t addr, uint64_t last_serial)
{
	cursor->follows_chain = true;
	cursor->next_addr = addr;
	cursor->last_serial = last_serial;
}

/* Segments are not erased on reuse, so older partials may lie just past the newest. */
static bool
serial_follows(const struct log_cursor *cursor, uint64_t serial)
{
	if (cursor->follows_chain)
		return serial == cursor->last_serial + 1;
	return cursor->at_start || cursor->fs->how.layout == LFS_V1 || serial > cursor->last_serial;
}

bool
log_next(struct log_cursor *cursor)
{
	const struct lfs *fs = cursor->fs;
	const struct partial *partial = &cursor->partial;

	if (!cursor->follows_chain && !cursor->at_start &&
	    segment_is_spent(fs, cursor->segment, cursor->next_addr))
		return fail(
		    &cursor->why, FSIMG_NOT_FOUND, "segment %" PRIu64 " is full", cursor->segment);
	if (!log_read(cursor, cursor->next_addr))
		return false;
	if (!serial_follows(cursor, partial->summary.serial))
		return fail(&cursor->why, FSIMG_NOT_FOUND,
		    "the summary at %" PRIu64 " has serial %" PRIu64
		    ", which does not follow %" PRIu64,
		    partial->addr, partial->summary.serial, cursor->last_serial);
	cursor->at_start = false;
	cursor->last_serial = partial->summary.serial;
	cursor->next_addr = cursor->follows_chain ? next_partial(fs, partial) : partial->end;
	return true;
}

/* Version 1 sampled a C long from each block, so 8 bytes on 64-bit machines. */
struct sampler {
	uint16_t narrow, wide;
	uint64_t start, end; /* the bytes in `buffer` */
	uint8_t buffer[VERIFY_BYTES];
};

/* Reads all of a partial, not only the samples, so that a bad sector shows. */
static bool
sample(struct log_cursor *cursor, struct sampler *sampler, uint64_t addr)
{
	const struct lfs *fs = cursor->fs;
	uint64_t offset = addr_offset(&fs->vol, addr),
		 end = addr_offset(&fs->vol, cursor->partial.end);

	while (sampler->end < min_u64(offset + 1, end)) {
		uint64_t length = min_u64(VERIFY_BYTES, end - sampler->end);

		if (!device_read(
			fs->vol.uncached, sampler->buffer, length, sampler->end, &cursor->why))
			return false;
		sampler->start = sampler->end;
		sampler->end += length;
	}
	if (offset < end) {
		sampler->narrow ^= datasum_of(fs, sampler->buffer + (offset - sampler->start));
		sampler->wide ^=
		    lfs_checksum(sampler->buffer + (offset - sampler->start), 8, fs->how.order);
	}
	return true;
}

bool
log_verify(struct log_cursor *cursor)
{
	const struct partial *partial = &cursor->partial;
	const struct lfs *fs = cursor->fs;
	struct sampler sampler;
	size_t block = 0, inode_block = 0;
	uint64_t addr;

	sampler.narrow = sampler.wide = 0;
	sampler.start = sampler.end = addr_offset(&fs->vol, partial->addr) + fs->summary_bytes;
	do {
		uint64_t next_block =
		    block < partial->block_count ? partial->blocks[block].block.addr : partial->end;
		uint64_t next_inodes = inode_block < partial->inode_block_count
		    ? partial->inode_blocks[inode_block]
		    : partial->end;

		addr = min_u64(next_block, next_inodes);
		block += addr == next_block;
		inode_block += addr == next_inodes;
		if (!sample(cursor, &sampler, addr))
			return false;
	} while (addr < partial->end);
	cursor->found_datasum = sampler.narrow;
	if (partial->summary.datasum == sampler.narrow ||
	    (fs->how.layout == LFS_V1 && partial->summary.datasum == sampler.wide))
		return true;
	return fail(&cursor->why, FSIMG_DAMAGED,
	    "the partial segment at %" PRIu64 " has a wrong data checksum", partial->addr);
}
