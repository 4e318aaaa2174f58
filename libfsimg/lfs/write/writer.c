#include "lfs/write/writer.h"

#include "lfs/log/cursor.h"

/* A partial segment stays in the buffer until it is complete, so its length has a limit. */
static uint64_t
longest_partial_bytes(const struct lfs *fs)
{
	return min_u64(max_u64(segment_bytes(fs), MIB), 4 * MIB);
}

/* With room for the zeros that fill a spent segment. */
size_t
log_buffer_bytes(const struct lfs *fs)
{
	return longest_partial_bytes(fs) + fs->vol.block_bytes;
}

const char *
log_geometry_fault(const struct lfs *fs)
{
	if (fs->summary_bytes != fs->vol.frag_bytes || fs->inode_block_bytes > fs->vol.block_bytes)
		return "a summary and a block may not fit where the log must go on";
	if (segment_is_spent(fs, 0, min_u64(segment_log_start(fs, 0), segment_end(fs, 0))) ||
	    segment_is_spent(
		fs, 1, min_u64(segment_start(fs, 1) + fs->pad_addrs, segment_end(fs, 1))))
		return "its segments are too small for its blocks";
	return NULL;
}

static uint8_t *
bytes_at(const struct log_writer *log, uint64_t addr)
{
	return queue_buffer(log->queue) + addr_offset(&log->fs->vol, addr - log->buffer_addr);
}

static bool
submit(struct log_writer *log, struct fsimg_error *err)
{
	uint64_t length = log->buffer_bytes;

	log->buffer_bytes = 0;
	return length == 0 || log->queue == NULL ||
	    queue_submit(log->queue, length, addr_offset(&log->fs->vol, log->buffer_addr), err);
}

static void
sample_last_block(struct log_writer *log)
{
	if (log->queue != NULL && log->partial.unsampled_addr != 0)
		log->partial.datasum ^=
		    datasum_of(log->fs, bytes_at(log, log->partial.unsampled_addr));
	log->partial.unsampled_addr = 0;
}

static void
end_finfo(struct log_writer *log)
{
	struct open_partial *partial = &log->partial;

	if (log->queue != NULL && partial->finfo_at != 0)
		record_encode(&finfo_record, log->fs->how, &partial->finfo,
		    bytes_at(log, partial->addr) + partial->finfo_at);
	partial->finfo_at = 0;
}

static void
write_summary(const struct log_writer *log)
{
	const struct lfs *fs = log->fs;
	struct summary summary = {
	    .magic = SUMMARY_MAGIC,
	    /* NetBSD's cleaner stops at a summary that names its own segment; 0 would lead on. */
	    .next = segment_start(
		fs, log->next_segment == NO_SEGMENT ? log->segment : log->next_segment),
	    .ident = fs->sb.ident,
	    .nfinfo = log->partial.finfo_count,
	    .ninos = log->partial.inode_count,
	    .flags = log->flags,
	    .serial = log->serial,
	    .create = fs->vol.now,
	};
	uint8_t *raw = bytes_at(log, log->partial.addr);

	record_encode(&summary_record, fs->how, &summary, raw);
	summary_seal(fs, raw, log->partial.datasum);
}

bool
log_end_partial(struct log_writer *log, struct fsimg_error *err)
{
	const struct lfs *fs = log->fs;
	struct partial_usage usage = log->partial.usage;

	if (log->partial.addr == 0)
		return true;

	/* Zeroing what is abandoned keeps the writes joined, and leaves no old summary there. */
	uint64_t end = segment_is_spent(fs, log->segment, log->addr) ? segment_end(fs, log->segment)
								     : log->addr;

	log->serial++;
	sample_last_block(log);
	end_finfo(log);
	if (log->queue != NULL) {
		write_summary(log);
		memset(bytes_at(log, log->addr), 0, addr_offset(&fs->vol, end - log->addr));
	}
	log->buffer_bytes = addr_offset(&fs->vol, end - log->buffer_addr);
	log->partial = (struct open_partial){0};
	return log->owner->wrote == NULL || log->owner->wrote(log->context, &usage, err);
}

