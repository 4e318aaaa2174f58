/* The segment table against what lives in each segment, and the counters that follow from it. */
#include "lfs/accounts.h"
#include "lfs/check/check.h"

struct table_scan {
	struct check *check;
	struct lfs *fs;
	size_t next_claim, next_home;
	struct segment_totals totals;
	uint64_t file_addrs, inode_addrs; /* in dirty segments: live bytes, and inode blocks */
	uint64_t done_bytes;
};

static struct finding
segment_finding(enum lfs_problem problem, uint64_t segment)
{
	return (struct finding){LFS_PROBLEM(problem), .is_region = true, .where = segment};
}

/* Takes the claims and inodes of the next segment, and returns their bytes. */
static uint64_t
gather(struct table_scan *scan, struct segment_content *content)
{
	const struct check *check = scan->check;
	const struct lfs_check *state = lfs_check_of(check);
	uint64_t end = segment_end(scan->fs, content->segment), bytes = 0;

	content->claims = check->claims.items + scan->next_claim;
	content->homes = state->homes.items + scan->next_home;
	for (; scan->next_claim < check->claims.count &&
	     check->claims.items[scan->next_claim].addr < end;
	     scan->next_claim++)
		bytes += content->claims[content->claim_count++].size_bytes;
	for (;
	     scan->next_home < state->homes.count && state->homes.items[scan->next_home].addr < end;
	     scan->next_home++)
		content->home_count++;
	return bytes + content->home_count * check->vol->inode_bytes;
}

static void
check_flags(
    struct table_scan *scan, uint64_t segment, const struct seguse *use, uint64_t live_bytes)
{
	bool has_superblock = segment_has_superblock(scan->fs, segment);

	if (has_superblock != ((use->flags & SEGUSE_SUPERBLOCK) != 0))
		check_report(scan->check, segment_finding(LFS_SEGMENT_FLAGS, segment),
		    "segment %" PRIu64 " %s", segment,
		    has_superblock ? "holds a superblock, but is not marked so"
				   : "is marked for a superblock, but holds none");
	if ((use->flags & SEGUSE_DIRTY) == 0 && live_bytes > 0)
		check_report(scan->check, segment_finding(LFS_SEGMENT_CLEAN, segment),
		    "segment %" PRIu64 " is marked clean, but holds %" PRIu64 " live bytes",
		    segment, live_bytes);
}

/* Old makers of version 1 counted the summaries as live too. */
static bool
bytes_agree(const struct lfs *fs, const struct seguse *use, uint64_t live_bytes)
{
	uint64_t leeway = fs->how.layout == LFS_V1 ? use->nsums * fs->summary_bytes : 0;

	return use->nbytes >= live_bytes && use->nbytes - live_bytes <= leeway;
}

static void
check_counts(struct table_scan *scan, uint64_t segment, const struct seguse *use,
    const struct segment_counts *counts)
{
	const struct lfs *fs = scan->fs;

	if (use->nsums < counts->needed_partials || use->ninos < counts->needed_inode_blocks)
		check_report(scan->check, segment_finding(LFS_SEGMENT_COUNTS, segment),
		    "segment %" PRIu64 " is said to have %" PRIu64 " summaries and %" PRIu64
		    " inode blocks, but its live data needs %" PRIu64 " and %" PRIu64,
		    segment, use->nsums, use->ninos, counts->needed_partials,
		    counts->needed_inode_blocks);
	else if (use->nsums * fs->summary_bytes + use->ninos * fs->inode_block_bytes >
	    segment_bytes(fs))
		check_report(scan->check, segment_finding(LFS_SEGMENT_COUNTS, segment),
		    "segment %" PRIu64 " has no room for its %" PRIu64 " summaries and %" PRIu64
		    " inode blocks",
		    segment, use->nsums, use->ninos);
}

