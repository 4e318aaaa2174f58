/*
 * The tree of another image. A copy is whole or is not made, so the first loss ends it. For a
 * caller who wants to hear of every loss, the rest is still read.
 */
#include "archive/export/reading.h"
#include "archive/source/kinds.h"
#include "base/memory.h"
#include "common/stat_text.h"

/* These mark the kernel's own files, which mean nothing in another volume. */
#define KERNEL_FLAGS (FSIMG_SF_SNAPSHOT | FSIMG_SF_LOG | FSIMG_SF_SNAPINVAL)

struct copying {
	struct fsimg_source *source;
	struct fsimg_claims *claims;
	struct fsimg_losses losses;
	struct fsimg_error first_loss; /* FSIMG_OK so far */
};

bool
image_source_open(struct fsimg_source *source, struct fsimg_error *err)
{
	struct fsimg_open_options options;

	if (!source_opening(source, &options, err))
		return false;
	source->volume = fsimg_open(source->path, &options, err);
	if (source->volume == NULL)
		return err->code == FSIMG_NOT_A_VOLUME &&
		    fail_within(err, "not an archive, an mtree file or an image");

	const struct fsimg_info *info = fsimg_info(source->volume);

	if (info->outdated)
		return fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_EXPORT_OUTDATED,
		    "its latest state cannot be reached");
	source->expected_bytes =
	    info->data_bytes > info->free_bytes ? info->data_bytes - info->free_bytes : 0;
	return true;
}

static struct fsimg_source_entry
describe(const char *path, const struct fsimg_stat *stat)
{
	struct fsimg_source_entry entry = {.has_content = stat->type == FSIMG_REGULAR};

	entry.file = (struct fsimg_build_entry){
	    .path = path,
	    .type = stat->type,
	    .given = FSIMG_SET_PERMISSIONS | FSIMG_SET_UID | FSIMG_SET_GID | FSIMG_SET_FLAGS |
		FSIMG_SET_MTIME | FSIMG_SET_ATIME | FSIMG_SET_CTIME,
	    .permissions = stat->permissions,
	    .uid = stat->uid,
	    .gid = stat->gid,
	    .flags = stat->flags,
	    .major = stat->major,
	    .minor = stat->minor,
	    .mtime = stat->mtime,
	    .atime = stat->atime,
	    .ctime = stat->ctime,
	    .birthtime = stat->birthtime,
	    .size_bytes = entry.has_content ? stat->size_bytes : 0,
	};
	if (stat->has_birthtime)
		entry.file.given |= FSIMG_SET_BIRTHTIME;
	if (type_is_device(stat->type))
		entry.file.given |= FSIMG_SET_DEVICE;
	return entry;
}

static bool
take_attribute(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	struct fsimg_source *source = context;

	(void)err;
	attribute_list_put_stored(
	    &source->attributes, attribute, fsimg_info(source->volume)->big_endian);
	return true;
}

static void
hear_loss(void *context, const struct fsimg_loss *loss)
{
	struct copying *copying = context;
	const struct fsimg_losses *losses = copying->source->options.losses;

	if (copying->first_loss.code == FSIMG_OK) {
		error_set(&copying->first_loss, FSIMG_DAMAGED, "%s", loss->reason);
		error_prefix(&copying->first_loss, "%s", loss->path);
	}
	if (losses != NULL)
		losses->lost(losses->context, loss);
}

static bool
is_whole(const struct copying *copying)
{
	return copying->first_loss.code == FSIMG_OK;
}

static bool
copy_data(struct copying *copying, const struct reading *reading, struct fsimg_error *err)
{
	struct fsimg_source *source = copying->source;

	for (struct fsimg_range data = {0}; reading_next_data(reading, &data);) {
		for (uint64_t at = data.offset, end = at + data.length; at < end;) {
			size_t length = end - at < SOURCE_BUFFER_BYTES ? (size_t)(end - at)
								       : SOURCE_BUFFER_BYTES;

			if (!reading_bytes(reading, source->buffer, length, at, err) ||
			    !(is_whole(copying)
				    ? source_emit_data(source, source->buffer, length, at, err)
				    : progress_bytes(&source->options.listener,
					  "looking for losses", at, 0, err)))
				return false;
			at += length;
		}
	}
	return true;
}

static bool
copy_file(struct copying *copying, const struct fsimg_walk_entry *walked,
    struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	const struct reading reading = {walked->path, walked->file, &copying->losses};
	char *target = NULL;

	if (!reading_attributes(&reading, take_attribute, copying->source, err))
		return false;
	if (entry->file.type == FSIMG_SYMLINK &&
	    (target = fsimg_readlink(walked->file, err)) == NULL)
		return reading_lose(&reading, NULL, err);
	entry->file.symlink_target = target;

	bool ok = (entry->file.hard_link != NULL || reading_judge(&reading, err)) &&
	    (!is_whole(copying) || source_emit_considered(copying->source, entry, err)) &&
	    (!entry->has_content || copy_data(copying, &reading, err));

	attribute_list_clear(&copying->source->attributes);
	free(target);
	return ok;
}

static bool
visit(void *context, struct fsimg_walk_entry *walked, struct fsimg_error *err)
{
	struct copying *copying = context;
	struct fsimg_source *source = copying->source;
	const struct fsimg_stat *stat = fsimg_stat(walked->file);
	struct fsimg_source_entry entry = describe(walked->path, stat);

	if (!is_whole(copying) && source->options.losses == NULL) {
		*err = copying->first_loss;
		return false;
	}
	if (!source_consider(source, walked->path, err))
		return false;
	walked->skip = source->excluded;
	if (walked->skip)
		return true;
	if ((stat->flags & KERNEL_FLAGS) != 0 && stat->type == FSIMG_REGULAR)
		return source_drop(source, walked->path,
		    (stat->flags & FSIMG_SF_LOG) != 0 ? "the journal" : "the snapshot", err);
	if (stat->type != FSIMG_DIRECTORY && stat->nlink > 1 &&
	    !source_link_up(source, &entry, 0, stat->ino, err))
		return false;
	return fsimg_claims_add(copying->claims, walked->file, err) &&
	    copy_file(copying, walked, &entry, err);
}

bool
read_image(struct fsimg_source *source, struct fsimg_error *err)
{
	struct copying copying = {.source = source, .losses = {&copying, hear_loss}};
	struct fsimg_file *root = fsimg_file_open(source->volume, "/", false, err);
	bool ok = root != NULL &&
	    (copying.claims = fsimg_claims_open(source->volume, err)) != NULL &&
	    fsimg_walk(root, "/", visit, &copying, &copying.losses, err) &&
	    fsimg_claims_judge(copying.claims, &copying.losses, err) &&
	    fsimg_all_read(source->volume, err);

	fsimg_claims_close(copying.claims);
	fsimg_file_close(root);
	if (ok && !is_whole(&copying)) {
		*err = copying.first_loss;
		ok = source->options.losses != NULL &&
		    fail(err, FSIMG_DAMAGED, "it cannot be read whole");
	}
	if (!ok && fsimg_is_loss(err))
		error_advise(err, ADVICE(FSIMG_ADVISE_REPAIR_OR_EXPORT));
	return ok;
}
