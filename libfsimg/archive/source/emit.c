/* The way from any kind of source to the sink. */
#include "archive/source/kinds.h"
#include "cli/xalloc.h"
#include "output/progress.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Progress is looked at after this much data; an entry counts as ENTRY_COST of it. */
#define PROGRESS_STEP_BYTES ((uint64_t)1 << 20)
#define ENTRY_COST_BYTES 4096

/* A copy, in `*store`, without "." and without slashes to spare. */
static const char *
tidy(const char *path, char **store)
{
	char *out = *store = xcheck(realloc(*store, strlen(path) + 1));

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

/* A pattern matches whole components: from the root if it starts with "/" or "./". */
static bool
matches(const char *pattern, const char *path)
{
	char *store = NULL;
	bool anchored = pattern[0] == '/' || strncmp(pattern, "./", 2) == 0;
	bool found = fnmatch(tidy(pattern, &store), path, FNM_LEADING_DIR) == 0;

	while (!found && !anchored && (path = strchr(path, '/')) != NULL)
		found = fnmatch(store, ++path, FNM_LEADING_DIR) == 0;
	free(store);
	return found;
}

bool
source_excludes(const struct source *source, const char *path)
{
	const char *const *pattern = source->options.excludes;
	char *store = NULL;
	bool found = false;

	if (pattern == NULL || *pattern == NULL)
		return false;
	for (path = tidy(path, &store); !found && *pattern != NULL && *path != '\0'; pattern++)
		found = matches(*pattern, path);
	free(store);
	return found;
}

static bool
advance(struct source *source, uint64_t cost_bytes, struct fsimg_error *err)
{
	struct fsimg_progress progress = {
	    "reading", source->data_bytes, source->expected_bytes, true};

	if (source->progress_due > cost_bytes) {
		source->progress_due -= cost_bytes;
		return true;
	}
	source->progress_due = PROGRESS_STEP_BYTES;
	if (source->inflow != NULL) {
		progress.done = inflow_bytes_read(source->inflow);
		progress.total = inflow_size(source->inflow);
	}
	return progress_show(NULL, &progress) || failure(err, FSIMG_INTERRUPTED, "interrupted");
}

bool
source_emit(struct source *source, struct source_entry *entry, struct fsimg_error *err)
{
	entry->file.size = sizeof(entry->file);
	entry->file.path = tidy(entry->file.path, &source->tidy_path);
	if (entry->file.hard_link != NULL)
		entry->file.hard_link = tidy(entry->file.hard_link, &source->tidy_link);
	entry->file.attributes = source->attributes.items;
	entry->file.attribute_count = source->attributes.count;
	source->excluded = source_excludes(source, entry->file.path);

	bool ok = advance(source, ENTRY_COST_BYTES, err) &&
	    (source->excluded || source->sink->entry(source->sink->context, entry, err));

	attribute_list_clear(&source->attributes);
	return ok;
}

bool
source_emit_data(struct source *source, const void *bytes, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	source->data_bytes += length;
	if (!advance(source, length, err))
		return false;
	return source->excluded || length == 0 || source->sink->data == NULL ||
	    source->sink->data(source->sink->context, bytes, length, offset, err);
}

void
source_link_up(struct source *source, struct source_entry *entry, uint64_t device, uint64_t ino)
{
	char key[sizeof("ffffffffffffffff")];

	snprintf(key, sizeof(key), "%" PRIx64, device);

	char **first = table_enter(&source->first_names, ino, key, sizeof(*first));

	if (*first == NULL) {
		*first = xstrdup(entry->file.path);
		return;
	}
	entry->file.hard_link = *first;
	entry->file.size_bytes = 0;
	entry->has_content = false;
}

bool
source_drop(struct source *source, const char *path, const char *what, struct fsimg_error *err)
{
	if (source_excludes(source, path))
		return true;
	if (source->options.strict) {
		failure_set(err, FSIMG_UNSUPPORTED,
		    "cannot keep %s; without --strict it is left out", what);
		return failure_within(err, "%s", path);
	}
	if (source->dropped++ == 0)
		source->first_dropped = xformat("%s, of %s", what, path);
	return true;
}
