#include "archive/stream/input.h"

#include "archive/stream/decoder.h"
#include "archive/stream/mapping.h"
#include "cli/fail.h"
#include "cli/interrupt.h"
#include "cli/xalloc.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#define INPUT_BYTES ((size_t)256 << 10)

/* How long a silent pipe can keep us from noticing that we should stop. */
#define PATIENCE_MILLISECONDS 100

struct inflow {
	int fd;
	off_t origin; /* -1 for a pipe */
	uint64_t size_bytes;
	_Atomic uint64_t bytes_read;
	atomic_bool cancelled;
	bool at_end;
	struct mapping mapping;
	bool was_mapped;

	const struct decoder *decoder; /* NULL if it is not compressed */
	void *state;
	bool in_member;
	struct flow flow;
	uint8_t input[INPUT_BYTES];
};

static bool
is_readable(const struct inflow *inflow)
{
	struct pollfd wanted = {.fd = inflow->fd, .events = POLLIN};

	return inflow->origin >= 0 || poll(&wanted, 1, PATIENCE_MILLISECONDS) > 0;
}

static bool
should_stop(const struct inflow *inflow)
{
	return interrupted() || inflow->cancelled;
}

/* Moves `next` on until it reaches `end`, or the input ends. */
static bool
read_fully(struct inflow *inflow, uint8_t **next, const uint8_t *end, struct fsimg_error *err)
{
	while (*next < end && !inflow->at_end) {
		if (should_stop(inflow))
			return failure(err, FSIMG_INTERRUPTED, "interrupted");
		if (!is_readable(inflow))
			continue;

		ssize_t got = read(inflow->fd, *next, (size_t)(end - *next));

		if (got < 0 && (errno == EINTR || errno == EAGAIN))
			continue;
		if (got < 0)
			return failure(err, FSIMG_IO, "cannot read: %s", strerror(errno));
		if (got == 0 && inflow->was_mapped && inflow->bytes_read < inflow->size_bytes)
			return failure(err, FSIMG_IO, "it shrank while it was being read");
		inflow->at_end = got == 0;
		inflow->bytes_read += (uint64_t)got;
		*next += got;
	}
	return true;
}

static bool
refill(struct inflow *inflow, size_t length, struct fsimg_error *err)
{
	inflow->flow.in = inflow->flow.in_end = inflow->input;
	return read_fully(inflow, &inflow->flow.in_end, inflow->input + length, err);
}

/* Moves the mapping on to the bytes that read(2) would give next. */
static bool
map_next(struct inflow *inflow)
{
	struct mapping *mapping = &inflow->mapping;
	uint64_t origin = (uint64_t)inflow->origin;

	if (inflow->origin < 0 || should_stop(inflow) ||
	    !mapping_move(
		mapping, inflow->fd, origin + inflow->bytes_read, origin + inflow->size_bytes) ||
	    lseek(inflow->fd, (off_t)mapping->length, SEEK_CUR) < 0)
		return false;
	inflow->was_mapped = true;
	inflow->bytes_read += mapping->length;
	return true;
}

/* For a decoder, which only reads it. */
static bool
next_input(struct inflow *inflow, struct fsimg_error *err)
{
	if (!map_next(inflow))
		return refill(inflow, INPUT_BYTES, err);
	inflow->flow.in = (uint8_t *)inflow->mapping.bytes;
	inflow->flow.in_end = inflow->flow.in + inflow->mapping.length;
	return true;
}

static void
measure(struct inflow *inflow)
{
	inflow->origin = lseek(inflow->fd, 0, SEEK_CUR);
	if (inflow->origin < 0)
		return;

	off_t end = lseek(inflow->fd, 0, SEEK_END);

	inflow->size_bytes = end > inflow->origin ? (uint64_t)(end - inflow->origin) : 0;
	lseek(inflow->fd, inflow->origin, SEEK_SET);
}

struct inflow *
inflow_open(int fd, struct fsimg_error *err)
{
	static const struct decoder *const decoders[] = {&gzip_decoder, &zstd_decoder, &xz_decoder};
	struct inflow *inflow = xcalloc(1, sizeof(*inflow));

	inflow->fd = fd;
	measure(inflow);
	if (!refill(inflow, DECODER_MAGIC_BYTES, err)) {
		inflow_close(inflow);
		return NULL;
	}
	for (size_t i = 0; i < sizeof(decoders) / sizeof(decoders[0]); i++) {
		if (decoders[i]->recognises(inflow->input))
			inflow->decoder = decoders[i];
	}
	if (inflow->decoder != NULL)
		inflow->state = inflow->decoder->open();
	return inflow;
}

