#include "support/damage.h"

#include "ffs/ffs.h"
#include "ffs/wapbl/wapbl.h"
#include "io/undo/apply.h"
#include "lfs/ifile.h"
#include "lfs/log/cursor.h"
#include "lfs/log/index.h"
#include "support/suite.h"
#include "ufs/blockmap.h"
#include "ufs/directory.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static const char *const kind_names[TARGET_KINDS] = {"superblock", "accounts", "map", "summary",
    "inode", "inode", "indirect block", "directory entry", "unreplayed work"};

static void
add_record(
    struct targets *targets, enum target_kind kind, struct spot spot, uint64_t summary_offset)
{
	struct target target = {spot, spot.record->size_bytes[spot.how.layout], summary_offset};

	ok(vector_push(&targets->of[kind], target, &error));
}

static void
add_bytes(struct targets *targets, enum target_kind kind, uint64_t offset, uint64_t size_bytes)
{
	struct target target = {{NULL, {0, targets->vol->order}, offset}, size_bytes, 0};

	ok(vector_push(&targets->of[kind], target, &error));
}

static void
add_entries(struct targets *targets, const struct inode *directory)
{
	struct volume *vol = targets->vol;
	struct dir_cursor cursor;
	struct dir_entry entry;

	dir_cursor_open(&cursor, vol, directory);
	while (dir_next(&cursor, &entry) == DIR_ENTRY)
		add_bytes(targets, TARGET_DIRECTORY,
		    block_offset(vol, directory, (int64_t)(entry.offset / vol->block_bytes)) +
			entry.offset % vol->block_bytes,
		    dir_entry_size(vol, min_u64(entry.name_length, 1)));
}

static bool
add_file(void *context, uint64_t ino, const struct inode *inode, struct fsimg_error *err)
{
	struct targets *targets = context;
	struct volume *vol = targets->vol;
	struct block_cursor cursor;
	struct block block;

	(void)err;
	ok(inode != NULL);

	bool is_key = ino < FSIMG_ROOT_INO || inode_is_directory(inode) || inode->ib[0] != 0;

	add_record(targets, is_key ? TARGET_KEY_INODE : TARGET_INODE, inode_spot(vol, inode), 0);
	if (fsimg_is_lfs(vol->format))
		add_record(targets, TARGET_INODE_MAP, map_entry_spot(vol, ino), 0);
	if (inode_is_directory(inode))
		add_entries(targets, inode);
	block_cursor_all(&cursor, vol, inode);
	while (block_next(&cursor, &block) == BLOCK_FOUND) {
		if (block.lbn < 0)
			add_bytes(targets, TARGET_INDIRECT, addr_offset(vol, block.addr),
			    SECTOR_BYTES / 4);
	}
	return true;
}

static void
add_summaries(struct targets *targets, uint64_t segment)
{
	struct lfs *fs = lfs_of(targets->vol);
	struct log_cursor cursor;

	ok(log_cursor_open(&cursor, fs, &error));
	log_seek_segment(&cursor, segment);
	while (log_next(&cursor)) {
		uint64_t offset = addr_offset(&fs->vol, cursor.partial.addr);

		add_record(targets, TARGET_SUMMARY, (struct spot){&summary_record, fs->how, offset},
		    offset);
		add_record(targets, TARGET_SUMMARY,
		    (struct spot){
			&finfo_record, fs->how, offset + summary_record.size_bytes[fs->how.layout]},
		    offset);
	}
	log_cursor_close(&cursor);
}

/* Any sector of what awaits replay. */
static void
add_unreplayed(struct targets *targets, uint64_t offset, uint64_t size_bytes)
{
	ok(vector_push(&targets->unreplayed, ((struct fsimg_range){offset, size_bytes}), &error));
	for (uint64_t at = 0; at < size_bytes; at += SECTOR_BYTES)
		add_bytes(targets, TARGET_UNREPLAYED, offset + at, SECTOR_BYTES);
}

static void
add_tail(struct targets *targets)
{
	struct lfs *fs = lfs_of(targets->vol);
	struct log_index index;

	ok(log_index_build(&index, fs, true, &error));
	for (size_t i = partials_up_to(&index, fs->sb.serial); i < index.by_serial.count; i++) {
		const struct indexed_partial *partial = index.by_serial.items[i];

		add_unreplayed(targets, addr_offset(&fs->vol, partial->addr),
		    addr_offset(&fs->vol, partial->end - partial->addr));
	}
	log_index_free(&index);
}

/* Its headers, and the stretch that is in use unless that wraps around. */
static void
add_journal(struct targets *targets)
{
	struct ffs *fs = ffs_of(targets->vol);
	uint64_t start = wapbl_locator(fs, JOURNAL_START) * wapbl_locator(fs, JOURNAL_UNIT);
	struct wapbl log;

	if (!wapbl_is_active(fs))
		return;
	ok(wapbl_open(fs, &log, &error));
	add_unreplayed(targets, start, 2 * SECTOR_BYTES);
	add_unreplayed(
	    targets, start + log.header.tail, sub_capped(log.header.head, log.header.tail));
}

