/* Salvage of volumes whose superblocks, Ifile, first groups or directories are gone. */
#include "api/salvage.h"
#include "ffs/ffs.h"
#include "lfs/ifile.h"
#include "lfs/log/index.h"
#include "lfs/recover/rebuild.h"
#include "lfs/write/update.h"
#include "support/memory_device.h"
#include "support/new_volume.h"
#include "support/suite.h"
#include "support/tree.h"
#include "support/wreck.h"
#include "ufs/blockmap.h"
#include "ufs/stage.h"

#include <stdio.h>

#define WIPED_BYTES (128 * KIB)

static const char *const lfs_names[] = {"lfs/v2-8k", "lfs/v2-aged", "lfs/v2-be", "lfs/lfs64-le",
    "lfs/v2-1k", "lfs/v2-64k", "lfs/v2-16k-oddseg", "lfs/v2-offset", "lfs/v2-empty", "lfs/v2-full",
    "lfs/history", "crash/lfs-fsync", "crash/lfs-be", "crash/lfs-orphan",
    "crash/lfs-stale-superblocks"};
static const char *const ffs_names[] = {
    "ffs/ufs1-le", "ffs/ufs1-olddir", "ffs/ufs2-le", "ffs/ufs2-be", "ffs/ufs2-aged"};

/* The original stays open beside a copy that the test wrecks. */
static struct {
	struct device *sound_image, *image;
	struct fsimg_volume *sound, *salvaged;
	unsigned losses;
	struct bitmap harmed; /* the inodes that a loss names */
} test;

static void
begin(const char *name)
{
	char path[100];

	snprintf(path, sizeof(path), "%s.img", name);
	test.sound_image = fixture_device(path);
	test.image = fixture_device(path);
	ok((test.sound = handle_open(test.sound_image, NULL, &error)) != NULL);
}

static void
end(void)
{
	fsimg_close(test.salvaged);
	fsimg_close(test.sound);
	device_close(test.image);
	device_close(test.sound_image);
	bitmap_free(&test.harmed);
	memset(&test, 0, sizeof(test));
}

static void
wipe(uint64_t offset, uint64_t length)
{
	memset(memory_device_bytes(test.image) + offset, 0, length);
}

static void
count_loss(void *context, const struct fsimg_loss *loss)
{
	(void)context;
	test.losses++;
	if (loss->ino < UINT16_MAX)
		ok(mark_inode(&test.harmed, loss->ino, &error));
}

static const struct fsimg_losses counted = {NULL, count_loss};

static void
salvage(void)
{
	struct fsimg_salvage_options options = {.size = sizeof(options), .losses = &counted};

	ok((test.salvaged = handle_salvage(test.image, NULL, &options, &error)) != NULL);
}

static void
assert_all_is_there(struct fsimg_volume *volume)
{
	char *expected = tree_of_volume(test.sound), *actual = tree_of_volume(volume);

	assert_same_tree(expected, actual);
	ck_assert_uint_eq(test.losses, 0);
	ck_assert(!fsimg_info(volume)->outdated);
	free(expected);
	free(actual);
}

static void
wipe_lfs_superblocks(size_t count)
{
	const struct lfs *fs = lfs_of(test.sound->vol);

	for (size_t i = 0; i < count && fs->sb.sboffs[i] != 0; i++)
		wipe(addr_offset(&fs->vol, fs->sb.sboffs[i]), LFS_PAD_BYTES);
}

static bool
wipe_ifile_inode(void *context, const struct inode *inode, uint64_t addr, struct fsimg_error *err)
{
	(void)context;
	(void)addr;
	(void)err;
	if (inode->inumber == IFILE_INO)
		wipe(inode->disk_offset, test.sound->vol->inode_bytes);
	return true;
}

/* Every block that it has ever had. */
static void
wipe_ifile(bool inodes_too)
{
	struct lfs *fs = lfs_of(test.sound->vol);
	struct log_index index;

	ok(log_index_build(&index, fs, false, &error));
	for (size_t i = 0; i < index.runs.count; i++) {
		if (index.runs.items[i].ino == IFILE_INO)
			wipe(addr_offset(&fs->vol, index.runs.items[i].addr),
			    index.runs.items[i].size_bytes);
	}
	for (size_t i = 0; inodes_too && i < index.partials.count; i++)
		ok(partial_inodes(
		    &index, fs, &index.partials.items[i], wipe_ifile_inode, NULL, &error));
	log_index_free(&index);
}

