#include "diff/listing.h"

#include "cli/xalloc.h"
#include "output/difference.h"
#include "output/stat.h"

#include <fsimg/build.h>

/* A target that cannot be read has been named as a loss. */
struct version
version_of(const struct fsimg_file *file)
{
	struct fsimg_error err;

	if (file == NULL)
		return (struct version){0};

	struct version version = {true, *fsimg_stat(file), UINT32_MAX, true, NULL};

	if (version.stat.type == FSIMG_SYMLINK &&
	    (version.target = fsimg_readlink(file, &err)) == NULL && err.code == FSIMG_NO_MEMORY)
		xcheck(NULL);
	return version;
}

static void
show_values(const struct fsimg_report *report, const char *name, const struct version *version)
{
	const struct fsimg_stat *stat = &version->stat;
	uint32_t stated = version->stated;
	const struct {
		bool is_known;
		const char *name;
		enum fsimg_kind kind;
		uint64_t number;
	} values[] = {
	    {stated & FSIMG_SET_PERMISSIONS, "mode", FSIMG_OCTAL, stat->permissions},
	    {stated & FSIMG_SET_UID, "uid", FSIMG_UNSIGNED, stat->uid},
	    {stated & FSIMG_SET_GID, "gid", FSIMG_UNSIGNED, stat->gid},
	    {stated & FSIMG_SET_FLAGS, "flags", FSIMG_HEX, stat->flags},
	    {stated & FSIMG_SET_MTIME, "mtime", FSIMG_TIME, (uint64_t)stat->mtime.sec},
	    {stated & FSIMG_SET_MTIME, "mtime_nsec", FSIMG_UNSIGNED, (uint64_t)stat->mtime.nsec},
	    {version->has_size, "size", FSIMG_BYTES, stat->size_bytes},
	    {stat->nlink != 0, "nlink", FSIMG_UNSIGNED, stat->nlink},
	    {type_is_device(stat->type) && stated & FSIMG_SET_DEVICE, "major", FSIMG_UNSIGNED,
		stat->major},
	    {type_is_device(stat->type) && stated & FSIMG_SET_DEVICE, "minor", FSIMG_UNSIGNED,
		stat->minor},
	};

	if (!version->exists)
		return;
	fsimg_report_begin(report, FSIMG_RECORD, name);
	if (stat->type != FSIMG_UNKNOWN)
		fsimg_report_text(report, "type", type_name(stat->type));
	for (size_t i = 0; i < sizeof(values) / sizeof(values[0]); i++) {
		if (values[i].is_known)
			fsimg_report_number(
			    report, values[i].name, values[i].kind, values[i].number);
	}
	if (version->target != NULL)
		fsimg_report_text(report, "target", version->target);
	fsimg_report_end(report);
}

void
listing_begin(struct listing *listing)
{
	if (!listing->has_begun)
		fsimg_report_begin(
		    listing->report, listing->shows_values ? FSIMG_LIST : FSIMG_TABLE, "paths");
	listing->has_begun = true;
}

void
listing_add(struct listing *listing, const char *path, uint32_t how, const struct version *before,
    const struct version *after)
{
	enum fsimg_difference_kind kind = before->exists ? FSIMG_REMOVED : FSIMG_ADDED;
	const struct fsimg_report *report = listing->report;
	bool is_typed = after->exists && after->stat.type != FSIMG_UNKNOWN;

	how &= ~listing->ignored;
	if (before->exists && after->exists) {
		if (how == 0)
			return;
		kind = FSIMG_CHANGED;
	}
	listing_begin(listing);
	listing->differs |= how != FSIMG_DIFF_UNKNOWN;
	fsimg_report_begin(report, FSIMG_RECORD, "path");
	report_difference(report, kind, how);
	fsimg_report_text(report, "type", type_name((is_typed ? after : before)->stat.type));
	fsimg_report_text(report, "path", path);
	if (listing->shows_values) {
		show_values(report, "old", before);
		show_values(report, "new", after);
	}
	fsimg_report_end(report);
}

bool
listing_visit(void *context, const struct fsimg_difference *difference, struct fsimg_error *err)
{
	struct version before = version_of(difference->before),
		       after = version_of(difference->after);

	(void)err;
	listing_add(context, difference->path, difference->how, &before, &after);
	free(before.target);
	free(after.target);
	return true;
}
