/* What only a program can do to an editor, and the volumes that only a test can make. */
#include "change/change.h"
#include "ffs/write/update.h"
#include "support/ffs_volume.h"
#include "support/memory_device.h"
#include "support/new_volume.h"
#include "support/suite.h"
#include "support/tree.h"
#include "ufs/stage.h"

#include <fsimg/edit.h>
#include <stdio.h>

enum { LFS_VARIANT = 0, UFS2_VARIANT = 6, MAX_LINK_COUNT = 32767 };

struct desk {
	struct device *image;
	struct fsimg_change *change;
	struct fsimg_editor *editor;
};

static struct desk
desk_open(struct device *image)
{
	struct desk desk = {image, change_open(image, NULL, NULL, false, &error), NULL};

	ok(desk.change != NULL);
	ok((desk.editor = fsimg_edit_open(desk.change, &error)) != NULL);
	return desk;
}

static void
desk_close(struct desk *desk)
{
	fsimg_edit_close(desk->editor);
	ok(fsimg_change_finish(desk->change, &error));
	fsimg_change_close(desk->change);
}

/* For a loop over 0 and 1: one of each back end. */
static struct desk
blank_desk(int index)
{
	return desk_open(empty_volume(index == 0 ? LFS_VARIANT : UFS2_VARIANT, 32 * MIB));
}

static void
end_flawless(struct desk *desk)
{
	desk_close(desk);
	assert_flawless(desk->image);
	device_close(desk->image);
}

static void
assert_refused(struct desk *desk, enum fsimg_code code, fsimg_edit_work *work, void *context)
{
	uint64_t writes = desk->change->stats.writes;

	fails_with(code, fsimg_edit_transact(desk->editor, work, context, &error));
	ck_assert_uint_eq(desk->change->stats.writes, writes);
}

static bool
make_directory(void *path, struct fsimg_editor *editor, struct fsimg_error *err)
{
	return fsimg_edit_mkdir(editor, path, 0755, err);
}

static bool
make_file(void *path, struct fsimg_editor *editor, struct fsimg_error *err)
{
	return fsimg_edit_put(editor, path, 0400, 3, err) &&
	    fsimg_edit_write(editor, "abc", 3, 0, err);
}

static bool
remove_file(void *path, struct fsimg_editor *editor, struct fsimg_error *err)
{
	return fsimg_edit_remove(editor, path, false, err);
}

static bool
open_to_all(void *path, struct fsimg_editor *editor, struct fsimg_error *err)
{
	return fsimg_edit_chmod(editor, path, 0, 0777, 0, true, err);
}

static bool
ignore_a_failure(void *path, struct fsimg_editor *editor, struct fsimg_error *err)
{
	ok(make_directory(path, editor, &error));
	ck_assert(!make_directory(path, editor, err));
	return true;
}

static bool
change_mind(void *path, struct fsimg_editor *editor, struct fsimg_error *err)
{
	ok(make_directory(path, editor, &error));
	error_set(err, FSIMG_INTERRUPTED, "enough");
	return false;
}

static bool
nest(void *path, struct fsimg_editor *editor, struct fsimg_error *err)
{
	return fsimg_edit_transact(editor, make_directory, path, err);
}

static bool
write_too_much(void *path, struct fsimg_editor *editor, struct fsimg_error *err)
{
	return make_file(path, editor, err) && fsimg_edit_write(editor, "d", 1, 3, err);
}

static bool
write_too_late(void *path, struct fsimg_editor *editor, struct fsimg_error *err)
{
	return make_file(path, editor, err) && open_to_all(path, editor, err) &&
	    fsimg_edit_write(editor, "d", 1, 0, err);
}

START_TEST(misuse_writes_nothing_and_the_editor_goes_on)
{
	struct desk desk = blank_desk(_i);

	fails_with(FSIMG_INVALID, make_directory("/a", desk.editor, &error));
	assert_refused(&desk, FSIMG_EXISTS, ignore_a_failure, "/a");
	assert_refused(&desk, FSIMG_INTERRUPTED, change_mind, "/a");
	assert_refused(&desk, FSIMG_INVALID, nest, "/a");
	assert_refused(&desk, FSIMG_INVALID, write_too_much, "/a");
	assert_refused(&desk, FSIMG_INVALID, write_too_late, "/a");
	assert_refused(&desk, FSIMG_INVALID, make_directory, "");
	ok(fsimg_edit_transact(desk.editor, make_directory, "/a", &error));
	end_flawless(&desk);
}
END_TEST

