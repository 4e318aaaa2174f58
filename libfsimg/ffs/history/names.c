#include "ffs/history/names.h"

#include "base/hash.h"
#include "ffs/inodes.h"
#include "io/sector_scan.h"
#include "ufs/content.h"
#include "ufs/directory.h"
#include "ufs/walk.h"

#define ALIGNMENT 4
#define NO_FOLDER SIZE_MAX
#define MAX_CHUNK_ENTRIES (MAX_CHUNK_BYTES / 12)

/* The names in one chunk. Those in use have a `reclen`, and the others 0. */
struct chunk {
	struct dir_entry entries[MAX_CHUNK_ENTRIES];
	size_t count;
	bool is_sound;
	uint64_t self, parent; /* from "." and "..", if it is a directory's first; else 0 */
};

static void
parse_chunk(const struct volume *vol, const uint8_t *raw, struct chunk *chunk)
{
	struct dir_entry entry;

	chunk->count = 0;
	chunk->self = chunk->parent = 0;
	chunk->is_sound = true;
	for (uint64_t at = 0, end; at < vol->dir_chunk_bytes; at = end) {
		if (dir_entry_decode(vol, raw, at, &entry) != NULL || entry.ino >= vol->inode_limit)
			chunk->is_sound = false;
		end = at + entry.reclen;
		if (entry.ino != 0 && entry.ino < vol->inode_limit) {
			if (at == 0 && strcmp(entry.name, ".") == 0)
				chunk->self = entry.ino;
			else if (chunk->self != 0 && strcmp(entry.name, "..") == 0)
				chunk->parent = entry.ino;
			else if (dir_entry_is_child(&entry))
				chunk->entries[chunk->count++] = entry;
			at += dir_entry_size(vol, entry.name_length);
		}
		while (at < end) {
			if (!dir_remnant_decode(vol, raw, at, end, &entry)) {
				at += ALIGNMENT;
				continue;
			}
			at += dir_entry_size(vol, entry.name_length);
			entry.reclen = 0;
			if (entry.type != FSIMG_WHITEOUT && !is_dot_name(entry.name))
				chunk->entries[chunk->count++] = entry;
		}
	}
}

/* For bytes that need not be a directory's at all. Nearly all fail at their first entry. */
static bool
parse_if_chunk(const struct volume *vol, const uint8_t *raw, struct chunk *chunk)
{
	struct dir_entry first;

	if (!dir_remnant_decode(vol, raw, 0, vol->dir_chunk_bytes, &first) ||
	    (first.type == FSIMG_UNKNOWN && vol->dir_layout != DIR_43BSD))
		return false;
	parse_chunk(vol, raw, chunk);
	return chunk->is_sound;
}

static uint64_t
name_key(size_t folder, const struct dir_entry *entry, uint32_t life)
{
	return split_mix(hash_text(split_mix(split_mix(split_mix(folder) + entry->ino) + life),
	    entry->name, entry->name_length));
}

static uint64_t
folder_key(uint64_t ino, uint32_t life, bool is_present)
{
	return split_mix(2 * ino + is_present) + life;
}

static bool
add_text(struct old_names *names, const char *text, size_t *text_at, struct fsimg_error *err)
{
	size_t bytes = strlen(text) + 1;

	if (!vector_reserve(&names->texts, bytes, err))
		return false;
	*text_at = names->texts.count;
	memcpy(names->texts.items + *text_at, text, bytes);
	names->texts.count += bytes;
	return true;
}

static bool
add_folder(struct old_names *names, struct folder folder, size_t *index, struct fsimg_error *err)
{
	size_t known = names->folder_numbers.count;
	struct map_entry *entry = map_add(
	    &names->folder_numbers, folder_key(folder.ino, folder.life, folder.is_present), err);

	if (entry == NULL)
		return false;
	if (names->folder_numbers.count > known) {
		entry->number = names->folders.count;
		if (!vector_push(&names->folders, folder, err))
			return false;
	}
	*index = (size_t)entry->number;
	return true;
}

static size_t
present_folder(const struct old_names *names, uint64_t ino)
{
	const struct map_entry *entry =
	    map_find(&names->folder_numbers, folder_key(ino, NO_LIFE, true));

	return entry == NULL ? NO_FOLDER : (size_t)entry->number;
}

static bool
is_dead(const struct ffs_past *past, uint32_t life)
{
	return life != NO_LIFE && past->lives.items[life].ended != NEVER;
}

