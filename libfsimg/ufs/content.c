#include "ufs/content.h"

#include "ufs/stage.h"

#define MAX_LINK_BYTES MAX_BLOCK_BYTES

static void
ignore_loss(void *context, const struct fsimg_loss *loss)
{
	(void)context;
	(void)loss;
}

const struct fsimg_losses ignored_losses = {NULL, ignore_loss};

bool
pass_loss(const struct fsimg_losses *losses, struct fsimg_loss loss, struct fsimg_error *err)
{
	if (losses == NULL || !fsimg_is_loss(err))
		return false;
	loss.reason = err->message;
	loss.advice = error_advice(err);
	losses->lost(losses->context, &loss);
	return true;
}

/* The next data block or lost stretch, as a span of whole blocks; false if only a hole is left. */
static bool
next_piece(struct block_cursor *cursor, struct fsimg_span *piece, struct fsimg_error *why)
{
	struct volume *vol = cursor->vol;
	const struct inode *inode = cursor->inode;
	enum block_event event;
	struct block block;

	while ((event = block_next(cursor, &block)) == BLOCK_FOUND) {
		if (block.lbn < 0)
			continue;
		*piece = (struct fsimg_span){
		    FSIMG_SPAN_DATA, (uint64_t)block.lbn * vol->block_bytes, vol->block_bytes, 0};
		if (staged_data(vol, inode->inumber, block.lbn) != NULL)
			return true;
		if (addr_is_placeholder(vol, inode, block.addr))
			continue;
		if (block_is_sound(vol, inode, &block, why))
			piece->disk_offset = addr_offset(vol, block.addr);
		else
			piece->kind = FSIMG_SPAN_LOST;
		return true;
	}
	if (event == BLOCK_END)
		return false;
	*why = cursor->why;
	*piece = (struct fsimg_span){FSIMG_SPAN_LOST, cursor->lost_lbn * vol->block_bytes,
	    (cursor->lost_end_lbn - cursor->lost_lbn) * vol->block_bytes, 0};
	return true;
}

static bool
continues(const struct fsimg_span *span, const struct fsimg_span *next)
{
	return next->offset == span->offset + span->length &&
	    next->disk_offset == span->disk_offset + span->length;
}

/* Takes in the blocks that follow and are lost for the same reason. */
static void
extend_loss(struct block_cursor *cursor, struct fsimg_span *run, const struct fsimg_error *why)
{
	struct fsimg_error reason;
	struct fsimg_span next;

	while (next_piece(cursor, &next, &reason) && next.kind == FSIMG_SPAN_LOST &&
	    next.offset == run->offset + run->length && strcmp(reason.message, why->message) == 0)
		run->length += next.length;
}

static void
map_span(struct volume *vol, const struct inode *inode, uint64_t offset, uint64_t end,
    struct fsimg_span *span, struct fsimg_error *why)
{
	struct block_cursor cursor;
	struct fsimg_span run, next;

	*span = (struct fsimg_span){FSIMG_SPAN_HOLE, offset, end - offset, 0};
	if (inode_is_inline(vol, inode)) {
		span->kind = FSIMG_SPAN_DATA;
		return;
	}
	block_cursor_range(
	    &cursor, vol, inode, offset / vol->block_bytes, div_up(end, vol->block_bytes));
	if (!next_piece(&cursor, &run, why))
		return;
	if (run.offset > offset) {
		span->length = run.offset - offset;
		return;
	}
	if (run.kind == FSIMG_SPAN_LOST)
		extend_loss(&cursor, &run, why);
	while (run.disk_offset != 0 && next_piece(&cursor, &next, why) && continues(&run, &next))
		run.length += next.length;
	span->kind = run.kind;
	span->length = min_u64(run.offset + run.length, end) - offset;
	span->disk_offset = run.disk_offset == 0 ? 0 : run.disk_offset + (offset - run.offset);
}

/* What lies past the end of the image is lost as a whole, not sector by sector. */
static void
clip_to_image(struct volume *vol, struct fsimg_span *span, struct fsimg_error *why)
{
	uint64_t present_bytes = sub_capped(vol->dev->size_bytes, span->disk_offset);

	if (present_bytes > 0) {
		span->length = min_u64(span->length, present_bytes);
		return;
	}
	error_set(why, FSIMG_UNREADABLE,
	    "%" PRIu64 " bytes at %" PRIu64 " lie past the end of the image (%" PRIu64 " bytes)",
	    span->length, span->disk_offset, vol->dev->size_bytes);
	span->kind = FSIMG_SPAN_LOST;
	span->disk_offset = 0;
}

