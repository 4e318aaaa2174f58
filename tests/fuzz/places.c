/* A dump knows where most fields are. What it does not lay out counts as words. */
#include "fuzz/places.h"

#include "api/handles.h"
#include "cli/xalloc.h"
#include "disk/layout.h"
#include "ffs/super.h"
#include "ffs/wapbl/wapbl.h"
#include "fuzz/harness.h"
#include "image/survey.h"
#include "lfs/super.h"
#include "ufs/blockmap.h"
#include "ufs/content.h"

#include <fsimg/dump.h>

#define WORD_BYTES 4
#define MAX_DEPTH 16

struct search {
	const struct seed *seed;
	struct places *places;
	struct volume *vol;
	struct fsimg_dump *dump;
	char records[MAX_DEPTH]
		    [sizeof(((struct place_group *)NULL)->name)]; /* those being dumped */
	size_t depth;
};

static void
add_field(struct search *search, const char *name, uint64_t offset, uint64_t length)
{
	struct places *places = search->places;
	size_t i = 0;

	if (!fits_within(offset, length, search->seed->file->size_bytes))
		return;
	while (i < places->groups.count && strcmp(places->groups.items[i].name, name) != 0)
		i++;
	if (i == places->groups.count) {
		require(vector_push(&places->groups, (struct place_group){0}, &error));
		snprintf(
		    places->groups.items[i].name, sizeof(places->groups.items[i].name), "%s", name);
	}
	require(vector_push(
	    &places->groups.items[i].fields, ((struct fsimg_range){offset, length}), &error));
}

/* Leaves out the words that are deep in zeros. */
static void
add_words(struct search *search, const char *name, uint64_t offset, uint64_t length)
{
	uint64_t end = min_u64(offset + length, search->seed->file->size_bytes);

	for (uint64_t at = offset; at + WORD_BYTES <= end; at += WORD_BYTES) {
		uint64_t from = max_u64(offset, sub_capped(at, 2 * WORD_BYTES));

		if (!all_zero(search->seed->bytes + from, at + WORD_BYTES - from))
			add_field(search, name, at, WORD_BYTES);
	}
}

static void
on_begin(void *context, enum fsimg_shape shape, const char *name)
{
	struct search *search = context;

	(void)shape;
	require(++search->depth < MAX_DEPTH);
	snprintf(search->records[search->depth], sizeof(search->records[0]), "%s%s",
	    search->records[0], name);
}

static void
on_value(void *context, const struct fsimg_value *value)
{
	struct search *search = context;
	const char *name = search->records[search->depth];
	uint64_t count = value->numbers != NULL ? value->length : 1;
	uint64_t width = count == 0 ? 0 : value->disk_bytes / count;

	if (width > sizeof(uint64_t) && value->kind != FSIMG_TEXT)
		add_words(search, name, value->disk_offset, value->disk_bytes);
	for (uint64_t i = 0; width > 0 && width <= sizeof(uint64_t) && i < count; i++)
		add_field(search, name, value->disk_offset + i * width, width);
}

static void
on_end(void *context)
{
	((struct search *)context)->depth--;
}

/* `prefix` goes before the names of its records. A section of the other format adds nothing. */
static void
add_section(struct search *search, const char *prefix, enum fsimg_section section, uint64_t number)
{
	const struct fsimg_report report = {search, on_begin, on_value, on_end};

	snprintf(search->records[0], sizeof(search->records[0]), "%s", prefix);
	fsimg_dump_section(search->dump, section, number, &report, &error);
}

static bool
add_inode(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct search *search = context;
	struct block_cursor cursor;
	struct block block;

	(void)err;
	if (inode == NULL)
		return true;

	bool is_system = ino < FSIMG_ROOT_INO || inode->nlink == 0 ||
	    (ino < 8 && inode->mode == inode_mode(FSIMG_REGULAR, 0));
	const char *kind = is_system    ? "system "
	    : inode_is_directory(inode) ? "directory "
	    : inode->ib[0] != 0         ? "large "
					: "";

	add_section(search, kind, FSIMG_DUMP_INODE, ino);
	block_cursor_all(&cursor, search->vol, inode);
	while (block_next(&cursor, &block) == BLOCK_FOUND) {
		if (block.lbn < 0)
			add_words(search, lbn_is_attribute(block.lbn) ? "attributes" : "pointers",
			    addr_offset(search->vol, block.addr), block.size_bytes);
		else if (is_system || inode_type(inode) != FSIMG_REGULAR)
			add_words(
			    search, kind, addr_offset(search->vol, block.addr), block.size_bytes);
	}
	return true;
}

static bool
add_log_record(void *context, const struct wapbl_record *record, struct fsimg_error *err)
{
	struct search *search = context;
	uint64_t start =
	    wapbl_locator(ffs_of(search->vol), JOURNAL_START) * SECTOR_BYTES + record->position;

	(void)err;
	add_words(search, "journal record", start, SECTOR_BYTES);
	add_words(search, "journal data", start + SECTOR_BYTES, record->size_bytes - SECTOR_BYTES);
	return true;
}

