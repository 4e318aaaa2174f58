/*
 * Defragmenting in place. A front moves up from segment 0: what lies behind it is in its final
 * place. Each round vacates a window of segments at the front, into the highest free ones, and
 * then fills the window with the next files in tree order. The checkpoints of these rounds go to
 * the high segments too, so that nothing dead is left behind the front.
 *
 * Where each block will land depends on the tree alone. So a rehearsal tells how much already
 * lies right, and a run that was stopped goes on from there.
 */
#include "lfs/clean/clean.h"
#include "lfs/identity.h"
#include "lfs/write/ifile.h"
#include "ufs/blockmap.h"

/* An item is a block of a file or, after the last of those, its inode. */
struct position {
	size_t file;
	size_t item;
};

struct defrag {
	struct cleaner *cleaner;
	struct lfs *fs;
	ino_list order;
	struct position next;
	lbn_list lbns; /* of the file at `next` */
	uint64_t front;
	uint64_t ifile_segments; /* enough for all of the Ifile, and the head after it */
	uint64_t live_bytes;
};

static bool
is_done(const struct defrag *defrag)
{
	return defrag->next.file == defrag->order.count;
}

static bool
go_to(struct defrag *defrag, struct position position, struct fsimg_error *err)
{
	struct volume *vol = &defrag->fs->vol;
	struct inode inode;

	defrag->next = position;
	return is_done(defrag) ||
	    (inode_read(vol, defrag->order.items[position.file], &inode, err) &&
		placement_order(vol, &inode, &defrag->lbns, err));
}

static bool
advance(struct defrag *defrag, struct fsimg_error *err)
{
	return defrag->next.item++ < defrag->lbns.count ||
	    go_to(defrag, (struct position){defrag->next.file + 1, 0}, err);
}

/* Where a window ended, the log did not go on next door, and so left a gap. */
static bool
enter_next(void *context, uint64_t segment, uint64_t *next, struct fsimg_error *err)
{
	struct log_writer *log = context;
	const struct lfs *fs = log->fs;
	struct summary first;

	(void)err;
	*next = segment + 1 < fs->segment_count ? segment + 1 : NO_SEGMENT;
	log->leaves_gap = *next != NO_SEGMENT &&
	    peek_summary(fs->vol.dev, fs, log_start_offset(fs, segment), &first) &&
	    first.next != segment_start(fs, *next);
	return true;
}

/* Whether the next item lies where this rehearsal puts it. */
static bool
rehearse_item(
    struct defrag *defrag, struct log_writer *log, bool *in_place, struct fsimg_error *err)
{
	struct lfs *fs = defrag->fs;
	struct block block, placed;
	struct inode inode;
	uint8_t *nothing;

	if (!inode_read(&fs->vol, defrag->order.items[defrag->next.file], &inode, err))
		return false;
	if (defrag->next.item == defrag->lbns.count) {
		block.addr = inode.disk_offset / fs->vol.addr_bytes;
		if (!log_add_inode(log, &inode, &placed.addr, err))
			return false;
		*in_place = block.addr - placed.addr < lfs_addrs(fs, fs->inode_block_bytes);
		return true;
	}
	if (!block_find(&fs->vol, &inode, defrag->lbns.items[defrag->next.item], &block, err))
		return false;
	placed = block;
	if (!log_add_block(log, inode.inumber, inode.gen, &placed, &nothing, err))
		return false;
	*in_place = placed.addr == block.addr;
	return true;
}

/* Puts the front at the first segment that is not yet as it should be, or else at the last. */
static bool
find_front(struct defrag *defrag, bool *all_in_place, struct fsimg_error *err)
{
	static const struct log_owner owner = {.enter = enter_next};
	struct log_writer log = {.fs = defrag->fs, .owner = &owner, .context = &log};
	struct position first_in_front = {0};
	bool ok = log_jump(&log, 0, err) && go_to(defrag, first_in_front, err);

	for (*all_in_place = true; ok && *all_in_place && !is_done(defrag);) {
		ok = rehearse_item(defrag, &log, all_in_place, err);
		if (log.segment != defrag->front) {
			defrag->front = log.segment;
			first_in_front = defrag->next;
		}
		ok = ok && advance(defrag, err);
	}
	return ok && go_to(defrag, first_in_front, err);
}

