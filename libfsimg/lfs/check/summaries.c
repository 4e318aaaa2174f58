/* The cleaner finds live data only through the summaries, so they must list all of it. */
#include "lfs/check/check.h"
#include "lfs/log/cursor.h"

struct partial_span {
	uint64_t addr, end, serial;
	uint64_t inode_blocks_so_far;
	bool fails_checksum;
};

/* What the summaries of one segment say. Each list is in disk order. */
struct listing {
	struct check *check;
	struct lfs *fs;
	VECTOR(struct logged_block) blocks;
	VECTOR(uint64_t) inode_blocks;
	VECTOR(struct partial_span) partials;
	uint64_t end;           /* of the last sound partial */
	struct fsimg_error why; /* there is none after it */
	uint64_t live_end;      /* of the live data that is listed */
	uint64_t stray_bytes;
	bool misses_inodes;
	size_t passed; /* blocks that lie before the claim in hand */
};

enum verdict { LISTED, UNLISTED, FOREIGN };

static bool
add_partial(struct listing *listing, struct log_cursor *cursor, struct fsimg_error *err)
{
	const struct partial *partial = &cursor->partial;
	struct partial_span span = {partial->addr, partial->end, partial->summary.serial,
	    listing->inode_blocks.count + partial->inode_block_count, false};

	if (listing->check->read_data && !log_verify(cursor)) {
		span.fails_checksum = cursor->why.code == FSIMG_DAMAGED;
		listing->check->data_was_read &= span.fails_checksum;
	}
	if (!vector_reserve(&listing->blocks, partial->block_count, err) ||
	    !vector_reserve(&listing->inode_blocks, partial->inode_block_count, err))
		return false;
	for (size_t i = 0; i < partial->block_count; i++)
		listing->blocks.items[listing->blocks.count + i] = partial->blocks[i];
	listing->blocks.count += partial->block_count;
	for (size_t i = 0; i < partial->inode_block_count; i++)
		listing->inode_blocks.items[listing->inode_blocks.count++] =
		    partial->inode_blocks[i];
	listing->end = partial->end;
	return vector_push(&listing->partials, span, err);
}

static bool
read_listing(struct listing *listing, uint64_t segment, struct fsimg_error *err)
{
	struct log_cursor cursor;
	bool ok = log_cursor_open(&cursor, listing->fs, err);

	if (!ok)
		return false;
	log_seek_segment(&cursor, segment);
	while (ok && log_next(&cursor))
		ok = add_partial(listing, &cursor, err);
	listing->why = cursor.why;
	log_cursor_close(&cursor);
	return ok;
}

/* The first listed block at or after `addr`, from the one numbered `from` on. */
static size_t
seek(const struct listing *listing, size_t from, uint64_t addr)
{
	while (from < listing->blocks.count && listing->blocks.items[from].block.addr < addr)
		from++;
	return from;
}

/* Where the inode and the Ifile disagree on the version, the summary is a witness. */
static bool
version_agrees(struct check *check, const struct logged_block *logged)
{
	struct lfs_check *state = lfs_check_of(check);
	const struct map_entry *dispute = map_find(&state->disputes, logged->ino);

	if (dispute != NULL && dispute->number == logged->version)
		return map_add(&state->upheld, logged->ino, &check->failure) != NULL;
	return logged->ino == IFILE_INO || logged->version == check_node(check, logged->ino)->gen;
}

/* `next` is where to start looking. */
static enum verdict
judge(struct listing *listing, uint64_t ino, const struct block *block, size_t *next)
{
	if (block->addr >= listing->end)
		return UNLISTED;
	*next = seek(listing, *next, block->addr);
	if (*next == listing->blocks.count)
		return FOREIGN;

	const struct logged_block *logged = &listing->blocks.items[*next];

	if (logged->block.addr != block->addr || logged->ino != ino ||
	    logged->block.lbn != block->lbn || logged->block.size_bytes < block->size_bytes ||
	    !version_agrees(listing->check, logged))
		return FOREIGN;
	listing->live_end = max_u64(listing->live_end, block->addr + 1);
	return LISTED;
}

static void
report_run(struct listing *listing, const struct claim *claim, enum verdict verdict, uint64_t start,
    uint64_t end)
{
	struct check *check = listing->check;

	if (verdict == LISTED)
		return;
	check->data_was_read = false;
	listing->stray_bytes += addr_offset(check->vol, end - start);
	if (addr_offset(check->vol, end) > check->vol->dev->size_bytes)
		return;

	struct finding finding = claim_finding(check,
	    LFS_PROBLEM(verdict == FOREIGN ? LFS_BLOCK_FOREIGN : LFS_BLOCK_UNLISTED), claim, start,
	    end);
	struct block_words words = name_blocks((int64_t)finding.where, finding.value);

	if (verdict == FOREIGN)
		check_report(check, finding,
		    "the summary lists something other than its %s at address %" PRIu64, words.text,
		    start);
	else
		check_report(check, finding, "no summary lists its %s at address %" PRIu64 ": %s",
		    words.text, start, listing->why.message);
}

