#include "support/problem_case.h"

#include "io/device/overlay.h"
#include "support/memory_device.h"
#include "support/new_volume.h"
#include "support/suite.h"
#include "support/tree.h"
#include "ufs/content.h"

#include <stdio.h>

void
set_inode_field(
    struct scene *scene, const char *path, const char *name, size_t index, uint64_t value)
{
	struct inode inode = inode_at(scene->vol, path);

	field_set(scene->image, inode_spot(scene->vol, &inode), name, index, value);
}

void
scene_fill(struct scene *scene, uint64_t offset, uint64_t length, int byte)
{
	uint8_t bytes[MAX_BLOCK_BYTES];

	ok(device_write(scene->image, memset(bytes, byte, length), length, offset, &error));
}

struct bad_sector {
	struct device dev;
	uint64_t offset;
};

static bool
covers_bad_sector(struct device *dev, size_t length, uint64_t offset)
{
	uint64_t bad = ((struct bad_sector *)dev)->offset;

	return bad != 0 && bad - offset < length;
}

static bool
read_unless_bad(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	if (!covers_bad_sector(dev, length, offset))
		return device_read(dev->below, buffer, length, offset, err);
	error_set(err, FSIMG_UNREADABLE, "a bad sector");
	return false;
}

static bool
write_and_heal(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	if (covers_bad_sector(dev, length, offset))
		((struct bad_sector *)dev)->offset = 0;
	return device_write(dev->below, data, length, offset, err);
}

static struct device *
with_bad_sector(struct device *below, uint64_t offset)
{
	static const struct device_ops ops = {
	    .read = read_unless_bad, .write = write_and_heal, .zero = device_pass_zero};
	struct bad_sector *bad = device_new(sizeof(*bad), &ops, below, &error);

	ok(bad != NULL);
	bad->offset = offset;
	return &bad->dev;
}

static void
assert_file_kept(const struct problem_case *test, struct volume *before, struct device *image)
{
	struct fsimg_volume *after = open_for_check(image);
	struct inode was = inode_at(before, test->was);
	char path[64];

	ok(after != NULL);
	snprintf(path, sizeof(path), "lost+found/#%" PRIu64, was.inumber);

	struct inode is = inode_at(after->vol, strcmp(test->is, "#") == 0 ? path : test->is);
	uint8_t *bytes = calloc(2, was.size);

	ck_assert_uint_eq(is.inumber, was.inumber);
	ck_assert_uint_eq(is.mode, was.mode);
	if (!inode_is_directory(&was)) {
		ok(content_read(before, &was, bytes, was.size, 0, NULL, &error));
		ok(content_read(after->vol, &is, bytes + was.size, was.size, 0, NULL, &error));
		ck_assert_msg(memcmp(bytes, bytes + was.size, was.size) == 0, "%s: %s has changed",
		    test->id, test->was);
	}
	free(bytes);
	fsimg_close(after);
}

static void
assert_tree_kept(struct fsimg_volume *before, struct device *image)
{
	char *expected = tree_of_volume(before), *actual = tree_of_device(image);

	assert_same_tree(expected, actual);
	free(expected);
	free(actual);
}

static enum fsimg_severity
severity_of(const char *id)
{
	size_t i = 0;

	while (fsimg_problem_kind(i) != NULL && strcmp(fsimg_problem_kind(i)->id, id) != 0)
		i++;
	ck_assert_msg(fsimg_problem_kind(i) != NULL, "there is no problem %s", id);
	return fsimg_problem_kind(i)->severity;
}

