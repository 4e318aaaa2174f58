/* A decompressor's input and output, and the limits on the output. */
#include "io/container/compressed.h"
#include "io/device/copy.h"
#include "io/host/scratch.h"

#include <unistd.h>

#define STORED_BYTES_FREE GIB
#define STORED_RATIO 100

bool
decoding_fill(struct decoding *job, size_t *length, struct fsimg_error *err)
{
	uint64_t at = job->at;

	*length =
	    min_u64(sizeof(job->in), sub_capped(min_u64(job->end, job->file->size_bytes), at));
	job->at += *length;
	return *length == 0 || device_read(job->file, job->in, *length, at, err);
}

bool
decoding_put(struct decoding *job, size_t length, struct fsimg_error *err)
{
	if (job->piece != NULL && length > job->piece->bytes - job->produced)
		return fail(err, FSIMG_DAMAGED, "it is longer than the index says");
	if (length > 0 && !job->put(job, length, err))
		return false;
	job->produced += length;
	return true;
}

bool
fail_cut_short(struct fsimg_error *err)
{
	return fail(err, FSIMG_DAMAGED, "the compressed data is cut short");
}

bool
fail_window(struct fsimg_error *err)
{
	return fail_advising(err, FSIMG_LIMIT, FSIMG_ADVISE_DECOMPRESS,
	    "it was compressed with a window beyond the limit of %" PRIu64 " MiB",
	    MAX_WINDOW_BYTES / MIB);
}

static bool
spill_create(struct spill *spill, struct fsimg_error *err)
{
	if (spill->dev != NULL)
		return true;

	int fd = scratch_create(NULL, err);

	if (fd >= 0 && (spill->dev = file_device_borrow(fd, INT64_MAX, err)) == NULL)
		close(fd);
	return spill->dev != NULL;
}

bool
spill_write(struct spill *spill, const struct decoding *job, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	if (all_zero(job->out, length))
		return true;
	spill->stored_bytes += length;
	if (spill->stored_bytes > STORED_BYTES_FREE + STORED_RATIO * job->file->size_bytes)
		return fail_advising(err, FSIMG_LIMIT, FSIMG_ADVISE_DECOMPRESS,
		    "it holds more data than the limit of 1 GiB plus %d times its own size",
		    STORED_RATIO);
	return spill_create(spill, err) &&
	    (device_write_sparsely(spill->dev, job->out, length, offset, err) ||
		fail_within(err, "decompressing into %s (set TMPDIR)", scratch_folder()));
}

bool
spill_extend(struct spill *spill, uint64_t size_bytes, struct fsimg_error *err)
{
	return spill_create(spill, err) && device_resize(spill->dev, size_bytes, err);
}

void
spill_close(struct spill *spill)
{
	if (spill->dev != NULL)
		close(file_device_fd(spill->dev));
	device_close(spill->dev);
	*spill = (struct spill){0};
}