void
inflow_close(struct inflow *inflow)
{
	if (inflow == NULL)
		return;
	if (inflow->decoder != NULL)
		inflow->decoder->close(inflow->state);
	mapping_drop(&inflow->mapping);
	free(inflow);
}

static bool
fail_checksum(const struct inflow *inflow, struct fsimg_error *err)
{
	return failure(err, FSIMG_INVALID, "the %s data is damaged: its checksum is wrong",
	    inflow->decoder->name);
}

static bool
decode_step(struct inflow *inflow, struct fsimg_error *err)
{
	const char *name = inflow->decoder->name;
	struct flow before = inflow->flow;
	enum decoded result = inflow->decoder->step(inflow->state, &inflow->flow);
	bool stuck = inflow->flow.in == before.in && inflow->flow.out == before.out;

	inflow->in_member = result == DECODED_SOME;
	if (result == DECODED_MEMBER || (result == DECODED_SOME && !stuck))
		return true;
	if (result == DECODED_TOO_LARGE)
		return failure(err, FSIMG_NO_MEMORY, "not enough memory for this %s data", name);
	if (result == DECODED_BAD_CHECKSUM)
		return fail_checksum(inflow, err);
	if (result == DECODED_SOME && before.in == before.in_end)
		return failure(err, FSIMG_INVALID, "the %s data is truncated", name);
	return failure(err, FSIMG_INVALID, "the %s data is damaged, before byte %" PRIu64, name,
	    (uint64_t)inflow->bytes_read);
}

static bool
decode(struct inflow *inflow, struct fsimg_error *err)
{
	struct flow *flow = &inflow->flow;

	while (flow->out < flow->out_end) {
		if (flow->in == flow->in_end && !next_input(inflow, err))
			return false;
		if (!inflow->in_member && flow->in == flow->in_end)
			break;

		/* Tapes, and tar writing to a pipe, pad what they compress with zeros. */
		if (!inflow->in_member && *flow->in == 0)
			flow->in++;
		else if (!decode_step(inflow, err))
			return false;
	}
	return true;
}

static bool
copy(struct inflow *inflow, struct fsimg_error *err)
{
	struct flow *flow = &inflow->flow;

	while (flow->in < flow->in_end && flow->out < flow->out_end)
		*flow->out++ = *flow->in++;
	return read_fully(inflow, &flow->out, flow->out_end, err);
}

bool
inflow_read(struct inflow *inflow, uint8_t *buffer, size_t capacity, size_t *length,
    struct fsimg_error *err)
{
	inflow->flow.out = buffer;
	inflow->flow.out_end = buffer + capacity;

	bool ok = inflow->decoder != NULL ? decode(inflow, err) : copy(inflow, err);

	*length = (size_t)(inflow->flow.out - buffer);
	return ok;
}

static bool
checks_later(const struct inflow *inflow)
{
	return inflow->decoder != NULL && inflow->decoder->check != NULL;
}

uint32_t
inflow_sum(const struct inflow *inflow, const uint8_t *bytes, size_t length)
{
	return checks_later(inflow) ? inflow->decoder->sum(bytes, length) : 0;
}

bool
inflow_check(
    struct inflow *inflow, uint32_t sum, size_t length, bool is_last, struct fsimg_error *err)
{
	return !checks_later(inflow) ||
	    inflow->decoder->check(inflow->state, sum, length, is_last) ||
	    fail_checksum(inflow, err);
}

bool
inflow_view(struct inflow *inflow, const uint8_t **bytes, size_t *length)
{
	if (inflow->decoder != NULL || inflow->flow.in < inflow->flow.in_end || !map_next(inflow))
		return false;
	*bytes = inflow->mapping.bytes;
	*length = inflow->mapping.length;
	return true;
}

bool
inflow_is_compressed(const struct inflow *inflow)
{
	return inflow->decoder != NULL;
}

bool
inflow_can_seek(const struct inflow *inflow)
{
	return inflow->origin >= 0 && inflow->decoder == NULL;
}

bool
inflow_seek(struct inflow *inflow, uint64_t offset, struct fsimg_error *err)
{
	if (offset > inflow->size_bytes)
		return failure(err, FSIMG_INVALID, "the archive is truncated");
	if (lseek(inflow->fd, inflow->origin + (off_t)offset, SEEK_SET) < 0)
		return failure(err, FSIMG_IO, "cannot seek: %s", strerror(errno));
	inflow->flow.in = inflow->flow.in_end;
	inflow->bytes_read = offset;
	inflow->at_end = false;
	return true;
}

uint64_t
inflow_bytes_read(const struct inflow *inflow)
{
	return inflow->bytes_read;
}

uint64_t
inflow_size(const struct inflow *inflow)
{
	return inflow->size_bytes;
}

void
inflow_cancel(struct inflow *inflow)
{
	inflow->cancelled = true;
}
