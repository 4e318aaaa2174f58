/* The way from any kind of source to the sink. */
#include "archive/source/kinds.h"
#include "base/memory.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Progress is looked at after this much data; an entry counts as ENTRY_COST of it. */
#define PROGRESS_STEP_BYTES ((uint64_t)1 << 20)
#define ENTRY_COST_BYTES 4096

#define OPAQUE_NAME WHITEOUT_PREFIX WHITEOUT_PREFIX ".opq"

/* A copy, in `*store`, without "." and without slashes to spare. */
static const char *
tidy(const char *path, char **store, struct fsimg_error *err)
{
	char *out = allocated(realloc(*store, strlen(path) + 1), err);

	if (out == NULL)
		return NULL;
	*store = out;

	while (*(path += strspn(path, "/")) != '\0') {
		size_t length = strcspn(path, "/");

		if (length > 1 || path[0] != '.') {
			if (out > *store)
				*out++ = '/';
			memcpy(out, path, length);
			out += length;
		}
		path += length;
	}
	*out = '\0';
	return *store;
}

/* The paths of a walk are tidy but for their first slash, and may be very long. */
static const char *
tidy_entry(struct fsimg_source *source, const char *path, struct fsimg_error *err)
{
	if (source->volume == NULL)
		return tidy(path, &source->tidy_path, err);
	free(source->tidy_path);
	return source->tidy_path = allocated(strdup(path + 1), err);
}

/* A pattern matches whole components: from the root if it was given with "/" or "./". */
static bool
add_pattern(struct fsimg_source *source, const char *given, struct fsimg_error *err)
{
	if (!vector_reserve(&source->patterns, 2, err))
		return false;

	char **added = &source->patterns.items[source->patterns.count++];

	*added = NULL;
	if (tidy(given, added, err) == NULL)
		return false;
	if (given[0] == '/' || strncmp(given, "./", 2) == 0)
		return true;

	/* Here a star matches slashes too. */
	source->patterns.count++;
	return (added[1] = format_text(err, "*/%s", added[0])) != NULL;
}

bool
source_load_paths(struct fsimg_source *source, struct fsimg_error *err)
{
	if (source->options.into != NULL &&
	    tidy(source->options.into, &source->tidy_into, err) == NULL)
		return false;
	for (const char *const *given = source->options.excludes; given != NULL && *given != NULL;
	     given++) {
		if (!add_pattern(source, *given, err))
			return false;
	}
	return true;
}

/* What `strip` leaves of a tidy path; NULL if nothing. */
static const char *
stripped(const struct fsimg_source *source, const char *path)
{
	for (uint32_t i = 0; path != NULL && i < source->options.strip; i++) {
		path = strchr(path, '/');
		path = path != NULL ? path + 1 : NULL;
	}
	return path;
}

/* A tidy path within `into`. The result may be in `*store`. */
static const char *
placed(const struct fsimg_source *source, const char *path, char **store, struct fsimg_error *err)
{
	const char *into = source->tidy_into;

	if (into == NULL || *into == '\0')
		return path;
	free(*store);
	return *store = format_text(err, "%s%s%s", into, *path != '\0' ? "/" : "", path);
}

bool
source_consider(struct fsimg_source *source, const char *path, struct fsimg_error *err)
{
	const struct fsimg_source_options *options = &source->options;

	if ((path = tidy_entry(source, path, err)) == NULL)
		return false;
	source->excluded = false;
	for (size_t i = 0; *path != '\0' && i < source->patterns.count; i++)
		source->excluded |= fnmatch(source->patterns.items[i], path, FNM_LEADING_DIR) == 0;
	path = stripped(source, path);
	source->is_stripped = path == NULL;
	if (source->is_stripped)
		return true;
	if ((source->place = placed(source, path, &source->placed_path, err)) == NULL)
		return false;
	if (options->wants != NULL && !options->wants(options->wants_context, source->place))
		source->excluded = true;
	return true;
}

static bool
advance(struct fsimg_source *source, uint64_t cost_bytes, struct fsimg_error *err)
{
	struct fsimg_progress progress = {
	    "reading", source->data_bytes, source->expected_bytes, true};

	if (source->progress_due > cost_bytes) {
		source->progress_due -= cost_bytes;
		return true;
	}
	source->progress_due = PROGRESS_STEP_BYTES;
	if (source->input != NULL) {
		progress.done = input_bytes_read(source->input);
		progress.total = input_size(source->input);
	}
	return progress_bytes(
	    &source->options.listener, progress.task, progress.done, progress.total, err);
}

