#include "support/listing.h"

#include "base/hash.h"
#include "support/suite.h"
#include "ufs/content.h"
#include "ufs/walk.h"

#include <zlib.h>

#define MAX_DEPTH 256

struct lister {
	struct listing *listing;
	struct volume *vol;
	bool with_places;
	size_t ancestors[MAX_DEPTH];
};

uint64_t
path_key(const char *path)
{
	return hash_text(0, path, strlen(path));
}

/* Zeros count the same as a hole. */
static bool
add_content(struct volume *vol, const struct inode *inode, uint64_t *digest)
{
	uint8_t bytes[MAX_BLOCK_BYTES];
	struct fsimg_span span;

	*digest ^= inode->size << 16;
	for (uint64_t at = 0; at < inode->size; at += span.length) {
		content_span(
		    vol, inode, at, min_u64(inode->size, at + vol->block_bytes), &span, &error);
		if (span.kind == FSIMG_SPAN_HOLE) {
			content_span(vol, inode, at, inode->size, &span, &error);
			continue;
		}
		if (!content_read(vol, inode, bytes, span.length, at, NULL, &error))
			return false;
		if (!all_zero(bytes, span.length))
			*digest += crc32((uLong)(at / vol->block_bytes), bytes, (uInt)span.length);
	}
	return true;
}

static void
add_places(struct volume *vol, const struct inode *inode, struct listed *file)
{
	struct block_cursor cursor;
	struct block block;

	ok(vector_push(
	    &file->metadata, ((struct fsimg_range){inode->disk_offset, vol->inode_bytes}), &error));
	block_cursor_all(&cursor, vol, inode);
	while (block_next(&cursor, &block) == BLOCK_FOUND) {
		range_list *places = block.lbn < 0 ? &file->metadata : &file->data;

		ok(vector_push(places,
		    ((struct fsimg_range){addr_offset(vol, block.addr), block.size_bytes}),
		    &error));
	}
}

static bool
list_file(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct lister *lister = context;
	struct listing *listing = lister->listing;
	struct listed file = {.digest = inode_type(step->inode)};
	struct map_entry *entry = map_add(&listing->by_path, path_key(step->path), err);

	ok(step->depth < MAX_DEPTH && entry != NULL && vector_reserve(&listing->files, 1, err));
	ok((file.path = strdup(step->path)) != NULL);
	entry->number = lister->ancestors[step->depth] = listing->files.count;
	file.parent = lister->ancestors[sub_capped(step->depth, 1)];
	file.is_whole = (inode_type(step->inode) != FSIMG_REGULAR &&
			    inode_type(step->inode) != FSIMG_SYMLINK) ||
	    add_content(lister->vol, step->inode, &file.digest);
	if (lister->with_places)
		add_places(lister->vol, step->inode, &file);
	listing->files.items[listing->files.count++] = file;
	return true;
}

void
listing_make(struct listing *listing, struct volume *vol, bool with_places)
{
	struct lister lister = {listing, vol, with_places, {0}};
	struct inode root;

	if (inode_read_linked(vol, FSIMG_ROOT_INO, &root, &error) && inode_is_directory(&root))
		ok(walk_tree(vol, &root, "/", list_file, &lister, &ignored_losses, &error));
}

void
listing_free(struct listing *listing)
{
	for (size_t i = 0; i < listing->files.count; i++) {
		free(listing->files.items[i].path);
		free(listing->files.items[i].metadata.items);
		free(listing->files.items[i].data.items);
	}
	free(listing->files.items);
	map_free(&listing->by_path);
}

const struct listed *
listed_at(const struct listing *listing, const char *path)
{
	const struct map_entry *entry = map_find(&listing->by_path, path_key(path));

	return entry == NULL ? NULL : &listing->files.items[entry->number];
}

bool
listing_has(const struct listing *listing, const struct listed *file)
{
	const struct listed *ours = listed_at(listing, file->path);

	return ours != NULL && ours->is_whole && ours->digest == file->digest;
}

const struct listed *
listed_parent(const struct listing *listing, const struct listed *file)
{
	return file == listing->files.items ? NULL : &listing->files.items[file->parent];
}
