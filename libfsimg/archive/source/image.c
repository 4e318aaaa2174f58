/* The tree of another image. The first loss ends it, so that a copy is whole or is not made. */
#include "archive/source/kinds.h"
#include "base/memory.h"
#include "common/stat_text.h"

/* These mark the kernel's own files, which mean nothing in another volume. */
#define KERNEL_FLAGS (FSIMG_SF_SNAPSHOT | FSIMG_SF_LOG | FSIMG_SF_SNAPINVAL)

bool
image_source_open(struct fsimg_source *source, struct fsimg_error *err)
{
	struct fsimg_open_options options = {
	    .size = sizeof(options), .listener = source->options.listener};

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

/* Names the file in a loss, and passes other errors on. */
static bool
blame(const char *path, struct fsimg_error *err)
{
	return fsimg_is_loss(err) && fail_within(err, "%s", path);
}

static bool
emit_data(
    struct fsimg_source *source, const struct fsimg_walk_entry *walked, struct fsimg_error *err)
{
	struct fsimg_span span;

	for (uint64_t at = 0; fsimg_span_at(walked->file, at, &span);) {
		uint64_t end = span.offset + span.length;

		while (span.kind != FSIMG_SPAN_HOLE && at < end) {
			size_t length = end - at < SOURCE_BUFFER_BYTES ? (size_t)(end - at)
								       : SOURCE_BUFFER_BYTES;

			if (!fsimg_read(walked->file, source->buffer, length, at, NULL, err))
				return blame(walked->path, err);
			if (!source_emit_data(source, source->buffer, length, at, err))
				return false;
			at += length;
		}
		at = end;
	}
	return true;
}

static bool
visit(void *context, struct fsimg_walk_entry *walked, struct fsimg_error *err)
{
	struct fsimg_source *source = context;
	const struct fsimg_stat *stat = fsimg_stat(walked->file);
	struct fsimg_source_entry entry = describe(walked->path, stat);
	char *target = NULL;

	if (!source_consider(source, walked->path, err))
		return false;
	walked->skip = source->excluded;
	if (walked->skip)
		return true;
	if ((stat->flags & KERNEL_FLAGS) != 0 && stat->type == FSIMG_REGULAR)
		return source_drop(source, walked->path, "the snapshot or journal", err);
	if (stat->type != FSIMG_DIRECTORY && stat->nlink > 1 &&
	    !source_link_up(source, &entry, 0, stat->ino, err))
		return false;
	if (!fsimg_attributes(walked->file, take_attribute, source, err))
		return blame(walked->path, err);
	if (stat->type == FSIMG_SYMLINK && (target = fsimg_readlink(walked->file, err)) == NULL)
		return blame(walked->path, err);
	entry.file.symlink_target = target;

	bool ok = source_emit(source, &entry, err) &&
	    (!entry.has_content || emit_data(source, walked, err));

	free(target);
	return ok;
}

bool
read_image(struct fsimg_source *source, struct fsimg_error *err)
{
	struct fsimg_file *root = fsimg_file_open(source->volume, "/", false, err);
	bool ok = root != NULL && fsimg_walk(root, "/", visit, source, NULL, err) &&
	    fsimg_all_read(source->volume, err);

	fsimg_file_close(root);
	if (!ok && fsimg_is_loss(err))
		error_advise(err, ADVICE(FSIMG_ADVISE_REPAIR_OR_EXPORT));
	return ok;
}