static bool
link_up_to(void *count, struct fsimg_editor *editor, struct fsimg_error *err)
{
	bool done = make_file("/1", editor, err);
	char path[16];

	for (int i = 2; done && i <= *(int *)count; i++) {
		snprintf(path, sizeof(path), "/%d", i);
		done = fsimg_edit_link(editor, "/1", path, err);
	}
	return done;
}

START_TEST(a_link_count_stops_at_its_limit)
{
	struct desk desk = blank_desk(_i);

	assert_refused(&desk, FSIMG_LIMIT, link_up_to, &(int){MAX_LINK_COUNT + 1});
	ok(fsimg_edit_transact(desk.editor, link_up_to, &(int){MAX_LINK_COUNT}, &error));
	end_flawless(&desk);
}
END_TEST

static bool
use_up_inodes(void *context, struct fsimg_editor *editor, struct fsimg_error *err)
{
	char path[16];

	(void)context;
	for (int i = 0; snprintf(path, sizeof(path), "/%d", i) > 0; i++) {
		if (!fsimg_edit_symlink(editor, "x", path, err))
			break;
	}
	return false;
}

START_TEST(ffs_runs_out_of_inodes)
{
	struct desk desk = blank_desk(1);

	assert_refused(&desk, FSIMG_NO_SPACE, use_up_inodes, NULL);
	ck_assert_ptr_nonnull(strstr(error.message, "no free inode"));
	end_flawless(&desk);
}
END_TEST

/* A volume of FreeBSD's with one file, whose inode number is returned in `ino`. */
static struct ffs *
freebsd_with(char *path, uint64_t *ino, struct device **image)
{
	*image = empty_volume(UFS2_VARIANT, 32 * MIB);
	make_freebsd(*image);

	struct desk desk = desk_open(*image);

	ok(fsimg_edit_transact(desk.editor, make_file, path, &error));

	struct fsimg_file *file =
	    fsimg_file_open(fsimg_change_volume(desk.change), path, false, &error);

	ok(file != NULL);
	*ino = fsimg_stat(file)->ino;
	fsimg_file_close(file);
	desk_close(&desk);
	return open_ffs(*image);
}

START_TEST(the_journal_of_soft_updates_is_left_alone)
{
	struct device *image;
	uint64_t ino;
	struct ffs *fs = freebsd_with("/.sujournal", &ino, &image);

	fs->sb.flags |= FS_SUJ;
	write_ffs_supers(fs);
	volume_close(&fs->vol);

	struct desk desk = desk_open(image);

	ok(fsimg_edit_set_time(desk.editor, NEW_VOLUME_TIME, &error));
	assert_refused(&desk, FSIMG_UNSUPPORTED, remove_file, "/.sujournal");
	assert_refused(&desk, FSIMG_UNSUPPORTED, make_file, "/.sujournal");
	assert_refused(&desk, FSIMG_UNSUPPORTED, open_to_all, "/.sujournal");
	ok(fsimg_edit_transact(desk.editor, open_to_all, "/", &error));

	char *tree = tree_of_device(image);

	ck_assert_ptr_nonnull(strstr(tree, ". type=dir mode=0777"));
	ck_assert_ptr_nonnull(strstr(tree, "/.sujournal type=file mode=0400"));
	free(tree);
	desk_close(&desk);
	device_close(image);
}
END_TEST

START_TEST(a_volume_with_a_snapshot_is_refused)
{
	struct device *image;
	uint64_t ino;
	struct ffs *fs = freebsd_with("/snapshot", &ino, &image);

	ok(ffs_begin_changes(fs, FFS_EDIT, &error));
	stage_inode(&fs->vol, ino, &error)->flags |= FSIMG_SF_SNAPSHOT;
	ok(stage_checkpoint(&fs->vol, &error));
	fs->sb.snapinum[0] = ino;
	write_ffs_supers(fs);
	volume_close(&fs->vol);

	struct desk desk = desk_open(image);

	assert_refused(&desk, FSIMG_UNSUPPORTED, make_directory, "/a");
	ck_assert_ptr_nonnull(strstr(error.message, "has snapshots"));
	desk_close(&desk);
	device_close(image);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, misuse_writes_nothing_and_the_editor_goes_on, 0, 2);
	tcase_add_loop_test(cases, a_link_count_stops_at_its_limit, 0, 2);
	tcase_add_test(cases, ffs_runs_out_of_inodes);
	tcase_add_test(cases, the_journal_of_soft_updates_is_left_alone);
	tcase_add_test(cases, a_volume_with_a_snapshot_is_refused);
}
