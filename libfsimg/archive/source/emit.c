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

bool
source_load_excludes(struct fsimg_source *source, struct fsimg_error *err)
{
	for (const char *const *given = source->options.excludes; given != NULL && *given != NULL;
	     given++) {
		if (!vector_push(&source->patterns, NULL, err) ||
		    tidy(*given, &source->patterns.items[source->patterns.count - 1], err) == NULL)
			return false;
	}
	return true;
}

/* A pattern matches whole components: from the root if it was given with "/" or "./". */
static bool
matches(const char *given, const char *pattern, const char *path)
{
	bool anchored = given[0] == '/' || strncmp(given, "./", 2) == 0;
	bool found = fnmatch(pattern, path, FNM_LEADING_DIR) == 0;

	while (!found && !anchored && (path = strchr(path, '/')) != NULL)
		found = fnmatch(pattern, ++path, FNM_LEADING_DIR) == 0;
	return found;
}

bool
source_consider(struct fsimg_source *source, const char *path, struct fsimg_error *err)
{
	path = tidy(path, &source->tidy_path, err);
	source->excluded = false;
	for (size_t i = 0; path != NULL && *path != '\0' && i < source->patterns.count; i++)
		source->excluded |=
		    matches(source->options.excludes[i], source->patterns.items[i], path);
	return path != NULL;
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

bool
source_emit(struct fsimg_source *source, struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	entry->file.size = sizeof(entry->file);
	if (source->attributes.failure.code != FSIMG_OK) {
		*err = source->attributes.failure;
		return false;
	}
	if (!source_consider(source, entry->file.path, err))
		return false;
	entry->file.path = source->tidy_path;
	if (entry->file.hard_link != NULL &&
	    (entry->file.hard_link = tidy(entry->file.hard_link, &source->tidy_link, err)) == NULL)
		return false;
	entry->file.attributes = source->attributes.items;
	entry->file.attribute_count = source->attributes.count;

	bool ok = advance(source, ENTRY_COST_BYTES, err) &&
	    (source->excluded || source->sink->entry(source->sink->context, entry, err));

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
	return source->excluded || length == 0 || source->sink->data == NULL ||
	    source->sink->data(source->sink->context, bytes, length, offset, err);
}

bool
source_link_up(struct fsimg_source *source, struct fsimg_source_entry *entry, uint64_t device,
    uint64_t ino, struct fsimg_error *err)
{
	char key[sizeof("ffffffffffffffff")];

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