bool
log_jump(struct log_writer *log, uint64_t segment, struct fsimg_error *err)
{
	if (!log_end_partial(log, err))
		return false;
	if (segment == NO_SEGMENT)
		return fail(err, FSIMG_NO_SPACE, "no clean segment is left");
	log->last_segment = log->segment;
	log->segment = segment;
	log->addr = segment_log_start(log->fs, segment);
	return log->owner->enter(log->context, segment, &log->next_segment, err);
}

bool
log_settle(struct log_writer *log, struct fsimg_error *err)
{
	if (segment_is_spent(log->fs, log->segment, log->addr))
		return log_jump(log, log->next_segment, err);
	return log_end_partial(log, err);
}

bool
log_flush(struct log_writer *log, struct fsimg_error *err)
{
	return log_end_partial(log, err) && submit(log, err) &&
	    (log->queue == NULL || queue_drain(log->queue, err));
}

static bool
start_partial(struct log_writer *log, struct fsimg_error *err)
{
	const struct lfs *fs = log->fs;

	if (!log_settle(log, err))
		return false;

	uint64_t room = addr_offset(&fs->vol, segment_end(fs, log->segment) - log->addr);
	bool joins = log->addr == log->buffer_addr + lfs_addrs(fs, log->buffer_bytes);

	if ((!joins || log->buffer_bytes + room > longest_partial_bytes(fs)) && !submit(log, err))
		return false;
	if (log->buffer_bytes == 0)
		log->buffer_addr = log->addr;
	log->partial.addr = log->addr;
	log->partial.summary_used = summary_record.size_bytes[fs->how.layout];
	log->partial.usage.segment = log->segment;
	if (log->queue != NULL)
		memset(bytes_at(log, log->addr), 0, fs->summary_bytes);
	log->addr += lfs_addrs(fs, fs->summary_bytes);
	return true;
}

/*
 * After a partial that fills its segment exactly, NetBSD's cleaner goes on into the segment that
 * lies behind, whatever `next` says. Old summaries there could lead it back here for ever.
 */
static uint64_t
usable_end(const struct log_writer *log)
{
	bool goes_elsewhere = log->next_segment != log->segment + 1 &&
	    (log->next_segment != NO_SEGMENT || log->segment + 1 < log->fs->segment_count);

	return segment_end(log->fs, log->segment) - (goes_elsewhere || log->leaves_gap);
}

/* If the block alone would fill the segment, an empty partial spends that. */
static bool
start_partial_for(struct log_writer *log, uint64_t block_bytes, struct fsimg_error *err)
{
	return start_partial(log, err) &&
	    (log->addr + lfs_addrs(log->fs, block_bytes) <= usable_end(log) ||
		start_partial(log, err));
}

/* Whether the open partial can take another block, and its description in the summary. */
static bool
has_room(const struct log_writer *log, uint64_t block_bytes, uint64_t summary_bytes)
{
	const struct lfs *fs = log->fs;
	const struct open_partial *partial = &log->partial;
	uint64_t end = log->addr + lfs_addrs(fs, block_bytes);

	return partial->addr != 0 && end <= usable_end(log) &&
	    addr_offset(&fs->vol, end - partial->addr) <= longest_partial_bytes(fs) &&
	    partial->summary_used + summary_bytes +
		partial->usage.inode_blocks * fs->vol.pointer_bytes <=
	    fs->summary_bytes;
}

static uint64_t
take_space(struct log_writer *log, uint64_t bytes)
{
	sample_last_block(log);
	log->partial.unsampled_addr = log->addr;
	log->addr += lfs_addrs(log->fs, bytes);
	return log->partial.unsampled_addr;
}

