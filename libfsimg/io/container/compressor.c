/* Pieces go round a ring: the caller fills them, workers compress them, the caller writes them. */
#include "io/container/compressor.h"

#include "base/threads.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

/* With a slot to spare, a worker need not wait for a slower one's piece. */
#define SLOTS_PER_WORKER 2

#define PATIENCE_NANOSECONDS 100000000
#define SECOND_NANOSECONDS 1000000000

struct slot {
	struct packed_piece piece;
	bool is_zeros;
	bool is_done, ok; /* the worker's, until it has set the first under the lock */
};

struct fsimg_compressor {
	struct fsimg_compress_options options;
	const struct encoder *encoder;
	size_t piece_bytes;
	size_t used; /* of the piece being filled */
	struct packed_piece zeros;
	record_list records;
	struct fsimg_error stop; /* why the caller's own thread gave up a piece */
	bool is_over;

	struct slot ring[MAX_THREADS * SLOTS_PER_WORKER];
	size_t slot_count;
	pthread_t workers[MAX_THREADS];
	size_t worker_count, most_workers;

	pthread_mutex_t lock;
	pthread_cond_t has_work, has_result;
	uint64_t filled, taken; /* counts of pieces; those written are in `records` */
	atomic_bool is_closing;
};

bool
compressor_put(
    struct fsimg_compressor *compressor, const void *bytes, size_t length, struct fsimg_error *err)
{
	return compressor->options.put(compressor->options.context, bytes, length, err);
}

/* The workers cannot ask the caller, whose own thread does that while it waits for them. */
bool
compressor_goes_on(struct fsimg_compressor *compressor)
{
	pthread_mutex_lock(&compressor->lock);

	bool is_alone = compressor->worker_count == 0;

	pthread_mutex_unlock(&compressor->lock);
	return is_alone ? compressor_put(compressor, "", 0, &compressor->stop)
			: !compressor->is_closing;
}

static bool
fail_to_compress(const struct fsimg_compressor *compressor, struct fsimg_error *err)
{
	if (compressor->stop.code == FSIMG_OK)
		return fail(err, FSIMG_NO_MEMORY, "out of memory");
	*err = compressor->stop;
	return false;
}

static struct slot *
slot_number(struct fsimg_compressor *compressor, uint64_t number)
{
	return &compressor->ring[number % compressor->slot_count];
}

/* Called with the lock held, which it gives up while it works. */
static void
compress_next(struct fsimg_compressor *compressor)
{
	struct slot *slot = slot_number(compressor, compressor->taken++);

	pthread_mutex_unlock(&compressor->lock);
	slot->ok = slot->is_zeros || compressor->encoder->compress(compressor, &slot->piece);
	pthread_mutex_lock(&compressor->lock);
	slot->is_done = true;
	pthread_cond_signal(&compressor->has_result);
}

static void *
keep_compressing(void *context)
{
	struct fsimg_compressor *compressor = context;

	pthread_mutex_lock(&compressor->lock);
	while (!compressor->is_closing) {
		if (compressor->taken < compressor->filled)
			compress_next(compressor);
		else
			pthread_cond_wait(&compressor->has_work, &compressor->lock);
	}
	pthread_mutex_unlock(&compressor->lock);
	return NULL;
}

static bool
is_done_soon(struct fsimg_compressor *compressor, const struct slot *slot)
{
	struct timespec until;

	clock_gettime(CLOCK_REALTIME, &until);
	until.tv_nsec += PATIENCE_NANOSECONDS;
	until.tv_sec += until.tv_nsec / SECOND_NANOSECONDS;
	until.tv_nsec %= SECOND_NANOSECONDS;
	pthread_mutex_lock(&compressor->lock);
	if (!slot->is_done)
		pthread_cond_timedwait(&compressor->has_result, &compressor->lock, &until);

	bool is_done = slot->is_done;

	pthread_mutex_unlock(&compressor->lock);
	return is_done;
}

static bool
write_oldest(struct fsimg_compressor *compressor, struct fsimg_error *err)
{
	const struct slot *slot = slot_number(compressor, compressor->records.count);
	const struct packed_piece *piece = slot->is_zeros ? &compressor->zeros : &slot->piece;

	while (!is_done_soon(compressor, slot)) {
		if (!compressor_put(compressor, "", 0, err))
			return false;
	}
	return (slot->ok || fail_to_compress(compressor, err)) &&
	    compressor_put(compressor, piece->packed, piece->record.packed_bytes, err) &&
	    vector_push(&compressor->records, piece->record, err);
}

/* Passes on the piece being filled, and frees the next slot. Workers start as pieces come. */
static bool
hand_over(struct fsimg_compressor *compressor, bool is_zeros, struct fsimg_error *err)
{
	struct slot *slot = slot_number(compressor, compressor->filled);

	slot->piece.record = (struct piece_record){.bytes = (uint32_t)compressor->used};
	slot->is_zeros = is_zeros;
	slot->is_done = false;
	compressor->used = 0;
	pthread_mutex_lock(&compressor->lock);
	compressor->filled++;
	if (compressor->worker_count < compressor->most_workers &&
	    pthread_create(&compressor->workers[compressor->worker_count], NULL, keep_compressing,
		compressor) == 0)
		compressor->worker_count++;
	if (compressor->worker_count == 0)
		compress_next(compressor);
	pthread_cond_signal(&compressor->has_work);
	pthread_mutex_unlock(&compressor->lock);
	if (compressor->stop.code != FSIMG_OK)
		return fail_to_compress(compressor, err);
	return compressor->filled - compressor->records.count < compressor->slot_count ||
	    write_oldest(compressor, err);
}