struct survey {
	uint64_t live_bytes;
	uint64_t dirty_end;
};

static bool
survey_segment(void *context, uint64_t segment, const struct seguse *use, struct fsimg_error *err)
{
	struct survey *survey = context;

	(void)err;
	if (use != NULL && (use->flags & SEGUSE_DIRTY) != 0) {
		survey->live_bytes += use->nbytes;
		survey->dirty_end = segment + 1;
	}
	return use != NULL;
}

/* The reserved segments that are not empty yet. */
static bool
list_occupied(const struct defrag *defrag, segment_list *victims, struct fsimg_error *err)
{
	victims->count = 0;
	for (uint64_t segment = defrag->front; segment < defrag->cleaner->reserved_end; segment++) {
		struct seguse use;

		if (!seguse_get(defrag->fs, segment, &use, err) ||
		    (use.nbytes > 0 && !vector_push(victims, segment, err)))
			return false;
	}
	return true;
}

static bool
reserve(struct defrag *defrag, uint64_t end, struct fsimg_error *err)
{
	defrag->cleaner->reserved_start = 0;
	defrag->cleaner->reserved_end = min_u64(end, defrag->fs->segment_count);
	return cleaner_find_room(defrag->cleaner, err);
}

/*
 * Cleans beyond the reserved segments until there is enough room there; fails if there cannot be.
 */
static bool
make_room(struct defrag *defrag, uint64_t needed, uint64_t wanted, struct fsimg_error *err)
{
	struct cleaner *cleaner = defrag->cleaner;

	if (available_segments(defrag->fs) < needed &&
	    !lfs_clean(cleaner, FSIMG_GREEDY, wanted, cleaner->reserved_end, err))
		return false;
	return available_segments(defrag->fs) >= needed ||
	    fail_advising(
		err, FSIMG_NO_SPACE, FSIMG_ADVISE_REBUILD, "the volume is too full to defragment");
}

/* Leaves the head in the highest free segment. */
static bool
move_head_away(struct defrag *defrag, struct fsimg_error *err)
{
	struct lfs *fs = defrag->fs;

	return log_jump(&fs->update->log, next_available(fs, 0), err);
}

static bool
vacate_reserved(struct defrag *defrag, uint64_t window, struct fsimg_error *err)
{
	struct cleaner *cleaner = defrag->cleaner;
	struct lfs *fs = defrag->fs;
	uint64_t spare = defrag->ifile_segments + 1;
	segment_list victims = {0};
	size_t vacated = 1;
	bool ok = true;

	if (fs->update->log.segment < cleaner->reserved_end)
		ok = make_room(defrag, spare, spare, err) && move_head_away(defrag, err) &&
		    cleaner_end_step(cleaner, err);
	while (ok && (ok = list_occupied(defrag, &victims, err)) && victims.count > 0) {
		ok = make_room(defrag, spare + 1, spare + window, err) &&
		    cleaner_vacate(cleaner, &victims, &vacated, err) &&
		    (vacated > 0 || cleaner_is_stuck(err));
	}
	free(victims.items);
	return ok && make_room(defrag, spare, spare + window, err);
}

static bool
place_item(struct defrag *defrag, struct fsimg_error *err)
{
	struct volume *vol = &defrag->fs->vol;
	struct inode *inode = stage_inode(vol, defrag->order.items[defrag->next.file], err);

	if (inode == NULL)
		return false;
	if (defrag->next.item < defrag->lbns.count) {
		int64_t lbn = defrag->lbns.items[defrag->next.item];

		return stage_block(vol, inode, lbn, true, err) != NULL &&
		    stage_flush_block(vol, inode, lbn, err);
	}
	if (!vol->write->put_inode(vol, inode, err))
		return false;
	stage_forget(vol, inode->inumber);
	return true;
}

/* Lets the log run upwards through these segments, and no others. */
static void
confine_log(struct lfs *fs, uint64_t start, uint64_t end)
{
	bitmap_fill(&fs->update->available, 0, fs->segment_count, false);
	bitmap_fill(&fs->update->available, start, min_u64(end, fs->segment_count) - start, true);
	fs->update->highest_first = false;
	fs->update->log.next_segment = next_available(fs, fs->segment_count);
}

