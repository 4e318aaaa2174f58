/*
 * A summary holds the addresses of its inode blocks, and lists the blocks between them. So it adds
 * up only with the right sizes, and only at its own place: not in an image stored as a file. Each
 * possible set of sizes is tried on the first such samples, and `next` gives the segments.
 */
#include "lfs/recover/infer.h"

#include "io/sector_scan.h"
#include "lfs/log/cursor.h"
#include "lfs/super.h"

#define SAMPLES_TRIED 96 /* in one round */
#define ROUNDS 32
#define SUMMARIES_WANTED 1024
#define SUMMARIES_MOST 65536          /* but for samples */
#define SEARCH_LEAST_BYTES (64 * MIB) /* so that they come from several segments */
#define WIDE_ADDR_LIMIT (UINT64_C(1) << 40)

struct found_summary {
	uint64_t offset;
	enum byte_order order;
	uint64_t ident[LFS_64 + 1]; /* as each layout would have it */
	bool is_sample;             /* it has inode blocks */
};

struct inference {
	struct device *dev;
	const struct fsimg_listener *listener;
	struct sector_scan scan;
	VECTOR(struct found_summary) found;
	size_t round_start, round_samples;

	struct lfs_super_copy best;
	size_t best_first; /* the first summary that it explains */
	unsigned best_score;
};

static bool
keep_if_summary(struct inference *job, const uint8_t *sector, struct fsimg_error *err)
{
	for (enum byte_order order = LITTLE; order <= BIG; order++) {
		struct summary narrow, wide;

		if (get32(sector + SUMMARY_MAGIC_AT, order) != SUMMARY_MAGIC)
			continue;
		record_decode(&summary_record, (struct encoding){LFS_32, order}, sector, &narrow);
		record_decode(&summary_record, (struct encoding){LFS_64, order}, sector, &wide);

		struct found_summary found = {.offset = job->scan.offset,
		    .order = order,
		    .ident = {[LFS_32] = narrow.ident, [LFS_64] = wide.ident},
		    .is_sample = (wide.next < WIDE_ADDR_LIMIT ? wide.ninos : narrow.ninos) > 0};

		job->round_samples += found.is_sample;
		return (!found.is_sample && job->found.count >= SUMMARIES_MOST) ||
		    vector_push(&job->found, found, err);
	}
	return true;
}

static bool
fills_round(const struct inference *job)
{
	return job->round_samples >= SAMPLES_TRIED;
}

static bool
spans_segments(const struct inference *job)
{
	return job->found.count >= SUMMARIES_MOST ||
	    (job->found.count >= SUMMARIES_WANTED &&
		job->scan.offset - job->found.items[0].offset >= SEARCH_LEAST_BYTES);
}

/* Goes on from where the last search ended. */
static bool
find_summaries(
    struct inference *job, bool (*is_enough)(const struct inference *), struct fsimg_error *err)
{
	const uint8_t *sector;

	while (!is_enough(job) && (sector = sector_scan_next(&job->scan)) != NULL) {
		if (!sector_scan_progress(
			&job->scan, job->listener, "looking for an LFS log", err) ||
		    !keep_if_summary(job, sector, err))
			return false;
	}
	return true;
}

/* The segments are not known yet, so the trial has just one. */
static void
set_up_trial(struct lfs *trial, const struct inference *job, const struct lfs_super_copy *guess)
{
	*trial = (struct lfs){.sb = guess->sb, .how = guess->how};
	trial->sb.nseg = 1;
	trial->sb.ssize = round_up(job->dev->size_bytes, guess->sb.fsize);
	lfs_set_geometry(trial);
	trial->vol.uncached = job->dev;
}

static bool
read_found(struct log_cursor *cursor, const struct found_summary *found)
{
	const struct lfs *fs = cursor->fs;

	return found->order == fs->how.order && found->offset % fs->sb.fsize == 0 &&
	    log_read(cursor, found->offset / fs->sb.fsize);
}

/* The earliest log on the disk is the latest volume's: any other is left from an older one. */
static bool
try_guess(struct inference *job, struct lfs_super_copy *guess, struct fsimg_error *err)
{
	size_t count = job->found.count, first = SIZE_MAX;
	struct log_cursor cursor;
	unsigned score = 0;
	struct lfs trial;

	set_up_trial(&trial, job, guess);
	if (!log_cursor_open(&cursor, &trial, err))
		return false;
	for (size_t i = job->round_start; i < count && min_u64(i, first) <= job->best_first; i++) {
		const struct found_summary *found = &job->found.items[i];

		if (first == SIZE_MAX)
			trial.sb.ident = found->ident[guess->how.layout];
		if (!found->is_sample || !read_found(&cursor, found) ||
		    (first == SIZE_MAX && cursor.partial.inode_block_count == 0))
			continue;
		first = min_u64(first, i);
		score++;
		if (i + 1 < count && found[1].offset == cursor.partial.end * trial.sb.fsize)
			score++;
	}
	log_cursor_close(&cursor);
	if (score > 0 && (first < job->best_first || score > job->best_score)) {
		job->best = *guess;
		job->best.sb.ident = trial.sb.ident;
		job->best_first = first;
		job->best_score = score;
	}
	return true;
}