static void
find_and_repair(
    const struct problem_case *test, struct fsimg_volume *before, struct device *damaged)
{
	const char *format = fsimg_format_name(before->info.format);
	enum fsimg_severity severity = severity_of(test->id);
	struct device *image = overlay_open(damaged, &error);
	uint64_t bad_offset = ((struct bad_sector *)damaged)->offset;
	struct fsimg_range unread = {bad_offset, bad_offset != 0};
	struct outcome outcome;

	ok(image != NULL && check_device(image, (test->flags & BY_VERIFY) != 0, &outcome));
	ck_assert_msg(has_problem(&outcome, test->id), "%s on %s: found only:%s", test->id, format,
	    outcome.ids);
	ck_assert((severity == FSIMG_NOTE) == (outcome.faults == 0));
	if (severity == FSIMG_DAMAGE && (test->flags & BY_VERIFY) == 0)
		ck_assert(!repair_rescued(image, NULL, unread, FSIMG_UNCLEAN, &outcome));
	if (unread.length > 0 && (test->flags & BY_VERIFY) == 0)
		fails_with(FSIMG_IO, repair_device(image, NULL, FSIMG_DAMAGE, &outcome));
	if ((test->flags & NO_REPAIR) != 0)
		ck_assert(repair_rescued(image, NULL, unread, FSIMG_DAMAGE, &outcome) ==
		    ((test->flags & BY_VERIFY) != 0 || severity == FSIMG_NOTE));
	ck_assert(overlay_is_empty(image));
	if ((test->flags & NO_REPAIR) == 0) {
		ck_assert_msg(repair_rescued(image, NULL, unread, FSIMG_DAMAGE, &outcome),
		    "%s on %s: %s", test->id, format, error.message);
		ck_assert(has_problem(&outcome, test->id));
		ck_assert_msg((outcome.lossy > 0) == ((test->flags & LOSSY) != 0),
		    "%s on %s: %zu losses:%s", test->id, format, outcome.lossy, outcome.ids);
		assert_clean(image);
	}
	if ((test->flags & SAME_TREE) != 0)
		assert_tree_kept(before, image);
	if (test->was != NULL)
		assert_file_kept(test, before->vol, image);
	device_close(image);
}

static bool
applies(const struct problem_case *test, enum fsimg_format format)
{
	if ((test->flags & ONLY_ATTRIBUTES) != 0)
		return format == FSIMG_UFS2EA;
	return (test->flags & (fsimg_is_lfs(format) ? ONLY_FFS : ONLY_LFS)) == 0;
}

void
run_problem_case(const struct problem_case *test)
{
	for (int variant = 0; variant < VARIANT_COUNT; variant++) {
		if (!applies(test, variant_options(variant, 0).format))
			continue;

		struct device *sample = sample_volume(variant);
		struct fsimg_volume *before = open_for_check(sample);

		ok(before != NULL);
		assert_clean(sample);

		struct scene scene = {overlay_open(sample, &error), before->vol, 0};

		ok(scene.image != NULL);
		test->cause(&scene);

		struct device *damaged = with_bad_sector(scene.image, scene.bad_offset);
		struct problem_case here = *test;

		if ((test->flags & LOG_HAS_IT) != 0)
			here.flags |= fsimg_is_lfs(before->info.format) ? SAME_TREE : LOSSY;
		find_and_repair(&here, before, damaged);
		fsimg_close(before);
		device_close_down_to(damaged, NULL);
	}
}

static bool
has_prefix(const char *id, const char *prefix)
{
	if (*prefix == '\0')
		return !has_prefix(id, "repair-") && !has_prefix(id, "lfs-") &&
		    !has_prefix(id, "ffs-");
	return strncmp(id, prefix, strlen(prefix)) == 0;
}

void
assert_cases_cover(const struct problem_case *cases, size_t count, const char *prefix)
{
	const struct fsimg_problem_kind *kind;

	for (size_t i = 0; (kind = fsimg_problem_kind(i)) != NULL; i++) {
		bool is_covered = !has_prefix(kind->id, prefix);

		for (size_t c = 0; c < count; c++)
			is_covered |= strcmp(cases[c].id, kind->id) == 0;
		ck_assert_msg(is_covered, "%s has no case", kind->id);
	}
}