static bool
add_name(struct old_names *names, size_t folder, const struct dir_entry *entry, uint32_t life,
    uint32_t moment, struct fsimg_error *err)
{
	struct old_name name = {folder, 0, entry->ino, life, moment, entry->type};
	size_t known = names->name_numbers.count;

	if (!is_dead(names->past, life) &&
	    map_find(&names->present_names, name_key(folder, entry, NO_LIFE)) != NULL)
		return true;

	struct map_entry *number =
	    map_add(&names->name_numbers, name_key(folder, entry, life), err);

	if (number == NULL)
		return false;
	if (names->name_numbers.count == known) {
		names->all.items[number->number].moment = moment;
		return true;
	}
	number->number = names->all.count;
	return add_text(names, entry->name, &name.text_at, err) &&
	    vector_push(&names->all, name, err);
}

/* With a moment, the entries that are in use name whoever had their numbers then. */
static bool
add_chunk(struct old_names *names, size_t folder, const struct chunk *chunk, uint32_t moment,
    struct fsimg_error *err)
{
	const struct ffs_past *past = names->past;

	for (size_t i = 0; i < chunk->count; i++) {
		const struct dir_entry *entry = &chunk->entries[i];
		uint32_t life = moment == NEVER || entry->reclen == 0
		    ? NO_LIFE
		    : past_holder(past, entry->ino, moment);

		if (life != NO_LIFE && entry->type != FSIMG_UNKNOWN &&
		    entry->type != past->lives.items[life].type)
			life = NO_LIFE;
		if (!add_name(names, folder, entry, life, moment, err))
			return false;
	}
	return true;
}

struct present_walk {
	struct old_names *names;
	VECTOR(size_t) above; /* the folder at each depth */
	VECTOR(struct block) blocks;
	uint64_t spent;
};

/* First the names in use, and then the rest. Past the directory's end, none is in use. */
static bool
read_present_block(struct old_names *names, size_t folder, const struct inode *directory,
    const struct block *block, bool in_use, struct fsimg_error *err)
{
	struct volume *vol = &names->past->present->vol;
	uint64_t size = sub_capped(directory->size, (uint64_t)block->lbn * vol->block_bytes);
	uint8_t raw[MAX_BLOCK_BYTES];
	struct chunk chunk;

	if (!block_read(vol, directory, block, raw, block->size_bytes, 0, err))
		return fsimg_is_loss(err);
	for (uint64_t at = 0; at + vol->dir_chunk_bytes <= block->size_bytes;
	     at += vol->dir_chunk_bytes) {
		if (at < size)
			parse_chunk(vol, raw + at, &chunk);
		else if (in_use || !parse_if_chunk(vol, raw + at, &chunk) || chunk.self != 0)
			break;
		if (!in_use && !add_chunk(names, folder, &chunk, NEVER, err))
			return false;
		for (size_t i = 0; in_use && i < chunk.count; i++) {
			if (chunk.entries[i].reclen != 0 &&
			    map_add(&names->present_names,
				name_key(folder, &chunk.entries[i], NO_LIFE), err) == NULL)
				return false;
		}
	}
	return true;
}

static bool
read_present_directory(struct present_walk *walk, size_t folder, const struct inode *directory,
    struct fsimg_error *err)
{
	struct old_names *names = walk->names;
	struct block_cursor cursor;
	struct block block;

	walk->blocks.count = 0;
	block_cursor_among(&cursor, &names->past->present->vol, directory, &walk->spent);
	for (enum block_event event; (event = block_next(&cursor, &block)) != BLOCK_END;) {
		if (event == BLOCK_LOST || block.lbn < 0 ||
		    map_find(&names->block_folders, block.addr) != NULL)
			continue;

		struct map_entry *entry = map_add(&names->block_folders, block.addr, err);

		if (entry == NULL || !vector_push(&walk->blocks, block, err))
			return false;
		entry->number = folder;
	}
	for (unsigned pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < walk->blocks.count; i++) {
			if (!read_present_block(
				names, folder, directory, &walk->blocks.items[i], pass == 0, err))
				return false;
		}
	}
	return true;
}

static bool
see_present(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct present_walk *walk = context;
	struct old_names *names = walk->names;
	struct folder folder = {step->inode->inumber, NO_LIFE, true, .text_at = NO_TEXT};
	size_t index;

	if (!inode_is_directory(step->inode))
		return true;
	if (step->depth > 0) {
		folder.parent = walk->above.items[step->depth - 1];
		if (!add_text(names, step->name, &folder.text_at, err))
			return false;
	}
	walk->above.count = step->depth;
	return add_folder(names, folder, &index, err) && vector_push(&walk->above, index, err) &&
	    read_present_directory(walk, index, step->inode, err) &&
	    progress_count(
		&names->past->present->vol.listener, "reading directories", index, 0, err);
}

