#include "archive/stream/input.h"

#include "archive/stream/decoder.h"
#include "archive/stream/filter.h"
#include "archive/stream/mapping.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/threads.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define INPUT_BYTES ((size_t)256 << 10)

/* How long a silent pipe can keep us from noticing that we should stop. */
#define PATIENCE_MILLISECONDS 100

struct input {
	const struct fsimg_source_options *options;
	int fd;
	off_t origin; /* -1 for a pipe */
	uint64_t size_bytes, limit_bytes;
	_Atomic uint64_t bytes_read;
	atomic_bool cancelled;
	bool at_end;
	struct mapping mapping;
	bool was_mapped;

	const struct decoder *decoder; /* with neither of these, it is not compressed */
	struct filter *filter;
	void *state;
	bool in_member;
	struct flow flow;
	uint8_t buffer[INPUT_BYTES];
};

static bool
is_readable(const struct input *input)
{
	struct pollfd wanted = {.fd = input->fd, .events = POLLIN};

	return input->origin >= 0 || poll(&wanted, 1, PATIENCE_MILLISECONDS) > 0;
}

static bool
should_stop(const struct input *input)
{
	const struct fsimg_source_options *options = input->options;

	return input->cancelled ||
	    (options->should_stop != NULL && options->should_stop(options->listener.context));
}

/* Moves `next` on until it reaches `end`, or the input ends. */
static bool
read_fully(struct input *input, uint8_t **next, const uint8_t *end, struct fsimg_error *err)
{
	while (*next < end && !input->at_end) {
		if (should_stop(input))
			return fail(err, FSIMG_INTERRUPTED, "interrupted");
		if (!is_readable(input))
			continue;

		ssize_t got = read(input->fd, *next,
		    (size_t)MIN((uint64_t)(end - *next), input->limit_bytes - input->bytes_read));

		if (got < 0 && (errno == EINTR || errno == EAGAIN))
			continue;
		if (got < 0)
			return fail(err, FSIMG_IO, "cannot read: %s", strerror(errno));
		if (got == 0 && input->was_mapped && input->bytes_read < input->size_bytes)
			return fail(err, FSIMG_IO, "it shrank while it was being read");
		input->at_end = got == 0;
		input->bytes_read += (uint64_t)got;
		*next += got;
	}
	return true;
}

static bool
refill(struct input *input, size_t length, struct fsimg_error *err)
{
	input->flow.in = input->flow.in_end = input->buffer;
	return read_fully(input, &input->flow.in_end, input->buffer + length, err);
}

/* Moves the mapping on to the bytes that read(2) would give next. */
static bool
map_next(struct input *input)
{
	struct mapping *mapping = &input->mapping;
	uint64_t origin = (uint64_t)input->origin;

	if (!input->options->may_map || input->origin < 0 || should_stop(input) ||
	    !mapping_move(
		mapping, input->fd, origin + input->bytes_read, origin + input->size_bytes) ||
	    lseek(input->fd, (off_t)mapping->length, SEEK_CUR) < 0)
		return false;
	input->was_mapped = true;
	input->bytes_read += mapping->length;
	return true;
}

/* For a decoder, which only reads it. */
static bool
next_input(void *context, struct fsimg_error *err)
{
	struct input *input = context;

	if (!map_next(input))
		return refill(input, INPUT_BYTES, err);
	input->flow.in = (uint8_t *)input->mapping.bytes;
	input->flow.in_end = input->flow.in + input->mapping.length;
	return true;
}

static void
measure(struct input *input)
{
	input->origin = lseek(input->fd, 0, SEEK_CUR);
	if (input->origin < 0)
		return;

	off_t end = lseek(input->fd, 0, SEEK_END);

	input->size_bytes =
	    end > input->origin ? MIN((uint64_t)(end - input->origin), input->limit_bytes) : 0;
	lseek(input->fd, input->origin, SEEK_SET);
}

struct input *
input_open(int fd, uint64_t limit_bytes, const struct fsimg_source_options *options,
    struct fsimg_error *err)
{
	static const struct decoder *const decoders[] = {&gzip_decoder, &zstd_decoder, &xz_decoder};
	struct input *input = allocate(1, sizeof(*input), err);

