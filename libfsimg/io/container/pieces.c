/*
 * A compressed image with an index. The pieces that were used last are in memory. One that is too
 * large for that, or is needed again after it has left, goes to the temporary file, so that none is
 * decompressed more than twice.
 */
#include "io/container/compressed.h"

#include <pthread.h>
#include <string.h>

#define MAX_PIECE_BYTES GIB
#define MAX_HELD_PIECE_BYTES (32 * MIB)
#define HELD_BYTES (96 * MIB)
#define SLOTS 128

struct slot {
	const struct piece *piece; /* NULL if it is free */
	uint8_t *bytes;
	uint64_t last_use;
};

struct pieces {
	struct device dev;
	const char *name;
	piece_list list;
	decoder *decode;
	pthread_mutex_t lock;
	struct slot slots[SLOTS];
	uint64_t held_bytes, clock;
	struct spill spill;
	struct decoding job;
};

static uint64_t
total_bytes(const piece_list *pieces)
{
	const struct piece *last = pieces->count == 0 ? NULL : &pieces->items[pieces->count - 1];

	return last == NULL ? 0 : last->offset + last->bytes;
}

bool
pieces_add(piece_list *pieces, struct piece piece, struct fsimg_error *err)
{
	piece.offset = total_bytes(pieces);
	if (pieces->count == MAX_PIECES)
		return fail_advising(err, FSIMG_LIMIT, FSIMG_ADVISE_DECOMPRESS,
		    "its index has more pieces than the limit of %d", MAX_PIECES);
	return piece.bytes == 0 || vector_push(pieces, piece, err);
}

bool
pieces_are_useful(const piece_list *pieces)
{
	for (size_t i = 0; i < pieces->count; i++) {
		if (pieces->items[i].bytes > MAX_PIECE_BYTES)
			return false;
	}
	return pieces->count > 1;
}

