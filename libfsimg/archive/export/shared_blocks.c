#include "archive/export/shared_blocks.h"

#include "cli/xalloc.h"

#include <fsimg/dump.h>
#include <inttypes.h>

struct claim {
	uint64_t disk_offset, length;
	uint64_t ino, offset;
};

/* More bytes than the volume has must overlap, so a wild block map cannot exhaust the memory. */
void
claims_add(struct claims *claims, const struct fsimg_file *file)
{
	const struct fsimg_stat *stat = fsimg_stat(file);
	uint64_t volume_bytes = fsimg_info(claims->volume)->size_bytes;
	struct fsimg_span span = {0};

	/* Some of a snapshot's pointers are marks, not addresses. */
	if ((stat->flags & FSIMG_SF_SNAPSHOT) != 0)
		return;
	if (has_other_names(stat)) {
		if (seen_find(&claims->linked, stat) != NULL)
			return;
		seen_add(&claims->linked, stat, claims);
	}
	while (claims->total_bytes <= volume_bytes &&
	    fsimg_span_at(file, span.offset + span.length, &span)) {
		if (span.kind != FSIMG_SPAN_DATA || span.disk_offset == 0)
			continue;
		claims->items = xgrow(claims->items, claims->count, sizeof(*claims->items));
		claims->items[claims->count++] =
		    (struct claim){span.disk_offset, span.length, stat->ino, span.offset};
		claims->total_bytes += span.length;
	}
}

static int
in_disk_order(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;

	if (a->disk_offset != b->disk_offset)
		return a->disk_offset < b->disk_offset ? -1 : 1;
	return (a->ino > b->ino) - (a->ino < b->ino);
}

static uint64_t
end_of(const struct claim *claim)
{
	return claim->disk_offset + claim->length;
}

/* A file whose link count is too low is added once for each of its names. */
static bool
clash(const struct claim *earlier, const struct claim *later)
{
	return later->disk_offset < end_of(earlier) &&
	    (earlier->ino != later->ino || earlier->offset != later->offset);
}

/* `dump` may be NULL. The caller frees the result. */
static char *
name_of(struct fsimg_dump *dump, uint64_t ino)
{
	struct fsimg_error ignored;
	char *path = dump == NULL ? NULL : fsimg_dump_path(dump, ino, &ignored);

	if (path != NULL && *path != '\0')
		return path;
	free(path);
	return xformat("inode %" PRIu64, ino);
}

static void
report_clash(struct fsimg_dump *dump, const struct claim *mine, const struct claim *other,
    const struct fsimg_losses *losses)
{
	uint64_t start =
	    mine->disk_offset > other->disk_offset ? mine->disk_offset : other->disk_offset;
	uint64_t end = end_of(mine) < end_of(other) ? end_of(mine) : end_of(other);
	char *path = name_of(dump, mine->ino), *other_path = name_of(dump, other->ino);
	char *reason = xformat("possibly, since %s claims the same blocks", other_path);

	losses->lost(losses->context,
	    &(struct fsimg_loss){.ino = mine->ino,
		.path = path,
		.offset = mine->offset + (start - mine->disk_offset),
		.length = end - start,
		.reason = reason});
	free(reason);
	free(other_path);
	free(path);
}

void
claims_report(struct claims *claims, const struct fsimg_losses *losses)
{
	const struct claim *furthest = claims->items;
	struct fsimg_dump *dump = NULL;
	struct fsimg_error ignored;

	if (claims->count > 1)
		qsort(claims->items, claims->count, sizeof(*claims->items), in_disk_order);
	for (size_t i = 1; i < claims->count; i++) {
		const struct claim *claim = &claims->items[i];

		if (clash(furthest, claim)) {
			if (dump == NULL)
				dump = fsimg_dump_open(claims->volume, NULL, &ignored);
			report_clash(dump, furthest, claim, losses);
			report_clash(dump, claim, furthest, losses);
		}
		if (end_of(claim) > end_of(furthest))
			furthest = claim;
	}
	fsimg_dump_close(dump);
}

void
claims_free(struct claims *claims)
{
	free(claims->items);
	seen_free(&claims->linked, NULL);
}
