/* Which blocks of the deleted files are still theirs, and how sure that is. */
#include "ffs/history/past.h"
#include "recover/owned.h"
#include "ufs/blockmap.h"

/* A group's header, in one state after another. */
struct group_history {
	struct ffs_past *past;
	struct claim *claims; /* those in the group */
	size_t count;
	uint8_t *raw, *before;
	uint32_t before_moment; /* NEVER at first */
	uint32_t last_unseen;   /* of the whole volume; 0 is too early to matter */
};

/* An indirect block that was overwritten, or never written, gives itself away by the count. */
static bool
claim_last_version(struct ffs_past *past, uint32_t at, uint64_t *spent, struct fsimg_error *err)
{
	struct volume *vol = &past->reader->vol;
	size_t first = past->claims.count, direct = 0;
	struct block_cursor cursor;
	struct inode inode;
	struct block block;
	uint64_t bytes = 0;

	if (!past_revive(past, at, &inode, err))
		return false;
	block_cursor_among(&cursor, vol, &inode, spent);
	while (block_next(&cursor, &block) == BLOCK_FOUND) {
		struct frag_run run = {block.addr, block.size_bytes / vol->frag_bytes};
		struct claim claim = {
		    run.addr, at, past->lives.items[at].last, (uint8_t)run.count, true};

		if (block_is_past_end(vol, &inode, block.lbn) || run.count == 0 ||
		    !ffs_run_is_data(&past->present->sb, run)) {
			block_skip(&cursor, &block);
			continue;
		}
		if (!vector_push(&past->claims, claim, err))
			return false;
		direct += block.lbn >= 0 && block.lbn < DIRECT_BLOCKS;
		if ((bytes += block.size_bytes) / vol->count_bytes > inode.blocks)
			break;
	}
	if (bytes / vol->count_bytes != inode.blocks) {
		for (size_t i = first + direct; i < past->claims.count; i++)
			past->claims.items[i].is_final = false;
		bitmap_set(&past->unseen, past->lives.items[at].last);
	}
	return true;
}

static int
newest_first(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	return a->moment != b->moment ? compare_u64(b->moment, a->moment)
				      : a->is_final - b->is_final;
}

static int
by_addr(const void *left, const void *right)
{
	return compare_u64(((const struct claim *)left)->addr, ((const struct claim *)right)->addr);
}

static bool
is_set_in(const struct bitmap *map, const struct claim *claim)
{
	return bitmap_find(map, claim->addr, claim->addr + claim->frags, true) <
	    claim->addr + claim->frags;
}

static void
drop_lost_claims(struct ffs_past *past)
{
	size_t kept = 0;

	for (size_t i = 0; i < past->claims.count; i++) {
		if (past->claims.items[i].is_final)
			past->claims.items[kept++] = past->claims.items[i];
	}
	past->claims.count = kept;
}

/* A fragment goes to whoever had it last, and the present comes after all. */
static bool
weigh_claims(struct ffs_past *past, struct fsimg_error *err)
{
	struct bitmap taken = {0}, shared = {0};
	bool ok = bitmap_resize(&taken, past->used.size, err) &&
	    bitmap_resize(&shared, past->used.size, err);

	vector_sort(&past->claims, newest_first);
	for (size_t i = 0; ok && i < past->claims.count; i++) {
		struct claim *claim = &past->claims.items[i];

		if (!fits_within(claim->addr, claim->frags, taken.size)) {
			claim->is_final = false;
			continue;
		}
		if (is_set_in(&taken, claim) || is_set_in(&past->used, claim))
			claim->is_final = false;
		for (uint64_t addr = claim->addr; addr < claim->addr + claim->frags; addr++)
			bitmap_set(bitmap_test(&taken, addr) ? &shared : &taken, addr);
	}
	drop_lost_claims(past);
	for (size_t i = 0; ok && i < past->claims.count; i++)
		past->lives.items[past->claims.items[i].life].is_unsteady |=
		    is_set_in(&shared, &past->claims.items[i]);
	vector_sort(&past->claims, by_addr);
	bitmap_free(&taken);
	bitmap_free(&shared);
	return ok;
}

static bool
is_free_in(const struct ffs *fs, const uint8_t *raw, const struct claim *claim)
{
	uint64_t frag = claim->addr % fs->sb.fpg, all = (1U << claim->frags) - 1;

	return ((uint64_t)raw[fs->places.frag_map + frag / 8] >> frag % 8 & all) == all;
}

/* A rotor stays at the block that was last given out. */
static bool
has_left_no_trace(const struct group_history *history, uint64_t before, uint64_t after)
{
	const struct ffs *fs = history->past->present;
	struct claim block = {.addr = after - after % fs->sb.frag, .frags = (uint8_t)fs->sb.frag};

	return after != before && after < fs->sb.fpg && is_free_in(fs, history->raw, &block);
}

enum giving { GAVE_NOTHING, GAVE_SPACE, GAVE_AND_TOOK_BACK };

