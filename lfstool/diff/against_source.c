#include "diff/against_source.h"

#include "cli/xalloc.h"
#include "compare/compare.h"
#include "compare/expected.h"

#include <string.h>

/* The differences of one path come one after another, and are gathered into one row. */
struct gathering {
	struct listing *listing;
	struct image *image;
	bool image_is_old;

	char *path; /* NULL between rows */
	uint32_t how;
	struct version in_image, in_source;
};

static uint32_t
bits_of(const char *id)
{
	static const struct {
		const char *id;
		uint32_t bits;
	} rows[] = {
	    {"different-type", FSIMG_DIFF_TYPE},
	    {"different-content", FSIMG_DIFF_CONTENT},
	    {"different-target", FSIMG_DIFF_CONTENT},
	    {"different-device", FSIMG_DIFF_CONTENT},
	    {"different-size", FSIMG_DIFF_SIZE | FSIMG_DIFF_CONTENT},
	    {"different-mode", FSIMG_DIFF_MODE},
	    {"different-owner", FSIMG_DIFF_OWNER},
	    {"different-flags", FSIMG_DIFF_FLAGS},
	    {"different-time", FSIMG_DIFF_MTIME},
	    {"different-links", FSIMG_DIFF_LINKS},
	    {"different-attributes", FSIMG_DIFF_ATTRIBUTES},
	    {"unreadable-path", FSIMG_DIFF_UNKNOWN},
	};

	for (size_t i = 0; i < sizeof(rows) / sizeof(rows[0]); i++) {
		if (strcmp(rows[i].id, id) == 0)
			return rows[i].bits;
	}
	return 0;
}

static struct version
version_in_source(const struct expected_file *file)
{
	if (file == NULL)
		return (struct version){0};

	struct version version = {.exists = true,
	    .stat = {.type = file->type,
		.permissions = file->permissions,
		.uid = (uint32_t)file->uid,
		.gid = (uint32_t)file->gid,
		.flags = file->flags,
		.major = file->major,
		.minor = file->minor,
		.size_bytes = file->size_bytes,
		.mtime = file->mtime},
	    .stated = file->given,
	    .has_size = file->has_size,
	    .target = file->target == NULL ? NULL : xstrdup(file->target)};

	if (file->keys != NULL)
		version.stat.nlink = (uint32_t)file->keys->nlink;
	else if (file->type != FSIMG_DIRECTORY)
		version.stat.nlink = file->names;
	return version;
}

static void
end_row(struct gathering *job)
{
	if (job->path == NULL)
		return;
	listing_add(job->listing, job->path, job->how,
	    job->image_is_old ? &job->in_image : &job->in_source,
	    job->image_is_old ? &job->in_source : &job->in_image);
	free(job->path);
	free(job->in_image.target);
	free(job->in_source.target);
	job->path = NULL;
}

static void
gather(void *context, const struct difference *difference)
{
	struct gathering *job = context;
	const struct fsimg_losses *losses = &job->image->losses;
	uint32_t bits = bits_of(difference->id);

	if (difference->loss != NULL)
		losses->lost(losses->context, difference->loss);
	if (difference->file == NULL && difference->expected == NULL)
		return;
	if (job->path == NULL || strcmp(job->path, difference->path) != 0) {
		end_row(job);
		job->path = xstrdup(difference->path);
		job->how = 0;
		job->in_image = version_of(difference->file);
		job->in_source = version_in_source(difference->expected);
	}
	job->how |= bits;
}

bool
list_against_source(struct listing *listing, struct image *image, const char *source_path,
    bool image_is_old, struct fsimg_error *err)
{
	struct gathering job = {.listing = listing, .image = image, .image_is_old = image_is_old};
	bool ok = compare_with_source(image->volume, image->path, source_path,
	    &(struct differences){&job, gather, false}, err);

	end_row(&job);
	return ok;
}