static void
check_claim(struct listing *listing, const struct claim *claim)
{
	const struct volume *vol = &listing->fs->vol;
	uint64_t step = lfs_addrs(listing->fs, vol->block_bytes), run_start = claim->addr;
	struct block block = {claim->lbn, claim->addr, 0};
	size_t next = listing->passed = seek(listing, listing->passed, claim->addr);
	enum verdict run = LISTED;

	for (uint64_t done = 0; done < claim->size_bytes;
	     done += vol->block_bytes, block.lbn++, block.addr += step) {
		block.size_bytes = min_u64(vol->block_bytes, claim->size_bytes - done);

		enum verdict verdict = judge(listing, claim->ino, &block, &next);

		if (verdict != run) {
			report_run(listing, claim, run, run_start, block.addr);
			run = verdict;
			run_start = block.addr;
		}
	}
	if (run != LISTED)
		report_run(listing, claim, run, run_start, claim_end(vol, claim));
}

static void
check_homes(struct listing *listing, const struct segment_content *content)
{
	size_t next = 0;

	for (size_t i = 0; i < content->home_count; i++) {
		const struct inode_home *home = &content->homes[i];

		while (next < listing->inode_blocks.count &&
		    listing->inode_blocks.items[next] < home->addr)
			next++;
		if (next < listing->inode_blocks.count &&
		    listing->inode_blocks.items[next] == home->addr) {
			listing->live_end = max_u64(listing->live_end, home->addr + 1);
			continue;
		}
		listing->misses_inodes = true;
		check_report(listing->check,
		    (struct finding){LFS_PROBLEM(LFS_INODE_UNLISTED), .ino = home->ino},
		    "no summary lists its inode block at address %" PRIu64, home->addr);
	}
}

/* The checksum cannot tell which block has changed, so each live one is named. */
static void
report_checksum(
    struct check *check, const struct segment_content *content, const struct partial_span *span)
{
	for (size_t i = 0; i < content->claim_count; i++) {
		const struct claim *claim = &content->claims[i];

		if (claim->addr >= span->addr && claim->addr < span->end)
			check_report(check,
			    claim_finding(check, LFS_PROBLEM(LFS_DATA_CHECKSUM), claim, claim->addr,
				claim_end(check->vol, claim)),
			    "it has blocks in the partial segment at %" PRIu64
			    ", whose data checksum is wrong",
			    span->addr);
	}
	for (size_t i = 0; i < content->home_count; i++) {
		if (content->homes[i].addr >= span->addr && content->homes[i].addr < span->end)
			check_report(check,
			    (struct finding){
				LFS_PROBLEM(LFS_DATA_CHECKSUM), .ino = content->homes[i].ino},
			    "its inode is in the partial segment at %" PRIu64
			    ", whose data checksum is wrong",
			    span->addr);
	}
}

/*
 * The log is continued at `offset`, over whatever is there. A partial there is found again only if
 * it follows the one before it, in place and in serial.
 */
static void
check_head(const struct listing *listing, uint64_t segment)
{
	const struct lfs *fs = listing->fs;
	struct finding finding = {LFS_PROBLEM(LFS_LOG_HEAD), .where = segment};
	const struct partial_span *before = NULL;
	uint64_t head = fs->sb.offset;

	if (segment_of(fs, head) != segment)
		return;
	for (size_t i = 0; i < listing->partials.count; i++) {
		if (listing->partials.items[i].end == head)
			before = &listing->partials.items[i];
	}
	if (head < listing->live_end)
		check_report(listing->check, finding,
		    "live data lies past the log's head at %" PRIu64, head);
	else if (fs->how.layout == LFS_V1 || head <= segment_log_start(fs, segment))
		return;
	else if (before == NULL && !listing->misses_inodes && listing->stray_bytes == 0)
		check_report(listing->check, finding,
		    "no partial segment ends at the log's head, %" PRIu64, head);
	else if (before != NULL && before->serial > fs->sb.serial)
		check_report(listing->check, finding,
		    "the checkpoint has serial %" PRIu64
		    ", but the partial segment before its head has %" PRIu64,
		    fs->sb.serial, before->serial);
}

static void
judge_segment(
    struct listing *listing, const struct segment_content *content, struct segment_counts *counts)
{
	for (size_t i = 0; i < content->claim_count; i++)
		check_claim(listing, &content->claims[i]);
	counts->stray_bytes = listing->stray_bytes;
	check_homes(listing, content);
	check_head(listing, content->segment);
	for (size_t i = 0;
	     i < listing->partials.count && listing->partials.items[i].addr < listing->live_end;
	     i++) {
		const struct partial_span *span = &listing->partials.items[i];

		counts->needed_partials = i + 1;
		counts->needed_inode_blocks = span->inode_blocks_so_far;
		if (span->fails_checksum)
			report_checksum(listing->check, content, span);
	}
}

bool
lfs_check_summaries(struct check *check, const struct segment_content *content,
    struct segment_counts *counts, struct fsimg_error *err)
{
	struct listing listing = {.check = check, .fs = lfs_of(check->vol)};
	bool ok = read_listing(&listing, content->segment, err);

	if (ok)
		judge_segment(&listing, content, counts);
	free(listing.blocks.items);
	free(listing.inode_blocks.items);
	free(listing.partials.items);
	return ok;
}