static bool
search_present(struct old_names *names, struct fsimg_error *err)
{
	struct volume *vol = &names->past->present->vol;
	struct present_walk walk = {.names = names};
	struct inode root;
	bool ok = (inode_read_linked(vol, FSIMG_ROOT_INO, &root, err) &&
		      walk_tree(vol, &root, "/", see_present, &walk, &ignored_losses, err)) ||
	    fsimg_is_loss(err);

	free(walk.above.items);
	free(walk.blocks.items);
	return ok;
}

/* A first chunk of unknown age is the present directory's only if they have a name in common. */
static bool
is_copy_of(const struct old_names *names, size_t folder, const struct chunk *chunk)
{
	for (size_t i = 0; folder != NO_FOLDER && i < chunk->count; i++) {
		uint64_t key = name_key(folder, &chunk->entries[i], NO_LIFE);

		if (map_find(&names->present_names, key) != NULL ||
		    map_find(&names->name_numbers, key) != NULL)
			return true;
	}
	return false;
}

/* `life` is that of the directory, if it is known. */
static bool
find_folder(struct old_names *names, uint64_t ino, uint32_t life, const struct chunk *chunk,
    size_t *folder, struct fsimg_error *err)
{
	const struct ffs_past *past = names->past;

	if (life != NO_LIFE && past->lives.items[life].type != FSIMG_DIRECTORY)
		life = NO_LIFE;
	*folder = present_folder(names, ino);
	if (*folder != NO_FOLDER && !is_dead(past, life) &&
	    (life != NO_LIFE || ino == FSIMG_ROOT_INO || is_copy_of(names, *folder, chunk)))
		return true;
	return add_folder(
	    names, (struct folder){ino, life, .parent_ino = chunk->parent}, folder, err);
}

static bool
see_logged_inodes(struct old_names *names, const uint8_t *raw, uint64_t bytes, uint64_t ino,
    struct fsimg_error *err)
{
	const struct ffs *fs = names->past->present;
	struct inode inode;

	for (uint64_t at = 0; at < bytes; at += fs->vol.inode_bytes, ino++) {
		inode_decode(&fs->vol, raw + at, &inode);
		for (size_t i = 0; inode_is_directory(&inode) && i < DIRECT_BLOCKS; i++) {
			struct map_entry *entry =
			    map_add(&names->logged_directories, inode.db[i], err);

			if (entry == NULL)
				return false;
			entry->number = ino;
		}
	}
	return true;
}

/* The number of the directory that a logged block belonged to; 0 if that is unknown. */
static uint64_t
logged_owner(const struct old_names *names, uint64_t addr)
{
	const struct map_entry *logged = map_find(&names->logged_directories, addr),
			       *present = map_find(&names->block_folders, addr);
	const struct claim *claim = past_claim_on(names->past, addr);

	if (logged != NULL)
		return logged->number;
	if (present != NULL)
		return names->folders.items[present->number].ino;
	return claim == NULL ? 0 : names->past->lives.items[claim->life].ino;
}

static bool
see_logged_directory(struct old_names *names, const uint8_t *raw, const struct logged_block *block,
    struct fsimg_error *err)
{
	const struct volume *vol = &names->past->present->vol;
	size_t folder = NO_FOLDER;
	struct chunk chunk;

	for (uint64_t at = 0; at + vol->dir_chunk_bytes <= block->size_bytes;
	     at += vol->dir_chunk_bytes) {
		if (!parse_if_chunk(vol, raw + at, &chunk) || (at > 0 && chunk.self != 0))
			continue;

		uint64_t ino = chunk.self != 0
		    ? chunk.self
		    : logged_owner(names, block->disk_offset / vol->addr_bytes);

		if ((folder == NO_FOLDER &&
			!find_folder(names, ino, past_holder(names->past, ino, block->moment),
			    &chunk, &folder, err)) ||
		    !add_chunk(names, folder, &chunk, block->moment, err))
			return false;
	}
	return true;
}

/* Either the blocks of inodes, or the others. */
static bool
search_transaction(
    struct old_names *names, size_t first, size_t end, bool inodes, struct fsimg_error *err)
{
	const struct ffs_past *past = names->past;
	uint8_t raw[MAX_BLOCK_BYTES];

	for (size_t i = first; i < end; i++) {
		const struct logged_block *block = &past->remains.blocks.items[i];
		uint64_t ino;

		if (block->position == 0 || logged_inodes(past->present, block, &ino) != inodes ||
		    !wapbl_read(&past->remains.log, raw, block->size_bytes, block->position, err))
			continue;
		if (inodes ? !see_logged_inodes(names, raw, block->size_bytes, ino, err)
			   : !see_logged_directory(names, raw, block, err))
			return false;
	}
	return true;
}

