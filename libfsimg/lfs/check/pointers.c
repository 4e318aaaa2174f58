/*
 * Finding the blocks that a file's damaged pointers used to lead to. The summaries list every copy
 * of them, dead ones too, so two more witnesses must agree: the segment table still counts the
 * block as live, and the file's block count comes out exactly.
 */
#include "lfs/accounts.h"
#include "lfs/check/check.h"
#include "ufs/blockmap.h"
#include "ufs/stage.h"

struct suspect {
	struct inode inode;
	struct map addrs; /* lbn -> where the data block is thought to be */
};

/* Only a file whose size and type stand can be measured against its block count. */
static bool
add_suspect(struct check *check, const struct finding *finding, struct fsimg_error *err)
{
	struct map *suspects = &lfs_check_of(check)->suspects;
	enum phase phase = finding->problem->phase;
	struct inode inode;

	if (finding->ino < FSIMG_ROOT_INO || phase < PHASE_SHARING || phase > PHASE_CONTENT ||
	    map_find(suspects, finding->ino) != NULL ||
	    !inode_read(check->vol, finding->ino, &inode, err) ||
	    !inode_has_blocks(check->vol, &inode))
		return true;

	struct map_entry *entry = map_add(suspects, finding->ino, err);
	struct suspect *suspect = entry == NULL ? NULL : allocate(1, sizeof(*suspect), err);

	if (suspect == NULL)
		return false;
	suspect->inode = inode;
	entry->pointer = suspect;
	return true;
}

