#include "lfs/verdict.h"

#include "lfs/recover/rebuild.h"
#include "lfs/write/update.h"
#include "ufs/stage.h"

#define SAMPLE_BYTES 8 /* version 1 may have taken this much of each block */

struct evidence {
	struct log_cursor cursor;
	struct map segments; /* number -> struct log_index */
	uint64_t serial;     /* of the volume when those were read */
};

static void
forget_segments(struct evidence *evidence)
{
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(&evidence->segments, &at)) != NULL;) {
		if (entry->pointer != NULL)
			log_index_free(entry->pointer);
		free(entry->pointer);
	}
	map_free(&evidence->segments);
}

static void
free_evidence(void *context)
{
	struct evidence *evidence = context;

	forget_segments(evidence);
	log_cursor_close(&evidence->cursor);
	free(evidence);
}

static struct evidence *
evidence_of(struct lfs *fs, struct fsimg_error *err)
{
	struct verdicts *verdicts = &fs->vol.verdicts;
	struct evidence *evidence = verdicts->evidence;

	if (evidence == NULL) {
		evidence = allocate(1, sizeof(*evidence), err);
		if (evidence == NULL || !log_cursor_open(&evidence->cursor, fs, err)) {
			free(evidence);
			return NULL;
		}
		verdicts->evidence = evidence;
		verdicts->free_evidence = free_evidence;
	}

	/* Within a change, the log grows ahead of the superblock. */
	uint64_t serial = fs->update != NULL ? fs->update->log.serial : fs->sb.serial;

	if (fs->vol.write != NULL && evidence->serial != serial)
		forget_segments(evidence);
	evidence->serial = serial;
	return evidence;
}

/* A state that was pieced together from the log rests on summaries behind damaged ones too. */
static const struct log_index *
index_of(struct evidence *evidence, uint64_t segment, struct fsimg_error *err)
{
	struct map_entry *entry = map_add(&evidence->segments, segment, err);

	if (entry == NULL || entry->pointer != NULL)
		return entry == NULL ? NULL : entry->pointer;

	struct log_index *index = allocate(1, sizeof(*index), err);
	bool search = evidence->cursor.fs->vol.vouch != NULL;

	if (index == NULL || log_index_segment(index, &evidence->cursor, segment, search, err))
		return entry->pointer = index;
	log_index_free(index);
	free(index);
	return NULL;
}

/*
 * The checksum covers the first bytes of each block. If one of those cannot be read, the checksum
 * says nothing, and the loss is that block's alone.
 */
static bool
checksum_fails(struct log_cursor *cursor, uint64_t partial_addr)
{
	const struct partial *partial = &cursor->partial;
	struct lfs *fs = cursor->fs;
	uint8_t sample[SAMPLE_BYTES];
	uint16_t narrow = 0, wide = 0;

	if (!log_read(cursor, partial_addr))
		return false;

	uint64_t start = addr_offset(&fs->vol, partial->addr),
		 length = addr_offset(&fs->vol, partial->end) - start;
	const uint8_t *whole = kept_load(&fs->vol.verdicts.kept, fs->vol.uncached, length, start);

	for (size_t i = 0; i < partial->block_count + partial->inode_block_count; i++) {
		uint64_t addr = i < partial->block_count
		    ? partial->blocks[i].block.addr
		    : partial->inode_blocks[i - partial->block_count];

		uint64_t offset = addr_offset(&fs->vol, addr);

		if (whole != NULL)
			memcpy(sample, whole + (offset - start), sizeof(sample));
		else if (!device_read(
			     fs->vol.uncached, sample, sizeof(sample), offset, &cursor->why))
			return false;
		narrow ^= datasum_of(fs, sample);
		if (fs->how.layout == LFS_V1)
			wide ^= lfs_checksum(sample, sizeof(sample), fs->how.order);
	}
	return partial->summary.datasum != narrow &&
	    (fs->how.layout != LFS_V1 || partial->summary.datasum != wide);
}

/* An Ifile that is known to be wrecked spoils the checksum of what was written with it. */
static bool
ifile_explains(const struct lfs *fs, const struct indexed_partial *partial)
{
	return partial->has_ifile_blocks && fs->rebuild != NULL && fs->rebuild->used_log;
}

static bool
lists_inode_at(const struct lfs *fs, const struct log_index *index,
    const struct indexed_partial *partial, uint64_t addr)
{
	for (uint64_t back = 0; back < lfs_addrs(fs, fs->inode_block_bytes); back++) {
		if (partial_lists_inode_block(index, partial, addr - back))
			return true;
	}
	return false;
}

bool
lfs_judge(struct volume *vol, const struct inode *owner, const struct block *block,
    struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(vol);
	uint64_t addr = block != NULL ? block->addr : lfs_addrs(fs, owner->disk_offset);
	uint64_t segment = segment_of(fs, addr);
	const char *what = block != NULL ? "it" : "its inode";

	if (owner->inumber == IFILE_INO ||
	    (block == NULL && staged_file(vol, owner->inumber) != NULL))
		return true;
	if (segment >= fs->segment_count)
		return fail(err, FSIMG_DAMAGED, "%s lies outside every segment", what);

	struct evidence *evidence = evidence_of(fs, err);
	const struct log_index *index = evidence == NULL ? NULL : index_of(evidence, segment, err);

	if (index == NULL)
		return false;

	struct indexed_partial *partial = partial_at(index, addr);

	if (partial == NULL)
		return fail(err, FSIMG_DAMAGED,
		    "no summary lists %s, so it may have been overwritten", what);
	if (block != NULL ? !partial_lists_block(index, fs, partial, owner, block)
			  : !lists_inode_at(fs, index, partial, addr))
		return fail(
		    err, FSIMG_DAMAGED, "the summary lists something else where %s lies", what);
	if (partial->verdict == DATA_UNTESTED)
		partial->verdict =
		    checksum_fails(&evidence->cursor, partial->addr) ? DATA_TORN : DATA_SOUND;
	return partial->verdict == DATA_SOUND || ifile_explains(fs, partial) ||
	    fail(err, FSIMG_DAMAGED,
		"%s lies in the partial segment at %" PRIu64 ", whose data checksum is wrong", what,
		partial->addr);
}
