/* One file's block pointers, against its size, its block count and the volume's layout. */
#include "check/guess.h"
#include "check/passes.h"
#include "ufs/stage.h"

#define MAX_VISITS 8

/* Neighbouring data blocks with the same fault make one finding. */
struct bad_run {
	enum shared_problem problem;
	const char *fault;
	struct block first;
	uint64_t count;
};

struct tally {
	struct check *check;
	const struct inode *inode;
	uint64_t held_bytes;
	uint64_t next_lbn; /* past the last data block that has a pointer */
	uint64_t hole_start_lbn, hole_end_lbn, hole_blocks;
	bool has_bad, has_past_end;
	struct bad_run run;
};

const char *
block_fault(const struct check *check, const struct block *block)
{
	if (!addr_in_range(check->vol, block->addr, block->size_bytes))
		return "outside the data area";
	return check->ops->block_fault == NULL ? NULL : check->ops->block_fault(check, block);
}

bool
may_descend(struct check *check, const struct block *block)
{
	if (!lbn_is_indirect(block->lbn))
		return true;

	struct map_entry *visits = map_add(&check->indirect_visits, block->addr, &check->failure);

	return visits != NULL && ++visits->number <= MAX_VISITS;
}

static void
end_run(struct tally *tally)
{
	struct bad_run *run = &tally->run;

	if (run->count == 0)
		return;
	check_report(tally->check,
	    block_finding(
		tally->check->vol, tally->inode, run->problem, run->first.lbn, run->count),
	    "%s (address %" PRId64 ") %s %s", name_blocks(run->first.lbn, run->count).text,
	    (int64_t)run->first.addr, run->count == 1 ? "lies" : "lie", run->fault);
	run->count = 0;
}

static void
add_bad(
    struct tally *tally, const struct block *block, enum shared_problem problem, const char *fault)
{
	struct bad_run *run = &tally->run;

	if (run->count == 0 || run->fault != fault || run->first.lbn < 0 ||
	    block->lbn != run->first.lbn + (int64_t)run->count) {
		end_run(tally);
		*run = (struct bad_run){problem, fault, *block, 0};
	}
	run->count++;
	if (problem == BLOCK_PAST_END)
		tally->has_past_end = true;
	else
		tally->has_bad = true;
}

/* Notes the hole, if there is one, that ends at this data block. */
static void
reach(struct tally *tally, uint64_t lbn)
{
	uint64_t count = sub_capped(lbn, tally->next_lbn);

	if (count == 0)
		return;
	if (tally->hole_blocks == 0)
		tally->hole_start_lbn = tally->next_lbn;
	tally->hole_blocks += count;
	tally->hole_end_lbn = lbn;
	if (inode_is_directory(tally->inode))
		check_report(tally->check,
		    block_finding(tally->check->vol, tally->inode, DIRECTORY_HOLE,
			(int64_t)tally->next_lbn, count),
		    "the directory lacks %s", name_blocks((int64_t)tally->next_lbn, count).text);
}

static bool
add_claim(struct check *check, uint64_t ino, const struct block *block, struct fsimg_error *err)
{
	const struct volume *vol = check->vol;

	if (check->claims.count > 0) {
		struct claim *last = &check->claims.items[check->claims.count - 1];

		if (last->ino == ino && last->lbn >= 0 && claim_end(vol, last) == block->addr &&
		    last->lbn + (int64_t)(last->size_bytes / vol->block_bytes) == block->lbn) {
			last->size_bytes += block->size_bytes;
			return true;
		}
	}
	if (check->claims.count == check->claims.capacity &&
	    check->claims.count / 2 > volume_real_bytes(vol) / SECTOR_BYTES)
		return fail(
		    err, FSIMG_DAMAGED, "the files claim many more blocks than the image has");
	return vector_push(
	    &check->claims, ((struct claim){block->addr, ino, block->lbn, block->size_bytes}), err);
}

static bool
request_directory_block(struct check *check, const struct inode *inode, const struct block *block,
    struct fsimg_error *err)
{
	const struct volume *vol = check->vol;
	struct directory_block place = {inode->inumber, (uint64_t)block->lbn * vol->block_bytes,
	    staged_data(vol, inode->inumber, block->lbn)};
	uint64_t length =
	    round_up(min_u64(block->size_bytes, inode->size - place.offset), vol->dir_chunk_bytes);
	struct request request = {
	    addr_offset(vol, block->addr), (uint32_t)length, .tag = check->directory_blocks.count};

