/* What zlib packs comes out whole however it is cut into pieces, and no wrong trailer passes. */
#include "archive/stream/decoder.h"
#include "archive/stream/feed.h"
#include "cli/command.h"
#include "cli/source.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

static const struct fsimg_source_options mapping = {.may_map = true};

enum {
	ROUNDS = 300,
	MOST_MEMBERS = 4,
	TRAILER_BYTES = 8,
	GZIP_WINDOW_BITS = MAX_WBITS + 16,
	SMALL_BYTES = 256 << 10,
	LARGE_BYTES = 10 << 20, /* more than the ring holds, and over two mapped windows */
};

struct sample {
	uint8_t *plain, *packed;
	size_t plain_bytes, packed_bytes, room_bytes;
	size_t member_ends[MOST_MEMBERS], members;
};

static struct sample
empty_sample(size_t most_bytes)
{
	return (struct sample){.plain = malloc(most_bytes),
	    .packed = calloc(2, most_bytes),
	    .room_bytes = 2 * most_bytes};
}

static void
free_sample(struct sample *sample)
{
	free(sample->plain);
	free(sample->packed);
}

/* Level 0 stores, and a small alphabet gives matches and short codes. */
static void
add_member(struct sample *sample, uint64_t *seed, size_t length, int level)
{
	uint8_t *plain = sample->plain + sample->plain_bytes, mask = 0xff >> random_below(seed, 8);
	z_stream stream = {.next_in = plain,
	    .avail_in = (uInt)length,
	    .next_out = sample->packed + sample->packed_bytes,
	    .avail_out = (uInt)(sample->room_bytes - sample->packed_bytes)};
	gz_header header = {.name = (Bytef *)"some.tar", .hcrc = (int)random_below(seed, 2)};

	random_fill(seed, plain, length);
	for (size_t i = 0; level > 0 && i < length; i++)
		plain[i] &= mask;
	ok(deflateInit2(&stream, level, Z_DEFLATED, GZIP_WINDOW_BITS, 8, 0) == Z_OK);
	ok(random_below(seed, 2) == 0 || deflateSetHeader(&stream, &header) == Z_OK);
	ok(deflate(&stream, Z_FINISH) == Z_STREAM_END);
	sample->plain_bytes += length;
	sample->packed_bytes += stream.total_out;
	sample->member_ends[sample->members++] = sample->packed_bytes;
	deflateEnd(&stream);
}

static size_t
random_length(uint64_t *seed)
{
	return random_below(seed, UINT64_C(1) << random_below(seed, 17));
}

static struct sample
small_sample(uint64_t *seed)
{
	struct sample sample = empty_sample(SMALL_BYTES);

	for (size_t left = 1 + random_below(seed, MOST_MEMBERS); left > 0; left--) {
		size_t length = random_length(seed);

		add_member(&sample, seed, length, (int)random_below(seed, 4));
	}
	return sample;
}

static struct sample
large_sample(size_t length)
{
	struct sample sample = empty_sample(LARGE_BYTES);
	uint64_t seed = length;

	add_member(&sample, &seed, length - length / 3, 0);
	add_member(&sample, &seed, length / 3, 0);
	return sample;
}

static uint8_t *
trailer_of(const struct sample *sample, size_t member)
{
	return sample->packed + sample->member_ends[member] - TRAILER_BYTES;
}

/* The verdict on the last member, or the first fault. Whatever comes out must be right. */
static enum decoded
decode_in_pieces(const struct sample *sample, uint64_t *seed)
{
	static uint8_t out[SMALL_BYTES + 1];
	struct flow flow = {sample->packed, sample->packed, out, out};
	size_t unread = sample->packed_bytes, members = 0;
	uint64_t longest = UINT64_C(1) << random_below(seed, 17);
	void *state = gzip_decoder.open(1);
	enum decoded result = DECODED_SOME;

	while (result <= DECODED_MEMBER && members < sample->members) {
		size_t more_in = 1 + random_below(seed, longest), room = 1 + random_length(seed);
		struct flow before = flow;

		more_in = flow.in == flow.in_end ? MIN(more_in, unread) : 0;
		unread -= more_in;
		flow.in_end += more_in;
		flow.out_end = flow.out + MIN(room, (size_t)(out + sizeof(out) - flow.out));
		result = gzip_decoder.step(state, &flow);
		ok(result != DECODED_SOME || flow.in > before.in || flow.out > before.out);
		if (result == DECODED_MEMBER)
			ok(flow.in == sample->packed + sample->member_ends[members++]);
	}
	gzip_decoder.close(state);
	ok(result != DECODED_MEMBER || flow.out == out + sample->plain_bytes);
	ok(memcmp(out, sample->plain, (size_t)(flow.out - out)) == 0);
	return result;
}

START_TEST(pieces_of_any_size_give_the_content)
{
	uint64_t seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		struct sample sample = small_sample(&seed);

		ck_assert_int_eq(decode_in_pieces(&sample, &seed), DECODED_MEMBER);
		free_sample(&sample);
	}
}
END_TEST

START_TEST(a_wrong_bit_in_any_trailer_is_a_wrong_checksum)
{
	uint64_t seed = 2;

	for (int round = 0; round < ROUNDS; round++) {
		struct sample sample = small_sample(&seed);
		uint8_t *trailer = trailer_of(&sample, random_below(&seed, sample.members));

		trailer[round / 8 % TRAILER_BYTES] ^= 1 << round % 8;
		ck_assert_int_eq(decode_in_pieces(&sample, &seed), DECODED_BAD_CHECKSUM);
		free_sample(&sample);
	}
}
END_TEST

