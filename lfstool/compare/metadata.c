/* Comparing all of a file but its content. */
#include "compare/comparison.h"
#include "output/stat.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void
compare_number(const struct comparison *comparison, const char *id, const char *what,
    uint64_t actual, uint64_t expected)
{
	if (actual != expected)
		differs(comparison, id, "%s is %" PRIu64 ", but %" PRIu64 " in the source", what,
		    actual, expected);
}

static void
compare_owner(const struct comparison *comparison, const struct fsimg_stat *stat,
    const struct expected_file *expected)
{
	struct fsimg_build_entry owner = {
	    .given = expected->given, .uid = expected->uid, .gid = expected->gid};
	const struct fsimg_mtree_keys *keys = expected->keys;
	struct fsimg_error err;

	if (keys != NULL &&
	    !fsimg_accounts_resolve(comparison->accounts, keys->uname, keys->gname, &owner, &err))
		differs(comparison, "different-owner", "%s", err.message);
	if ((owner.given & FSIMG_SET_UID) != 0)
		compare_number(comparison, "different-owner", "uid", stat->uid, owner.uid);
	if ((owner.given & FSIMG_SET_GID) != 0)
		compare_number(comparison, "different-owner", "gid", stat->gid, owner.gid);
}

/* Most archives, and some mtree files, have whole seconds only. */
static void
compare_time(struct comparison *comparison, struct fsimg_time actual, struct fsimg_time expected)
{
	bool coarse = expected.nsec == 0 && comparison->kind != FSIMG_SOURCE_IMAGE;
	int64_t ceiling = fsimg_info(comparison->volume)->time;

	if (actual.sec == expected.sec && (coarse || actual.nsec == expected.nsec))
		return;
	if (comparison->differences->excuses_ceiling && actual.sec == ceiling && actual.nsec == 0 &&
	    expected.sec >= ceiling)
		comparison->capped_times++;
	else
		differs(comparison, "different-time",
		    "modified %s.%09" PRId64 ", but %s.%09" PRId64 " in the source",
		    format_time(actual.sec).text, actual.nsec, format_time(expected.sec).text,
		    expected.nsec);
}

static void
compare_given(struct comparison *comparison, const struct fsimg_stat *stat,
    const struct expected_file *expected)
{
	uint32_t given = expected->given;

	if ((given & FSIMG_SET_PERMISSIONS) != 0 && stat->permissions != expected->permissions)
		differs(comparison, "different-mode",
		    "mode is %04" PRIo32 ", but %04" PRIo32 " in the source", stat->permissions,
		    expected->permissions);
	if ((given & FSIMG_SET_FLAGS) != 0 && stat->flags != expected->flags)
		differs(comparison, "different-flags", "flags are '%s', but '%s' in the source",
		    format_flags(stat->flags).text, format_flags(expected->flags).text);
	if ((given & FSIMG_SET_DEVICE) != 0 && type_is_device(stat->type) &&
	    (stat->major != expected->major || stat->minor != expected->minor))
		differs(comparison, "different-device",
		    "device is %" PRIu32 ",%" PRIu32 ", but %" PRIu32 ",%" PRIu32 " in the source",
		    stat->major, stat->minor, expected->major, expected->minor);
	if ((given & FSIMG_SET_MTIME) != 0)
		compare_time(comparison, stat->mtime, expected->mtime);
	if (expected->has_size && stat->type == FSIMG_REGULAR)
		compare_number(
		    comparison, "different-size", "size", stat->size_bytes, expected->size_bytes);
}

static void
compare_links(const struct comparison *comparison, const struct fsimg_stat *stat,
    struct expected_file *expected)
{
	uint64_t count = stat->type == FSIMG_DIRECTORY ? 0 : expected->names;

	if (expected->keys != NULL)
		count = expected->keys->nlink;
	if (expected->ino != 0 && expected->ino != stat->ino)
		differs(comparison, "different-links",
		    "is not the same file as its other names in the source");
	else if (count != 0)
		compare_number(comparison, "different-links", "link count", stat->nlink, count);
	if (expected->ino == 0)
		expected->ino = stat->ino;
}

static bool
compare_target(const struct comparison *comparison, const struct fsimg_file *file,
    const char *expected, struct fsimg_error *err)
{
	char *actual = fsimg_readlink(file, err);

	if (actual == NULL)
		return false;
	if (strcmp(actual, expected) != 0)
		differs(comparison, "different-target", "leads to %s, but to %s in the source",
		    actual, expected);
	free(actual);
	return true;
}

static bool
add_attribute(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	(void)err;
	*(uint64_t *)context += attribute_fingerprint(attribute);
	return true;
}

static bool
compare_attributes(const struct comparison *comparison, const struct fsimg_file *file,
    uint64_t expected, struct fsimg_error *err)
{
	uint64_t actual = 0;

	if (!fsimg_attributes(file, add_attribute, &actual, err))
		return false;
	if (actual != expected)
		differs(comparison, "different-attributes", "%s",
		    actual == 0 ? "lacks the source's extended attributes or ACLs"
				: "has other extended attributes or ACLs than in the source");
	return true;
}

bool
compare_metadata(struct comparison *comparison, const struct fsimg_file *file,
    struct expected_file *expected, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = fsimg_stat(file);

	compare_given(comparison, stat, expected);
	compare_owner(comparison, stat, expected);
	compare_links(comparison, stat, expected);
	if (expected->target != NULL && stat->type == FSIMG_SYMLINK &&
	    !compare_target(comparison, file, expected->target, err))
		return false;
	return !expected->has_attributes ||
	    compare_attributes(comparison, file, expected->attributes, err);
}