	if (input == NULL)
		return NULL;
	input->options = options;
	input->fd = fd;
	input->limit_bytes = limit_bytes;
	measure(input);
	if (!refill(input, DECODER_MAGIC_BYTES, err)) {
		input_close(input);
		return NULL;
	}
	for (size_t i = 0; i < sizeof(decoders) / sizeof(decoders[0]); i++) {
		if (decoders[i]->recognises(input->buffer))
			input->decoder = decoders[i];
	}
	if (input->decoder != NULL)
		input->state = allocated(input->decoder->open(thread_count(options->threads)), err);
	else if (filter_recognises(input->buffer))
		input->filter = filter_open(&input->flow, next_input, input, err);
	else
		return input;
	if (input->state != NULL || input->filter != NULL)
		return input;
	input_close(input);
	return NULL;
}

void
input_close(struct input *input)
{
	if (input == NULL)
		return;
	if (input->state != NULL)
		input->decoder->close(input->state);
	filter_close(input->filter);
	mapping_drop(&input->mapping);
	free(input);
}

static bool
decode_step(struct input *input, struct fsimg_error *err)
{
	const char *name = input->decoder->name;
	struct flow before = input->flow;
	enum decoded result = input->decoder->step(input->state, &input->flow);
	bool stuck = input->flow.in == before.in && input->flow.out == before.out;

	input->in_member = result == DECODED_SOME;
	if (result == DECODED_MEMBER || (result == DECODED_SOME && !stuck))
		return true;
	if (result == DECODED_TOO_LARGE)
		return fail(err, FSIMG_NO_MEMORY, "not enough memory for this %s data", name);
	if (result == DECODED_BAD_CHECKSUM)
		return fail(
		    err, FSIMG_INVALID, "the %s data is damaged: its checksum is wrong", name);
	if (result == DECODED_SOME && before.in == before.in_end)
		return fail(err, FSIMG_INVALID, "the %s data is truncated", name);
	return fail(err, FSIMG_INVALID, "the %s data is damaged, before byte %" PRIu64, name,
	    (uint64_t)input->bytes_read);
}

static bool
decode(struct input *input, struct fsimg_error *err)
{
	struct flow *flow = &input->flow;

	while (flow->out < flow->out_end) {
		if (flow->in == flow->in_end && !next_input(input, err))
			return false;
		if (!input->in_member && flow->in == flow->in_end)
			break;

		/* Tapes, and tar writing to a pipe, pad what they compress with zeros. */
		if (!input->in_member && *flow->in == 0)
			flow->in++;
		else if (!decode_step(input, err))
			return false;
	}
	return true;
}

static bool
copy(struct input *input, struct fsimg_error *err)
{
	struct flow *flow = &input->flow;

	while (flow->in < flow->in_end && flow->out < flow->out_end)
		*flow->out++ = *flow->in++;
	return read_fully(input, &flow->out, flow->out_end, err);
}

bool
input_read(
    struct input *input, uint8_t *buffer, size_t capacity, size_t *length, struct fsimg_error *err)
{
	input->flow.out = buffer;
	input->flow.out_end = buffer + capacity;

	bool ok = input->filter != NULL ? filter_run(input->filter, err)
	    : input->decoder != NULL    ? decode(input, err)
					: copy(input, err);

	*length = (size_t)(input->flow.out - buffer);
	return ok;
}

bool
input_view(struct input *input, const uint8_t **bytes, size_t *length)
{
	if (input_is_compressed(input) || input->flow.in < input->flow.in_end || !map_next(input))
		return false;
	*bytes = input->mapping.bytes;
	*length = input->mapping.length;
	return true;
}

bool
input_is_compressed(const struct input *input)
{
	return input->decoder != NULL || input->filter != NULL;
}

bool
input_can_seek(const struct input *input)
{
	return input->origin >= 0 && !input_is_compressed(input);
}

bool
input_seek(struct input *input, uint64_t offset, struct fsimg_error *err)
{
	if (offset > input->size_bytes)
		return fail(err, FSIMG_INVALID, "the archive is truncated");
	if (lseek(input->fd, input->origin + (off_t)offset, SEEK_SET) < 0)
		return fail(err, FSIMG_IO, "cannot seek: %s", strerror(errno));
	input->flow.in = input->flow.in_end;
	input->bytes_read = offset;
	input->at_end = false;
	return true;
}

uint64_t
input_bytes_read(const struct input *input)
{
	return input->bytes_read;
}

uint64_t
input_size(const struct input *input)
{
	return input->size_bytes;
}

void
input_cancel(struct input *input)
{
	input->cancelled = true;
}