START_TEST(lfs_needs_no_superblock_and_no_ifile)
{
	begin(lfs_names[_i / 2]);
	wipe_lfs_superblocks(LFS_SUPERBLOCKS);
	wipe_ifile(_i % 2);
	salvage();
	assert_all_is_there(test.salvaged);
	ck_assert_uint_eq(test.salvaged->info.region_bytes, test.sound->info.region_bytes);
	end();
}
END_TEST

/* A new volume has all its data before its first inode. */
START_TEST(a_built_lfs_needs_no_superblock_and_no_ifile)
{
	struct fsimg_build_options options = variant_options(0, 0);

	options.format = _i % 2 ? FSIMG_LFS64 : FSIMG_LFS32;
	options.big_endian = _i / 2;
	options.segment_bytes = 128 * KIB;
	for (int copy = 0; copy < 2; copy++) {
		struct new_volume made = new_volume_begin(&options);

		new_volume_file(&made, "large", 20 * MIB, 1);
		new_volume_file(&made, "some/small", 100, 2);
		*(copy ? &test.image : &test.sound_image) = new_volume_end(&made);
	}
	ok((test.sound = handle_open(test.sound_image, NULL, &error)) != NULL);
	wipe_lfs_superblocks(LFS_SUPERBLOCKS);
	wipe_ifile(true);
	salvage();
	assert_all_is_there(test.salvaged);
	end();
}
END_TEST

START_TEST(a_stale_backup_leads_to_the_newest_checkpoint)
{
	begin(lfs_names[_i]);
	wipe_lfs_superblocks(LFS_CHECKPOINT_SLOTS);
	ok((test.salvaged = handle_open(test.image, NULL, &error)) != NULL);
	assert_all_is_there(test.salvaged);
	end();
}
END_TEST

START_TEST(a_repair_in_memory_lets_the_backups_outvote_the_primary)
{
	struct fsimg_salvage_options options = {
	    .size = sizeof(options), .losses = &counted, .keep_deleted = true};

	begin("lfs/v2-8k");
	field_set(test.image, lfs_super_spot(test.sound->vol, 0), "segtabsz", 0, INT32_MAX);
	reseal_lfs_super(test.image, lfs_super_spot(test.sound->vol, 0));
	ok((test.salvaged = handle_salvage(test.image, NULL, &options, &error)) != NULL);
	assert_all_is_there(test.salvaged);
	end();
}
END_TEST

START_TEST(a_rebuilt_ifile_can_be_written)
{
	static const char *const names[] = {
	    "lfs/v2-8k", "lfs/v2-aged", "lfs/lfs64-le", "crash/lfs-fsync"};
	struct fsimg_open_options options = {.size = sizeof(options), .tolerant = true};
	struct volume *vol;

	begin(names[_i / 2]);
	wipe_ifile(_i % 2);
	ok((vol = lfs_open(test.image, &options, &error)) != NULL);
	ok(lfs_rebuild_ifile(lfs_of(vol), &counted, &error));
	ok(lfs_begin_changes(lfs_of(vol), &error) && lfs_recount(lfs_of(vol), &error) &&
	    stage_checkpoint(vol, &error));
	volume_close(vol);
	ok((test.salvaged = handle_open(test.image, NULL, &error)) != NULL);
	assert_all_is_there(test.salvaged);
	end();
}
END_TEST

static bool
mark_found(void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	return mark_inode(context, fsimg_stat(entry->file)->ino, err);
}

static bool
is_untouched(uint64_t offset, uint64_t length)
{
	return memcmp(memory_device_bytes(test.image) + offset,
		   memory_device_bytes(test.sound_image) + offset, length) == 0;
}

