#include "compare/read_all.h"

#include "base/arith.h"
#include "base/error.h"
#include "cli/xalloc.h"
#include "output/progress.h"

#define BUFFER_BYTES ((size_t)1 << 20)

struct reader {
	const struct fsimg_losses *losses;
	struct fsimg_losses naming;
	struct fsimg_claims *claims;
	const char *path;
	char *buffer;
	uint64_t done_bytes;
};

static void
name_loss(void *context, const struct fsimg_loss *loss)
{
	const struct reader *reader = context;
	struct fsimg_loss named = *loss;

	named.path = reader->path;
	reader->losses->lost(reader->losses->context, &named);
}

static bool
ignore_attribute(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	(void)context;
	(void)attribute;
	(void)err;
	return true;
}

static bool
read_span(struct reader *reader, const struct fsimg_file *file, struct fsimg_span span,
    struct fsimg_error *err)
{
	static const struct fsimg_listener listener = {.progress = progress_show};

	for (uint64_t done = 0; done < span.length; done += BUFFER_BYTES) {
		size_t length = (size_t)min_u64(BUFFER_BYTES, span.length - done);

		reader->done_bytes += length;
		if (!fsimg_read(
			file, reader->buffer, length, span.offset + done, &reader->naming, err) ||
		    !progress_bytes(&listener, "reading files", reader->done_bytes, 0, err))
			return false;
	}
	return true;
}

static bool
read_file(struct reader *reader, const struct fsimg_file *file, struct fsimg_error *err)
{
	struct fsimg_loss loss = {.ino = fsimg_stat(file)->ino, .reason = err->message};
	struct fsimg_span span;

	if (!fsimg_judge(file, &reader->naming, err) ||
	    (reader->claims != NULL && !fsimg_claims_add(reader->claims, file, err)))
		return false;
	if (!fsimg_attributes(file, ignore_attribute, NULL, err)) {
		if (!fsimg_is_loss(err))
			return false;
		name_loss(reader, &loss);
	}
	if (fsimg_stat(file)->type == FSIMG_DIRECTORY)
		return true; /* the walk reads it */
	for (uint64_t at = 0; fsimg_span_why(file, at, &span, err); at += span.length) {
		loss.offset = at;
		loss.length = span.length;
		if (span.kind == FSIMG_SPAN_LOST)
			name_loss(reader, &loss);
		else if (span.kind == FSIMG_SPAN_DATA && !read_span(reader, file, span, err))
			return false;
	}
	return true;
}

static bool
visit(void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	struct reader *reader = context;

	reader->path = entry->path;
	return read_file(reader, entry->file, err);
}

bool
read_all_files(
    struct fsimg_volume *volume, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct reader reader = {
	    .losses = losses, .naming = {&reader, name_loss}, .buffer = xcalloc(1, BUFFER_BYTES)};
	struct fsimg_file *root = fsimg_file_open(volume, "/", false, err);
	bool ok = root != NULL && (reader.claims = fsimg_claims_open(volume, err)) != NULL &&
	    fsimg_walk(root, "/", visit, &reader, losses, err) &&
	    fsimg_claims_judge(reader.claims, losses, err);

	fsimg_claims_close(reader.claims);
	fsimg_file_close(root);
	free(reader.buffer);
	return ok;
}

struct verdicts {
	bool has_suspect, has_lost;
};

static void
note_verdict(void *context, const struct fsimg_loss *loss)
{
	struct verdicts *verdicts = context;

	verdicts->has_suspect |= loss->suspect;
	verdicts->has_lost |= !loss->suspect;
}

bool
is_only_suspect(const struct fsimg_file *file)
{
	struct verdicts verdicts = {0};
	struct reader reader = {.losses = &(struct fsimg_losses){&verdicts, note_verdict},
	    .naming = {&reader, name_loss},
	    .buffer = xcalloc(1, BUFFER_BYTES)};
	struct fsimg_error ignored;
	bool ok = read_file(&reader, file, &ignored);

	free(reader.buffer);
	return ok && verdicts.has_suspect && !verdicts.has_lost;
}