	if (request.offset < vol->dev->size_bytes)
		check->directory_bytes += length;
	if (check->directory_bytes / DIRECTORY_LIMIT_IMAGES > volume_real_bytes(vol))
		return fail(err, FSIMG_DAMAGED,
		    "the directories claim many more blocks than the image has");
	return vector_push(&check->directory_blocks, place, err) &&
	    vector_push(&check->directory_reads, request, err);
}

static bool
is_staged(const struct tally *tally, const struct block *block)
{
	return staged_data(tally->check->vol, tally->inode->inumber, block->lbn) != NULL;
}

/* Whether the pointer leads to a block that the file can have. If not, that is reported. */
static bool
judge_pointer(struct tally *tally, const struct block *block)
{
	const struct volume *vol = tally->check->vol;
	bool is_placeholder = addr_is_placeholder(vol, tally->inode, block->addr);

	if (block_is_past_end(vol, tally->inode, block->lbn)) {
		add_bad(tally, block, BLOCK_PAST_END, "past the end of the file");
		return false;
	}
	if (block->lbn >= 0) {
		reach(tally, (uint64_t)block->lbn);
		tally->next_lbn = (uint64_t)block->lbn + 1;
	}

	if (is_staged(tally, block))
		return true;

	const char *fault = is_placeholder ? NULL : block_fault(tally->check, block);
	struct fsimg_error ignored;

	if (fault == NULL && !is_placeholder && vol->vouch != NULL &&
	    inode_is_directory(tally->inode) &&
	    !vol->vouch(tally->check->vol, tally->inode, block, &ignored))
		fault = "where it has been overwritten";

	if (fault != NULL)
		add_bad(tally, block, BLOCK_BAD_ADDRESS, fault);
	else if (block->addr == ADDR_UNWRITTEN)
		add_bad(tally, block, BLOCK_UNWRITTEN, "nowhere, never having been written");
	return fault == NULL && !is_placeholder;
}

static bool
take_block(struct tally *tally, struct block_cursor *cursor, const struct block *block,
    struct fsimg_error *err)
{
	struct check *check = tally->check;
	const struct volume *vol = check->vol;

	if (!judge_pointer(tally, block)) {
		block_skip(cursor, block);
		return true;
	}
	tally->held_bytes += block->size_bytes;
	if (is_staged(tally, block))
		return block->lbn < 0 || !inode_is_directory(tally->inode) ||
		    request_directory_block(check, tally->inode, block, err);
	if (!fits_within(addr_offset(vol, block->addr), block->size_bytes, vol->dev->size_bytes)) {
		add_bad(tally, block, BLOCK_UNREADABLE, "past the end of the image");
		block_skip(cursor, block);
	} else if (!may_descend(check, block)) {
		tally->has_bad = true;
		block_skip(cursor, block);
	} else if (block->lbn >= 0 && inode_is_directory(tally->inode) &&
	    !request_directory_block(check, tally->inode, block, err)) {
		return false;
	}
	return add_claim(check, tally->inode->inumber, block, err);
}

static bool
walk(struct tally *tally, struct fsimg_error *err)
{
	struct volume *vol = tally->check->vol;
	struct block_cursor cursor;
	struct block block;
	enum block_event event;

	block_cursor_all(&cursor, vol, tally->inode);
	while ((event = block_next(&cursor, &block)) != BLOCK_END) {
		if (event == BLOCK_LOST)
			add_bad(tally, &block, BLOCK_UNREADABLE, "where it cannot be read");
		else if (!take_block(tally, &cursor, &block, err))
			return false;
	}
	end_run(tally);
	return true;
}

static bool
count_is_right(const struct tally *tally)
{
	return tally->inode->blocks == tally->held_bytes / tally->check->vol->count_bytes;
}

