/* Following each inode through its copies in the journal, and on to the present. */
#include "ffs/history/past.h"
#include "ffs/inodes.h"
#include "ufs/blockmap.h"

/* An inode as it was last seen. */
struct slot {
	uint64_t gen, stamp;
};

struct follower {
	struct ffs_past *past;
	VECTOR(struct slot) slots;
	struct map by_ino; /* -> slot */
};

static bool
read_version(const struct ffs_past *past, const struct life *life, struct inode *inode,
    struct fsimg_error *err)
{
	uint8_t raw[MAX_INODE_BYTES];

	if (!wapbl_read(
		&past->remains.log, raw, past->present->vol.inode_bytes, life->position, err))
		return false;
	ffs_inode_decode(past->present, life->ino, raw, inode);
	return true;
}

bool
past_revive(struct ffs_past *past, uint32_t life, struct inode *inode, struct fsimg_error *err)
{
	past->in_hand = life;
	return read_version(past, &past->lives.items[life], inode, err);
}

static bool
is_file(const struct volume *vol, const struct inode *inode)
{
	return is_inode_type(inode_type(inode)) && inode->size <= max_file_bytes(vol) &&
	    (inode->flags & (FSIMG_SF_SNAPSHOT | FSIMG_SF_LOG)) == 0;
}

static bool
has_same_content(const struct inode *a, const struct inode *b)
{
	return a->size == b->size && a->mtime == b->mtime && a->mtimensec == b->mtimensec &&
	    memcmp(a->db, b->db, sizeof(a->db)) == 0 && memcmp(a->ib, b->ib, sizeof(a->ib)) == 0;
}

/* What lies beneath the indirect blocks of such a version is left to the maps of the groups. */
static bool
claim_for_older(
    struct ffs_past *past, uint32_t at, const struct inode *old, struct fsimg_error *err)
{
	struct volume *vol = &past->present->vol;
	struct block_cursor cursor;
	struct block block;

	block_cursor_all(&cursor, vol, old);
	while (block_next(&cursor, &block) == BLOCK_FOUND) {
		struct claim claim = {block.addr, at, past->lives.items[at].last,
		    (uint8_t)(block.size_bytes / vol->frag_bytes), false};

		if (!vector_push(&past->claims, claim, err))
			return false;
		block_skip(&cursor, &block);
	}
	return true;
}

/* A large file that has lost its last name is cut down in several steps, which are no versions. */
static bool
go_on(struct ffs_past *past, uint32_t at, const struct inode *inode, uint32_t moment,
    uint64_t position, struct fsimg_error *err)
{
	struct life *life = &past->lives.items[at];
	struct inode old;

	if (!read_version(past, life, &old, err))
		return false;
	if (inode->nlink == 0 && inode->size < old.size) {
		if (life->let_go == NEVER)
			life->let_go =
			    past_is_unbroken(past, life->last, moment) ? moment : life->last + 1;
		return true;
	}
	if (!has_same_content(&old, inode)) {
		if (!claim_for_older(past, at, &old, err))
			return false;
		life->written = inode->ctime;
		life->written_by = moment;
	}
	life->had_links |= inode->nlink > 1;
	life->let_go = NEVER;
	life->last = moment;
	if (moment < past->now)
		life->position = position;
	return true;
}

static void
end_life(struct ffs_past *past, struct life *life, const struct inode *next, uint32_t moment)
{
	life->ended = moment;
	if (life->let_go == NEVER)
		life->let_go =
		    (uint32_t)min_u64(moment, past->remains.stretch_ends.items[life->last]);
	if (next->gen == life->gen)
		life->deleted = next->ctime;
	else if (past_is_unbroken(past, life->last, moment))
		life->deleted = (int64_t)(past->times[moment] >> 30);
}

static bool
begin_life(struct ffs_past *past, const struct inode *inode, uint32_t moment, uint64_t position,
    struct fsimg_error *err)
{
	struct life life = {.ino = inode->inumber,
	    .gen = inode->gen,
	    .position = position,
	    .first_stamp = change_stamp(inode),
	    .written = inode->ctime,
	    .written_by = moment,
	    .first = moment,
	    .last = moment,
	    .let_go = NEVER,
	    .ended = NEVER,
	    .older = past_newest(past, inode->inumber),
	    .type = inode_type(inode),
	    .had_links = inode->nlink > 1};
	struct map_entry *entry =
	    vector_push(&past->lives, life, err) ? map_add(&past->newest, life.ino, err) : NULL;

	if (entry != NULL)
		entry->number = past->lives.count - 1;
	return entry != NULL;
}

/* A free inode that was never seen in use. Its times say when, and whether it was new then. */
static void
see_stranger(struct ffs_past *past, const struct inode *inode, uint32_t moment)
{
	uint32_t low = 0, high = moment;

	if (inode->mode != 0 || inode->ctime == 0)
		return;
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (past->times[middle] < change_stamp(inode))
			low = middle + 1;
		else
			high = middle;
	}
	if (low == 0 || inode->birthtime == 0 ||
	    stamp_of(inode->birthtime, inode->birthnsec) >= past->times[low - 1])
		bitmap_set(&past->unseen, low);
}

/* Each new file takes the next generation. */
static bool
count_generations(
    struct follower *follower, const struct inode *inode, uint32_t moment, struct fsimg_error *err)
{
	struct ffs_past *past = follower->past;
	struct map_entry *known = map_add(&follower->by_ino, inode->inumber, err);
	struct slot now = {inode->gen, change_stamp(inode)};

	if (known == NULL || !vector_reserve(&follower->slots, 1, err))
		return false;
	if (follower->by_ino.count > follower->slots.count) {
		see_stranger(past, inode, moment);
		known->number = follower->slots.count++;
		follower->slots.items[known->number] = now;
	}

