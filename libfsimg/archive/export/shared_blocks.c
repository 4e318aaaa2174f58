#include "archive/export/shared_blocks.h"

#include "base/memory.h"

#include <fsimg/dump.h>
#include <inttypes.h>
#include <stdio.h>

struct claim {
	uint64_t disk_offset, length;
	uint64_t ino, offset;
};

/* More bytes than the volume has must overlap, so a wild block map cannot exhaust the memory. */
bool
claims_add(struct claims *claims, const struct fsimg_file *file, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = fsimg_stat(file);
	uint64_t volume_bytes = fsimg_info(claims->volume)->size_bytes;
	struct fsimg_span span = {0};

	/* Some of a snapshot's pointers are marks, not addresses. */
	if ((stat->flags & FSIMG_SF_SNAPSHOT) != 0)
		return true;
	if (has_other_names(stat)) {
		if (hard_links_find(&claims->linked, stat) != NULL)
			return true;
		if (!hard_links_add(&claims->linked, stat, "", 1, err))
			return false;
	}
	while (claims->total_bytes <= volume_bytes &&
	    fsimg_span_at(file, span.offset + span.length, &span)) {
		if (span.kind != FSIMG_SPAN_DATA || span.disk_offset == 0)
			continue;

		struct claim claim = {span.disk_offset, span.length, stat->ino, span.offset};

		if (!vector_push(claims, claim, err))
			return false;
		claims->total_bytes += span.length;
	}
	return true;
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

struct owner_name {
	const char *text; /* one of these two */
	char *path, number[sizeof("inode 18446744073709551615")];
};

/* `dump` may be NULL. The caller frees the path. */
static void
name_owner(struct fsimg_dump *dump, uint64_t ino, struct owner_name *name)
{
	struct fsimg_error ignored;

	name->path = dump == NULL ? NULL : fsimg_dump_path(dump, ino, &ignored);
	snprintf(name->number, sizeof(name->number), "inode %" PRIu64, ino);
	name->text = name->path != NULL && *name->path != '\0' ? name->path : name->number;
}

static void
report_clash(struct fsimg_dump *dump, const struct claim *mine, const struct claim *other,
    const struct fsimg_losses *losses)
{
	uint64_t start =
	    mine->disk_offset > other->disk_offset ? mine->disk_offset : other->disk_offset;
	uint64_t end = end_of(mine) < end_of(other) ? end_of(mine) : end_of(other);
	struct owner_name own, others;
	char reason[sizeof((struct fsimg_error){0}.message)];

	name_owner(dump, mine->ino, &own);
	name_owner(dump, other->ino, &others);
	snprintf(
	    reason, sizeof(reason), "possibly, since %.900s claims the same blocks", others.text);

	losses->lost(losses->context,
	    &(struct fsimg_loss){.ino = mine->ino,
		.path = own.text,
		.offset = mine->offset + (start - mine->disk_offset),
		.length = end - start,
		.reason = reason});
	free(others.path);
	free(own.path);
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
	hard_links_free(&claims->linked);
}
