/*
 * Finding the past files: logged inodes show them, and logged blocks of the inode map prolong them.
 */
#include "lfs/history/inode_history.h"

#include "lfs/ifile.h"
#include "ufs/blockmap.h"

struct inode_sighting {
	struct inode_history *history;
	struct indexed_partial *partial;
};

/* Generations only rise, so the search of a busy number ends soon. */
uint32_t
past_file_find(const struct inode_history *history, uint64_t ino, uint64_t gen)
{
	uint32_t at = past_file_newest(history, ino);

	while (at != NO_PAST_FILE && history->all.items[at].gen > gen)
		at = history->all.items[at].older;
	return at != NO_PAST_FILE && history->all.items[at].gen == gen ? at : NO_PAST_FILE;
}

/* A file that cannot be read in the present is damaged, not deleted. */
static bool
count_links_now(
    struct volume *present, const struct inode *logged, uint16_t *links, struct fsimg_error *err)
{
	struct inode now;

	if (inode_read(present, logged->inumber, &now, err)) {
		*links = now.gen == logged->gen ? (uint16_t)now.nlink : 0;
		return true;
	}
	*links = fsimg_is_loss(err) ? UINT16_MAX : 0;
	return fsimg_is_loss(err) || err->code == FSIMG_NOT_FOUND;
}

/* Keeps the past files of a number in falling order of generation. */
static bool
add_past_file(struct inode_history *history, struct past_file past_file, struct fsimg_error *err)
{
	uint32_t newer = NO_PAST_FILE, added = (uint32_t)history->all.count;

	past_file.older = past_file_newest(history, past_file.ino);
	while (past_file.older != NO_PAST_FILE &&
	    history->all.items[past_file.older].gen > past_file.gen) {
		newer = past_file.older;
		past_file.older = history->all.items[newer].older;
	}

	struct map_entry *entry = vector_push(&history->all, past_file, err)
	    ? map_add(&history->newest, past_file.ino, err)
	    : NULL;

	if (entry == NULL)
		return false;
	if (newer == NO_PAST_FILE)
		entry->number = added;
	else
		history->all.items[newer].older = added;
	return true;
}

static bool
see_inode(void *context, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	const struct inode_sighting *sighting = context;
	struct inode_history *history = sighting->history;
	uint64_t serial = sighting->partial->serial;

	if (inode->inumber < FSIMG_ROOT_INO || inode->inumber > UINT32_MAX || inode->nlink == 0 ||
	    !is_inode_type(inode_type(inode)) || inode->size > max_file_bytes(history->present))
		return true;

	uint32_t at = past_file_find(history, inode->inumber, inode->gen);
	struct past_file past_file = {.first_serial = serial,
	    .ino = (uint32_t)inode->inumber,
	    .gen = (uint32_t)inode->gen,
	    .last_name = NO_NAME,
	    .type = (uint8_t)inode_type(inode)};

	if (at != NO_PAST_FILE)
		past_file = history->all.items[at];
	else if (!count_links_now(history->present, inode, &past_file.links_now, err))
		return false;

	/* Testing a partial means reading it all, which the living give no reason for. */
	if (past_file.links_now == 0 && !past_partial_holds(history->past, sighting->partial, err))
		return fsimg_is_loss(err);
	past_file.addr = addr;
	past_file.slot = (uint16_t)((inode->disk_offset - addr_offset(history->present, addr)) /
	    history->present->inode_bytes);
	past_file.last_serial = past_file.links_now > 0 ? UINT64_MAX : serial;
	past_file.most_links = (uint16_t)max_u64(past_file.most_links, inode->nlink);
	if (at == NO_PAST_FILE)
		return add_past_file(history, past_file, err);
	history->all.items[at] = past_file;
	return true;
}

/* The Ifile's first block, which each checkpoint begins with, sets `*entries_lbn`. */
static void
see_map_block(struct inode_history *history, const struct block *block, uint64_t serial,
    uint64_t *entries_lbn)
{
	struct lfs *fs = &history->past->fs;
	uint64_t first = ((uint64_t)block->lbn - *entries_lbn) * fs->entries_per_block;
	uint8_t raw[MAX_BLOCK_BYTES];
	struct cleaner_info counts;
	struct fsimg_error ignored;

	if ((block->lbn != 0 && block->lbn < (int64_t)*entries_lbn) ||
	    block->size_bytes != fs->vol.block_bytes ||
	    !device_read(fs->vol.uncached, raw, block->size_bytes,
		addr_offset(&fs->vol, block->addr), &ignored))
		return;
	if (block->lbn == 0) {
		record_decode(&cleaner_info_record, fs->how, raw, &counts);
		*entries_lbn = past_entries_lbn(fs, &counts);
		return;
	}
	for (uint64_t i = 0; i < fs->entries_per_block; i++) {
		struct ifile_entry entry;

		ifile_entry_decode(fs->how, raw + ifile_entry_place(fs, i).offset, &entry);

		uint32_t at = ifile_entry_is_free(&entry)
		    ? NO_PAST_FILE
		    : past_file_find(history, first + i, entry.version);

		if (at == NO_PAST_FILE)
			continue;
		history->all.items[at].first_serial =
		    min_u64(history->all.items[at].first_serial, serial);
		history->all.items[at].last_serial =
		    max_u64(history->all.items[at].last_serial, serial);
	}
}

static void
see_inode_map(
    struct inode_history *history, const struct indexed_partial *partial, uint64_t *entries_lbn)
{
	for (size_t i = 0; partial->has_ifile_blocks && i < partial->run_count; i++) {
		const struct log_run *run =
		    &history->past->index->runs.items[partial->first_run + i];
		struct block block;

		for (uint64_t n = 0;
		     run->ino == IFILE_INO && run_block(&history->past->fs, run, n, &block); n++)
			see_map_block(history, &block, partial->serial, entries_lbn);
	}
}

bool
inode_history_gather(struct inode_history *history, struct volume *present, struct fsimg_error *err)
{
	*history =
	    (struct inode_history){.present = present, .past = past_open(present, NULL, err)};
	if (history->past == NULL)
		return false;

	const struct log_index *index = history->past->index;
	uint64_t entries_lbn = history->past->fs.entries_lbn;

	history->partial_count = partials_up_to(index, lfs_of(present)->sb.serial);
	for (size_t i = 0; i < history->partial_count; i++) {
		struct inode_sighting sighting = {history, index->by_serial.items[i]};

		if (!progress_count(
			&present->listener, "reading old inodes", i, history->partial_count, err) ||
		    !partial_inodes(
			index, &history->past->fs, sighting.partial, see_inode, &sighting, err))
			return false;
	}
	for (size_t i = 0; i < history->partial_count; i++)
		see_inode_map(history, index->by_serial.items[i], &entries_lbn);
	return true;
}

void
inode_history_free(struct inode_history *history)
{
	past_close(history->past);
	free(history->all.items);
	free(history->names.items);
	free(history->texts.items);
	free(history->far_runs.items);
	map_free(&history->newest);
	map_free(&history->name_numbers);
}