static size_t
room_for(size_t piece_bytes)
{
	return piece_bytes + piece_bytes / 16;
}

static bool
equip(
    const struct fsimg_compressor *compressor, struct packed_piece *piece, struct fsimg_error *err)
{
	piece->room_bytes = room_for(compressor->piece_bytes);
	if (piece->data == NULL)
		piece->data = allocate(1, compressor->piece_bytes + piece->room_bytes, err);
	if (piece->data == NULL)
		return false;
	piece->packed = piece->data + compressor->piece_bytes;
	return true;
}

static bool
may_go_on(const struct fsimg_compressor *compressor, struct fsimg_error *err)
{
	return !compressor->is_over ||
	    fail(err, FSIMG_INVALID, "the output is already finished, or has failed");
}

bool
compressor_add_zeros(struct fsimg_compressor *compressor, struct fsimg_error *err)
{
	struct packed_piece *zeros = &compressor->zeros;

	if (zeros->data == NULL) {
		zeros->record.bytes = (uint32_t)compressor->piece_bytes;
		if (!equip(compressor, zeros, err))
			return false;
		if (!compressor->encoder->compress(compressor, zeros))
			return fail_to_compress(compressor, err);
	}
	return hand_over(compressor, true, err);
}

static void
plan_workers(struct fsimg_compressor *compressor)
{
	uint64_t each_bytes = compressor->encoder->memory_bytes +
	    SLOTS_PER_WORKER * (compressor->piece_bytes + room_for(compressor->piece_bytes));
	size_t count = (size_t)min_u64(
	    thread_count(compressor->options.threads), thread_memory_bytes() / each_bytes);

	compressor->most_workers = count > 1 ? count : 0;
	compressor->slot_count = count > 1 ? count * SLOTS_PER_WORKER : 1;
}

static bool
set_up(struct fsimg_compressor *compressor, struct fsimg_error *err)
{
	static const struct encoder *const encoders[] = {&gzip_encoder, &xz_encoder, &zstd_encoder};
	const struct fsimg_compress_options *options = &compressor->options;

	if ((unsigned)options->compression >= COUNT_OF(encoders))
		return fail(err, FSIMG_UNSUPPORTED, "no such compression");
	if (options->put == NULL)
		return fail(err, FSIMG_INVALID, "nothing was given to take the output");

	const struct encoder *encoder = compressor->encoder = encoders[options->compression];

	compressor->piece_bytes = options->small_pieces ? SMALL_PIECE_BYTES : encoder->piece_bytes;
	if (encoder->begin != NULL && !encoder->begin(compressor, err))
		return false;
	plan_workers(compressor);
	return true;
}

struct fsimg_compressor *
fsimg_compress_open(const struct fsimg_compress_options *options, struct fsimg_error *err)
{
	struct fsimg_compressor *compressor = allocate(1, sizeof(*compressor), err);

	if (compressor == NULL)
		return NULL;
	pthread_mutex_init(&compressor->lock, NULL);
	pthread_cond_init(&compressor->has_work, NULL);
	pthread_cond_init(&compressor->has_result, NULL);
	if (copy_options(&compressor->options, sizeof(compressor->options), options, err) &&
	    set_up(compressor, err))
		return compressor;
	fsimg_compress_close(compressor);
	return NULL;
}

bool
fsimg_compress_write(
    struct fsimg_compressor *compressor, const void *bytes, size_t length, struct fsimg_error *err)
{
	bool ok = may_go_on(compressor, err);

	for (size_t done = 0, here; ok && done < length; done += here) {
		struct packed_piece *piece = &slot_number(compressor, compressor->filled)->piece;

		here = (size_t)min_u64(length - done, compressor->piece_bytes - compressor->used);
		if (!(ok = equip(compressor, piece, err)))
			break;
		memcpy(piece->data + compressor->used, (const char *)bytes + done, here);
		compressor->used += here;
		ok =
		    compressor->used < compressor->piece_bytes || hand_over(compressor, false, err);
	}
	compressor->is_over = !ok;
	return ok;
}

/* An empty stream gets an empty piece, as zstd's own tool gives it. */
bool
fsimg_compress_finish(struct fsimg_compressor *compressor, struct fsimg_error *err)
{
	bool ok = may_go_on(compressor, err);

	compressor->is_over = true;
	if (ok && (compressor->used > 0 || compressor->filled == 0))
		ok = equip(compressor, &slot_number(compressor, compressor->filled)->piece, err) &&
		    hand_over(compressor, false, err);
	while (ok && compressor->records.count < compressor->filled)
		ok = write_oldest(compressor, err);
	return ok && compressor->encoder->end(compressor, &compressor->records, err);
}

void
fsimg_compress_close(struct fsimg_compressor *compressor)
{
	if (compressor == NULL)
		return;
	pthread_mutex_lock(&compressor->lock);
	compressor->is_closing = true;
	pthread_cond_broadcast(&compressor->has_work);
	pthread_mutex_unlock(&compressor->lock);
	for (size_t i = 0; i < compressor->worker_count; i++)
		pthread_join(compressor->workers[i], NULL);
	for (size_t i = 0; i < compressor->slot_count; i++)
		free(compressor->ring[i].piece.data);
	free(compressor->zeros.data);
	free(compressor->records.items);
	pthread_cond_destroy(&compressor->has_result);
	pthread_cond_destroy(&compressor->has_work);
	pthread_mutex_destroy(&compressor->lock);
	free(compressor);
}
