/* The log wraps several times, and what it then says of its past is held against a record. */
#include "change/change.h"
#include "support/memory_device.h"
#include "support/new_volume.h"
#include "support/suite.h"

#include <fsimg/edit.h>
#include <fsimg/history.h>
#include <stdio.h>

enum { NAMES = 24, STEPS = 300, MAX_BYTES = 200000 };

/* Few sizes, so that a block often falls where an older one of the same file and position lay. */
static const uint64_t sizes[] = {900, 5000, 16384, 70000, MAX_BYTES};

struct version {
	uint64_t seed; /* 0: there is no such file */
	uint64_t size_bytes;
};

struct state {
	uint64_t serial;
	struct version files[NAMES];
};

static struct {
	struct device *image;
	struct state states[STEPS + 1];
	size_t step;
	unsigned checkpoints[FSIMG_GONE + 1], files[FSIMG_GONE + 1], deleted[FSIMG_GONE + 1];
} test;

static uint8_t expected[MAX_BYTES], actual[MAX_BYTES];

struct name {
	char text[16];
};

/* Half of them lie beneath a directory, which can be overwritten too. */
static struct name
name_of(size_t index)
{
	struct name name;

	snprintf(name.text, sizeof(name.text), "%s/%zu", index % 2 ? "/dir" : "", index);
	return name;
}

static void
expect(struct version version)
{
	random_fill(&version.seed, expected, version.size_bytes);
}

static bool
reach_next_state(void *context, struct fsimg_editor *editor, struct fsimg_error *err)
{
	const struct state *next = &test.states[test.step], *last = next - 1;
	bool done = test.step > 1 || fsimg_edit_mkdir(editor, "/dir", 0755, err);

	(void)context;
	for (size_t i = 0; done && i < NAMES; i++) {
		struct version version = next->files[i];

		if (version.seed == last->files[i].seed)
			continue;
		expect(version);
		done = version.seed == 0
		    ? fsimg_edit_remove(editor, name_of(i).text, false, err)
		    : fsimg_edit_put(editor, name_of(i).text, 0644, version.size_bytes, err) &&
			fsimg_edit_write(editor, expected, version.size_bytes, 0, err);
	}
	return done;
}

/* The first names change most often, so that the others grow old and the cleaner moves them. */
static void
live(uint64_t seed)
{
	struct fsimg_change *change = change_open(test.image, NULL, NULL, false, &error);
	struct fsimg_editor *editor = change == NULL ? NULL : fsimg_edit_open(change, &error);

	ok(editor != NULL);
	for (test.step = 1; test.step <= STEPS; test.step++) {
		struct state *state = &test.states[test.step];

		*state = state[-1];
		for (uint64_t n = 1 + random_below(&seed, 3); n > 0; n--) {
			struct version *version =
			    &state->files[random_below(&seed, 1 + random_below(&seed, NAMES))];

			if (version->seed != 0 && random_below(&seed, 3) == 0)
				*version = (struct version){0};
			else
				*version = (struct version){
				    test.step * 4 + n, sizes[random_below(&seed, COUNT_OF(sizes))]};
		}
		ok(fsimg_edit_transact(editor, reach_next_state, NULL, &error));

		struct fsimg_volume *now = handle_open(test.image, NULL, &error);

		ok(now != NULL);
		state->serial = fsimg_info(now)->serial;
		fsimg_close(now);
	}
	fsimg_edit_close(editor);
	ok(fsimg_change_finish(change, &error));
	fsimg_change_close(change);
}

static void
blank_out(void *context, const struct fsimg_loss *loss)
{
	*(bool *)context = false;
	if (loss->length == 0)
		memset(expected, 0, sizeof(expected));
	else
		memset(expected + loss->offset, 0, min_u64(loss->length, MAX_BYTES - loss->offset));
}

/* Each byte is that version's, or else a zero that was reported as lost. */
static bool
agrees(const struct fsimg_file *file, struct version version, bool *is_whole)
{
	if (version.seed == 0 || fsimg_stat(file)->size_bytes != version.size_bytes)
		return false;
	expect(version);
	*is_whole = true;
	ok(fsimg_read(file, actual, version.size_bytes, 0,
	    &(struct fsimg_losses){is_whole, blank_out}, &error));
	return memcmp(expected, actual, version.size_bytes) == 0;
}

static struct fsimg_volume *
open_at(const struct fsimg_checkpoint *checkpoint)
{
	struct fsimg_open_options options = {
	    .size = sizeof(options), .state = FSIMG_AT_SERIAL, .serial = checkpoint->serial};
	struct fsimg_volume *volume = handle_open(test.image, &options, &error);

	ok(volume != NULL || (fsimg_is_loss(&error) && checkpoint->survival == FSIMG_GONE));
	test.checkpoints[checkpoint->survival]++;
	return volume;
}

static enum fsimg_survival
check_file(struct fsimg_volume *volume, const struct state *state, size_t index)
{
	struct fsimg_file *file = fsimg_file_open(volume, name_of(index).text, false, &error);
	bool is_whole = false;

	if (file == NULL) {
		ok(fsimg_is_loss(&error) ||
		    (error.code == FSIMG_NOT_FOUND && state->files[index].seed == 0));
		return fsimg_is_loss(&error) ? FSIMG_GONE : FSIMG_WHOLE;
	}
	ck_assert_msg(agrees(file, state->files[index], &is_whole), "%s is wrong at %" PRIu64,
	    name_of(index).text, state->serial);
	fsimg_file_close(file);
	test.files[is_whole ? FSIMG_WHOLE : FSIMG_PARTIAL]++;
	return is_whole ? FSIMG_WHOLE : FSIMG_PARTIAL;
}

