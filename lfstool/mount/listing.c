#include "mount/listing.h"

#include "cli/xalloc.h"

#include <string.h>

#define HELD_COUNT(cache) (sizeof((cache)->held) / sizeof((cache)->held[0]))

struct filling {
	struct directory_listing *listing;
	const struct fsimg_losses *losses;
};

static void
empty(struct directory_listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->entries[i].name);
	free(listing->entries);
	*listing = (struct directory_listing){0};
}

static bool
add_entry(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	struct directory_listing *listing = context;

	(void)err;
	listing->entries = xgrow(listing->entries, listing->count, sizeof(*listing->entries));
	listing->entries[listing->count++] =
	    (struct listed){xstrdup(entry->name), entry->ino, entry->type};
	return true;
}

static void
mark_incomplete(void *context, const struct fsimg_loss *loss)
{
	const struct filling *filling = context;

	filling->listing->incomplete = true;
	filling->losses->lost(filling->losses->context, loss);
}

static int
by_name(const void *left, const void *right)
{
	return strcmp(((const struct listed *)left)->name, ((const struct listed *)right)->name);
}

static bool
fill(struct directory_listing *listing, const struct fsimg_file *directory,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct filling filling = {listing, losses};
	uint64_t ino = fsimg_stat(directory)->ino, parent;

	if (!fsimg_lookup(directory, "..", &parent, err))
		parent = ino;
	add_entry(listing, &(struct fsimg_dirent){".", ino, FSIMG_DIRECTORY}, err);
	add_entry(listing, &(struct fsimg_dirent){"..", parent, FSIMG_DIRECTORY}, err);
	if (!fsimg_judge(directory, losses, err) ||
	    !fsimg_readdir(directory, add_entry, listing,
		&(struct fsimg_losses){&filling, mark_incomplete}, err))
		return false;
	qsort(listing->entries, listing->count, sizeof(*listing->entries), by_name);
	listing->ino = ino;
	return true;
}

const struct directory_listing *
listing_of(struct listing_cache *cache, struct fsimg_volume *volume, uint64_t ino,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct directory_listing *oldest = cache->held;

	for (struct directory_listing *held = cache->held; held < cache->held + HELD_COUNT(cache);
	     held++) {
		if (held->ino == ino) {
			held->last_use = ++cache->uses;
			return held;
		}
		if (held->last_use < oldest->last_use)
			oldest = held;
	}
	empty(oldest);

	struct fsimg_file *directory = fsimg_file_open_inode(volume, ino, err);
	bool ok = directory != NULL && fill(oldest, directory, losses, err);

	fsimg_file_close(directory);
	oldest->last_use = ++cache->uses;
	return ok ? oldest : NULL;
}

const struct listed *
listing_find(const struct directory_listing *listing, const char *name)
{
	return bsearch(&(struct listed){.name = (char *)name}, listing->entries, listing->count,
	    sizeof(*listing->entries), by_name);
}

void
listing_cache_free(struct listing_cache *cache)
{
	for (size_t i = 0; i < HELD_COUNT(cache); i++)
		empty(&cache->held[i]);
}
