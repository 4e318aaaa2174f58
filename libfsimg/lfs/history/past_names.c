/* Naming the past files, from every directory block in the log and then from the present tree. */
#include "base/hash.h"
#include "lfs/history/inode_history.h"
#include "ufs/content.h"
#include "ufs/directory.h"
#include "ufs/path.h"
#include "ufs/walk.h"

/* A directory block, and the partials that were committed together with it. */
struct listing {
	struct inode_history *history;
	struct indexed_partial *partial;
	uint64_t first_serial, last_serial;
	uint32_t directory;
};

static uint64_t
hash_of(uint32_t past_file, uint32_t parent, const char *text)
{
	uint64_t hash = (FNV_BASIS ^ ((uint64_t)past_file << 32 | parent)) * FNV_PRIME;

	return hash_text(hash ^ hash >> 32, text, strlen(text));
}

static bool
add_name(
    struct inode_history *history, struct past_name name, const char *text, struct fsimg_error *err)
{
	size_t known = history->name_numbers.count, bytes = strlen(text) + 1;
	struct map_entry *entry =
	    map_add(&history->name_numbers, hash_of(name.past_file, name.parent, text), err);

	if (entry == NULL)
		return false;
	if (history->name_numbers.count > known) {
		entry->number = history->names.count;
		name.text_at = history->texts.count;
		if (!vector_reserve(&history->texts, bytes, err) ||
		    !vector_push(&history->names, name, err))
			return false;
		memcpy(history->texts.items + name.text_at, text, bytes);
		history->texts.count += bytes;
	}
	history->names.items[entry->number].is_present = name.is_present;
	history->all.items[name.past_file].last_name = (uint32_t)entry->number;
	return true;
}

static bool
needs_names(const struct past_file *past_file)
{
	return past_file->type == FSIMG_DIRECTORY || past_file_has_lost_a_name(past_file);
}

/* The one past file that held the number during the batch, or else at the very partial. */
static uint32_t
holder_of(const struct listing *listing, uint64_t ino)
{
	const struct past_file *all = listing->history->all.items;
	uint64_t serial = listing->partial->serial;
	uint32_t in_batch = NO_PAST_FILE, in_partial = NO_PAST_FILE;
	unsigned batch_count = 0, partial_count = 0;

	for (uint32_t at = past_file_newest(listing->history, ino);
	     at != NO_PAST_FILE && all[at].last_serial >= listing->first_serial;
	     at = all[at].older) {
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
	return partial_count == 1 ? in_partial : NO_PAST_FILE;
}

static bool
see_entry(const struct listing *listing, const struct dir_entry *entry, struct fsimg_error *err)
{
	struct inode_history *history = listing->history;
	uint32_t at = dir_entry_is_child(entry) ? holder_of(listing, entry->ino) : NO_PAST_FILE;

	if (at == NO_PAST_FILE || !past_file_has_lost_a_name(&history->all.items[at]) ||
	    (entry->type != FSIMG_UNKNOWN && entry->type != history->all.items[at].type))
		return true;
	if (!past_partial_holds(history->past, listing->partial, err))
		return fsimg_is_loss(err);
	return add_name(history, (struct past_name){.past_file = at, .parent = listing->directory},
	    entry->name, err);
}

static bool
see_run(const struct listing *listing, const struct log_run *run, struct fsimg_error *err)
{
	struct volume *vol = &listing->history->past->fs.vol;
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
	const struct inode_history *history = listing->history;

	for (size_t i = 0; i < listing->partial->run_count; i++) {
		const struct log_run *run =
		    &history->past->index->runs.items[listing->partial->first_run + i];

		listing->directory =
		    run->lbn < 0 ? NO_PAST_FILE : past_file_find(history, run->ino, run->version);
		if (listing->directory != NO_PAST_FILE &&
		    history->all.items[listing->directory].type == FSIMG_DIRECTORY &&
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
name_from_log(struct inode_history *history, struct fsimg_error *err)
{
	struct indexed_partial *const *partials = history->past->index->by_serial.items;

	for (size_t first = 0, last; first < history->partial_count; first = last + 1) {
		for (last = first; last + 1 < history->partial_count &&
		     batch_goes_on(partials[last], partials[last + 1]);)
			last++;
		for (size_t i = first; i <= last; i++) {
			struct listing listing = {history, partials[i], partials[first]->serial,
			    partials[last]->serial, NO_PAST_FILE};

			if (!progress_count(&history->present->listener, "reading old directories",
				i, history->partial_count, err) ||
			    !see_partial(&listing, err))
				return false;
		}
	}
	return true;
}

struct present_walk {
	struct inode_history *history;
	VECTOR(uint32_t) above; /* the past file at each depth */
};

static bool
see_present(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct present_walk *walk = context;
	struct inode_history *history = walk->history;
	uint32_t at = past_file_find(history, step->inode->inumber, step->inode->gen);

	walk->above.count = step->depth;
	if (!vector_push(&walk->above, at, err))
		return false;
	if (step->depth == 0 || at == NO_PAST_FILE || !needs_names(&history->all.items[at]))
		return true;
	return add_name(history,
	    (struct past_name){
		.past_file = at, .parent = walk->above.items[step->depth - 1], .is_present = true},
	    step->name, err);
}

bool
inode_history_name(struct inode_history *history, struct fsimg_error *err)
{
	struct present_walk walk = {.history = history};
	struct inode root;

	if (!name_from_log(history, err))
		return false;
	if (!path_resolve(history->present, "/", false, &root, err))
		return fsimg_is_loss(err);

	bool ok = walk_tree(history->present, &root, "/", see_present, &walk, &ignored_losses, err);

	free(walk.above.items);
	return ok;
}