/* Only the last block of a FINFO can be short. */
static bool
continues_finfo(const struct log_writer *log, uint64_t ino, uint64_t version)
{
	const struct finfo *finfo = &log->partial.finfo;

	return log->partial.finfo_at != 0 && finfo->ino == ino && finfo->version == version &&
	    finfo->lastlength == log->fs->vol.block_bytes;
}

bool
log_add_block(struct log_writer *log, uint64_t ino, uint64_t version, struct block *block,
    uint8_t **data, struct fsimg_error *err)
{
	const struct volume *vol = &log->fs->vol;
	struct open_partial *partial = &log->partial;
	uint64_t header_bytes = finfo_record.size_bytes[log->fs->how.layout];
	uint64_t described =
	    vol->pointer_bytes + (continues_finfo(log, ino, version) ? 0 : header_bytes);

	if (vol->pointer_bytes == 4 && (block->lbn > INT32_MAX || block->lbn < INT32_MIN))
		return fail(err, FSIMG_LIMIT, "a file on LFS32 has fewer than 2^31 blocks");
	if (!has_room(log, block->size_bytes, described) &&
	    !start_partial_for(log, block->size_bytes, err))
		return false;
	if (!continues_finfo(log, ino, version)) {
		end_finfo(log);
		partial->finfo = (struct finfo){.version = version, .ino = ino};
		partial->finfo_at = partial->summary_used;
		partial->finfo_count++;
		partial->summary_used += header_bytes;
	}
	if (log->queue != NULL)
		pointer_put(vol, bytes_at(log, partial->addr) + partial->summary_used, 0,
		    (uint64_t)block->lbn);
	partial->summary_used += vol->pointer_bytes;
	partial->finfo.nblocks++;
	partial->finfo.lastlength = block->size_bytes;
	partial->usage.live_bytes += block->size_bytes;
	block->addr = take_space(log, block->size_bytes);
	*data = log->queue == NULL ? NULL : bytes_at(log, block->addr);
	return true;
}

/* The addresses of the inode blocks grow backwards from the end of the summary. */
static bool
start_inode_block(struct log_writer *log, struct fsimg_error *err)
{
	const struct lfs *fs = log->fs;
	struct open_partial *partial = &log->partial;
	bool count_fits = partial->inode_count + fs->inodes_per_block <= UINT16_MAX;

	if (!(count_fits && has_room(log, fs->inode_block_bytes, fs->vol.pointer_bytes)) &&
	    !start_partial_for(log, fs->inode_block_bytes, err))
		return false;
	end_finfo(log);
	partial->inode_block_addr = take_space(log, fs->inode_block_bytes);
	partial->usage.inode_blocks++;
	if (log->queue != NULL) {
		memset(bytes_at(log, partial->inode_block_addr), 0, fs->inode_block_bytes);
		pointer_put(&fs->vol, bytes_at(log, partial->addr),
		    fs->summary_bytes / fs->vol.pointer_bytes - partial->usage.inode_blocks,
		    partial->inode_block_addr);
	}
	return true;
}

bool
log_add_inode(
    struct log_writer *log, const struct inode *inode, uint64_t *addr, struct fsimg_error *err)
{
	const struct volume *vol = &log->fs->vol;
	struct open_partial *partial = &log->partial;
	uint64_t slot = partial->inode_count % log->fs->inodes_per_block;

	if (slot == 0 && !start_inode_block(log, err))
		return false;
	if (log->queue != NULL)
		inode_encode(
		    vol, inode, bytes_at(log, partial->inode_block_addr) + slot * vol->inode_bytes);
	partial->inode_count++;
	partial->usage.live_bytes += vol->inode_bytes;
	*addr = partial->inode_block_addr;
	return true;
}

void
log_record_head(const struct log_writer *log, struct lfs_super *sb)
{
	sb->serial = log->serial;
	sb->offset = sb->lastpseg = log->addr;
	sb->curseg = segment_start(log->fs, log->segment);
	sb->nextseg = segment_start(log->fs, log->next_segment);
	sb->lastseg = segment_start(log->fs, log->last_segment);
}
