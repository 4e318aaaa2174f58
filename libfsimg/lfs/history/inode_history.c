/* Finding the lives: logged inodes show them, and logged blocks of the inode map prolong them. */
#include "lfs/history/inode_history.h"

#include "lfs/ifile.h"
#include "ufs/blockmap.h"

struct sighting {
	struct lives *lives;
	struct indexed_partial *partial;
};

/* Generations only rise, so the search of a busy number ends soon. */
uint32_t
life_find(const struct lives *lives, uint64_t ino, uint64_t gen)
{
	uint32_t at = life_newest(lives, ino);

	while (at != NO_LIFE && lives->all.items[at].gen > gen)
		at = lives->all.items[at].older;
	return at != NO_LIFE && lives->all.items[at].gen == gen ? at : NO_LIFE;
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

/* Keeps the lives of a number in falling order of generation. */
static bool
add_life(struct lives *lives, struct life life, struct fsimg_error *err)
{
	uint32_t newer = NO_LIFE, added = (uint32_t)lives->all.count;

	life.older = life_newest(lives, life.ino);
	while (life.older != NO_LIFE && lives->all.items[life.older].gen > life.gen) {
		newer = life.older;
		life.older = lives->all.items[newer].older;
	}

	struct map_entry *entry =
	    vector_push(&lives->all, life, err) ? map_add(&lives->newest, life.ino, err) : NULL;

	if (entry == NULL)
		return false;
	if (newer == NO_LIFE)
		entry->number = added;
	else
		lives->all.items[newer].older = added;
	return true;
}

static bool
see_inode(void *context, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	const struct sighting *sighting = context;
	struct lives *lives = sighting->lives;
	uint64_t serial = sighting->partial->serial;

	if (inode->inumber < FSIMG_ROOT_INO || inode->inumber > UINT32_MAX || inode->nlink == 0 ||
	    !is_inode_type(inode_type(inode)) || inode->size > max_file_bytes(lives->present))
		return true;

	uint32_t at = life_find(lives, inode->inumber, inode->gen);
	struct life life = {.first_serial = serial,
	    .ino = (uint32_t)inode->inumber,
	    .gen = (uint32_t)inode->gen,
	    .last_name = NO_NAME,
	    .type = (uint8_t)inode_type(inode)};

	if (at != NO_LIFE)
		life = lives->all.items[at];
	else if (!count_links_now(lives->present, inode, &life.links_now, err))
		return false;

	/* Testing a partial means reading it all, which the living give no reason for. */
	if (life.links_now == 0 && !past_partial_holds(lives->past, sighting->partial, err))
		return fsimg_is_loss(err);
	life.addr = addr;
	life.slot = (uint16_t)((inode->disk_offset - addr_offset(lives->present, addr)) /
	    lives->present->inode_bytes);
	life.last_serial = life.links_now > 0 ? UINT64_MAX : serial;
	life.most_links = (uint16_t)max_u64(life.most_links, inode->nlink);
	if (at == NO_LIFE)
		return add_life(lives, life, err);
	lives->all.items[at] = life;
	return true;
}

static void
see_map_block(struct lives *lives, const struct block *block, uint64_t serial)
{
	struct lfs *fs = &lives->past->fs;
	uint64_t first = ((uint64_t)block->lbn - fs->entries_lbn) * fs->entries_per_block;
	uint8_t raw[MAX_BLOCK_BYTES];
	struct fsimg_error ignored;

	if (block->lbn < (int64_t)fs->entries_lbn || block->size_bytes != fs->vol.block_bytes ||
	    !device_read(fs->vol.uncached, raw, block->size_bytes,
		addr_offset(&fs->vol, block->addr), &ignored))
		return;
	for (uint64_t i = 0; i < fs->entries_per_block; i++) {
		struct ifile_entry entry;

		ifile_entry_decode(fs->how, raw + ifile_entry_place(fs, i).offset, &entry);

		uint32_t at = ifile_entry_is_free(&entry)
		    ? NO_LIFE
		    : life_find(lives, first + i, entry.version);

		if (at == NO_LIFE)
			continue;
		lives->all.items[at].first_serial =
		    min_u64(lives->all.items[at].first_serial, serial);
		lives->all.items[at].last_serial =
		    max_u64(lives->all.items[at].last_serial, serial);
	}
}

static void
see_inode_map(struct lives *lives, const struct indexed_partial *partial)
{
	for (size_t i = 0; partial->has_ifile_blocks && i < partial->run_count; i++) {
		const struct log_run *run = &lives->past->index->runs.items[partial->first_run + i];
		struct block block;

		for (uint64_t n = 0;
		     run->ino == IFILE_INO && run_block(&lives->past->fs, run, n, &block); n++)
			see_map_block(lives, &block, partial->serial);
	}
}

bool
lives_gather(struct lives *lives, struct volume *present, struct fsimg_error *err)
{
	*lives = (struct lives){.present = present, .past = past_open(present, NULL, err)};
	if (lives->past == NULL)
		return false;

	const struct log_index *index = lives->past->index;

	lives->partial_count = partials_up_to(index, lfs_of(present)->sb.serial);
	for (size_t i = 0; i < lives->partial_count; i++) {
		struct sighting sighting = {lives, index->by_serial.items[i]};

		if (!progress_count(
			&present->listener, "reading old inodes", i, lives->partial_count, err) ||
		    !partial_inodes(
			index, &lives->past->fs, sighting.partial, see_inode, &sighting, err))
			return false;
	}
	for (size_t i = 0; i < lives->partial_count; i++)
		see_inode_map(lives, index->by_serial.items[i]);
	return true;
}

void
lives_free(struct lives *lives)
{
	past_close(lives->past);
	free(lives->all.items);
	free(lives->names.items);
	free(lives->texts.items);
	free(lives->far_runs.items);
	map_free(&lives->newest);
	map_free(&lives->name_numbers);
}