static void
add_lfs(struct targets *targets)
{
	struct volume *vol = targets->vol;

	for (size_t i = 0; i <= LFS_CHECKPOINT_SLOTS; i++)
		add_record(targets, TARGET_SUPERBLOCK, lfs_super_spot(vol, i), 0);
	add_record(targets, TARGET_ACCOUNTS, cleaner_info_spot(vol), 0);
	add_record(targets, TARGET_INODE_MAP, map_entry_spot(vol, lfs_of(vol)->sb.freehd), 0);
	for (uint64_t segment = 0; segment < lfs_of(vol)->segment_count; segment++) {
		struct seguse use;

		ok(seguse_get(lfs_of(vol), segment, &use, &error));
		if (use.nbytes > 0 || segment % 16 == 0)
			add_record(targets, TARGET_ACCOUNTS, seguse_spot(vol, segment), 0);
		if (use.nbytes > 0)
			add_summaries(targets, segment);
	}
	add_tail(targets);
}

static void
add_ffs(struct targets *targets)
{
	const struct ffs *fs = ffs_of(targets->vol);
	const struct ffs_super *sb = &fs->sb;
	struct encoding dynamic = {GROUP_DYNAMIC, fs->how.order}, plain = {0, fs->how.order};
	uint64_t header_bytes = group_header_record.size_bytes[GROUP_DYNAMIC];

	add_record(targets, TARGET_SUPERBLOCK,
	    (struct spot){&ffs_super_record, fs->how, fs->primary_offset}, 0);
	add_record(targets, TARGET_SUPERBLOCK,
	    (struct spot){&ffs_super_record, fs->how, group_super_offset(sb, 0)}, 0);
	for (uint64_t group = 0; group < sb->ncg; group++) {
		uint64_t header = group_header_offset(sb, group);

		add_record(targets, TARGET_ACCOUNTS,
		    (struct spot){&group_header_record, dynamic, header}, 0);
		add_record(targets, TARGET_ACCOUNTS,
		    (struct spot){&ffs_counts_record, plain,
			sb->csaddr * sb->fsize + group * ffs_counts_record.size_bytes[0]},
		    0);
		add_bytes(
		    targets, TARGET_INODE_MAP, header + header_bytes, sb->cgsize - header_bytes);
	}
	add_journal(targets);
}

void
targets_find(struct targets *targets, struct volume *vol)
{
	*targets = (struct targets){.vol = vol};
	ok(vol->ops->scan_inodes(vol, add_file, targets, &error));
	if (fsimg_is_lfs(vol->format))
		add_lfs(targets);
	else
		add_ffs(targets);
}

void
targets_free(struct targets *targets)
{
	for (size_t kind = 0; kind < TARGET_KINDS; kind++)
		free(targets->of[kind].items);
	free(targets->unreplayed.items);
}

static uint64_t
wrong_value(const struct volume *vol, uint64_t old, uint64_t width, uint64_t *seed)
{
	switch (random_below(seed, 7)) {
	case 0:
		return old == 0 ? 1 : 0;
	case 1:
		return old == UINT64_MAX >> (64 - 8 * width) ? 1 : UINT64_MAX;
	case 2:
		return old + 1;
	case 3:
		return old - 1;
	case 4:
		return old ^ UINT64_C(1) << random_below(seed, 8 * width);
	case 5:
		return random_below(
		    seed, vol->size_bytes / vol->addr_bytes / 8); /* a likely address */
	default:
		return random_below(seed, UINT64_MAX);
	}
}

/* A field of the target's record, or else one of its words. */
static struct fsimg_range
choose_field(const struct target *target, const char **name, uint64_t *seed)
{
	const struct record *record = target->spot.record;
	const struct field *field;

	if (record == NULL) {
		uint64_t width = UINT64_C(1) << random_below(seed, 3);

		*name = "a word";
		return (struct fsimg_range){
		    target->spot.offset + random_below(seed, target->size_bytes / width) * width,
		    width};
	}
	do
		field = &record->fields[random_below(seed, record->field_count)];
	while (field->at[target->spot.how.layout].width == 0 || field->kind == FSIMG_TEXT);

	struct place at = field->at[target->spot.how.layout];
	uint64_t index =
	    random_below(seed, 2) * random_below(seed, field->host_bytes / sizeof(uint64_t));

	*name = field->name;
	return (struct fsimg_range){target->spot.offset + at.offset + index * at.width, at.width};
}

