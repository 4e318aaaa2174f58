/* The part of the verdict that takes more than one file. */
#include "api/handles.h"
#include "base/sort.h"
#include "ufs/content.h"
#include "ufs/stage.h"

#include <fsimg/dump.h>

/* Data blocks that follow each other in the file and on the disk, or one block of another kind. */
struct extent {
	uint64_t disk_offset, length;
	uint64_t ino;
	int64_t lbn;
};

struct fsimg_claims {
	struct fsimg_volume *volume;
	VECTOR(struct extent) extents;
	uint64_t total_bytes, pointers;
	struct map linked;       /* the files with several names that have been added */
	struct fsimg_dump *dump; /* for paths; NULL until one is needed */
};

struct fsimg_claims *
fsimg_claims_open(struct fsimg_volume *volume, struct fsimg_error *err)
{
	struct fsimg_claims *claims = allocate(1, sizeof(*claims), err);

	if (claims != NULL)
		claims->volume = volume;
	return claims;
}

void
fsimg_claims_close(struct fsimg_claims *claims)
{
	if (claims == NULL)
		return;
	fsimg_dump_close(claims->dump);
	map_free(&claims->linked);
	free(claims->extents.items);
	free(claims);
}

static uint64_t
end_of(const struct extent *extent)
{
	return extent->disk_offset + extent->length;
}

static bool
add_block(struct fsimg_claims *claims, const struct volume *vol, uint64_t ino,
    const struct block *block, struct fsimg_error *err)
{
	struct extent next = {addr_offset(vol, block->addr), block->size_bytes, ino, block->lbn};

	claims->total_bytes += next.length;
	if (claims->extents.count > 0) {
		struct extent *last = &claims->extents.items[claims->extents.count - 1];

		if (last->ino == ino && last->lbn >= 0 && end_of(last) == next.disk_offset &&
		    last->lbn + (int64_t)(last->length / vol->block_bytes) == next.lbn) {
			last->length += next.length;
			return true;
		}
	}
	return vector_push(&claims->extents, next, err);
}

/*
 * Far more bytes than the volume has must overlap, so a wild block map cannot exhaust the memory.
 */
bool
fsimg_claims_add(
    struct fsimg_claims *claims, const struct fsimg_file *file, struct fsimg_error *err)
{
	const struct inode *inode = &file->inode;
	struct volume *vol = file->vol;
	struct block_cursor cursor;
	enum block_event event;
	struct fsimg_error lost;
	struct block block;

	/* A snapshot shares blocks by right. */
	if ((inode->flags & FSIMG_SF_SNAPSHOT) != 0 ||
	    map_find(&claims->linked, inode->inumber) != NULL)
		return true;
	if (inode->nlink > 1 && !inode_is_directory(inode) &&
	    map_add(&claims->linked, inode->inumber, err) == NULL)
		return false;
	block_cursor_among(&cursor, vol, inode, &claims->pointers);
	while (claims->total_bytes / 2 <= volume_real_bytes(vol) &&
	    (event = block_next(&cursor, &block)) != BLOCK_END) {
		if (event != BLOCK_FOUND || staged_data(vol, inode->inumber, block.lbn) != NULL)
			continue;
		if (block_is_past_end(vol, inode, block.lbn) ||
		    !block_is_sound(vol, inode, &block, &lost) ||
		    addr_offset(vol, block.addr) >= vol->dev->size_bytes)
			block_skip(&cursor, &block);
		else if (!add_block(claims, vol, inode->inumber, &block, err))
			return false;
	}
	return true;
}

static int
in_disk_order(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	if (a->disk_offset != b->disk_offset)
		return compare_u64(a->disk_offset, b->disk_offset);
	return a->ino != b->ino ? compare_u64(a->ino, b->ino)
				: compare_u64((uint64_t)a->lbn, (uint64_t)b->lbn);
}

/* A file whose link count is too low is added once for each of its names. */
static bool
clash(const struct extent *earlier, const struct extent *later)
{
	return later->disk_offset < end_of(earlier) &&
	    (earlier->ino != later->ino || earlier->lbn != later->lbn);
}

/* The caller frees it. */
static char *
name_of(struct fsimg_claims *claims, uint64_t ino, struct fsimg_error *err)
{
	if (claims->dump == NULL &&
	    (claims->dump = fsimg_dump_open(claims->volume, NULL, err)) == NULL)
		return NULL;

	char *path = fsimg_dump_path(claims->dump, ino, err);

	if (path == NULL ? !fsimg_is_loss(err) : *path != '\0')
		return path;
	free(path);
	return format_text(err, "inode %" PRIu64, ino);
}

/* The whole file, unless the overlap lies in its data. */
static struct fsimg_loss
loss_of(struct volume *vol, const struct extent *mine, const struct extent *other)
{
	uint64_t start = max_u64(mine->disk_offset, other->disk_offset);
	struct fsimg_loss loss = {.ino = mine->ino, .suspect = true};
	struct fsimg_error ignored;
	struct inode inode;

	if (mine->lbn < 0 || !inode_read(vol, mine->ino, &inode, &ignored))
		return loss;
	loss.offset = (uint64_t)mine->lbn * vol->block_bytes + (start - mine->disk_offset);
	loss.length = min_u64(
	    min_u64(end_of(mine), end_of(other)) - start, sub_capped(inode.size, loss.offset));
	if (loss.length == 0)
		loss.offset = 0;
	return loss;
}

static bool
report_clash(struct fsimg_claims *claims, const struct extent *mine, const struct extent *other,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct fsimg_loss loss = loss_of(claims->volume->vol, mine, other);
	char *path = name_of(claims, mine->ino, err);
	char *others = path == NULL ? NULL : name_of(claims, other->ino, err);
	bool ok = others != NULL;

	if (ok) {
		loss.path = path;
		error_set(err, FSIMG_DAMAGED, "%.900s claims the same blocks", others);
		ok = pass_loss(losses, loss, err) || fail_within(err, "%s", path);
	}
	free(others);
	free(path);
	return ok;
}

bool
fsimg_claims_judge(
    struct fsimg_claims *claims, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	const struct extent *furthest = claims->extents.items;

	sort_by_place(
	    claims->extents.items, claims->extents.count, sizeof(*furthest), in_disk_order);
	for (size_t i = 1; i < claims->extents.count; i++) {
		const struct extent *extent = &claims->extents.items[i];

		if (clash(furthest, extent) &&
		    (!report_clash(claims, furthest, extent, losses, err) ||
			!report_clash(claims, extent, furthest, losses, err)))
			return false;
		if (end_of(extent) > end_of(furthest))
			furthest = extent;
	}
	return true;
}
