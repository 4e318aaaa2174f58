#include "io/container/ewf.h"

#ifdef HAVE_EWF

#include "base/arith.h"
#include "io/container/gaps.h"

#include <libewf.h>
#include <nettle/md5.h>
#include <nettle/sha1.h>
#include <pthread.h>
#include <string.h>

struct ewf {
	struct device dev;
	libewf_handle_t *handle;
	pthread_mutex_t lock;
	uint32_t sector_bytes;
	gap_list unread; /* what the source disk would not give, and is stored as zeros */
};

/* libewf hands over a chunk that fails its checksum, and only adds it to a list. */
static bool
is_intact(struct ewf *ewf, size_t length, uint64_t offset)
{
	uint32_t count = 0;

	if (libewf_handle_get_number_of_checksum_errors(ewf->handle, &count, NULL) != 1)
		return false;
	for (uint32_t i = 0; i < count; i++) {
		uint64_t start, sectors;

		if (libewf_handle_get_checksum_error(ewf->handle, i, &start, &sectors, NULL) != 1 ||
		    (start * ewf->sector_bytes < offset + length &&
			offset < (start + sectors) * ewf->sector_bytes))
			return false;
	}
	return true;
}

static bool
read_stored(struct ewf *ewf, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	pthread_mutex_lock(&ewf->lock);

	bool ok = libewf_handle_read_random(ewf->handle, buffer, length, (off64_t)offset, NULL) ==
		(ssize_t)length &&
	    is_intact(ewf, length, offset);

	pthread_mutex_unlock(&ewf->lock);
	return ok ||
	    fail_container(err, "the evidence is damaged or missing in the %zu bytes at %" PRIu64,
		length, offset);
}

static bool
ewf_read(struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct ewf *ewf = (struct ewf *)dev;

	return length == 0 ||
	    (gaps_avoided(&ewf->unread, length, offset,
		 "could not be read when the evidence was acquired", err) &&
		read_stored(ewf, buffer, length, offset, err));
}

static uint64_t
ewf_next_data(struct device *dev, uint64_t offset)
{
	(void)dev;
	return offset;
}

static void
ewf_close(struct device *dev)
{
	struct ewf *ewf = (struct ewf *)dev;

	if (ewf->handle != NULL) {
		libewf_handle_close(ewf->handle, NULL);
		libewf_handle_free(&ewf->handle, NULL);
	}
	pthread_mutex_destroy(&ewf->lock);
	free(ewf->unread.items);
}

/* The others are found by their names, beside the first. */
static bool
open_segments(struct ewf *ewf, const char *path, struct fsimg_error *err)
{
	char *whole = realpath(path, NULL), **names = NULL;
	int count = 0;

	if (whole == NULL)
		return fail_errno(err, FSIMG_IO, "cannot open");

	bool is_set =
	    libewf_glob(whole, strlen(whole), LIBEWF_FORMAT_UNKNOWN, &names, &count, NULL) == 1 &&
	    count > 0;
	bool ok = libewf_handle_initialize(&ewf->handle, NULL) == 1 &&

	    libewf_handle_open(ewf->handle, is_set ? names : &whole, is_set ? count : 1,
		LIBEWF_OPEN_READ, NULL) == 1 &&
	    libewf_handle_get_media_size(ewf->handle, &ewf->dev.size_bytes, NULL) == 1 &&
	    libewf_handle_get_bytes_per_sector(ewf->handle, &ewf->sector_bytes, NULL) == 1 &&
	    ewf->sector_bytes != 0 && ewf->dev.size_bytes <= INT64_MAX;

	if (names != NULL)
		libewf_glob_free(names, count, NULL);
	free(whole);
	return ok ||
	    fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_FETCH_AGAIN,
		"the evidence file is damaged, or is not the first of its set");
}

static bool
list_unread(struct ewf *ewf, struct fsimg_error *err)
{
	uint32_t count = 0;
	uint64_t start, sectors;

	libewf_handle_get_number_of_acquiry_errors(ewf->handle, &count, NULL);
	for (uint32_t i = 0; i < count; i++) {
		if (libewf_handle_get_acquiry_error(ewf->handle, i, &start, &sectors, NULL) != 1)
			return fail(
			    err, FSIMG_DAMAGED, "the evidence's list of bad sectors is damaged");
		if (!gaps_add(&ewf->unread, mul_capped(start, ewf->sector_bytes),
			mul_capped(sectors, ewf->sector_bytes), err))
			return false;
	}
	return true;
}

