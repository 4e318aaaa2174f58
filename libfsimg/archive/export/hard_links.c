#include "archive/export/hard_links.h"

#include "cli/xalloc.h"

#include <search.h>
#include <string.h>

struct sighting {
	uint64_t ino, generation, size_bytes;
	struct fsimg_time mtime;
	void *value;
};

static struct sighting
sighting_of(const struct fsimg_stat *stat, void *value)
{
	return (struct sighting){stat->ino, stat->generation, stat->size_bytes, stat->mtime, value};
}

static int
compare(const void *left, const void *right)
{
	return memcmp(left, right, offsetof(struct sighting, value));
}

void *
seen_find(const struct seen *seen, const struct fsimg_stat *stat)
{
	struct sighting wanted = sighting_of(stat, NULL);
	struct sighting *const *found = tfind(&wanted, &seen->root, compare);

	return found == NULL ? NULL : (*found)->value;
}

void
seen_add(struct seen *seen, const struct fsimg_stat *stat, void *value)
{
	struct sighting *added = xcalloc(1, sizeof(*added));

	*added = sighting_of(stat, value);
	xcheck(tsearch(added, &seen->root, compare));
}

void
seen_free(struct seen *seen, void (*release)(void *value))
{
	while (seen->root != NULL) {
		struct sighting *first = *(struct sighting **)seen->root;

		tdelete(first, &seen->root, compare);
		if (release != NULL)
			release(first->value);
		free(first);
	}
}