/* The rotors follow the search for space, and so move even if it is free again by now. */
static enum giving
giving_of(const struct group_history *history)
{
	const struct ffs *fs = history->past->present;
	struct group_header before = {0}, after = {0};

	if (history->before_moment == NEVER)
		return GAVE_SPACE;
	record_decode(&group_header_record, fs->group_how, history->before, &before);
	record_decode(&group_header_record, fs->group_how, history->raw, &after);
	if (has_left_no_trace(history, before.rotor, after.rotor) ||
	    has_left_no_trace(history, before.frotor, after.frotor))
		return GAVE_AND_TOOK_BACK;
	for (uint64_t i = 0, at = fs->places.frag_map; i < div_up(fs->sb.fpg, 8); i++, at++) {
		if ((history->before[at] & ~history->raw[at]) != 0)
			return GAVE_SPACE;
	}
	return before.rotor != after.rotor || before.frotor != after.frotor ? GAVE_SPACE
									    : GAVE_NOTHING;
}

/* Across a gap, a file that came and went may only be noticed at any later moment. */
static bool
has_unseen_file(const struct group_history *history, uint32_t moment)
{
	if (history->before_moment == NEVER)
		return history->last_unseen >= moment;
	return past_is_unbroken(history->past, history->before_moment, moment)
	    ? bitmap_test(&history->past->unseen, moment)
	    : history->last_unseen > history->before_moment;
}

static struct doubt
doubt_about_step(const struct group_history *history, uint32_t moment)
{
	enum giving giving = giving_of(history);
	bool has_unseen = has_unseen_file(history, moment);
	bool has_written = moment == history->past->now || giving != GAVE_NOTHING;

	if (giving == GAVE_AND_TOOK_BACK || (has_unseen && has_written))
		return (struct doubt){
		    FSIMG_DOUBTFUL, "data has come and gone since, and may have used its blocks"};
	if (has_unseen || has_written)
		return (struct doubt){FSIMG_LIKELY,
		    "the journal cannot rule out that its blocks have been used since"};
	return (struct doubt){0};
}

/* A block is in other hands if it is in use after its file has ended, or after it was free. */
static void
take_step(struct group_history *history, uint32_t moment)
{
	const struct ffs *fs = history->past->present;
	struct doubt doubt = doubt_about_step(history, moment);
	uint8_t *spare = history->before;

	for (size_t i = 0; i < history->count; i++) {
		struct claim *claim = &history->claims[i];
		struct life *life = &history->past->lives.items[claim->life];

		if (moment < life->let_go)
			continue;
		if (!is_free_in(fs, history->raw, claim) &&
		    (moment >= life->ended ||
			(history->before_moment != NEVER && history->before_moment > life->last &&
			    is_free_in(fs, history->before, claim))))
			claim->is_final = false;
		if (claim->is_final)
			doubt_raise(&life->doubt, doubt.certainty, doubt.reason);
	}
	history->before = history->raw;
	history->raw = spare;
	history->before_moment = moment;
}

/* `*next` goes through `by_place`, as the groups rise. What cannot be read shows no block free. */
static void
follow_group(struct group_history *history, uint64_t group, size_t *next)
{
	const struct ffs_past *past = history->past;
	const struct ffs *fs = past->present;
	uint64_t offset = group_header_offset(&fs->sb, group), bytes = fs->sb.cgsize, logged;
	struct fsimg_error ignored;

	history->before_moment = NEVER;
	for (; *next < past->by_place.count && past->by_place.items[*next]->disk_offset <= offset;
	     ++*next) {
		const struct logged_block *block = past->by_place.items[*next];

		if (!logged_group(fs, block, &logged) || logged != group)
			continue;
		if (!wapbl_read(&past->remains.log, history->raw, bytes, block->position, &ignored))
			memset(history->raw, 0, bytes);
		take_step(history, block->moment);
	}
	if (!device_read(fs->vol.uncached, history->raw, bytes, offset, &ignored))
		memset(history->raw, 0, bytes);
	if (history->before_moment == NEVER || memcmp(history->raw, history->before, bytes) != 0)
		take_step(history, past->now);
}

static bool
follow_groups(struct ffs_past *past, struct fsimg_error *err)
{
	const struct ffs_super *sb = &past->present->sb;
	struct group_history history = {.past = past,
	    .raw = allocate(sb->cgsize, 1, err),
	    .before = allocate(sb->cgsize, 1, err),
	    .last_unseen = (uint32_t)bitmap_find_last(&past->unseen, past->unseen.size)};
	bool ok = history.raw != NULL && history.before != NULL;

	if (history.last_unseen == past->unseen.size)
		history.last_unseen = 0;
	for (size_t at = 0, next = 0; ok && at < past->claims.count; at += history.count) {
		uint64_t group = past->claims.items[at].addr / sb->fpg;

		history.claims = &past->claims.items[at];
		for (history.count = 1; at + history.count < past->claims.count &&
		     history.claims[history.count].addr / sb->fpg == group;)
			history.count++;
		follow_group(&history, group, &next);
		ok = progress_count(
		    &past->present->vol.listener, "following the groups", group, sb->ncg, err);
	}
	drop_lost_claims(past);
	free(history.raw);
	free(history.before);
	return ok;
}

bool
past_settle_claims(struct ffs_past *past, struct fsimg_error *err)
{
	uint64_t spent = 0, unread;

	if (!owned_find(&past->present->vol, &past->used, &unread, err))
		return false;
	for (uint32_t at = 0; at < past->lives.count; at++) {
		if (past->lives.items[at].ended != NEVER &&
		    !claim_last_version(past, at, &spent, err))
			return false;
	}
	past_guard_reader(past);
	return weigh_claims(past, err) && follow_groups(past, err);
}
