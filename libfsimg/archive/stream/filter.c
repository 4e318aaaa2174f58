#include "archive/stream/filter.h"

#include "base/memory.h"

#include <archive.h>
#include <string.h>

struct filter {
	struct archive *archive;
	struct flow *flow;
	filter_supplier *supply;
	void *context;
	struct fsimg_error failure; /* of the supplier */
	bool has_begun, has_ended;
};

/* bzip2 with its first block, lzip, lz4 and compress. */
bool
filter_recognises(const uint8_t magic[DECODER_MAGIC_BYTES])
{
	return (memcmp(magic, "BZh", 3) == 0 && memcmp(magic + 4, "1A", 2) == 0) ||
	    memcmp(magic, "LZIP\1", 5) == 0 || memcmp(magic, "\x04\x22\x4d\x18", 4) == 0 ||
	    memcmp(magic, "\x1f\x9d", 2) == 0;
}

static la_ssize_t
on_read(struct archive *archive, void *context, const void **bytes)
{
	struct filter *filter = context;
	struct flow *flow = filter->flow;

	(void)archive;
	if (flow->in == flow->in_end && !filter->supply(filter->context, &filter->failure))
		return ARCHIVE_FATAL;

	la_ssize_t length = flow->in_end - flow->in;

	*bytes = flow->in;
	flow->in = flow->in_end;
	return length;
}

struct filter *
filter_open(struct flow *flow, filter_supplier *supply, void *context, struct fsimg_error *err)
{
	struct filter *filter = allocate(1, sizeof(*filter), err);

	if (filter == NULL)
		return NULL;
	*filter = (struct filter){.archive = allocated(archive_read_new(), err),
	    .flow = flow,
	    .supply = supply,
	    .context = context};
	if (filter->archive == NULL) {
		free(filter);
		return NULL;
	}
	archive_read_support_filter_bzip2(filter->archive);
	archive_read_support_filter_lzip(filter->archive);
	archive_read_support_filter_lz4(filter->archive);
	archive_read_support_filter_compress(filter->archive);
	archive_read_support_format_raw(filter->archive);
	return filter;
}

void
filter_close(struct filter *filter)
{
	if (filter != NULL)
		archive_read_free(filter->archive);
	free(filter);
}

static bool
fail_filter(const struct filter *filter, struct fsimg_error *err)
{
	const char *reason = archive_error_string(filter->archive);

	if (filter->failure.code == FSIMG_OK)
		return fail(err, FSIMG_INVALID, "the compressed data is truncated or damaged: %s",
		    reason != NULL ? reason : "it ends too soon");
	*err = filter->failure;
	return false;
}

bool
filter_run(struct filter *filter, struct fsimg_error *err)
{
	struct flow *flow = filter->flow;
	struct archive_entry *only;

	if (!filter->has_begun &&
	    (archive_read_open(filter->archive, filter, NULL, on_read, NULL) != ARCHIVE_OK ||
		archive_read_next_header(filter->archive, &only) != ARCHIVE_OK))
		return fail_filter(filter, err);
	filter->has_begun = true;
	while (flow->out < flow->out_end && !filter->has_ended) {
		la_ssize_t got = archive_read_data(
		    filter->archive, flow->out, (size_t)(flow->out_end - flow->out));

		if (got < 0)
			return fail_filter(filter, err);
		filter->has_ended = got == 0;
		flow->out += got;
	}
	return true;
}
