/* Choosing which segments to vacate. */
#include "lfs/clean/clean.h"

#include "lfs/ifile.h"

/* The least share of a segment worth gaining: as a rule, and when segments are called for. */
#define WORTHWHILE_PERCENT 12
#define NEEDY_PERCENT 2

/* Steps in a row that gain nothing, after which the rest is not worth the moving. */
#define PATIENCE 4

struct candidate {
	uint64_t segment;
	uint64_t gain_bytes;
	double priority;
};

struct choice {
	const struct cleaner *cleaner;
	enum fsimg_clean_policy policy;
	uint64_t first_victim;
	uint64_t least_gain_bytes;
	VECTOR(struct candidate) candidates;
	uint64_t spare_bytes; /* what cleaning them all would gain */
};

uint64_t
available_segments(const struct lfs *fs)
{
	uint64_t count = 0;

	for (uint64_t word = 0; word < div_up(fs->segment_count, 64); word++)
		count += (uint64_t)__builtin_popcountll(fs->update->available.words[word]);
	return count;
}

static bool
consider(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct choice *choice = context;
	const struct lfs *fs = choice->cleaner->fs;

	if (use == NULL)
		return false;
	uint64_t gain_bytes = sub_capped(segment_fill(fs, segment), use->nbytes);

	if (use->nbytes == 0 || segment < choice->first_victim ||
	    segment == fs->update->log.segment || gain_bytes < choice->least_gain_bytes)
		return true;

	/* The space gained, times how long it is likely to stay free, over the cost of the move. */
	double gain = (double)gain_bytes, cost = (double)(segment_bytes(fs) + use->nbytes);
	double age = use->lastmod < fs->vol.now ? (double)fs->vol.now - (double)use->lastmod : 0;
	struct candidate candidate = {
	    segment, gain_bytes, choice->policy == FSIMG_GREEDY ? gain : gain * (age + 1) / cost};

	choice->spare_bytes += gain_bytes;
	return vector_push(&choice->candidates, candidate, err);
}

static int
best_first(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	if (a->priority != b->priority)
		return a->priority > b->priority ? -1 : 1;
	return compare_u64(a->segment, b->segment);
}

/* The best candidates, but no more than it takes to gain `wanted_bytes`. */
static bool
choose(struct choice *choice, uint64_t wanted_bytes, segment_list *victims, struct fsimg_error *err)
{
	struct lfs *fs = choice->cleaner->fs;
	uint64_t gained = 0;

	choice->candidates.count = victims->count = 0;
	choice->spare_bytes = 0;
	if (!seguse_scan(fs, consider, choice, err))
		return false;
	if (choice->spare_bytes < segment_capacity(fs) + checkpoint_bytes(fs, 1, 1))
		return true;
	vector_sort(&choice->candidates, best_first);
	for (size_t i = 0; i < choice->candidates.count && gained < wanted_bytes; i++) {
		if (!vector_push(victims, choice->candidates.items[i].segment, err))
			return false;
		gained += choice->candidates.items[i].gain_bytes;
	}
	return true;
}

/* Where room is short, the emptiest segments are the ones that fit, and that make more. */
static bool
clean_step(struct cleaner *cleaner, struct choice *choice, enum fsimg_clean_policy policy,
    uint64_t wanted, size_t *vacated, struct fsimg_error *err)
{
	struct lfs *fs = cleaner->fs;
	uint64_t wanted_bytes = mul_capped(wanted - available_segments(fs), segment_capacity(fs));
	segment_list victims = {0};

	choice->policy = cleaner_room(cleaner) < 4 * segment_capacity(fs) ? FSIMG_GREEDY : policy;

	bool ok =
	    choose(choice, add_capped(wanted_bytes, checkpoint_bytes(fs, UINT32_MAX, UINT32_MAX)),
		&victims, err) &&
	    cleaner_vacate(cleaner, &victims, vacated, err);

	if (ok && *vacated == 0 && victims.count > 0 && available_segments(fs) == 0)
		ok = cleaner_is_stuck(err);
	free(victims.items);
	return ok;
}

bool
lfs_clean(struct cleaner *cleaner, enum fsimg_clean_policy policy, uint64_t wanted,
    uint64_t first_victim, struct fsimg_error *err)
{
	struct lfs *fs = cleaner->fs;
	struct choice choice = {.cleaner = cleaner,
	    .first_victim = first_victim,
	    .least_gain_bytes = segment_bytes(fs) *
		(wanted == EVERY_SEGMENT ? WORTHWHILE_PERCENT : NEEDY_PERCENT) / 100};
	uint64_t start_room = cleaner_room(cleaner), best_room = start_room;
	size_t vacated = 1;
	bool ok = true;

	for (unsigned idle = 0;
	     ok && vacated > 0 && idle < PATIENCE && available_segments(fs) < wanted;) {
		uint64_t gained = best_room - start_room;

		ok = progress_bytes(&fs->vol.listener, "cleaning", gained,
			 choice.spare_bytes == 0 ? 0 : gained + choice.spare_bytes, err) &&
		    clean_step(cleaner, &choice, policy, wanted, &vacated, err);
		idle = cleaner_room(cleaner) > best_room ? 0 : idle + 1;
		best_room = max_u64(best_room, cleaner_room(cleaner));
	}
	free(choice.candidates.items);

	/* Segments that were dirty but empty still wait for a checkpoint to mark them clean. */
	return ok && (fs->update->releasing.count == 0 || cleaner_end_step(cleaner, err));
}

/* A victim that is the head by now was emptied by an earlier step, and has only new data. */
static void
drop_head(segment_list *victims, size_t first, uint64_t head)
{
	size_t kept = 0;

	for (size_t i = first; i < victims->count; i++) {
		if (victims->items[i] != head)
			victims->items[kept++] = victims->items[i];
	}
	victims->count = kept;
}

bool
lfs_vacate_all(struct cleaner *cleaner, segment_list *victims, struct fsimg_error *err)
{
	struct log_writer *log = &cleaner->fs->update->log;
	size_t total = victims->count, vacated;

	for (size_t i = 0; i < total; i++) {
		if (victims->items[i] == log->segment && !log_jump(log, log->next_segment, err))
			return false;
	}
	while (victims->count > 0) {
		if (!progress_count(&cleaner->fs->vol.listener, "moving live data",
			total - victims->count, total, err) ||
		    !cleaner_vacate(cleaner, victims, &vacated, err))
			return false;
		if (vacated == 0)
			return cleaner_is_stuck(err);
		drop_head(victims, vacated, log->segment);
	}
	return true;
}

struct faulty {
	struct move_checksums *checksums;
	segment_list segments;
};

static bool
add_if_faulty(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct faulty *faulty = context;

	if (use == NULL)
		return false;
	return use->nbytes == 0 ||
	    !segment_has_wrong_checksum(faulty->checksums, segment, use->nsums) ||
	    vector_push(&faulty->segments, segment, err);
}

bool
lfs_vacate_faulty(struct cleaner *cleaner, struct fsimg_error *err)
{
	struct faulty faulty = {.checksums = &cleaner->checksums};
	bool ok = seguse_scan(cleaner->fs, add_if_faulty, &faulty, err) &&
	    lfs_vacate_all(cleaner, &faulty.segments, err);

	free(faulty.segments.items);
	return ok;
}