/* Where the size and the pointers disagree, the block count tells which to believe. */
static bool
size_is_wrong(const struct tally *tally, uint64_t *size)
{
	const struct inode *inode = tally->inode;
	const struct volume *vol = tally->check->vol;
	bool is_regular = inode_type(inode) == FSIMG_REGULAR;
	bool ends_in_hole = tally->next_lbn < div_up(inode->size, vol->block_bytes);

	if (!inode_has_blocks(vol, inode) || !(ends_in_hole || tally->has_past_end))
		return false;

	bool is_borne_out = guess_size(tally->check, inode, size);

	if (inode->size > (is_regular ? max_file_bytes(vol) : vol->size_bytes))
		return true;
	return is_borne_out && *size != inode->size && (!is_regular || !count_is_right(tally));
}

static void
check_count(const struct tally *tally)
{
	const struct inode *inode = tally->inode;
	const struct volume *vol = tally->check->vol;
	uint64_t held = tally->held_bytes / vol->count_bytes;
	uint64_t excess_bytes = mul_capped(sub_capped(inode->blocks, held), vol->count_bytes);

	if (count_is_right(tally))
		return;

	/* A count that would just fit the holes is the only trace of pointers that were wiped. */
	if (!tally->has_bad && !tally->has_past_end && tally->hole_blocks > 0 &&
	    inode_type(inode) == FSIMG_REGULAR &&
	    excess_bytes >= block_size_at(vol, inode, (int64_t)tally->hole_end_lbn - 1) &&
	    excess_bytes / vol->block_bytes <= INDIRECT_LEVELS + 2 * tally->hole_blocks) {
		struct finding finding = block_finding(vol, inode, BLOCK_MISSING,
		    (int64_t)tally->hole_start_lbn, tally->hole_end_lbn - tally->hole_start_lbn);

		finding.value = held;
		check_report(tally->check, finding,
		    "its block count is %" PRIu64 ", but it holds %" PRIu64
		    ": its holes may once have been data",
		    inode->blocks, held);
		return;
	}
	check_report(tally->check,
	    (struct finding){SHARED(INODE_BLOCK_COUNT), .ino = inode->inumber, .value = held},
	    "its block count is %" PRIu64 ", but it holds %" PRIu64, inode->blocks, held);
}

static void
conclude(struct tally *tally)
{
	struct check *check = tally->check;
	const struct inode *inode = tally->inode;

	if (inode_has_blocks(check->vol, inode))
		reach(tally, div_up(inode->size, check->vol->block_bytes));
	check_count(tally);
	if (inode_is_directory(inode) && inode->size % check->vol->dir_chunk_bytes != 0)
		check_report(check, (struct finding){SHARED(DIRECTORY_SIZE), .ino = inode->inumber},
		    "the directory's size %" PRIu64 " is not a whole number of chunks",
		    inode->size);
	check->census.used_bytes += tally->held_bytes;
}

/* The blocks do not say where in its last fragment a regular file ends. */
static struct finding
size_finding(const struct volume *vol, const struct inode *inode, uint64_t size)
{
	struct finding finding = {SHARED(INODE_SIZE), .ino = inode->inumber, .value = size};

	if (inode_type(inode) == FSIMG_REGULAR && size > 0) {
		finding.lost = true;
		finding.length =
		    size > DIRECT_BLOCKS * vol->block_bytes ? vol->block_bytes : vol->frag_bytes;
		finding.offset = size - finding.length;
	}
	return finding;
}

bool
check_blocks(struct check *check, const struct inode *inode, struct fsimg_error *err)
{
	size_t findings = check->findings.count, claims = check->claims.count,
	       reads = check->directory_reads.count;
	struct tally tally = {.check = check, .inode = inode};
	struct inode resized;
	uint64_t size;

	if (!walk(&tally, err))
		return false;
	if (size_is_wrong(&tally, &size)) {
		findings_truncate(&check->findings, findings);
		check->claims.count = claims;
		check->directory_reads.count = check->directory_blocks.count = reads;
		check_report(check, size_finding(check->vol, inode, size),
		    "its size is %" PRIu64 ", but its blocks end at %" PRIu64, inode->size, size);
		resized = *inode;
		resized.size = size;
		tally = (struct tally){.check = check, .inode = &resized};
		if (!walk(&tally, err))
			return false;
	}
	conclude(&tally);
	return true;
}
