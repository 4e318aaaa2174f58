/* A compressed image without an index. */
#include "io/container/compressed.h"
#include "os/compat.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define TOTAL_BYTES_FREE (16 * GIB)
#define TOTAL_RATIO 2000
#define TAR_MAGIC_AT 257

struct fsimg_unpacked {
	struct stat source; /* of the compressed file */
	struct spill spill;
	struct fsimg_error damage;
};

struct whole {
	struct device dev;
	struct spill spill;
	const struct unpacking *how; /* while it is being opened */
};

struct fsimg_unpacked *
fsimg_unpacked_new(struct fsimg_error *err)
{
	return allocate(1, sizeof(struct fsimg_unpacked), err);
}

void
fsimg_unpacked_close(struct fsimg_unpacked *unpacked)
{
	if (unpacked != NULL)
		spill_close(&unpacked->spill);
	free(unpacked);
}

static bool
is_within_limit(const struct device *file, uint64_t size_bytes, struct fsimg_error *err)
{
	return size_bytes <= TOTAL_BYTES_FREE + TOTAL_RATIO * file->size_bytes ||
	    fail_advising(err, FSIMG_LIMIT, FSIMG_ADVISE_DECOMPRESS,
		"it has no index, and expands beyond the limit of 16 GiB plus %d times its own "
		"size",
		TOTAL_RATIO);
}

/* Most compressed files are tar archives, and nobody should have to wait to hear that. */
static bool
refuse_tar(
    const struct unpacking *how, const uint8_t *start, size_t length, struct fsimg_error *err)
{
	if (length < SECTOR_BYTES || memcmp(start + TAR_MAGIC_AT, "ustar", 5) != 0)
		return true;
	error_set(err, FSIMG_NOT_A_VOLUME, "this is a tar archive, %s", how->kind->what);
	error_advise(err, (struct fsimg_advice){FSIMG_ADVISE_OTHER_CONTENT, "tar"});
	return false;
}

static bool
put(struct decoding *job, size_t length, struct fsimg_error *err)
{
	struct whole *whole = job->context;

	return (job->produced > 0 || refuse_tar(whole->how, job->out, length, err)) &&
	    is_within_limit(job->file, job->produced + length, err) &&
	    progress_bytes(&whole->how->listener, "decompressing", job->at, job->end, err) &&
	    spill_write(&whole->spill, job, length, job->produced, err);
}

/* What comes before any damage is kept. No checksum vouches for it, so the damage is passed on. */
static bool
decompress(struct whole *whole, struct unpacking *how, decoder *decode, struct fsimg_error *err)
{
	struct decoding *job = allocate(1, sizeof(*job), err);

	if (job == NULL)
		return false;
	whole->how = how;
	job->file = how->file;
	job->end = how->file->size_bytes;
	job->put = put;
	job->context = whole;

	bool ok = decode(job, err);

	if (!ok && err->code == FSIMG_DAMAGED) {
		error_prefix(err, "the %s file is damaged", how->kind->name);
		error_advise(err, ADVICE(FSIMG_ADVISE_FETCH_AGAIN));
		ok = job->produced > 0;
		if (ok)
			error_append(err,
			    ", so the %" PRIu64 " bytes that it gave may be wrong or too few",
			    job->produced);
		how->damage = *err;
	}
	ok = ok && spill_extend(&whole->spill, job->produced, err);
	free(job);
	return ok;
}

static bool
share(const struct spill *from, struct spill *to, struct fsimg_error *err)
{
	int fd = fcntl(file_device_fd(from->dev), F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return fail_errno(err, FSIMG_IO, "cannot keep a temporary file open");
	spill_close(to);
	to->dev = file_device_borrow(fd, from->dev->size_bytes, err);
	if (to->dev == NULL)
		close(fd);
	return to->dev != NULL;
}

static bool
is_unchanged(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	    a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

static bool
decompress_once(
    struct whole *whole, struct unpacking *how, decoder *decode, struct fsimg_error *err)
{
	struct fsimg_unpacked *kept = how->kept;
	struct stat source;

	if (kept == NULL || stat(how->path, &source) != 0 || !S_ISREG(source.st_mode))
		return decompress(whole, how, decode, err);
	if (kept->spill.dev != NULL && is_unchanged(&kept->source, &source)) {
		how->damage = kept->damage;
		return share(&kept->spill, &whole->spill, err);
	}
	if (!decompress(whole, how, decode, err) || !share(&whole->spill, &kept->spill, err))
		return false;
	kept->source = source;
	kept->damage = how->damage;
	return true;
}

static void
whole_close(struct device *dev)
{
	spill_close(&((struct whole *)dev)->spill);
}

struct device *
whole_open(struct unpacking *how, decoder *decode, uint64_t claimed_bytes, struct fsimg_error *err)
{
	static const struct device_ops ops = {.close = whole_close};
	struct whole *whole = is_within_limit(how->file, claimed_bytes, err)
	    ? device_new(sizeof(*whole), &ops, NULL, err)
	    : NULL;

	if (whole == NULL)
		return NULL;
	if (!decompress_once(whole, how, decode, err)) {
		device_close(&whole->dev);
		return NULL;
	}
	whole->dev.below = whole->spill.dev;
	whole->dev.size_bytes = whole->spill.dev->size_bytes;
	return &whole->dev;
}
