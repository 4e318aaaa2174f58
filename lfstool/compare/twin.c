#include "base/arith.h"
#include "base/hash.h"
#include "base/memory.h"
#include "cli/interrupt.h"
#include "compare/comparison.h"

#include <string.h>

static uint64_t
hash_path(const char *path)
{
	return hash_text(FNV_BASIS, path, strlen(path));
}

static bool
list_file(void *context, struct fsimg_walk_entry *walked, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = fsimg_stat(walked->file);

	if (interrupted())
		return fail(err, FSIMG_INTERRUPTED, "interrupted");
	if (stat->type != FSIMG_REGULAR)
		return true;

	struct map_entry *entry = map_add(context, hash_path(walked->path + 1), err);

	if (entry != NULL)
		entry->number = stat->ino;
	return entry != NULL;
}

/* The walk that compares will meet it again, and report it. */
static void
pass_over(void *context, const struct fsimg_loss *loss)
{
	(void)context;
	(void)loss;
}

static bool
list_files(struct comparison *comparison, struct fsimg_error *err)
{
	struct fsimg_file *root = fsimg_file_open(comparison->volume, "/", false, err);
	bool ok = root != NULL &&
	    fsimg_walk(root, "/", list_file, &comparison->twins.inos,
		&(struct fsimg_losses){NULL, pass_over}, err);

	fsimg_file_close(root);
	comparison->twins.are_listed = true;
	return ok || fsimg_is_loss(err);
}

static void
drop_candidate(struct twins *twins)
{
	fsimg_file_close(twins->candidate);
	twins->candidate = NULL;
}

bool
twin_begin(struct comparison *comparison, const char *path, uint64_t size_bytes,
    struct expected_content *content, struct fsimg_error *err)
{
	struct twins *twins = &comparison->twins;

	if (!twins->are_listed && !list_files(comparison, err))
		return false;
	twins->content = content;
	twins->alike_bytes = 0;
	fingerprint_start(&twins->printer);

	const struct map_entry *entry = map_find(&twins->inos, hash_path(path));

	if (entry == NULL)
		return true;
	twins->candidate = fsimg_file_open_inode(comparison->volume, entry->number, err);
	if (twins->candidate == NULL)
		return fsimg_is_loss(err);
	if (fsimg_stat(twins->candidate)->size_bytes != size_bytes)
		drop_candidate(twins);
	return true;
}

/* Stops the reading as a loss would, since either ends the candidate's chances. */
static bool
expect_zeros(
    void *unused, const uint8_t *bytes, size_t length, uint64_t offset, struct fsimg_error *err)
{
	(void)unused;
	(void)offset;
	return all_zero(bytes, length) || fail(err, FSIMG_DAMAGED, "it differs");
}

static bool
has_zeros_up_to(struct comparison *comparison, uint64_t end, struct fsimg_error *err)
{
	struct twins *twins = &comparison->twins;

	return twins->alike_bytes >= end ||
	    read_through(comparison, twins->candidate,
		(struct fsimg_range){twins->alike_bytes, end - twins->alike_bytes}, true,
		expect_zeros, NULL, err);
}

static bool
has_bytes(struct comparison *comparison, const uint8_t *bytes, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	for (size_t done = 0, here; done < length; done += here) {
		here = (size_t)min_u64(length - done, COMPARE_BUFFER_BYTES);
		if (!fsimg_read(comparison->twins.candidate, comparison->buffer, here,
			offset + done, NULL, err))
			return false;
		if (memcmp(comparison->buffer, bytes + done, here) != 0)
			return fail(err, FSIMG_DAMAGED, "it differs");
	}
	return true;
}

/* The source's bytes so far have gone by, but the candidate has the same. */
static bool
turn_to_fingerprint(struct comparison *comparison, struct fsimg_error *err)
{
	struct twins *twins = &comparison->twins;
	bool ok = fsimg_is_loss(err) &&
	    (fingerprint_file(
		 comparison, twins->candidate, twins->alike_bytes, &twins->printer, err) ||
		fail_within(err, "reading inode %" PRIu64 " of the image again",
		    fsimg_stat(twins->candidate)->ino));

	drop_candidate(twins);
	return ok;
}

bool
twin_add(struct comparison *comparison, const uint8_t *bytes, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	struct twins *twins = &comparison->twins;

	if (twins->candidate != NULL) {
		if (has_zeros_up_to(comparison, offset, err) &&
		    has_bytes(comparison, bytes, length, offset, err)) {
			twins->alike_bytes = offset + length;
			return true;
		}
		if (!turn_to_fingerprint(comparison, err))
			return false;
	}
	fingerprint_add(&twins->printer, bytes, length, offset);
	return true;
}

bool
twin_end(struct comparison *comparison, struct fsimg_error *err)
{
	struct twins *twins = &comparison->twins;
	struct expected_content *content = twins->content;

	if (content == NULL)
		return true;
	twins->content = NULL;
	if (twins->candidate != NULL) {
		const struct fsimg_stat *stat = fsimg_stat(twins->candidate);

		if (has_zeros_up_to(comparison, stat->size_bytes, err)) {
			content->twin_ino = stat->ino;
			drop_candidate(twins);
			return true;
		}
		if (!turn_to_fingerprint(comparison, err))
			return false;
	}
	content->twin_ino = 0;
	fingerprint_end(&twins->printer, content->fingerprint);
	return true;
}

void
twins_free(struct twins *twins)
{
	drop_candidate(twins);
	map_free(&twins->inos);
}
