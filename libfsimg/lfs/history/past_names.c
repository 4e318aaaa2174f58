/* Naming the lives, from every directory block in the log and then from the present tree. */
#include "base/hash.h"
#include "lfs/history/inode_history.h"
#include "ufs/content.h"
#include "ufs/directory.h"
#include "ufs/path.h"
#include "ufs/walk.h"

/* A directory block, and the partials that were committed together with it. */
struct listing {
	struct lives *lives;
	struct indexed_partial *partial;
	uint64_t first_serial, last_serial;
	uint32_t directory;
};

static uint64_t
hash_of(uint32_t life, uint32_t parent, const char *text)
{
	uint64_t hash = (FNV_BASIS ^ ((uint64_t)life << 32 | parent)) * FNV_PRIME;

	return hash_text(hash ^ hash >> 32, text, strlen(text));
}

static bool
add_name(struct lives *lives, struct past_name name, const char *text, struct fsimg_error *err)
{
	size_t known = lives->name_numbers.count, bytes = strlen(text) + 1;
	struct map_entry *entry =
	    map_add(&lives->name_numbers, hash_of(name.life, name.parent, text), err);

	if (entry == NULL)
		return false;
	if (lives->name_numbers.count > known) {
		entry->number = lives->names.count;
		name.text_at = lives->texts.count;
		if (!vector_reserve(&lives->texts, bytes, err) ||
		    !vector_push(&lives->names, name, err))
			return false;
		memcpy(lives->texts.items + name.text_at, text, bytes);
		lives->texts.count += bytes;
	}
	lives->names.items[entry->number].is_present = name.is_present;
	lives->all.items[name.life].last_name = (uint32_t)entry->number;
	return true;
}

static bool
needs_names(const struct life *life)
{
	return life->type == FSIMG_DIRECTORY || life_has_lost_a_name(life);
}

/* The one life that held the number during the batch, or else at the very partial. */
static uint32_t
holder_of(const struct listing *listing, uint64_t ino)
{
	const struct life *all = listing->lives->all.items;
	uint64_t serial = listing->partial->serial;
	uint32_t in_batch = NO_LIFE, in_partial = NO_LIFE;
	unsigned batch_count = 0, partial_count = 0;

	for (uint32_t at = life_newest(listing->lives, ino);
	     at != NO_LIFE && all[at].last_serial >= listing->first_serial; at = all[at].older) {
		if (all[at].first_serial > listing->last_serial)
			continue;
		in_batch = at;
		batch_count++;
		if (all[at].first_serial <= serial && serial <= all[at].last_serial) {
			in_partial = at;
			partial_count++;
		}
	}
	if (batch_count == 1)
		return in_batch;
	return partial_count == 1 ? in_partial : NO_LIFE;
}

static bool
see_entry(const struct listing *listing, const struct dir_entry *entry, struct fsimg_error *err)
{
	struct lives *lives = listing->lives;
	uint32_t at = dir_entry_is_child(entry) ? holder_of(listing, entry->ino) : NO_LIFE;

	if (at == NO_LIFE || !life_has_lost_a_name(&lives->all.items[at]) ||
	    (entry->type != FSIMG_UNKNOWN && entry->type != lives->all.items[at].type))
		return true;
	if (!past_partial_holds(lives->past, listing->partial, err))
		return fsimg_is_loss(err);
	return add_name(
	    lives, (struct past_name){.life = at, .parent = listing->directory}, entry->name, err);
}

static bool
see_run(const struct listing *listing, const struct log_run *run, struct fsimg_error *err)
{
	struct volume *vol = &listing->lives->past->fs.vol;
	uint8_t chunk[MAX_CHUNK_BYTES];
	struct dir_entry entry;

	for (uint64_t done = 0; done < run->size_bytes; done += vol->dir_chunk_bytes) {
		if (!device_read(vol->dev, chunk, vol->dir_chunk_bytes,
			addr_offset(vol, run->addr) + done, err) ||
		    all_zero(chunk, vol->dir_chunk_bytes))
			continue;
		for (uint64_t at = 0; at < vol->dir_chunk_bytes; at += entry.reclen) {
			if (dir_entry_decode(vol, chunk, at, &entry) == NULL &&
			    !see_entry(listing, &entry, err))
				return false;
		}
	}
	return true;
}

static bool
see_partial(struct listing *listing, struct fsimg_error *err)
{
	const struct lives *lives = listing->lives;

	for (size_t i = 0; i < listing->partial->run_count; i++) {
		const struct log_run *run =
		    &lives->past->index->runs.items[listing->partial->first_run + i];

		listing->directory =
		    run->lbn < 0 ? NO_LIFE : life_find(lives, run->ino, run->version);
		if (listing->directory != NO_LIFE &&
		    lives->all.items[listing->directory].type == FSIMG_DIRECTORY &&
		    !see_run(listing, run, err))
			return false;
	}
	return true;
}

/* What an offline tool writes is one batch, up to its checkpoint. */
static bool
batch_goes_on(const struct indexed_partial *partial, const struct indexed_partial *next)
{
	return (partial->continues || (partial->is_offline && !partial->has_ifile_blocks)) &&
	    next->serial == partial->serial + 1;
}

static bool
name_from_log(struct lives *lives, struct fsimg_error *err)
{
	struct indexed_partial *const *partials = lives->past->index->by_serial.items;

	for (size_t first = 0, last; first < lives->partial_count; first = last + 1) {
		for (last = first; last + 1 < lives->partial_count &&
		     batch_goes_on(partials[last], partials[last + 1]);)
			last++;
		for (size_t i = first; i <= last; i++) {
			struct listing listing = {lives, partials[i], partials[first]->serial,
			    partials[last]->serial, NO_LIFE};

			if (!progress_count(&lives->present->listener, "reading old directories", i,
				lives->partial_count, err) ||
			    !see_partial(&listing, err))
				return false;
		}
	}
	return true;
}

struct present_walk {
	struct lives *lives;
	VECTOR(uint32_t) above; /* the life at each depth */
};

static bool
see_present(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct present_walk *walk = context;
	struct lives *lives = walk->lives;
	uint32_t at = life_find(lives, step->inode->inumber, step->inode->gen);

	walk->above.count = step->depth;
	if (!vector_push(&walk->above, at, err))
		return false;
	if (step->depth == 0 || at == NO_LIFE || !needs_names(&lives->all.items[at]))
		return true;
	return add_name(lives,
	    (struct past_name){
		.life = at, .parent = walk->above.items[step->depth - 1], .is_present = true},
	    step->name, err);
}

bool
lives_name(struct lives *lives, struct fsimg_error *err)
{
	struct present_walk walk = {.lives = lives};
	struct inode root;

	if (!name_from_log(lives, err))
		return false;
	if (!path_resolve(lives->present, "/", false, &root, err))
		return fsimg_is_loss(err);

	bool ok = walk_tree(lives->present, &root, "/", see_present, &walk, &ignored_losses, err);

	free(walk.above.items);
	return ok;
}
