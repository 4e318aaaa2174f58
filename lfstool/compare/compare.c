/* Walks the volume beside the tree that the source comes to. */
#include "base/error.h"
#include "cli/interrupt.h"
#include "cli/source.h"
#include "cli/xalloc.h"
#include "compare/comparison.h"
#include "compare/read_all.h"
#include "output/message.h"
#include "output/stat.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void
differs(const struct comparison *comparison, const char *id, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *message = xvformat(format, args);

	va_end(args);
	comparison->differences->found(comparison->differences->context,
	    &(struct difference){
		id, comparison->path, message, comparison->file, comparison->expected, NULL});
	free(message);
}

static void
unreadable(const struct comparison *comparison, const struct fsimg_loss *loss)
{
	char *message = xformat("cannot be compared: %s", loss->reason);

	comparison->differences->found(comparison->differences->context,
	    &(struct difference){"unreadable-path", loss->path, message, comparison->file,
		comparison->expected, loss});
	free(message);
}

static void
on_loss(void *context, const struct fsimg_loss *loss)
{
	struct comparison *comparison = context;

	comparison->file = NULL;
	comparison->expected = NULL;
	unreadable(comparison, loss);
}

static bool
compare_file(struct comparison *comparison, const struct fsimg_file *file,
    struct expected_file *expected, struct fsimg_error *err)
{
	enum fsimg_type type = fsimg_stat(file)->type;

	if (expected->keys != NULL && expected->keys->nochange)
		return true;
	if (expected->type != FSIMG_UNKNOWN && expected->type != type) {
		differs(comparison, "different-type", "type is %s, but %s in the source",
		    type_name(type), type_name(expected->type));
		return true;
	}
	if (compare_metadata(comparison, file, expected, err) &&
	    (type != FSIMG_REGULAR || compare_content(comparison, file, expected, err)))
		return true;
	if (fsimg_is_loss(err))
		unreadable(comparison,
		    &(struct fsimg_loss){.ino = fsimg_stat(file)->ino,
			.path = comparison->path,
			.reason = err->message,
			.suspect = is_only_suspect(file)});
	return fsimg_is_loss(err);
}

static bool
visit(void *context, struct fsimg_walk_entry *walked, struct fsimg_error *err)
{
	struct comparison *comparison = context;
	struct expected_name *name = &comparison->tree.root;

	if (interrupted())
		return fail(err, FSIMG_INTERRUPTED, "interrupted");
	if (walked->depth == comparison->depth_reached)
		comparison->above = xgrow(
		    comparison->above, comparison->depth_reached++, sizeof(*comparison->above));
	if (walked->depth > 0 && (name = comparison->above[walked->depth - 1]) != NULL)
		name = expected_child(&comparison->tree, name, walked->name);
	comparison->above[walked->depth] = name;
	comparison->path = walked->path;
	comparison->file = walked->file;
	comparison->expected = name == NULL ? NULL : name->file;
	if (name == NULL) {
		differs(comparison, "extra-path", "is not in the source");
		return true;
	}
	name->met = true;
	walked->skip = name->file->keys != NULL && name->file->keys->ignore;
	return compare_file(comparison, walked->file, name->file, err);
}

/* What lies beneath a name that is ignored, or is optional and absent, is passed over with it. */
static bool
is_excused(const struct expected_name *name)
{
	const struct expected_file *above = name->parent->file;

	return above == NULL || (above->keys != NULL && above->keys->ignore) ||
	    (!name->met && name->file->keys != NULL && name->file->keys->optional);
}

static void
report_missing(struct comparison *comparison)
{
	for (struct expected_name *name = comparison->tree.root.next; name != NULL;
	     name = name->next) {
		if (name->file != NULL && is_excused(name))
			name->file = NULL;
		if (name->file == NULL || name->met)
			continue;

		char *path = expected_path(name);

		comparison->path = path;
		comparison->file = NULL;
		comparison->expected = name->file;
		differs(comparison, "missing-path", "is in the source, but not in the image");
		free(path);
	}
}

static bool
walk(struct comparison *comparison, struct fsimg_error *err)
{
	/* A file that cannot be read only leaves names unknown, and each use of one is reported. */
	if (comparison->kind == FSIMG_SOURCE_MTREE &&
	    (comparison->accounts = fsimg_accounts_open(comparison->volume, true, err)) == NULL)
		return false;

	struct fsimg_file *root = fsimg_file_open(comparison->volume, "/", false, err);

	bool ok = root != NULL &&
	    fsimg_walk(
		root, "/", visit, comparison, &(struct fsimg_losses){comparison, on_loss}, err);

	fsimg_file_close(root);
	if (ok)
		report_missing(comparison);
	return ok;
}

static bool
compare(struct fsimg_volume *volume, const char *image_path, const char *source_path, bool oci,
    const struct differences *differences, struct fsimg_error *err)
{
	struct comparison comparison = {.volume = volume,
	    .differences = differences,
	    .buffer = xcalloc(1, COMPARE_BUFFER_BYTES)};
	struct fsimg_source_options options = {
	    .output = image_path, .oci = oci, .big_endian = fsimg_info(volume)->big_endian};
	struct fsimg_source *source = source_open(source_path, options, err);
	bool ok = source != NULL && expected_load(&comparison, source, err);

	if (ok)
		comparison.kind = fsimg_source_kind(source);
	fsimg_source_close(source);
	twins_free(&comparison.twins);
	ok = ok ? walk(&comparison, err)
		: fail_within(err, "cannot compare with %s", source_name(source_path));
	if (ok && comparison.capped_times > 0)
		say("%s: times that are later in the source equal the volume's own, as mkimage -T "
		    "leaves them: %" PRIu64,
		    image_path, comparison.capped_times);
	expected_free(&comparison.tree);
	fsimg_accounts_close(comparison.accounts);
	free(comparison.above);
	free(comparison.buffer);
	return ok;
}

bool
compare_with_source(struct fsimg_volume *volume, const char *image_path, const char *source_path,
    const struct differences *differences, struct fsimg_error *err)
{
	return compare(volume, image_path, source_path, false, differences, err);
}

bool
compare_with_layers(struct fsimg_volume *volume, const char *image_path, const char *source_path,
    const struct differences *differences, struct fsimg_error *err)
{
	return compare(volume, image_path, source_path, true, differences, err);
}