struct device *
ewf_open(struct unpacking *how, struct fsimg_error *err)
{
	static const struct device_ops ops = {
	    .read = ewf_read, .next_data = ewf_next_data, .close = ewf_close};
	struct ewf *ewf = device_new(sizeof(*ewf), &ops, how->file, err);

	if (ewf == NULL)
		return NULL;
	pthread_mutex_init(&ewf->lock, NULL);
	if (!open_segments(ewf, how->path, err) || !list_unread(ewf, err)) {
		device_close(&ewf->dev);
		return NULL;
	}
	if (libewf_handle_segment_files_corrupted(ewf->handle, NULL) != 0)
		error_set_advising(&how->damage, FSIMG_DAMAGED, FSIMG_ADVISE_FETCH_AGAIN,
		    "a segment of the evidence is damaged or missing");
	return &ewf->dev;
}

static bool
hash_all(struct ewf *ewf, const struct fsimg_listener *listener, uint8_t *md5, uint8_t *sha1,
    struct fsimg_error *err)
{
	uint64_t size_bytes = ewf->dev.size_bytes;
	uint8_t *buffer = allocate(1, MIB, err);
	struct md5_ctx md5_state;
	struct sha1_ctx sha1_state;
	bool ok = buffer != NULL;

	md5_init(&md5_state);
	sha1_init(&sha1_state);
	for (uint64_t at = 0; ok && at < size_bytes; at += MIB) {
		size_t length = min_u64(MIB, size_bytes - at);

		ok = progress_bytes(listener, "hashing", at, size_bytes, err) &&
		    read_stored(ewf, buffer, length, at, err);
		md5_update(&md5_state, length, buffer);
		sha1_update(&sha1_state, length, buffer);
	}
	md5_digest(&md5_state, MD5_DIGEST_SIZE, md5);
	sha1_digest(&sha1_state, SHA1_DIGEST_SIZE, sha1);
	free(buffer);
	return ok;
}

bool
ewf_verify(struct device *dev, const struct fsimg_listener *listener, const char **hashes,
    struct fsimg_error *err)
{
	static const char *const names[2][2] = {{"", "SHA-1"}, {"MD5", "MD5 and SHA-1"}};
	struct ewf *ewf = (struct ewf *)dev;
	struct {
		uint8_t md5[MD5_DIGEST_SIZE], sha1[SHA1_DIGEST_SIZE];
	} stored, found;
	bool has_md5 =
	    libewf_handle_get_md5_hash(ewf->handle, stored.md5, MD5_DIGEST_SIZE, NULL) == 1;
	bool has_sha1 =
	    libewf_handle_get_sha1_hash(ewf->handle, stored.sha1, SHA1_DIGEST_SIZE, NULL) == 1;

	*hashes = names[has_md5][has_sha1];
	if (!hash_all(ewf, listener, found.md5, found.sha1, err)) {
		if (fsimg_is_loss(err))
			err->code = FSIMG_DAMAGED;
		return false;
	}

	const char *wrong =
	    names[has_md5 && memcmp(stored.md5, found.md5, MD5_DIGEST_SIZE) != 0]
		 [has_sha1 && memcmp(stored.sha1, found.sha1, SHA1_DIGEST_SIZE) != 0];

	return *wrong == '\0' ||
	    fail(err, FSIMG_DAMAGED, "the evidence does not have the %s that it stores", wrong);
}

#else

struct device *
ewf_open(struct unpacking *how, struct fsimg_error *err)
{
	ewf_verify(how->file, NULL, NULL, err);
	return NULL;
}

bool
ewf_verify(struct device *dev, const struct fsimg_listener *listener, const char **hashes,
    struct fsimg_error *err)
{
	(void)dev;
	(void)listener;
	(void)hashes;
	return container_unsupported("EWF evidence files", "libewf-dev", err);
}

#endif