START_TEST(a_wrong_bit_in_a_header_with_a_crc_is_a_wrong_checksum)
{
	enum { FLAGS = 3, HAS_CRC = 2, TIME = 4 };
	uint64_t seed = 3;

	for (int tried = 0; tried < ROUNDS / 10;) {
		struct sample sample = small_sample(&seed);

		if (sample.packed[FLAGS] & HAS_CRC) {
			sample.packed[TIME] ^= 1 << tried++ % 8;
			ck_assert_int_eq(decode_in_pieces(&sample, &seed), DECODED_BAD_CHECKSUM);
		}
		free_sample(&sample);
	}
}
END_TEST

/* The data starts part of the way in, as that of a standard input may. */
static FILE *
file_of(const struct sample *sample)
{
	static const off_t origin = 12345;
	FILE *file = tmpfile();

	ok(file != NULL && lseek(fileno(file), origin, SEEK_SET) == origin);
	ck_assert_int_eq(pwrite(fileno(file), sample->packed, sample->packed_bytes, origin),
	    sample->packed_bytes);
	return file;
}

enum pace { NO_THREAD, PROMPT, LATE, PACE_COUNT };

static bool
reads_to_the_end(const struct sample *sample, enum pace pace)
{
	FILE *file = file_of(sample);
	struct input *input = input_open(fileno(file), UINT64_MAX, &mapping, &error);
	struct chunk chunk;
	struct feed *feed = feed_open(input, &chunk, &error);
	bool good = feed != NULL;

	if (good && pace != NO_THREAD)
		feed_read_ahead(feed);

	/* The thread stops at the first wrong trailer, so it may get no further. */
	while (good && pace == LATE &&
	    input_bytes_read(input) < MIN(sample->member_ends[0], LARGE_BYTES / 2))
		usleep(1000);
	while (good && (good = feed_next(feed, &chunk, &error)) && chunk.length > 0)
		ok(memcmp(chunk.bytes, sample->plain + chunk.offset, chunk.length) == 0);
	if (good)
		ck_assert_uint_eq(chunk.offset, sample->plain_bytes);
	else if (feed != NULL)
		fails_with(FSIMG_INVALID, feed_next(feed, &chunk, &error));
	feed_close(feed);
	input_close(input);
	fclose(file);
	return good;
}

static void
only_passes_when_sound(size_t length, enum pace pace)
{
	struct sample sample = large_sample(length);

	ok(reads_to_the_end(&sample, pace));
	for (size_t member = 0; member < sample.members; member++) {
		*trailer_of(&sample, member) ^= 1;
		fails_with(FSIMG_INVALID, reads_to_the_end(&sample, pace));
		ck_assert_str_eq(error.message, "the gzip data is damaged: its checksum is wrong");
		*trailer_of(&sample, member) ^= 1;
	}
	sample.packed_bytes--;
	fails_with(FSIMG_INVALID, reads_to_the_end(&sample, pace));
	ck_assert_str_eq(error.message, "the gzip data is truncated");
	free_sample(&sample);
}

/* Chunks are some power of two long, so these end before, on and after the end of one. */
START_TEST(a_feed_tests_the_checksums_wherever_the_content_ends)
{
	for (size_t length = 64 << 10; length <= 1 << 20; length *= 2) {
		only_passes_when_sound(length - 1, _i);
		only_passes_when_sound(length, _i);
		only_passes_when_sound(length + 1, _i);
	}
	only_passes_when_sound(LARGE_BYTES, _i);
}
END_TEST

static void
read_while_it_shrinks(off_t kept_bytes)
{
	struct sample sample = large_sample(LARGE_BYTES);
	FILE *file = file_of(&sample);
	struct input *input = input_open(fileno(file), UINT64_MAX, &mapping, &error);
	struct chunk chunk;
	struct feed *feed = feed_open(input, &chunk, &error);

	ok(feed != NULL && ftruncate(fileno(file), kept_bytes) == 0);
	feed_read_ahead(feed);
	while (feed_next(feed, &chunk, &error))
		ck_assert_uint_gt(chunk.length, 0);
	feed_close(feed);
	input_close(input);
	fclose(file);
	free_sample(&sample);
}

/* Within the window that is mapped, a signal ends the process. Beyond it, a read falls short. */
START_TEST(a_file_that_shrinks_is_a_failure_and_no_crash)
{
	exit_on_lost_page();
	read_while_it_shrinks(_i == 0 ? LARGE_BYTES / 8 : LARGE_BYTES / 2);
	exit(STATUS_FAILED);
}
END_TEST

SUITE(cases)
{
	tcase_add_test(cases, pieces_of_any_size_give_the_content);
	tcase_add_test(cases, a_wrong_bit_in_any_trailer_is_a_wrong_checksum);
	tcase_add_test(cases, a_wrong_bit_in_a_header_with_a_crc_is_a_wrong_checksum);
	tcase_add_loop_test(
	    cases, a_feed_tests_the_checksums_wherever_the_content_ends, 0, PACE_COUNT);
	tcase_add_loop_exit_test(
	    cases, a_file_that_shrinks_is_a_failure_and_no_crash, STATUS_FAILED, 0, 2);
}