	struct slot *slot = &follower->slots.items[known->number];
	bool is_first_use = inode->mode != 0 && (slot->gen == 0 || now.gen == slot->gen + 1);

	if (now.gen != slot->gen && !is_first_use)
		bitmap_set(&past->unseen, moment);
	past->is_disordered |= moment < past->now && now.stamp != 0 && now.stamp < slot->stamp;
	*slot = now;
	return true;
}

static bool
see_inode(struct follower *follower, const struct inode *inode, uint32_t moment, uint64_t position,
    struct fsimg_error *err)
{
	struct ffs_past *past = follower->past;
	uint32_t at = past_newest(past, inode->inumber);
	struct life *life = at == NO_LIFE ? NULL : &past->lives.items[at];
	bool is_sound = is_file(&past->present->vol, inode);

	/* The journal is ahead of a volume on which it has not been replayed. */
	if (moment == past->now && life != NULL && life->ended == NEVER && inode->gen < life->gen &&
	    wapbl_is_active(past->present))
		return true;
	if (!count_generations(follower, inode, moment, err))
		return false;
	if (life != NULL && life->ended == NEVER) {
		if (inode->mode != 0 && inode->gen == life->gen)
			return !is_sound || go_on(past, at, inode, moment, position, err);
		end_life(past, life, inode, moment);
	}
	return !is_sound || moment == past->now || begin_life(past, inode, moment, position, err);
}

/* Without a follower, it only keeps the time. */
static bool
read_inode_blocks(struct ffs_past *past, struct follower *follower, struct fsimg_error *err)
{
	const struct ffs *fs = past->present;
	uint8_t raw[MAX_BLOCK_BYTES];

	for (size_t i = 0; i < past->remains.blocks.count; i++) {
		const struct logged_block *block = &past->remains.blocks.items[i];
		uint64_t ino, *time = &past->times[block->moment];
		struct inode inode;

		if (!logged_inodes(fs, block, &ino))
			continue;
		if (!wapbl_read(&past->remains.log, raw, block->size_bytes, block->position, err)) {
			bitmap_set(&past->unseen, block->moment);
			continue;
		}
		for (uint64_t at = 0; at < block->size_bytes; at += fs->vol.inode_bytes, ino++) {
			ffs_inode_decode(fs, ino, raw + at, &inode);
			*time = max_u64(*time, change_stamp(&inode));
			if (follower != NULL && ino >= FSIMG_ROOT_INO &&
			    !see_inode(follower, &inode, block->moment, block->position + at, err))
				return false;
		}
	}
	for (uint32_t moment = 1; moment <= past->now; moment++)
		past->times[moment] = max_u64(past->times[moment], past->times[moment - 1]);
	return true;
}

static bool
see_present(void *context, uint64_t ino, const uint8_t *raw, struct fsimg_error *err)
{
	struct follower *follower = context;
	struct ffs_past *past = follower->past;
	struct inode inode;

	if (raw == NULL || !ffs_slot_is_free(raw))
		return progress_count(&past->present->vol.listener, "reading inodes", ino,
		    past->present->vol.inode_limit, err);
	ffs_inode_decode(past->present, ino, raw, &inode);
	if (inode.ctime != 0 && ino < past->freed.size)
		bitmap_set(&past->freed, ino);
	if (inode.ctime == 0 || map_find(&follower->by_ino, ino) != NULL)
		return true;
	see_stranger(past, &inode, past->now);

	/* The volume's last change freed it, whatever that writer's clock said. */
	if (inode.ctime == past->present->sb.time)
		bitmap_set(&past->unseen, past->now);
	return true;
}

/* A file whose inode cannot be read now is damaged, not deleted. */
static bool
reach_present(struct follower *follower, struct fsimg_error *err)
{
	struct ffs_past *past = follower->past;
	const struct map_entry *entry;
	uint8_t raw[MAX_INODE_BYTES];
	struct inode inode;

	for (size_t at = 0; (entry = map_next(&follower->by_ino, &at)) != NULL;) {
		if (ffs_slot_read(past->present, entry->key, raw, &inode, err)
			? !see_inode(follower, &inode, past->now, 0, err)
			: !fsimg_is_loss(err))
			return false;
	}
	return ffs_scan_slots(past->present, see_present, follower, err);
}

bool
past_find_lives(struct ffs_past *past, struct fsimg_error *err)
{
	struct follower follower = {.past = past};
	struct ffs *fs = past->present;

	if (!wapbl_remains_find(fs, &past->remains, err))
		return false;
	past->now = (uint32_t)past->remains.stretch_ends.count;

	bool ok = (past->times = allocate(past->now + 1, sizeof(*past->times), err)) != NULL &&
	    bitmap_resize(&past->unseen, past->now + 1, err) &&
	    bitmap_resize(&past->freed, fs->groups_present * fs->sb.ipg, err) &&
	    read_inode_blocks(past, NULL, err) && read_inode_blocks(past, &follower, err) &&
	    reach_present(&follower, err);

	free(follower.slots.items);
	map_free(&follower.by_ino);
	return ok;
}

uint32_t
past_holder(const struct ffs_past *past, uint64_t ino, uint32_t moment)
{
	for (uint32_t at = past_newest(past, ino); at != NO_LIFE;
	     at = past->lives.items[at].older) {
		const struct life *life = &past->lives.items[at];

		if (life->first <= moment ||
		    (life->older == NO_LIFE && life->first_stamp < past->times[moment]))
			return moment <= life->last || moment < life->let_go ? at : NO_LIFE;
	}
	return NO_LIFE;
}