/* A check reads all but regular files, and would only take an unreadable block away again. */
static bool
is_usable(struct volume *vol, const struct inode *inode, const struct block *block)
{
	uint8_t data[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;

	return block->size_bytes >= block_size_at(vol, inode, block->lbn) &&
	    (inode_type(inode) == FSIMG_REGULAR ||
		device_read(
		    vol->dev, data, block->size_bytes, addr_offset(vol, block->addr), &ignored));
}

/* A later copy supersedes an earlier one, even if it is dead itself. */
static bool
consider_run(struct check *check, const struct log_run *run, struct fsimg_error *err)
{
	const struct lfs_check *state = lfs_check_of(check);
	const struct lfs *fs = lfs_of(check->vol);
	struct suspect *suspect = map_pointer(&state->suspects, run->ino);
	bool may_live = map_find(&state->underfull, segment_of(fs, run->addr)) != NULL;
	struct block block;

	if (suspect == NULL || run->lbn < 0 || run->version != suspect->inode.gen)
		return true;
	for (uint64_t n = 0; run_block(fs, run, n, &block) &&
	     !block_is_past_end(check->vol, &suspect->inode, block.lbn);
	     n++) {
		struct map_entry *entry = map_add(&suspect->addrs, (uint64_t)block.lbn, err);

		if (entry == NULL)
			return false;
		entry->number = block.addr;
		if (!may_live || !is_usable(check->vol, &suspect->inode, &block))
			map_remove(&suspect->addrs, (uint64_t)block.lbn);
	}
	return true;
}

static bool
consider_log(struct check *check, struct fsimg_error *err)
{
	const struct log_index *index = &lfs_check_of(check)->index;
	bool ok = lfs_index_log(check, err);
	size_t written = partials_up_to(index, lfs_of(check->vol)->sb.serial);

	for (size_t i = 0; ok && i < written; i++) {
		const struct indexed_partial *partial = index->by_serial.items[i];

		for (size_t r = 0; ok && r < partial->run_count; r++)
			ok = consider_run(check, &index->runs.items[partial->first_run + r], err);
	}
	return ok;
}

/* It may be the summary that is wrong, so only one that fits its data can overrule a pointer. */
static bool
pointer_stands(struct check *check, const struct inode *inode, const struct block *block)
{
	struct lfs *fs = lfs_of(check->vol);
	const struct log_index *index = &lfs_check_of(check)->index;
	struct indexed_partial *partial = partial_at(index, block->addr);
	struct fsimg_error ignored;

	if (partial != NULL && partial_lists_block(index, fs, partial, inode, block))
		return true;
	if (partial != NULL && partial_is_sound(index, fs, partial, &ignored))
		return false;
	return addr_in_range(check->vol, block->addr, block->size_bytes) &&
	    lfs_addr_fault(fs, block) == NULL && !lfs_seems_unwritten(check, block->addr);
}

/* Adds the pointers that stand, and counts them. */
static bool
keep_sound_pointers(
    struct check *check, struct suspect *suspect, uint64_t *count, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	struct block_cursor cursor;
	enum block_event event;
	struct block block;

	block_cursor_range(
	    &cursor, vol, &suspect->inode, 0, div_up(suspect->inode.size, vol->block_bytes));
	while ((event = block_next(&cursor, &block)) != BLOCK_END) {
		if (event != BLOCK_FOUND)
			continue;
		if (!pointer_stands(check, &suspect->inode, &block)) {
			block_skip(&cursor, &block);
		} else if (block.lbn >= 0) {
			struct map_entry *entry =
			    map_add(&suspect->addrs, (uint64_t)block.lbn, err);

			if (entry == NULL)
				return false;
			entry->number = block.addr;
			++*count;
		}
	}
	return true;
}

/* The space of the data blocks, and of the indirect blocks that they need. */
static bool
measure(const struct volume *vol, const struct suspect *suspect, uint64_t *bytes,
    struct fsimg_error *err)
{
	const struct map_entry *entry;
	struct map indirect = {0};
	bool ok = true;

	*bytes = 0;
	for (size_t at = 0; ok && (entry = map_next(&suspect->addrs, &at)) != NULL;) {
		struct pointer_home home = {.parent_lbn = (int64_t)entry->key};

		*bytes += block_size_at(vol, &suspect->inode, home.parent_lbn);
		while (
		    (ok = ok && pointer_home(vol, home.parent_lbn, &home, err)) && !home.in_inode)
			ok = map_add(&indirect, (uint64_t)home.parent_lbn, err) != NULL;
	}
	*bytes += indirect.count * vol->block_bytes;
	map_free(&indirect);
	return ok;
}

static bool
judge_suspect(struct check *check, struct suspect *suspect, struct fsimg_error *err)
{
	uint64_t sound = 0, bytes;

	if (suspect->addrs.count == 0 || suspect->inode.size > max_file_bytes(check->vol))
		return true;
	if (!keep_sound_pointers(check, suspect, &sound, err) ||
	    !measure(check->vol, suspect, &bytes, err))
		return false;

	uint64_t found = suspect->addrs.count - sound;

	if (found > 0 && bytes / check->vol->count_bytes == suspect->inode.blocks)
		check_report(check,
		    (struct finding){LFS_PROBLEM(LFS_BLOCKS_ADRIFT), .ino = suspect->inode.inumber},
		    "the log holds %" PRIu64 " block%s of it that its pointers do not lead to",
		    found, found == 1 ? "" : "s");
	return true;
}

bool
lfs_check_pointers(struct check *check, struct fsimg_error *err)
{
	struct lfs_check *state = lfs_check_of(check);
	const struct map_entry *entry;
	bool ok = true;

	if (state->underfull.count == 0 || check->vol->format == FSIMG_LFS_V1)
		return true;
	for (size_t i = 0; ok && i < check->findings.count; i++)
		ok = add_suspect(check, &check->findings.items[i], err);
	ok = ok && (state->suspects.count == 0 || consider_log(check, err));
	for (size_t at = 0; ok && (entry = map_next(&state->suspects, &at)) != NULL;)
		ok = judge_suspect(check, entry->pointer, err);
	return ok;
}

/* Staging counts the new indirect blocks. */
bool
lfs_fix_pointers(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	const struct suspect *suspect = map_pointer(&lfs_check_of(check)->suspects, finding->ino);
	struct inode *inode = stage_inode(vol, finding->ino, err);
	const struct map_entry *entry;
	bool ok = true;

	if (inode == NULL)
		return false;
	memset(inode->db, 0, sizeof(inode->db));
	memset(inode->ib, 0, sizeof(inode->ib));
	inode->blocks = 0;
	for (size_t at = 0; ok && (entry = map_next(&suspect->addrs, &at)) != NULL;) {
		inode->blocks += block_size_at(vol, inode, (int64_t)entry->key) / vol->count_bytes;
		ok = stage_pointer(vol, inode, (int64_t)entry->key, entry->number, err);
	}
	return ok;
}

void
lfs_suspects_free(struct map *suspects)
{
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(suspects, &at)) != NULL;) {
		struct suspect *suspect = entry->pointer;

		if (suspect != NULL)
			map_free(&suspect->addrs);
		free(suspect);
	}
	map_free(suspects);
}
