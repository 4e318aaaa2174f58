/* With no journal, a power cut at any write of a trim leaves a sound volume with the same files. */
#include "change/change.h"
#include "support/aged_volume.h"
#include "support/ffs_volume.h"
#include "support/memory_device.h"
#include "support/power_cut.h"
#include "support/suite.h"
#include "support/tree.h"
#include "ufs/change.h"

#include <fsimg/check.h>
#include <fsimg/trim.h>

#define SECRET "PRIVATE"
#define TORN_VARIANTS 2

struct run {
	struct device *image;
	char *tree;
};

static bool
holds_secret(struct device *image)
{
	uint8_t *bytes = allocate(image->size_bytes, 1, &error);

	ok(bytes != NULL && device_read(image, bytes, image->size_bytes, 0, &error));

	bool found = memmem(bytes, image->size_bytes, SECRET, strlen(SECRET)) != NULL;

	free(bytes);
	return found;
}

/* As a name that was removed, past the end of the root, and as the content of a deleted file. */
static void
leave_secrets(struct device *image)
{
	struct fsimg_change *change = change_open(image, NULL, NULL, false, &error);

	ok(change != NULL && change_begin(change, &error));

	struct volume *vol = change->handle.vol;
	struct inode *root = stage_inode(vol, FSIMG_ROOT_INO, &error);
	struct inode *file = file_create(vol, FSIMG_ROOT_INO, inode_mode(FSIMG_REGULAR, 0), &error);
	uint64_t ino = file->inumber, offset = 0;

	ok(dir_add(vol, root, "name" SECRET, ino, FSIMG_REGULAR, &offset, &error) &&
	    dir_remove(vol, root, offset, &error) &&
	    content_write(vol, file, SECRET, strlen(SECRET), 0, &error));
	if (root->size % vol->frag_bytes != 0)
		memcpy(dir_stage_chunk(vol, root, root->size, &error), SECRET, sizeof(SECRET));
	ok(stage_checkpoint(vol, &error) &&
	    file_destroy(vol, stage_inode(vol, ino, &error), &error) &&
	    stage_checkpoint(vol, &error) && fsimg_change_finish(change, &error));
	fsimg_change_close(change);
}

enum { SUBJECTS = 4 };

static struct device *
subject(int index)
{
	static const enum fsimg_format kinds[] = {FSIMG_LFS32, FSIMG_LFS64, FSIMG_UFS1, FSIMG_UFS2};
	struct fsimg_build_options options = variant_options(0, 6 * MIB);

	options.format = kinds[index];
	options.big_endian = index == 1 || index == 2;
	options.block_bytes = 8 * KIB;
	options.fragment_bytes = KIB;
	options.segment_bytes = fsimg_is_lfs(options.format) ? 64 * KIB : 0;

	struct device *image = aged_volume(&options, 12, (uint64_t)index);

	if (options.format == FSIMG_UFS2)
		make_freebsd(image);
	return image;
}

/* Between the two superblock writes of LFS, the checkpoints differ and each is whole. */
static void
refuse_problem(void *context, const struct fsimg_problem *problem)
{
	(void)context;
	ck_assert_msg(problem->kind->severity == FSIMG_NOTE ||
		strcmp(problem->kind->id, "lfs-checkpoints-differ") == 0,
	    "%s: %s", problem->kind->id, problem->message);
}

static void
look_at_survivor(void *context, struct power_cut *cut, size_t events)
{
	const struct run *run = context;
	struct device *image = power_cut_survivor(cut, run->image);
	struct fsimg_open_options opening = {.size = sizeof(opening), .state = FSIMG_CHECKPOINT};
	struct fsimg_check_options checking = {
	    .size = sizeof(checking), .found = refuse_problem, .read_data = true};
	struct fsimg_volume *volume = handle_open(image, &opening, &error);

	ok(volume != NULL && fsimg_check(volume, &checking, &error));

	char *tree = tree_of_volume(volume);

	assert_same_tree(run->tree, tree);
	ck_assert(events < power_cut_events(cut) || !holds_secret(image));
	fsimg_close(volume);
	free(tree);
}

START_TEST(a_trim_survives)
{
	struct device *image = subject(_i);

	leave_secrets(image);
	ck_assert(holds_secret(image));

	struct power_cut *cut = power_cut_new();
	struct run run = {power_cut_watch(cut, image), tree_of_device(image)};
	struct fsimg_change *change = change_open(run.image, NULL, NULL, false, &error);
	struct fsimg_trim_result *result = change == NULL ? NULL : fsimg_trim(change, &error);

	ok(result != NULL && fsimg_change_finish(change, &error));
	fsimg_change_close(change);
	ck_assert_uint_gt(
	    power_cut_explore(cut, (uint64_t)_i, TORN_VARIANTS, look_at_survivor, &run), 15);
	free(result);
	free(run.tree);
	power_cut_free(cut);
	device_close(image);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, a_trim_survives, 0, SUBJECTS);
}