/* The inodes of a transaction come first, since they say whose its other blocks are. */
static bool
search_journal(struct old_names *names, struct fsimg_error *err)
{
	const struct wapbl_remains *remains = &names->past->remains;

	for (size_t first = 0, end = 0; first < remains->blocks.count; first = end) {
		while (end < remains->blocks.count &&
		    remains->blocks.items[end].moment == remains->blocks.items[first].moment)
			end++;
		if (!search_transaction(names, first, end, true, err) ||
		    !search_transaction(names, first, end, false, err))
			return false;
	}
	return true;
}

/* Without its directory, a name whose inode is in use cannot be told from a name of the present. */
static void
keep_names_of_the_freed(struct volume *vol, struct chunk *chunk)
{
	struct fsimg_error ignored;
	struct inode inode;
	size_t kept = 0;

	for (size_t i = 0; i < chunk->count; i++) {
		if (!inode_read(vol, chunk->entries[i].ino, &inode, &ignored))
			chunk->entries[kept++] = chunk->entries[i];
	}
	chunk->count = kept;
}

/* `*folder` is that of the chunk just before, in the same block, and becomes this one's. */
static bool
see_free_chunk(struct old_names *names, uint64_t disk_offset, struct chunk *chunk, size_t *folder,
    struct fsimg_error *err)
{
	const struct ffs_past *past = names->past;
	struct volume *vol = &past->present->vol;
	const struct claim *claim = past_claim_on(past, disk_offset / vol->addr_bytes);
	uint32_t life = claim != NULL ? claim->life : past_newest(past, chunk->self);

	if (claim != NULL && past->lives.items[life].type != FSIMG_DIRECTORY)
		return true;
	if (chunk->self != 0 || *folder == NO_FOLDER) {
		uint64_t ino = claim != NULL ? past->lives.items[life].ino : chunk->self;

		if (!is_dead(past, life) || (chunk->self != 0 && chunk->self != ino))
			life = NO_LIFE;
		if (!find_folder(
			names, chunk->self != 0 ? chunk->self : ino, life, chunk, folder, err))
			return false;
	}
	if (names->folders.items[*folder].ino == 0)
		keep_names_of_the_freed(vol, chunk);
	return add_chunk(names, *folder, chunk, NEVER, err);
}

static bool
search_free_run(struct old_names *names, uint64_t start, uint64_t end, struct fsimg_error *err)
{
	struct volume *vol = &names->past->present->vol;
	size_t folder = NO_FOLDER;
	uint8_t wide[MAX_CHUNK_BYTES];
	struct sector_scan scan;
	struct chunk chunk;
	uint64_t next = 0;

	sector_scan_open(&scan, vol->uncached, start, end);
	for (const uint8_t *raw; (raw = sector_scan_next(&scan)) != NULL;) {
		if (scan.offset == scan.buffer_start &&
		    !progress_bytes(&vol->listener, "searching the free space", scan.offset,
			volume_real_bytes(vol), err))
			return false;
		if (vol->dir_chunk_bytes > SECTOR_BYTES) {
			if (scan.offset % vol->dir_chunk_bytes != 0 ||
			    !device_read(vol->dev, wide, vol->dir_chunk_bytes, scan.offset, err))
				continue;
			raw = wide;
		}
		if (!parse_if_chunk(vol, raw, &chunk))
			continue;
		if (scan.offset != next || scan.offset % vol->block_bytes == 0)
			folder = NO_FOLDER;
		next = scan.offset + vol->dir_chunk_bytes;
		if (!see_free_chunk(names, scan.offset, &chunk, &folder, err))
			return false;
	}
	return true;
}

static bool
search_free_space(struct old_names *names, struct fsimg_error *err)
{
	const struct volume *vol = &names->past->present->vol;
	const struct bitmap *used = &names->past->used;

	for (uint64_t at = 0, end; (at = bitmap_find(used, at, used->size, false)) < used->size;
	     at = end) {
		end = bitmap_find(used, at, used->size, true);
		if (!search_free_run(names, addr_offset(vol, at), addr_offset(vol, end), err))
			return false;
	}
	return true;
}

bool
old_names_find(struct old_names *names, struct fsimg_error *err)
{
	bool ok = search_present(names, err) && search_journal(names, err) &&
	    search_free_space(names, err);

	map_free(&names->folder_numbers);
	map_free(&names->name_numbers);
	map_free(&names->present_names);
	map_free(&names->block_folders);
	map_free(&names->logged_directories);
	return ok;
}

void
old_names_free(struct old_names *names)
{
	free(names->folders.items);
	free(names->all.items);
	free(names->texts.items);
}
