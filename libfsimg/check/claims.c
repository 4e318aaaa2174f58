/* The passes over every claimed block, in disk order. */
#include "base/sort.h"
#include "check/passes.h"

#define READ_BYTES MIB
#define PIECES_AT_ONCE 4096

static int
by_addr(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	if (a->addr != b->addr)
		return compare_u64(a->addr, b->addr);
	return a->ino != b->ino ? compare_u64(a->ino, b->ino)
				: compare_u64((uint64_t)a->lbn, (uint64_t)b->lbn);
}

struct finding
claim_finding(struct check *check, const struct problem *problem, const struct claim *claim,
    uint64_t start, uint64_t end)
{
	struct volume *vol = check->vol;
	uint64_t block_addrs = vol->block_bytes / vol->addr_bytes;
	uint64_t first = (start - claim->addr) / block_addrs;
	struct inode inode;
	struct fsimg_error ignored;

	if (!inode_read(vol, claim->ino, &inode, &ignored))
		inode = (struct inode){.inumber = claim->ino};

	struct finding finding = block_finding(vol, &inode, BLOCK_SHARED,
	    claim->lbn + (int64_t)first, div_up(end - claim->addr, block_addrs) - first);

	finding.problem = problem;
	return finding;
}

static void
report_shared(struct check *check, const struct claim *claim, const struct claim *other)
{
	uint64_t start = max_u64(claim->addr, other->addr);
	uint64_t end = min_u64(claim_end(check->vol, claim), claim_end(check->vol, other));
	struct finding finding = claim_finding(check, SHARED(BLOCK_SHARED), claim, start, end);

	finding.other_ino = other->ino;
	check_report(check, finding,
	    "the space of %s (address %" PRIu64 ") is also claimed by inode %" PRIu64,
	    name_blocks((int64_t)finding.where, finding.value).text, start, other->ino);
}

/* Reports both claimants of each overlap, if their blocks are of the kind asked for. */
static bool
find_overlaps(struct check *check, bool indirect)
{
	const struct claim *furthest = check->claims.items;
	bool found = false;

	for (size_t i = 1; i < check->claims.count; i++) {
		const struct claim *claim = &check->claims.items[i];

		if (claim->addr < claim_end(check->vol, furthest)) {
			found = true;
			if (lbn_is_indirect(furthest->lbn) == indirect)
				report_shared(check, furthest, claim);
			if (lbn_is_indirect(claim->lbn) == indirect)
				report_shared(check, claim, furthest);
		}
		if (claim_end(check->vol, claim) > claim_end(check->vol, furthest))
			furthest = claim;
	}
	return found;
}

void
check_claims(struct check *check)
{
	sort_by_place(check->claims.items, check->claims.count, sizeof(struct claim), by_addr);

	/* Indirect blocks come first, since giving a file its own data block writes to them. */
	if (find_overlaps(check, true))
		find_overlaps(check, false);
}

static void
report_unreadable(struct check *check, const struct claim *claim, uint64_t start, uint64_t end)
{
	struct finding finding = claim_finding(check, SHARED(BLOCK_UNREADABLE), claim, start, end);

	check_report(check, finding, "%s (address %" PRIu64 ") cannot be read",
	    name_blocks((int64_t)finding.where, finding.value).text, start);
}

/* Finds the runs of blocks that cannot be read in part of a claim. */
static void
find_unreadable(
    struct check *check, const struct claim *claim, uint64_t offset, uint64_t size_bytes)
{
	const struct volume *vol = check->vol;
	uint64_t end = offset + size_bytes, good_end = offset;
	uint8_t block[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;

	for (uint64_t at = offset, length; at < end; at += length) {
		length = min_u64(vol->block_bytes, end - at);
		if (!device_read(vol->uncached, block, length, at, &ignored))
			continue;
		if (at > good_end)
			report_unreadable(
			    check, claim, good_end / vol->addr_bytes, at / vol->addr_bytes);
		good_end = at + length;
	}
	if (end > good_end)
		report_unreadable(check, claim, good_end / vol->addr_bytes, end / vol->addr_bytes);
}

static bool
visit_piece(
    void *context, const struct request *request, const uint8_t *data, struct fsimg_error *err)
{
	struct check *check = context;

	(void)err;
	if (data == NULL)
		find_unreadable(
		    check, &check->claims.items[request->tag], request->offset, request->length);
	return true;
}

/* What lies past the end of the image has been reported already. */
static bool
request_claim(
    const struct check *check, size_t index, request_list *pieces, struct fsimg_error *err)
{
	const struct volume *vol = check->vol;
	const struct claim *claim = &check->claims.items[index];
	uint64_t start = addr_offset(vol, claim->addr);
	uint64_t end = min_u64(start + claim->size_bytes, vol->dev->size_bytes);

	for (uint64_t at = start; at < end; at += READ_BYTES) {
		if (!vector_push(pieces,
			((struct request){
			    at, (uint32_t)min_u64(READ_BYTES, end - at), .tag = index}),
			err))
			return false;
	}
	return true;
}

bool
check_data(struct check *check, struct fsimg_error *err)
{
	request_list pieces = {0};
	uint64_t done = 0;
	bool ok = true;

	for (size_t i = 0; ok && i < check->claims.count; i++) {
		ok = request_claim(check, i, &pieces, err);
		done += check->claims.items[i].size_bytes;
		if (ok && (pieces.count >= PIECES_AT_ONCE || i + 1 == check->claims.count)) {
			ok = batch_read(check->vol->uncached, &pieces, visit_piece, check, err) &&
			    progress_bytes(&check->vol->listener, "reading data", done,
				check->census.used_bytes, err);
			pieces.count = 0;
		}
	}
	free(pieces.items);
	return ok;
}

/* Directories and indirect blocks have been read already, and a journal holds nobody's data. */
static bool
holds_content(const struct check *check, const struct claim *claim)
{
	const struct check_node *node = check_node(check, claim->ino);

	return !lbn_is_indirect(claim->lbn) && (node->flags & NODE_EXEMPT) == 0 &&
	    (node->type != FSIMG_DIRECTORY || claim->lbn < 0);
}

void
check_unread(struct check *check, range_list unread, uint64_t volume_offset)
{
	const struct volume *vol = check->vol;
	size_t next = 0;

	for (size_t i = 0; i < check->claims.count; i++) {
		const struct claim *claim = &check->claims.items[i];
		uint64_t start = volume_offset + addr_offset(vol, claim->addr);
		uint64_t length = min_u64(
		    claim->size_bytes, sub_capped(volume_offset + vol->dev->size_bytes, start));

		while (next < unread.count &&
		    unread.items[next].offset + unread.items[next].length <= start)
			next++;
		if (next < unread.count && unread.items[next].offset < start + length &&
		    holds_content(check, claim))
			find_unreadable(check, claim, start - volume_offset, length);
	}
}