static bool
file_is_untouched(struct volume *vol, const struct inode *inode)
{
	struct block_cursor cursor;
	struct block block;
	bool untouched = is_untouched(inode->disk_offset, vol->inode_bytes);

	block_cursor_all(&cursor, vol, inode);
	while (untouched && block_next(&cursor, &block) == BLOCK_FOUND)
		untouched = is_untouched(addr_offset(vol, block.addr), block.size_bytes);
	return untouched;
}

static void
assert_same_content(const struct fsimg_file *expected, const struct fsimg_file *actual)
{
	static uint8_t ours[MIB], theirs[MIB];
	struct fsimg_span span;

	ok(expected->stat.size_bytes == actual->stat.size_bytes);
	for (uint64_t at = 0; fsimg_span_at(expected, at, &span); at += span.length) {
		if (span.kind == FSIMG_SPAN_HOLE)
			continue;
		span.length = min_u64(span.length, sizeof(ours));
		ok(fsimg_read(expected, ours, span.length, at, NULL, &error) &&
		    fsimg_read(actual, theirs, span.length, at, &counted, &error));
		ok(memcmp(ours, theirs, span.length) == 0);
	}
}

struct survivors {
	struct bitmap found;
	unsigned count;
};

static bool
demand_if_untouched(void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	struct survivors *survivors = context;
	const struct fsimg_file *file = entry->file;

	if (file->stat.type == FSIMG_DIRECTORY || !file_is_untouched(file->vol, &file->inode))
		return true;
	ck_assert_msg(bitmap_test(&survivors->found, file->stat.ino), "%s is missing", entry->path);

	struct fsimg_file *saved = fsimg_file_open_inode(test.salvaged, file->stat.ino, err);

	ok(saved != NULL);
	assert_same_content(file, saved);
	fsimg_file_close(saved);
	survivors->count++;
	return true;
}

static void
walk(struct fsimg_volume *volume, fsimg_walk_visitor *visit, void *context)
{
	struct fsimg_file *root = fsimg_file_open(volume, "/", false, &error);

	ok(root != NULL && fsimg_walk(root, "/", visit, context, &counted, &error));
	fsimg_file_close(root);
}

/* Every file whose inode and blocks were left alone must have some path, and its content. */
static void
assert_survivors_are_there(void)
{
	struct survivors survivors = {0};

	walk(test.salvaged, mark_found, &survivors.found);
	walk(test.sound, demand_if_untouched, &survivors);
	ck_assert_uint_gt(survivors.count, test.sound->info.inodes_used / 4);
	bitmap_free(&survivors.found);
}

enum ffs_wreckage { START_ONLY, SUPERBLOCKS_TOO, HEADERS_TOO, WRECKAGES };

START_TEST(ffs_is_read_from_what_is_left)
{
	begin(ffs_names[_i / WRECKAGES]);

	const struct ffs_super *sb = &ffs_of(test.sound->vol)->sb;

	wipe(0, WIPED_BYTES);
	for (uint64_t group = 0; group < sb->ncg; group++) {
		if (_i % WRECKAGES >= SUPERBLOCKS_TOO)
			wipe(group_super_offset(sb, group), sb->sbsize);
		if (_i % WRECKAGES >= HEADERS_TOO)
			wipe(group_header_offset(sb, group), sb->cgsize);
	}
	salvage();
	assert_survivors_are_there();
	ck_assert(
	    is_untouched(ffs_inode_offset(ffs_of(test.sound->vol), FSIMG_ROOT_INO), SECTOR_BYTES) ||
	    test.losses > 0);
	end();
}
END_TEST

static void
assert_exists(const char *path)
{
	struct fsimg_file *file = fsimg_file_open(test.salvaged, path, false, &error);

	ok(file != NULL);
	fsimg_file_close(file);
}