/* The cleaner's checkpoints lie between the recorded ones, and change no file. */
static const struct state *
state_at(uint64_t serial)
{
	const struct state *state = &test.states[STEPS];

	while (state->serial > serial)
		state--;
	return state;
}

static bool
check_state(void *context, const struct fsimg_checkpoint *checkpoint, struct fsimg_error *err)
{
	struct fsimg_volume *volume = open_at(checkpoint);
	const struct state *state = state_at(checkpoint->serial);

	(void)context;
	(void)err;
	for (size_t i = 0; volume != NULL && i < NAMES; i++)
		ok(check_file(volume, state, i) == FSIMG_WHOLE ||
		    checkpoint->survival != FSIMG_WHOLE);
	fsimg_close(volume);
	return true;
}

/* Its version was written by the cleaner, or on the way to the next state. */
static bool
check_deleted(void *context, const struct fsimg_deleted *deleted, struct fsimg_error *err)
{
	bool is_nameless = strncmp(deleted->path, "/lost+found/", strlen("/lost+found/")) == 0;
	const struct state *state = state_at(deleted->serial);
	bool found = false, is_whole = false;

	(void)context;
	(void)err;
	for (size_t i = 0; !found && i < NAMES; i++) {
		if (is_nameless || strcmp(deleted->path, name_of(i).text) == 0)
			found = agrees(deleted->file, state[0].files[i], &is_whole) ||
			    (state->serial < deleted->serial &&
				agrees(deleted->file, state[1].files[i], &is_whole));
	}
	ck_assert_msg(
	    found, "%s is not as it was at %" PRIu64, deleted->unique_path, deleted->serial);
	ck_assert(is_whole == (deleted->survival == FSIMG_WHOLE));
	test.deleted[deleted->survival]++;
	return true;
}

START_TEST(a_wrapped_log_gives_the_truth_or_a_loss)
{
	struct fsimg_build_options options = {.size = sizeof(options),
	    .format = _i % 2 ? FSIMG_LFS64 : FSIMG_LFS32,
	    .big_endian = _i / 2 % 2,
	    .size_bytes = 8 * MIB,
	    .block_bytes = 4 * KIB,
	    .fragment_bytes = KIB,
	    .segment_bytes = 64 * KIB,
	    .has_time = true,
	    .time = NEW_VOLUME_TIME};
	struct new_volume blank = new_volume_begin(&options);

	memset(&test, 0, sizeof(test));
	test.image = new_volume_end(&blank);
	live(1 + _i);

	struct fsimg_volume *volume = handle_open(test.image, NULL, &error);

	ok(volume != NULL && fsimg_checkpoints(volume, check_state, NULL, &error));
	ok(fsimg_deleted_files(volume, check_deleted, NULL, &error));

	/* The log did wrap, and left cases of each kind. */
	ck_assert_uint_gt(test.checkpoints[FSIMG_WHOLE], 1);
	ck_assert_uint_gt(test.checkpoints[FSIMG_PARTIAL], 0);
	ck_assert_uint_gt(test.files[FSIMG_WHOLE], 100);
	ck_assert_uint_gt(test.files[FSIMG_PARTIAL], 0);
	ck_assert_uint_gt(test.deleted[FSIMG_WHOLE], 0);
	fsimg_close(volume);
	device_close(test.image);
}
END_TEST

static void
count_loss(void *context, const struct fsimg_loss *loss)
{
	(void)loss;
	++*(unsigned *)context;
}

static bool
read_file(void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	struct fsimg_span span;

	if (fsimg_stat(entry->file)->type != FSIMG_REGULAR)
		return true;
	for (uint64_t at = 0; fsimg_span_at(entry->file, at, &span); at += span.length) {
		if (span.kind == FSIMG_SPAN_HOLE)
			continue;
		span.length = min_u64(span.length, sizeof(actual));
		if (!fsimg_read(entry->file, actual, span.length, at, context, err))
			return false;
	}
	return true;
}

static bool
read_state(void *context, const struct fsimg_checkpoint *checkpoint, struct fsimg_error *err)
{
	struct fsimg_volume *volume = open_at(checkpoint);
	struct fsimg_file *root = volume == NULL ? NULL : fsimg_file_open(volume, "/", false, err);
	unsigned lost = root == NULL;
	struct fsimg_losses losses = {&lost, count_loss};

	(void)context;
	ok(root == NULL || fsimg_walk(root, "/", read_file, &losses, &losses, &error));
	ck_assert_msg((lost == 0) == (checkpoint->survival == FSIMG_WHOLE),
	    "checkpoint %" PRIu64 " is listed as %s, and has %u losses", checkpoint->serial,
	    fsimg_survival_name(checkpoint->survival), lost);
	fsimg_file_close(root);
	fsimg_close(volume);
	return true;
}

START_TEST(every_checkpoint_of_a_kernel_s_wrapped_log_can_be_read)
{
	memset(&test, 0, sizeof(test));
	test.image = fixture_device("lfs/v2-aged.img");

	struct fsimg_volume *volume = handle_open(test.image, NULL, &error);

	ok(volume != NULL && fsimg_checkpoints(volume, read_state, NULL, &error));
	for (size_t survival = 0; survival < COUNT_OF(test.checkpoints); survival++)
		ck_assert_uint_gt(test.checkpoints[survival], 0);
	fsimg_close(volume);
	device_close(test.image);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, a_wrapped_log_gives_the_truth_or_a_loss, 0, 4);
	tcase_add_test(cases, every_checkpoint_of_a_kernel_s_wrapped_log_can_be_read);
}