/* The last checkpoint takes the whole Ifile along, to follow the last file. */
static bool
finish(struct defrag *defrag, struct fsimg_error *err)
{
	struct lfs *fs = defrag->fs;

	confine_log(fs, fs->update->log.segment + 1, defrag->cleaner->reserved_end);
	return ifile_stage_whole(fs, err) && cleaner_end_step(defrag->cleaner, err);
}

static bool
fill_window(struct defrag *defrag, uint64_t window, struct fsimg_error *err)
{
	struct lfs *fs = defrag->fs;
	struct lfs_update *update = fs->update;
	struct bitmap elsewhere = update->available;
	bool ok, is_full = false;

	update->available = (struct bitmap){0};
	ok = bitmap_resize(&update->available, fs->segment_count, err);
	if (ok) {
		confine_log(fs, defrag->front, defrag->front + window);
		ok = log_jump(&update->log, defrag->front, err);
	}
	while (ok && !is_full && !is_done(defrag)) {
		is_full = !place_item(defrag, err);
		ok = is_full ? err->code == FSIMG_NO_SPACE : advance(defrag, err);
	}
	bitmap_free(&update->available);
	update->available = elsewhere;
	update->highest_first = true;
	defrag->front += window;
	if (!ok || is_done(defrag))
		return ok && finish(defrag, err);
	return move_head_away(defrag, err) && cleaner_end_step(defrag->cleaner, err);
}

static bool
run_round(struct defrag *defrag, struct fsimg_error *err)
{
	struct lfs *fs = defrag->fs;
	uint64_t placed = defrag->front * segment_bytes(fs),
		 left = sub_capped(defrag->live_bytes, defrag->front * segment_fill(fs, 1));
	uint64_t window = min_u64(STEP_BYTES, left + segment_bytes(fs)) / segment_bytes(fs);

	if (!progress_bytes(&fs->vol.listener, "defragmenting", min_u64(placed, defrag->live_bytes),
		defrag->live_bytes, err) ||
	    !reserve(defrag, defrag->front, err))
		return false;

	/* The window, and what is moved out of it, each need a share of the free space. */
	uint64_t unused = sub_capped(fs->segment_count,
	    div_up(defrag->live_bytes, segment_fill(fs, 1)) + 2 * defrag->ifile_segments);

	window = max_u64(min_u64(window, unused / 4), 1);
	return make_room(defrag, 1, 2 * defrag->ifile_segments + window + 2, err) &&
	    (available_segments(fs) >= 2 * defrag->ifile_segments + window + 2 ||
		lfs_clean(defrag->cleaner, FSIMG_GREEDY,
		    2 * defrag->ifile_segments + 2 * window + 2, defrag->front, err)) &&
	    reserve(defrag, defrag->front + window + defrag->ifile_segments, err) &&
	    vacate_reserved(defrag, window, err) && fill_window(defrag, window, err);
}

bool
lfs_defragment(struct cleaner *cleaner, struct fsimg_error *err)
{
	struct lfs *fs = cleaner->fs;
	struct defrag defrag = {.cleaner = cleaner, .fs = fs};
	struct survey survey = {0};
	bool all_in_place,
	    ok = tree_order(&fs->vol, &defrag.order, err) &&
	    find_front(&defrag, &all_in_place, err) &&
	    seguse_scan(fs, survey_segment, &survey, err);

	defrag.live_bytes = survey.live_bytes;
	defrag.ifile_segments =
	    checkpoint_bytes(fs, UINT32_MAX, UINT32_MAX) * 9 / 8 / segment_capacity(fs) + 1;
	fs->update->highest_first = true;
	if (ok && all_in_place && survey.dirty_end <= defrag.front + 1 + defrag.ifile_segments)
		defrag.next.file = defrag.order.count;
	while (ok && !is_done(&defrag))
		ok = run_round(&defrag, err);
	fs->update->highest_first = false;
	ok = ok && reserve(&defrag, 0, err);
	free(defrag.order.items);
	free(defrag.lbns.items);
	return ok;
}
