#include "io/container/pack.h"

#include "base/memory.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#define MAX_THREADS 64

/* The pieces go round a ring of these, each with a thread of its own while it is compressed. */
struct lane {
	struct packed_piece piece;
	const struct encoder *encoder;
	pthread_t thread;
	bool has_thread, is_busy, is_zeros, ok;
};

struct packer {
	struct device *from;
	const struct packing *how;
	const struct encoder *encoder;
	struct lane zeros; /* a whole piece of them is compressed only once */
	struct lane lanes[MAX_THREADS + 1];
	size_t lane_count;
};

bool
pack_write(const struct packing *how, const void *data, size_t length, struct fsimg_error *err)
{
	for (size_t done = 0; done < length;) {
		ssize_t put = write(how->fd, (const char *)data + done, length - done);

		if (put >= 0)
			done += (size_t)put;
		else if (errno == EAGAIN)
			(void)poll(&(struct pollfd){.fd = how->fd, .events = POLLOUT}, 1, -1);
		else if (errno != EINTR)
			return fail_errno(err, FSIMG_IO, "cannot write");
		if (done < length && !progress_bytes(&how->listener, "writing", 0, 0, err))
			return false;
	}
	return true;
}

bool
pack_raw(struct device *from, const struct packing *how, struct fsimg_error *err)
{
	uint8_t *buffer = allocate(1, MIB, err);
	bool ok = buffer != NULL;

	for (uint64_t at = 0; ok && at < from->size_bytes; at += MIB) {
		size_t length = min_u64(MIB, from->size_bytes - at);

		ok = progress_bytes(&how->listener, "writing", at, from->size_bytes, err) &&
		    device_read(from, buffer, length, at, err) &&
		    pack_write(how, buffer, length, err);
	}
	free(buffer);
	return ok;
}

static void *
compress_lane(void *argument)
{
	struct lane *lane = argument;

	lane->ok = lane->encoder->compress(&lane->piece);
	return NULL;
}

static bool
equip(struct lane *lane, const struct encoder *encoder, struct fsimg_error *err)
{
	lane->encoder = encoder;
	if (lane->piece.data == NULL)
		lane->piece.data = allocate(1, PACKED_PIECE_BYTES + PACKED_ROOM_BYTES, err);
	if (lane->piece.data == NULL)
		return false;
	lane->piece.packed = lane->piece.data + PACKED_PIECE_BYTES;
	return true;
}

static bool
prepare_zeros(struct packer *packer, struct fsimg_error *err)
{
	if (packer->zeros.piece.data != NULL)
		return true;
	if (!equip(&packer->zeros, packer->encoder, err))
		return false;
	packer->zeros.piece.bytes = PACKED_PIECE_BYTES;
	compress_lane(&packer->zeros);
	return true;
}

static bool
start(struct packer *packer, struct lane *lane, uint64_t offset, struct fsimg_error *err)
{
	struct packed_piece *piece = &lane->piece;

	lane->is_busy = true;
	lane->is_zeros = device_next_data(packer->from, offset) - offset >= PACKED_PIECE_BYTES;
	if (lane->is_zeros)
		return prepare_zeros(packer, err);
	piece->bytes = min_u64(PACKED_PIECE_BYTES, packer->from->size_bytes - offset);
	if (!equip(lane, packer->encoder, err) ||
	    !device_read(packer->from, piece->data, piece->bytes, offset, err))
		return false;
	lane->has_thread =
	    packer->lane_count > 1 && pthread_create(&lane->thread, NULL, compress_lane, lane) == 0;
	if (!lane->has_thread)
		compress_lane(lane);
	return true;
}

static void
wait_for(struct lane *lane)
{
	if (lane->has_thread)
		pthread_join(lane->thread, NULL);
	lane->has_thread = false;
}

static bool
finish(struct packer *packer, struct lane *lane, struct fsimg_error *err)
{
	const struct lane *result = lane->is_zeros ? &packer->zeros : lane;

	if (!lane->is_busy)
		return true;
	wait_for(lane);
	lane->is_busy = false;
	return (result->ok || fail(err, FSIMG_NO_MEMORY, "out of memory")) &&
	    pack_write(packer->how, result->piece.packed, result->piece.packed_bytes, err) &&
	    packer->encoder->record(packer->encoder->context, &result->piece, err);
}

/* With one lane more than there are processors, none of those waits for the slowest piece. */
static size_t
lanes_for(unsigned threads)
{
	long processors = sysconf(_SC_NPROCESSORS_ONLN);

	if (threads != 0)
		return min_u64(threads, MAX_THREADS);
	return processors > 1 ? min_u64((uint64_t)processors, MAX_THREADS) + 1 : 1;
}

bool
pack_pieces(struct device *from, const struct packing *how, const struct encoder *encoder,
    struct fsimg_error *err)
{
	struct packer packer = {
	    .from = from, .how = how, .encoder = encoder, .lane_count = lanes_for(how->threads)};
	uint64_t count = div_up(from->size_bytes, PACKED_PIECE_BYTES);
	bool ok = true;

	for (uint64_t i = 0; ok && i < count + packer.lane_count; i++) {
		struct lane *lane = &packer.lanes[i % packer.lane_count];
		uint64_t offset = min_u64(i * PACKED_PIECE_BYTES, from->size_bytes);

		ok = progress_bytes(&how->listener, "compressing", offset, from->size_bytes, err) &&
		    finish(&packer, lane, err) && (i >= count || start(&packer, lane, offset, err));
	}
	for (size_t i = 0; i < packer.lane_count; i++) {
		wait_for(&packer.lanes[i]);
		free(packer.lanes[i].piece.data);
	}
	free(packer.zeros.piece.data);
	return ok;
}