static void
add_ffs(struct search *search, struct ffs *fs)
{
	const struct ffs_super *sb = &fs->sb;
	struct wapbl log;

	search->places->super_bytes = FFS_SUPER_BYTES;
	require(vector_push(&search->places->supers, fs->primary_offset, &error));
	for (uint64_t group = 0; group < sb->ncg; group++) {
		require(
		    vector_push(&search->places->supers, group_super_offset(sb, group), &error));
		add_words(search, "maps", group_header_offset(sb, group), sb->cgsize);
	}
	add_words(search, "summary area", addr_offset(&fs->vol, sb->csaddr), sb->cssize);
	if (wapbl_is_active(fs))
		require(wapbl_open(fs, &log, &error) &&
		    wapbl_visit(&log, add_log_record, search, &error));
}

static void
add_lfs(struct search *search, const struct lfs *fs)
{
	search->places->super_bytes = LFS_SUPER_BYTES;
	for (size_t i = 0; i < LFS_SUPERBLOCKS && fs->sb.sboffs[i] != 0; i++)
		require(vector_push(
		    &search->places->supers, addr_offset(&fs->vol, fs->sb.sboffs[i]), &error));
}

static void
add_volume(struct search *search)
{
	struct fsimg_open_options opening = {.size = sizeof(opening), .state = FSIMG_CHECKPOINT};
	struct fsimg_dump_options dumping = {.size = sizeof(dumping), .losses = &ignored_losses};
	struct fsimg_volume *volume = handle_open(search->seed->file, &opening, &error);

	require(
	    volume != NULL && (search->dump = fsimg_dump_open(volume, &dumping, &error)) != NULL);

	struct volume *vol = search->vol = volume->vol;

	*search->places = (struct places){
	    .order = vol->order, .addr_bytes = vol->addr_bytes, .block_bytes = vol->block_bytes};
	add_section(search, "", FSIMG_DUMP_SUPER, 0);
	add_section(search, "", FSIMG_DUMP_REGIONS, 0);
	add_section(search, "", FSIMG_DUMP_IFILE, 0);
	add_section(search, "journal ", FSIMG_DUMP_JOURNAL, 0);
	require(vol->ops->scan_inodes(vol, add_inode, search, &error));
	if (fsimg_is_lfs(vol->format))
		add_lfs(search, lfs_of(vol));
	else
		add_ffs(search, ffs_of(vol));
	fsimg_dump_close(search->dump);
	fsimg_close(volume);
}

/* A table's sectors, and the superblocks that it leads to, are known by their magic numbers. */
static void
add_tables(struct search *search)
{
	const struct seed *seed = search->seed;
	struct encoding how;

	for (uint64_t at = 0; at + SECTOR_BYTES <= seed->file->size_bytes; at += SECTOR_BYTES) {
		const uint8_t *raw = seed->bytes + at;

		if (get16(raw + MBR_SIGNATURE_AT, LITTLE) == MBR_SIGNATURE)
			add_words(search, "mbr", at + MBR_TABLE, SECTOR_BYTES - MBR_TABLE);
		if (get32(raw, LITTLE) == LABEL_MAGIC || get32(raw, BIG) == LABEL_MAGIC)
			add_words(search, "disklabel", at, SECTOR_BYTES);
		if (memcmp(raw, GPT_MAGIC, strlen(GPT_MAGIC)) == 0) {
			uint64_t sector_bytes = at / get64(raw + GPT_OWN_LBA, LITTLE);

			add_words(search, "gpt", at, GPT_HEADER_BYTES);
			add_words(search, "gpt entries",
			    get64(raw + GPT_ENTRIES_LBA, LITTLE) * sector_bytes, SECTOR_BYTES);
		}
		if (lfs_super_recognise(raw, &how) ||
		    (at + FFS_SUPER_BYTES <= seed->file->size_bytes &&
			ffs_super_recognise(raw, &how)))
			add_words(search, "super", at, SECTOR_BYTES);
	}
}

/* The heads of an undo journal's records are known by holding their own position. */
static void
add_undo_journal(struct search *search)
{
	enum { FINGERPRINTS_AT = 3 * SECTOR_BYTES, POSITION_AT = 8, RECORD_HEAD_BYTES = 28 };
	const struct seed *seed = search->seed;

	add_words(search, "head", 0, SECTOR_BYTES / 2);
	add_words(search, "status", SECTOR_BYTES, 2 * SECTOR_BYTES);
	add_words(search, "fingerprints", FINGERPRINTS_AT, SECTOR_BYTES / 2);
	add_words(search, "anything", 0, seed->file->size_bytes);
	for (uint64_t at = FINGERPRINTS_AT; at + RECORD_HEAD_BYTES <= seed->file->size_bytes;
	     at++) {
		if (get64(seed->bytes + at + POSITION_AT, LITTLE) == at)
			add_words(search, "record", at, RECORD_HEAD_BYTES);
	}
}

const struct places *
places_of(struct seed *seed)
{
	if (seed->places != NULL)
		return seed->places;

	struct search search = {.seed = seed, .places = xcalloc(1, sizeof(struct places))};

	*search.places = (struct places){
	    .order = LITTLE, .addr_bytes = SECTOR_BYTES, .block_bytes = SECTOR_BYTES};
	if (seed_is_journal(seed))
		add_undo_journal(&search);
	else if (primary_at(seed->file, 0).has_magic)
		add_volume(&search);
	else
		add_tables(&search);
	return seed->places = search.places;
}