static struct piece *
piece_at(const piece_list *pieces, uint64_t offset)
{
	size_t low = 0, high = pieces->count;

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (pieces->items[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	return &pieces->items[low];
}

static bool
put_in_memory(struct decoding *job, size_t length, struct fsimg_error *err)
{
	(void)err;
	memcpy((uint8_t *)job->context + job->produced, job->out, length);
	return true;
}

static bool
put_in_spill(struct decoding *job, size_t length, struct fsimg_error *err)
{
	return spill_write(job->context, job, length, job->piece->offset + job->produced, err);
}

static bool
fail_lost(const struct pieces *pieces, const struct piece *piece, struct fsimg_error *err)
{
	return fail_container(err, "the %s file is %s, and has lost bytes %" PRIu64 " to %" PRIu64,
	    pieces->name,
	    fits_within(piece->packed_offset, piece->packed_bytes, pieces->job.file->size_bytes)
		? "damaged"
		: "cut short",
	    piece->offset, piece->offset + piece->bytes - 1);
}

/* Into `bytes`, or if that is NULL into the temporary file. */
static bool
decode_piece(struct pieces *pieces, struct piece *piece, uint8_t *bytes, struct fsimg_error *err)
{
	struct decoding *job = &pieces->job;

	job->piece = piece;
	job->at = piece->packed_offset;
	job->end = add_capped(piece->packed_offset, piece->packed_bytes);
	job->produced = 0;
	job->put = bytes != NULL ? put_in_memory : put_in_spill;
	job->context = bytes != NULL ? (void *)bytes : &pieces->spill;
	if (pieces->decode(job, err) && (job->produced == piece->bytes || fail_cut_short(err)))
		return piece->was_decoded = true;
	piece->is_lost = err->code == FSIMG_DAMAGED;
	return piece->is_lost && fail_lost(pieces, piece, err);
}

static struct slot *
free_slot(struct pieces *pieces, uint64_t bytes)
{
	for (;;) {
		struct slot *oldest = NULL, *unused = NULL;

		for (struct slot *slot = pieces->slots; slot < pieces->slots + SLOTS; slot++) {
			if (slot->piece == NULL)
				unused = slot;
			else if (oldest == NULL || slot->last_use < oldest->last_use)
				oldest = slot;
		}
		if (oldest == NULL || (unused != NULL && pieces->held_bytes + bytes <= HELD_BYTES))
			return unused;
		pieces->held_bytes -= oldest->piece->bytes;
		free(oldest->bytes);
		*oldest = (struct slot){0};
	}
}

static struct slot *
hold(struct pieces *pieces, struct piece *piece, struct fsimg_error *err)
{
	struct slot *slot = free_slot(pieces, piece->bytes);
	uint8_t *bytes = allocate(piece->bytes, 1, err);

	if (bytes == NULL || !decode_piece(pieces, piece, bytes, err)) {
		free(bytes);
		return NULL;
	}
	*slot = (struct slot){.piece = piece, .bytes = bytes};
	pieces->held_bytes += piece->bytes;
	return slot;
}

static bool
read_spilled(struct pieces *pieces, struct piece *piece, void *buffer, size_t length,
    uint64_t offset, struct fsimg_error *err)
{
	piece->is_spilled = piece->is_spilled ||
	    (spill_extend(&pieces->spill, pieces->dev.size_bytes, err) &&
		decode_piece(pieces, piece, NULL, err));
	return piece->is_spilled && device_read(pieces->spill.dev, buffer, length, offset, err);
}

static bool
read_piece(struct pieces *pieces, struct piece *piece, void *buffer, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	struct slot *slot = pieces->slots;

	if (piece->is_lost)
		return fail_lost(pieces, piece, err);
	if (piece->packed_bytes == 0) {
		memset(buffer, 0, length);
		return true;
	}
	while (slot < pieces->slots + SLOTS && slot->piece != piece)
		slot++;
	if (slot == pieces->slots + SLOTS) {
		if (piece->was_decoded || piece->bytes > MAX_HELD_PIECE_BYTES)
			return read_spilled(pieces, piece, buffer, length, offset, err);
		if ((slot = hold(pieces, piece, err)) == NULL)
			return false;
	}
	slot->last_use = ++pieces->clock;
	memcpy(buffer, slot->bytes + (offset - piece->offset), length);
	return true;
}

static bool
pieces_read(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct pieces *pieces = (struct pieces *)dev;
	bool ok = true;

	pthread_mutex_lock(&pieces->lock);
	for (size_t done = 0, step; ok && done < length; done += step) {
		struct piece *piece = piece_at(&pieces->list, offset + done);

		step = min_u64(length - done, piece->offset + piece->bytes - (offset + done));
		ok = read_piece(pieces, piece, (uint8_t *)buffer + done, step, offset + done, err);
	}
	pthread_mutex_unlock(&pieces->lock);
	return ok;
}

static uint64_t
pieces_next_data(struct device *dev, uint64_t offset)
{
	const piece_list *list = &((struct pieces *)dev)->list;

	for (const struct piece *piece = piece_at(list, offset); piece < list->items + list->count;
	     piece++) {
		if (piece->packed_bytes != 0)
			return max_u64(offset, piece->offset);
	}
	return dev->size_bytes;
}

static void
pieces_close(struct device *dev)
{
	struct pieces *pieces = (struct pieces *)dev;

	for (size_t i = 0; i < SLOTS; i++)
		free(pieces->slots[i].bytes);
	spill_close(&pieces->spill);
	pthread_mutex_destroy(&pieces->lock);
	free(pieces->list.items);
}

struct device *
pieces_open(struct unpacking *how, piece_list *list, decoder *decode, struct fsimg_error *err)
{
	static const struct device_ops ops = {
	    .read = pieces_read, .next_data = pieces_next_data, .close = pieces_close};
	struct pieces *pieces = device_new(sizeof(*pieces), &ops, how->file, err);

	if (pieces == NULL) {
		free(list->items);
		return NULL;
	}
	pieces->dev.size_bytes = total_bytes(list);
	pieces->name = how->kind->name;
	pieces->list = *list;
	pieces->decode = decode;
	pieces->job.file = how->file;
	pthread_mutex_init(&pieces->lock, NULL);
	return &pieces->dev;
}