START_TEST(the_children_of_a_zeroed_directory_are_recovered)
{
	static const char *const names[] = {
	    "lfs/v2-8k", "lfs/v2-aged", "lfs/lfs64-le", "ffs/ufs1-le", "ffs/ufs2-be"};
	bool is_root = _i % 2, block_too = _i / 2 % 2;
	char inner[100];

	begin(names[_i / 4]);

	struct fsimg_file *victim =
	    fsimg_file_open(test.sound, is_root ? "/" : "/src", false, &error);
	struct fsimg_file *child =
	    fsimg_file_open(test.sound, is_root ? "/src" : "/src/module0", false, &error);

	ok(victim != NULL && child != NULL);
	wipe(victim->inode.disk_offset, victim->vol->inode_bytes);
	if (block_too)
		wipe(addr_offset(victim->vol, victim->inode.db[0]), victim->inode.size);
	salvage();
	assert_survivors_are_there();
	ck_assert_uint_gt(test.losses, 0);

	/* Names last as long as the directory's block does. */
	if (!block_too) {
		assert_exists("/src/module0/sub");
	} else if (!fsimg_is_lfs(victim->vol->format)) {
		snprintf(inner, sizeof(inner), "/lost+found/#%" PRIu64 "/%s", child->stat.ino,
		    is_root ? "module0/sub" : "sub");
		assert_exists(inner);
	}
	fsimg_file_close(victim);
	fsimg_file_close(child);
	end();
}
END_TEST

static bool
demand_right_or_lost(void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	const struct fsimg_file *file = entry->file;
	struct fsimg_file *original = fsimg_file_open(test.sound, entry->path, false, err);
	struct fsimg_span span = {0};

	(void)context;
	for (uint64_t at = 0; span.kind != FSIMG_SPAN_LOST && fsimg_span_at(file, at, &span);)
		at += span.length;
	if (original != NULL && span.kind != FSIMG_SPAN_LOST && file->stat.type == FSIMG_REGULAR &&
	    !bitmap_test(&test.harmed, file->stat.ino))
		assert_same_content(original, file);
	fsimg_file_close(original);
	return true;
}

START_TEST(a_wiped_segment_is_a_loss_and_not_zeros)
{
	begin("lfs/v2-8k");

	const struct lfs *fs = lfs_of(test.sound->vol);

	wipe(addr_offset(&fs->vol, segment_start(fs, _i)), segment_bytes(fs));
	salvage();
	walk(test.salvaged, demand_right_or_lost, NULL);
	assert_survivors_are_there();
	end();
}
END_TEST

/* Whatever is thrown at the metadata, salvage ends, with a tree or with an error. */
START_TEST(scattered_damage_is_survived)
{
	uint64_t seed = _i;
	struct bitmap found = {0};
	struct fsimg_salvage_options options = {.size = sizeof(options), .losses = &counted};

	begin(_i % 2 ? "lfs/history" : "ffs/ufs1-le");
	wipe(0, _i % 4 < 2 ? 16 * KIB : 0);
	for (int i = 0; i < 3000; i++)
		random_fill(&seed,
		    memory_device_bytes(test.image) + 16 * KIB + random_below(&seed, 5 * MIB),
		    1 + random_below(&seed, 8));
	ok((test.salvaged = handle_salvage(test.image, NULL, &options, &error)) != NULL);
	walk(test.salvaged, mark_found, &found);
	ck_assert(bitmap_test(&found, FSIMG_ROOT_INO));
	bitmap_free(&found);
	end();
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(
	    cases, lfs_needs_no_superblock_and_no_ifile, 0, 2 * COUNT_OF(lfs_names));
	tcase_add_loop_test(
	    cases, a_stale_backup_leads_to_the_newest_checkpoint, 0, COUNT_OF(lfs_names));
	tcase_add_loop_test(cases, a_built_lfs_needs_no_superblock_and_no_ifile, 0, 4);
	tcase_add_test(cases, a_repair_in_memory_lets_the_backups_outvote_the_primary);
	tcase_add_loop_test(cases, a_rebuilt_ifile_can_be_written, 0, 8);
	tcase_add_loop_test(
	    cases, ffs_is_read_from_what_is_left, 0, WRECKAGES * COUNT_OF(ffs_names));
	tcase_add_loop_test(cases, the_children_of_a_zeroed_directory_are_recovered, 0, 20);
	tcase_add_loop_test(cases, a_wiped_segment_is_a_loss_and_not_zeros, 0, 8);
	tcase_add_loop_test(cases, scattered_damage_is_survived, 0, 16);
}