static bool
visit_segment(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct table_scan *scan = context;
	struct check *check = scan->check;
	const struct lfs *fs = scan->fs;
	struct segment_content content = {.segment = segment};
	struct segment_counts counts = {0};

	if (use == NULL)
		return false;

	uint64_t live_bytes = gather(scan, &content);

	check_flags(scan, segment, use, live_bytes);
	if (!bytes_agree(fs, use, live_bytes))
		check_report(check, segment_finding(LFS_SEGMENT_BYTES, segment),
		    "segment %" PRIu64 " is said to hold %" PRIu64
		    " live bytes, but holds %" PRIu64,
		    segment, use->nbytes, live_bytes);
	scan->done_bytes += live_bytes;
	if (live_bytes > use->nbytes &&
	    map_add(&lfs_check_of(check)->overfull, segment, err) == NULL)
		return false;
	if ((live_bytes > 0 || segment == segment_of(fs, fs->sb.offset)) &&
	    !(lfs_check_summaries(check, &content, &counts, err) &&
		progress_bytes(&fs->vol.listener, "checking segments",
		    min_u64(scan->done_bytes, check->census.used_bytes), check->census.used_bytes,
		    err)))
		return false;
	if (live_bytes - counts.stray_bytes < use->nbytes &&
	    map_add(&lfs_check_of(check)->underfull, segment, err) == NULL)
		return false;
	totals_add(&scan->totals, fs, segment, use);
	if ((use->flags & SEGUSE_DIRTY) != 0) {
		check_counts(scan, segment, use, &counts);
		scan->file_addrs += lfs_addrs(fs, use->nbytes);
		scan->inode_addrs += lfs_addrs(fs, use->ninos * fs->inode_block_bytes);
	}
	return true;
}

bool
lfs_seems_unwritten(const struct check *check, uint64_t addr)
{
	const struct lfs *fs = lfs_of(check->vol);
	uint64_t segment = segment_of(fs, addr);

	return map_find(&lfs_check_of(check)->overfull, segment) != NULL ||
	    (segment == segment_of(fs, fs->sb.offset) && addr >= fs->sb.offset);
}

static void
check_counter(
    struct check *check, enum lfs_problem problem, const char *name, int64_t is, int64_t should_be)
{
	if (is != should_be)
		check_report(check,
		    (struct finding){LFS_PROBLEM(problem), .where = (uint64_t)name[0]},
		    "the superblock's %s is %" PRId64 ", but should be %" PRId64, name, is,
		    should_be);
}

/* Makers differ on how much of the inode blocks is free, so bfree is right within a range. */
static void
check_counters(const struct table_scan *scan)
{
	const struct lfs *fs = scan->fs;
	struct lfs_super right = fs->sb, without_files = fs->sb;
	struct segment_totals empty = scan->totals;

	empty.live_bytes = 0;
	totals_record(&empty, fs, 0, &without_files);
	totals_record(&scan->totals, fs, scan->check->census.inodes + 1, &right);

	uint64_t least_free = (uint64_t)without_files.bfree - scan->file_addrs;

	check_counter(scan->check, LFS_SUPER_COUNTER, "nclean", (int64_t)fs->sb.nclean,
	    (int64_t)right.nclean);
	check_counter(scan->check, LFS_SUPER_COUNTER, "dmeta", fs->sb.dmeta, right.dmeta);
	if ((uint64_t)fs->sb.bfree - least_free > scan->inode_addrs)
		check_counter(scan->check, LFS_SUPER_COUNTER, "bfree", fs->sb.bfree, right.bfree);
	check_counter(scan->check, LFS_AVAIL, "avail", fs->sb.avail, right.avail);
}

/* The inodes came in disk order, but for the Ifile's, which came first. */
static void
sort_homes(struct lfs_check *state)
{
	struct inode_home *homes = state->homes.items;

	for (size_t i = 1; i < state->homes.count && homes[i].addr < homes[i - 1].addr; i++) {
		struct inode_home ifile = homes[i - 1];

		homes[i - 1] = homes[i];
		homes[i] = ifile;
	}
}

bool
lfs_check_segments(struct check *check, struct fsimg_error *err)
{
	struct table_scan scan = {.check = check, .fs = lfs_of(check->vol)};

	sort_homes(lfs_check_of(check));
	check->data_was_read = check->read_data;
	if (!seguse_scan(scan.fs, visit_segment, &scan, err))
		return false;
	if (scan.fs->how.layout != LFS_V1)
		check_counters(&scan);
	return true;
}