static bool
try_sizes(struct inference *job, struct encoding how, uint64_t fsize, struct fsimg_error *err)
{
	struct lfs_super_copy guess = {.how = how, .sb = {.fsize = fsize}};
	struct lfs_super *sb = &guess.sb;

	for (sb->bsize = fsize; sb->bsize <= MAX_BLOCK_BYTES; sb->bsize *= 2) {
		for (sb->sumsize = fsize; sb->sumsize <= sb->bsize; sb->sumsize *= 2) {
			for (sb->ibsize = fsize; sb->ibsize <= sb->bsize; sb->ibsize *= 2) {
				if (!try_guess(job, &guess, err))
					return false;
			}
		}
	}
	return true;
}

static bool
try_all(struct inference *job, struct fsimg_error *err)
{
	for (enum lfs_layout layout = LFS_32; layout <= LFS_64; layout++) {
		for (enum byte_order order = LITTLE; order <= BIG; order++) {
			for (uint64_t fsize = SECTOR_BYTES; fsize <= LFS_PAD_BYTES; fsize *= 2) {
				if (!try_sizes(job, (struct encoding){layout, order}, fsize, err))
					return false;
			}
		}
	}
	return true;
}

/* The samples of a round may all belong to images that the volume holds as files. */
static bool
infer_sizes(struct inference *job, struct fsimg_error *err)
{
	sector_scan_open(&job->scan, job->dev, LFS_PAD_BYTES, UINT64_MAX);
	for (unsigned round = 0; round < ROUNDS && job->best_score == 0; round++) {
		job->round_start = job->found.count;
		job->round_samples = 0;
		if (!find_summaries(job, fills_round, err))
			return false;
		if (job->round_samples == 0)
			break;
		if (!try_all(job, err))
			return false;
	}
	return true;
}

/* Every `next` is the start of a segment. A log within one segment gives only the second's. */
static bool
infer_segments(struct inference *job, struct fsimg_error *err)
{
	struct lfs_super *sb = &job->best.sb;
	uint64_t first_next = 0, length = 0;
	struct log_cursor cursor;
	struct lfs trial;

	set_up_trial(&trial, job, &job->best);
	if (!find_summaries(job, spans_segments, err) || !log_cursor_open(&cursor, &trial, err))
		return false;
	for (size_t i = 0; i < job->found.count; i++) {
		if (!read_found(&cursor, &job->found.items[i]))
			continue;

		uint64_t next = cursor.partial.summary.next;

		first_next = first_next == 0 ? next : first_next;
		length =
		    common_divisor(length, max_u64(next, first_next) - min_u64(next, first_next));
	}
	log_cursor_close(&cursor);
	length = length == 0 ? first_next : length;
	sb->ssize = mul_capped(length, sb->fsize);
	sb->s0addr = length == 0 ? 0 : first_next % length;
	return true;
}

/* The Ifile that is built for it needs only to have room for the segment table. */
static const char *
complete(struct lfs_super_copy *super, uint64_t device_bytes)
{
	struct lfs_super *sb = &super->sb;
	bool wide = super->how.layout == LFS_64;

	if (sb->ssize == 0 || sb->ssize > UINT32_MAX)
		return "its segment size is impossible";
	sb->magic = wide ? LFS64_MAGIC : LFS32_MAGIC;
	sb->version = 2;
	sb->maxsymlinklen = wide ? MAX_INLINE_BYTES : MAX_INLINE_BYTES / 2;
	sb->sboffs[0] = LFS_PAD_BYTES / sb->fsize;
	sb->nseg = max_u64(2, div_up(sub_capped(device_bytes, sb->s0addr * sb->fsize), sb->ssize));
	sb->size = sb->s0addr + sb->nseg * (sb->ssize / sb->fsize);
	sb->cleansz = 1;
	sb->segtabsz = div_up(sb->nseg, sb->bsize / seguse_record.size_bytes[super->how.layout]);
	return lfs_geometry_fault(sb, super->how);
}

struct lfs *
lfs_infer(struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err)
{
	struct inference job = {.dev = dev, .listener = listener, .best_first = SIZE_MAX};
	bool ok = infer_sizes(&job, err) && (job.best_score == 0 || infer_segments(&job, err));

	free(job.found.items);
	if (!ok)
		return NULL;
	if (job.best_score == 0 || complete(&job.best, dev->size_bytes) != NULL) {
		error_set(err, FSIMG_NOT_A_VOLUME, "no LFS log");
		return NULL;
	}

	struct lfs *fs = lfs_new(dev, &job.best, listener, err);

	if (fs != NULL)
		fs->vol.from_backup = fs->vol.outdated = true;
	return fs;
}