/* Turns the entry of a marker into what it stands for. The path is the source's own copy. */
static bool
read_marker(struct fsimg_source *source, struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	char *path = (char *)source->place, *slash = strrchr(path, '/');
	char *name = slash != NULL ? slash + 1 : path;

	if (strncmp(name, WHITEOUT_PREFIX, strlen(WHITEOUT_PREFIX)) != 0)
		return true;

	const char *victim = name + strlen(WHITEOUT_PREFIX);

	if (*victim == '\0' || strcmp(victim, ".") == 0 || strcmp(victim, "..") == 0)
		return fail(err, FSIMG_INVALID, "%s: this whiteout names no file", path);
	*entry = (struct fsimg_source_entry){.role = FSIMG_ROLE_WHITEOUT};
	if (strcmp(name, OPAQUE_NAME) == 0) {
		entry->role = FSIMG_ROLE_OPAQUE;
		*(slash != NULL ? slash : path) = '\0';
	} else {
		memmove(name, victim, strlen(victim) + 1);
	}
	return true;
}

static bool
place_link(struct fsimg_source *source, struct fsimg_build_entry *file, struct fsimg_error *err)
{
	if (tidy(file->hard_link, &source->tidy_link, err) == NULL)
		return false;

	const char *target = stripped(source, source->tidy_link);

	if (target == NULL)
		return fail(err, FSIMG_INVALID,
		    "%s: it is a hard link to %s, of whose path nothing is left after stripping",
		    source->tidy_path, source->tidy_link);
	return (file->hard_link = placed(source, target, &source->placed_link, err)) != NULL;
}

/* The entry gets its place only in a copy: messages name it as the source does. */
static bool
deliver(struct fsimg_source *source, struct fsimg_source_entry entry, struct fsimg_error *err)
{
	const struct fsimg_source_options *options = &source->options;

	if (source->is_stripped)
		return entry.file.type == FSIMG_DIRECTORY ||
		    source_drop(
			source, entry.file.path, "a file whose whole path is stripped", err);
	entry.file.attributes = source->attributes.items;
	entry.file.attribute_count = source->attributes.count;
	if (options->has_owner) {
		entry.file.given |= FSIMG_SET_UID | FSIMG_SET_GID;
		entry.file.uid = options->uid;
		entry.file.gid = options->gid;
	}
	if (options->oci && entry.keys == NULL && !read_marker(source, &entry, err))
		return false;
	if (entry.file.hard_link != NULL && !place_link(source, &entry.file, err))
		return false;
	entry.file.size = sizeof(entry.file);
	entry.file.path = source->place;
	entry.layer = source->layer;
	source->takes_data = entry.has_content && source->sink->data != NULL;
	return source->sink->entry(source->sink->context, &entry, err);
}

bool
source_emit(struct fsimg_source *source, struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	return source_consider(source, entry->file.path, err) &&
	    source_emit_considered(source, entry, err);
}

bool
source_emit_considered(
    struct fsimg_source *source, struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	if (source->attributes.failure.code != FSIMG_OK) {
		*err = source->attributes.failure;
		return false;
	}
	source->takes_data = false;

	bool ok = advance(source, ENTRY_COST_BYTES, err) &&
	    (source->excluded || deliver(source, *entry, err));

	attribute_list_clear(&source->attributes);
	return ok;
}

bool
source_emit_data(struct fsimg_source *source, const void *bytes, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	source->data_bytes += length;
	if (!advance(source, length, err))
		return false;
	return !source->takes_data || length == 0 ||
	    source->sink->data(source->sink->context, bytes, length, offset, err);
}

bool
source_link_up(struct fsimg_source *source, struct fsimg_source_entry *entry, uint64_t device,
    uint64_t ino, struct fsimg_error *err)
{
	char key[sizeof("ffffffffffffffff")];

	if (source->is_stripped)
		return true;
	snprintf(key, sizeof(key), "%" PRIx64, device);

	char **first = table_enter(&source->first_names, ino, key, sizeof(*first), err);

	if (first == NULL)
		return false;
	if (*first == NULL)
		return (*first = allocated(strdup(entry->file.path), err)) != NULL;
	entry->file.hard_link = *first;
	entry->file.size_bytes = 0;
	entry->has_content = false;
	return true;
}

bool
source_drop(
    struct fsimg_source *source, const char *path, const char *what, struct fsimg_error *err)
{
	if (!source_consider(source, path, err))
		return false;
	if (source->excluded)
		return true;
	if (source->options.strict) {
		error_set_advising(
		    err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_NOT_STRICT, "cannot keep %s", what);
		return fail_within(err, "%s", path);
	}
	return source->dropped++ > 0 ||
	    (source->first_dropped = format_text(err, "%s, of %s", what, path)) != NULL;
}
