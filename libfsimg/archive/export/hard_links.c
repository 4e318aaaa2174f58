#include "archive/export/hard_links.h"

#include <stdio.h>
#include <string.h>

struct version {
	char text[4 * sizeof("ffffffffffffffff")];
};

static struct version
version_of(const struct fsimg_stat *stat)
{
	struct version version;

	snprintf(version.text, sizeof(version.text), "%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64,
	    stat->generation, stat->size_bytes, (uint64_t)stat->mtime.sec,
	    (uint64_t)stat->mtime.nsec);
	return version;
}

void *
hard_links_find(const struct hard_links *links, const struct fsimg_stat *stat)
{
	return table_find(&links->files, stat->ino, version_of(stat).text);
}

bool
hard_links_add(struct hard_links *links, const struct fsimg_stat *stat, const void *value,
    size_t value_bytes, struct fsimg_error *err)
{
	void *record =
	    table_enter(&links->files, stat->ino, version_of(stat).text, value_bytes, err);

	if (record != NULL)
		memcpy(record, value, value_bytes);
	return record != NULL;
}

void
hard_links_free(struct hard_links *links)
{
	table_free(&links->files, NULL);
}