static void
reseal(const struct targets *targets, const struct target *target, struct device *image)
{
	if (target->spot.record == &lfs_super_record)
		reseal_lfs_super(image, target->spot);
	if (target->summary_offset != 0)
		reseal_summary(image, targets->vol, target->summary_offset);
}

static struct damage
damage_field(const struct targets *targets, enum target_kind kind, const struct target *target,
    struct device *image, uint64_t *seed)
{
	const char *name;
	struct fsimg_range range = choose_field(target, &name, seed);
	struct damage damage = {.range = range, .field = name};
	enum byte_order order = targets->vol->order;
	uint64_t width = damage.range.length;
	bool resealed = random_below(seed, 2) == 0;
	uint8_t raw[sizeof(uint64_t)];

	ok(device_read(image, raw, width, damage.range.offset, &error));

	uint64_t old = get_unsigned(raw, width, order);

	put_integer(raw, width, order, wrong_value(targets->vol, old, width, seed));
	ok(device_write(image, raw, width, damage.range.offset, &error));
	if (resealed)
		reseal(targets, target, image);
	snprintf(damage.text, sizeof(damage.text),
	    "%s at %" PRIu64 ": %s from %" PRIu64 " to %" PRIu64 "%s", kind_names[kind],
	    damage.range.offset, name, old, get_unsigned(raw, width, order),
	    resealed ? ", resealed" : "");
	return damage;
}

static struct damage
damage_stretch(
    enum target_kind kind, uint64_t offset, uint64_t length, struct device *image, uint64_t *seed)
{
	struct damage damage = {.range = {offset - offset % length, length}};
	bool is_junk = random_below(seed, 2) == 0;
	uint8_t bytes[MAX_BLOCK_BYTES];

	if (is_junk)
		random_fill(seed, bytes, length);
	else
		memset(bytes, 0, length);
	ok(device_write(image, bytes, length, damage.range.offset, &error));
	snprintf(damage.text, sizeof(damage.text), "%s at %" PRIu64 ": %" PRIu64 " bytes of %s",
	    kind_names[kind], damage.range.offset, length, is_junk ? "junk" : "zeros");
	return damage;
}

struct damage
damage_at_random(const struct targets *targets, struct device *image, uint64_t *seed)
{
	enum target_kind kind;

	do
		kind = (enum target_kind)random_below(seed, TARGET_KINDS);
	while (targets->of[kind].count == 0);

	const struct target *target =
	    &targets->of[kind].items[random_below(seed, targets->of[kind].count)];
	uint64_t roll = random_below(seed, 10);

	if (roll < 6)
		return damage_field(targets, kind, target, image, seed);
	return damage_stretch(kind, target->spot.offset,
	    roll < 8 ? SECTOR_BYTES : targets->vol->block_bytes, image, seed);
}

bool
ranges_overlap(struct fsimg_range a, struct fsimg_range b)
{
	return a.offset < add_capped(b.offset, b.length) &&
	    b.offset < add_capped(a.offset, a.length);
}

void
assert_undone(struct device *image, struct device *journal_device)
{
	struct undo_journal *journal = undo_load(journal_device, &error);
	range_list written = {0};
	uint8_t is[SECTOR_BYTES], was[SECTOR_BYTES];

	ok(journal != NULL && undo_apply(journal, image, BACKWARD, false, &error));
	ok(overlay_ranges(image, &written, &error));
	for (const struct fsimg_range *r = written.items; r < written.items + written.count; r++) {
		for (uint64_t at = r->offset; at < r->offset + r->length; at += SECTOR_BYTES) {
			ok(device_read(image, is, sizeof(is), at, &error) &&
			    device_read(image->below, was, sizeof(was), at, &error));
			ok(memcmp(is, was, sizeof(is)) == 0);
		}
	}
	free(written.items);
	undo_close(journal);
}

void
keep_if_asked(struct device *image, const char *name, uint64_t number)
{
	uint8_t bytes[MAX_BLOCK_BYTES];
	char path[PATH_MAX];
	const char *folder = getenv("DAMAGE_KEEP");

	if (folder == NULL)
		return;
	snprintf(path, sizeof(path), "%s/%s-%" PRIu64 ".img", folder, name, number);

	FILE *file = fopen(path, "w");

	ok(file != NULL && ftruncate(fileno(file), (off_t)image->size_bytes) == 0);
	for (uint64_t at = 0; at < image->size_bytes; at += sizeof(bytes)) {
		size_t length = min_u64(sizeof(bytes), image->size_bytes - at);

		ok(device_read(image, bytes, length, at, &error));
		ok(all_zero(bytes, length) ||
		    pwrite(fileno(file), bytes, length, (off_t)at) == (ssize_t)length);
	}
	fclose(file);
}

uint64_t
number_setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text == NULL ? otherwise : strtoull(text, NULL, 10);
}
