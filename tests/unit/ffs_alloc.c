/* Where the allocator puts things, and that the accounts follow. */
#include "ffs/super.h"
#include "ffs/write/alloc.h"
#include "ffs/write/update.h"
#include "support/ffs_volume.h"
#include "support/memory_device.h"
#include "support/suite.h"
#include "ufs/change.h"

#include <stdio.h>

static struct device *dev;
static struct ffs *fs;
static struct volume *vol;

/* The variant after the fixtures has check hashes. */
static void
start(int variant)
{
	dev =
	    fixture_device(variant < FFS_FIXTURE_COUNT ? ffs_fixtures[variant] : "ffs/ufs2-le.img");
	if (variant == FFS_FIXTURE_COUNT)
		make_freebsd(dev);
	fs = open_ffs(dev);
	vol = &fs->vol;
	ok(ffs_begin_changes(fs, FFS_EDIT, &error));
}

static void
finish(void)
{
	ok(stage_checkpoint(vol, &error));
	volume_close(vol);
	assert_ffs_sound(dev);
	device_close(dev);
}

static struct inode *
staged(uint64_t ino)
{
	struct inode *inode = stage_inode(vol, ino, &error);

	ok(inode != NULL);
	return inode;
}

static uint64_t
add_directory(uint64_t parent, const char *name)
{
	const struct inode *made =
	    dir_create(vol, staged(parent), name, 0755, &(uint64_t){0}, &error);

	ok(made != NULL);
	return made->inumber;
}

static uint64_t
add_file(uint64_t parent)
{
	struct inode *file = file_create(vol, parent, inode_mode(FSIMG_REGULAR, 0644), &error);
	char name[32];

	ok(file != NULL);
	snprintf(name, sizeof(name), "new-%" PRIu64, file->inumber);
	ok(link_add(vol, staged(parent), name, file, &(uint64_t){0}, &error));
	return file->inumber;
}

static bool
append(uint64_t ino, uint64_t length)
{
	static const uint8_t data[256 * KIB];

	return content_write(vol, staged(ino), data, length, staged(ino)->size, &error) &&
	    stage_flush(vol, &error);
}

START_TEST(random_growth_keeps_the_accounts)
{
	uint64_t seed = _i, files[300];

	start(_i);

	uint64_t directory = add_directory(FSIMG_ROOT_INO, "random");

	for (size_t i = 0; i < COUNT_OF(files); i++)
		files[i] = add_file(directory);
	for (int step = 0; step < 1500; step++) {
		uint64_t ino = files[random_below(&seed, COUNT_OF(files))];

		staged(ino)->uid = random_below(&seed, 2000);
		if (random_below(&seed, 3) == 0)
			ok(content_resize(
			    vol, staged(ino), random_below(&seed, staged(ino)->size + 1), &error));
		else
			ok(append(ino, random_below(&seed, step % 100 == 0 ? 256 * KIB : 5000)));
		if (step % 500 == 0)
			ok(stage_checkpoint(vol, &error));
	}
	finish();
}
END_TEST

START_TEST(every_block_and_inode_can_be_had)
{
	start(1);

	uint64_t directory = add_directory(FSIMG_ROOT_INO, "full"), ino = 0;

	while (fs->sb.cstotal.nifree > 0)
		ino = add_file(directory);
	fails_with(FSIMG_NO_SPACE, file_create(vol, directory, inode_mode(FSIMG_FIFO, 0), &error));
	while (append(ino, vol->block_bytes))
		ok(stage_checkpoint(vol, &error));
	ck_assert_int_eq(error.code, FSIMG_NO_SPACE);
	ck_assert_uint_eq(fs->sb.cstotal.nbfree, 0);
	volume_close(vol);
	assert_ffs_sound(dev);
	device_close(dev);
}
END_TEST

START_TEST(things_lie_near_their_parents)
{
	start(1);

	uint64_t one = add_directory(FSIMG_ROOT_INO, "one"),
		 two = add_directory(FSIMG_ROOT_INO, "two");
	uint64_t group = one / fs->sb.ipg, below = add_directory(one, "below"),
		 file = add_file(below);

	ck_assert_uint_ne(two / fs->sb.ipg, group);
	ck_assert_uint_eq(below / fs->sb.ipg, group);
	ck_assert_uint_eq(file / fs->sb.ipg, group);
	ok(append(file, 8 * vol->block_bytes));
	ck_assert_uint_eq(staged(file)->db[0] / fs->sb.fpg, group);
	ck_assert_uint_eq(staged(file)->db[7], staged(file)->db[1] + 6 * fs->sb.frag);
	finish();
}
END_TEST

START_TEST(tails_share_a_block_and_grow_in_place)
{
	start(1);

	uint64_t directory = add_directory(FSIMG_ROOT_INO, "tails"), file = add_file(directory);

	ok(stage_flush(vol, &error));

	uint64_t free_blocks = fs->sb.cstotal.nbfree;

	ok(append(file, 1));

	uint64_t addr = staged(file)->db[0];

	ok(append(file, 3 * vol->frag_bytes));
	ck_assert_uint_eq(staged(file)->db[0], addr);
	ck_assert_uint_eq(fs->sb.cstotal.nbfree, free_blocks);
	finish();
}
END_TEST

START_TEST(a_steered_file_moves)
{
	start(_i);

	uint64_t file = add_file(FSIMG_ROOT_INO), goal = fs->sb.size - 4 * fs->sb.frag;

	ok(append(file, 2 * vol->block_bytes + 1));
	for (int64_t lbn = 0; lbn < 3; lbn++)
		ok(stage_block(vol, staged(file), lbn, true, &error) != NULL);
	ffs_steer(fs, file, goal);
	ok(stage_flush(vol, &error));
	for (uint64_t lbn = 0; lbn < 3; lbn++)
		ck_assert_uint_eq(staged(file)->db[lbn], goal + lbn * fs->sb.frag);
	finish();
}
END_TEST

/* In a snapshot, the pointers 1 and 2 are marks, and not addresses. */
START_TEST(a_snapshot_is_no_damage_and_forbids_edits)
{
	start(FFS_FIXTURE_COUNT);

	struct inode *snapshot = staged(add_file(FSIMG_ROOT_INO));

	snapshot->flags = FSIMG_SF_SNAPSHOT;
	ok(content_resize(vol, snapshot, vol->size_bytes + vol->block_bytes, &error));
	for (int64_t lbn = 0; lbn < 100; lbn++)
		ok(stage_pointer(vol, snapshot, lbn, (uint64_t)lbn % 3, &error));
	fs->sb.snapinum[0] = snapshot->inumber;
	ok(stage_checkpoint(vol, &error));
	volume_close(vol);
	fs = open_ffs(dev);
	vol = &fs->vol;
	fails_with(FSIMG_UNSUPPORTED, ffs_begin_changes(fs, FFS_EDIT, &error));
	ok(ffs_begin_changes(fs, FFS_REPAIR, &error));
	finish();
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, random_growth_keeps_the_accounts, 0, FFS_FIXTURE_COUNT + 1);
	tcase_add_test(cases, every_block_and_inode_can_be_had);
	tcase_add_test(cases, things_lie_near_their_parents);
	tcase_add_test(cases, tails_share_a_block_and_grow_in_place);
	tcase_add_loop_test(cases, a_steered_file_moves, 0, 2);
	tcase_add_test(cases, a_snapshot_is_no_damage_and_forbids_edits);
}