void
content_span(struct volume *vol, const struct inode *inode, uint64_t offset, uint64_t end,
    struct fsimg_span *span, struct fsimg_error *why)
{
	uint64_t limit = read_limit_end(vol, inode);

	if (offset >= limit) {
		*span = (struct fsimg_span){FSIMG_SPAN_LOST, offset, end - offset, 0};
		error_set(why, FSIMG_DAMAGED,
		    "inode %" PRIu64 " claims more blocks than the image has%s", inode->inumber,
		    limit == 0 ? " left" : "");
		return;
	}
	map_span(vol, inode, offset, min_u64(end, limit), span, why);

	if (span->disk_offset != 0)
		clip_to_image(vol, span, why);
}

static bool
lose(const struct inode *inode, uint8_t *to, uint64_t length, uint64_t offset,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	memset(to, 0, length);
	return pass_loss(losses,
	    (struct fsimg_loss){.ino = inode->inumber, .offset = offset, .length = length}, err);
}

/* After a failed read: saves each sector that can be read, and reports the runs between. */
static bool
read_sectors(struct volume *vol, const struct inode *inode, const struct fsimg_span *span,
    uint8_t *to, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	uint64_t good_end = 0;

	for (uint64_t at = 0, here; at < span->length; at += here) {
		here = min_u64(
		    SECTOR_BYTES - (span->disk_offset + at) % SECTOR_BYTES, span->length - at);

		struct fsimg_error later;

		if (!device_read(vol->uncached, to + at, here, span->disk_offset + at,
			at == good_end ? err : &later))
			continue;
		if (at > good_end &&
		    !lose(
			inode, to + good_end, at - good_end, span->offset + good_end, losses, err))
			return false;
		good_end = at + here;
	}
	return good_end == span->length ||
	    lose(inode, to + good_end, span->length - good_end, span->offset + good_end, losses,
		err);
}

static bool
read_data(struct volume *vol, const struct inode *inode, const struct fsimg_span *span, uint8_t *to,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	uint8_t target[MAX_INLINE_BYTES];

	if (span->disk_offset != 0) {
		bool ok = inode_type(inode) == FSIMG_REGULAR
		    ? read_judged(vol, to, span->length, span->disk_offset, err)
		    : device_read(vol->dev, to, span->length, span->disk_offset, err);

		return ok || (losses != NULL && read_sectors(vol, inode, span, to, losses, err));
	}
	if (inode_is_inline(vol, inode)) {
		inode_get_inline(vol, inode, target);
		memcpy(to, target + span->offset, span->length);
		return true;
	}

	struct block staged = {.lbn = (int64_t)(span->offset / vol->block_bytes)};

	return block_read(
	    vol, inode, &staged, to, span->length, span->offset % vol->block_bytes, err);
}

bool
content_read(struct volume *vol, const struct inode *inode, void *buffer, size_t length,
    uint64_t offset, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct fsimg_span span;

	if (!fits_within(offset, length, inode->size))
		return fail(err, FSIMG_INVALID, "a read goes past the end of inode %" PRIu64,
		    inode->inumber);
	for (uint64_t done = 0; done < length; done += span.length) {
		uint8_t *to = (uint8_t *)buffer + done;

		content_span(vol, inode, offset + done, offset + length, &span, err);
		if (span.kind == FSIMG_SPAN_HOLE)
			memset(to, 0, span.length);
		else if (span.kind == FSIMG_SPAN_LOST
			? !lose(inode, to, span.length, span.offset, losses, err)
			: !read_data(vol, inode, &span, to, losses, err))
			return false;
	}
	return true;
}

static bool
read_link(struct volume *vol, const struct inode *inode, char *target, struct fsimg_error *err)
{
	if (!content_read(vol, inode, target, inode->size, 0, NULL, err))
		return false;
	return strlen(target) == inode->size ||
	    fail(err, FSIMG_DAMAGED, "the target of symlink inode %" PRIu64 " holds a NUL",
		inode->inumber);
}

char *
content_link(struct volume *vol, const struct inode *inode, struct fsimg_error *err)
{
	char *target = NULL;

	if (inode_type(inode) != FSIMG_SYMLINK)
		error_set(err, FSIMG_INVALID, "not a symbolic link");
	else if (inode->size > MAX_LINK_BYTES)
		error_set(err, FSIMG_DAMAGED, "symlink inode %" PRIu64 " claims %" PRIu64 " bytes",
		    inode->inumber, inode->size);
	else
		target = allocate(inode->size + 1, 1, err);
	if (target != NULL && !read_link(vol, inode, target, err)) {
		free(target);
		return NULL;
	}
	return target;
}
