#include "archive/source/blobs.h"

#include "base/memory.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <nettle/base16.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha2.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define BUFFER_BYTES ((size_t)256 << 10)
#define HEADER_BYTES 512
#define MAX_TEXT_BYTES ((uint64_t)16 << 20)

struct member {
	uint64_t offset, length;
	char *link; /* to another member, or NULL */
};

static const char *
without_dots(const char *name)
{
	while (strncmp(name, "./", 2) == 0)
		name += 2;
	return name;
}

/* A layer that comes twice is a link the second time: "../ID/layer.tar", or "../DIGEST.tar". */
static bool
index_member(struct blobs *blobs, struct archive *archive, struct archive_entry *entry,
    struct fsimg_error *err)
{
	const char *name = archive_entry_pathname(entry), *target = archive_entry_hardlink(entry);
	const char *symlink = archive_entry_symlink(entry);

	if (name == NULL || archive_entry_filetype(entry) == AE_IFDIR)
		return true;
	if (symlink != NULL && strncmp(symlink, "../", strlen("../")) == 0)
		target = symlink + strlen("../");

	struct member *member =
	    table_enter(&blobs->members, 0, without_dots(name), sizeof(*member), err);

	if (member == NULL)
		return false;
	free(member->link);
	*member =
	    (struct member){(uint64_t)blobs->origin + (uint64_t)archive_filter_bytes(archive, 0),
		(uint64_t)archive_entry_size(entry), NULL};
	return target == NULL ||
	    (member->link = allocated(strdup(without_dots(target)), err)) != NULL;
}

bool
blobs_index(struct blobs *blobs, off_t origin, struct fsimg_error *err)
{
	struct archive *archive = allocated(archive_read_new(), err);
	struct archive_entry *entry;
	bool ok = archive != NULL;

	blobs->is_archive = true;
	blobs->origin = origin;
	if (ok && lseek(blobs->fd, origin, SEEK_SET) == origin &&
	    archive_read_support_format_tar(archive) == ARCHIVE_OK &&
	    archive_read_open_fd(archive, blobs->fd, HEADER_BYTES) == ARCHIVE_OK) {
		for (int result; ok &&
		     ((result = archive_read_next_header(archive, &entry)) == ARCHIVE_OK ||
			 result == ARCHIVE_WARN);)
			ok = index_member(blobs, archive, entry, err);
	}
	if (ok && archive_errno(archive) == ENOMEM)
		ok = allocated(NULL, err) != NULL;
	archive_read_free(archive);
	return ok;
}

static void
free_member(void *record)
{
	free(((struct member *)record)->link);
}

void
blobs_free(struct blobs *blobs)
{
	table_free(&blobs->members, free_member);
}

static const struct member *
find_member(const struct blobs *blobs, const char *name)
{
	const struct member *member = table_find(&blobs->members, 0, without_dots(name));

	if (member != NULL && member->link != NULL)
		member = table_find(&blobs->members, 0, member->link);
	return member != NULL && member->link == NULL ? member : NULL;
}

/* A manifest may name only what is in its own image. */
static bool
stays_inside(const char *name)
{
	return name[0] != '/' && strstr(name, "..") == NULL;
}

bool
blobs_have(const struct blobs *blobs, const char *name)
{
	struct stat status;

	if (blobs->is_archive)
		return find_member(blobs, name) != NULL;
	return stays_inside(name) && fstatat(blobs->fd, name, &status, 0) == 0 &&
	    S_ISREG(status.st_mode);
}

/* NULL if the name promises no digest; else `hex` is that. */
static const struct nettle_hash *
hash_in(const char *name, const char **hex)
{
	const size_t length = strlen("blobs/sha256/");
	const struct nettle_hash *hash = strncmp(name, "blobs/sha256/", length) == 0
	    ? &nettle_sha256
	    : strncmp(name, "blobs/sha512/", length) == 0 ? &nettle_sha512
							  : NULL;

	*hex = hash != NULL ? name + length : NULL;
	return hash;
}

bool
blob_has_digest(const char *name)
{
	const char *hex;

	return hash_in(name, &hex) != NULL;
}

static bool
read_at(const struct blob *blob, void *buffer, size_t length, uint64_t at, struct fsimg_error *err)
{
	for (ssize_t got; length > 0; at += (size_t)got, length -= (size_t)got) {
		got = pread(blob->fd, buffer, length, (off_t)(blob->offset + at));
		if (got <= 0)
			return got == 0 ? fail(err, FSIMG_INVALID, "it is truncated")
					: fail_errno(err, FSIMG_IO, "cannot read");
		buffer = (char *)buffer + got;
	}
	return true;
}

bool
blob_check_digest(const struct blob *blob, const char *name, const struct fsimg_listener *listener,
    struct fsimg_error *err)
{
	const char *promised;
	const struct nettle_hash *hash = hash_in(name, &promised);

	if (hash == NULL)
		return true;

	union {
		struct sha256_ctx sha256;
		struct sha512_ctx sha512;
	} state;
	char found[BASE16_ENCODE_LENGTH(SHA512_DIGEST_SIZE) + 1] = "";
	uint8_t *buffer = allocate(1, BUFFER_BYTES, err), digest[SHA512_DIGEST_SIZE];
	bool ok = buffer != NULL;

	hash->init(&state);
	for (uint64_t at = 0; ok && at < blob->length; at += BUFFER_BYTES) {
		size_t length = (size_t)MIN(BUFFER_BYTES, blob->length - at);

		ok = progress_bytes(listener, "testing a digest", at, blob->length, err) &&
		    read_at(blob, buffer, length, at, err);
		hash->update(&state, length, buffer);
	}
	free(buffer);
	hash->digest(&state, hash->digest_size, digest);
	base16_encode_update(found, hash->digest_size, digest);
	return ok &&
	    (strcmp(found, promised) == 0 ||
		fail(err, FSIMG_INVALID,
		    "it is damaged: its digest is not the one that was promised"));
}

static bool
locate(const struct blobs *blobs, const char *name, struct blob *blob, struct fsimg_error *err)
{
	struct stat status;

	if (!blobs_have(blobs, name))
		return fail(err, FSIMG_NOT_FOUND, "the container image lacks it");
	if (blobs->is_archive) {
		const struct member *member = find_member(blobs, name);

		*blob = (struct blob){
		    fcntl(blobs->fd, F_DUPFD_CLOEXEC, 0), member->offset, member->length};
		return (blob->fd >= 0 && lseek(blob->fd, (off_t)blob->offset, SEEK_SET) >= 0) ||
		    fail_errno(err, FSIMG_IO, "cannot read");
	}
	blob->fd = openat(blobs->fd, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (blob->fd < 0 || fstat(blob->fd, &status) != 0)
		return fail_errno(err, FSIMG_IO, "cannot open");
	blob->length = (uint64_t)status.st_size;
	return true;
}

bool
blob_open(const struct blobs *blobs, const char *name, struct blob *blob,
    const struct fsimg_listener *listener, struct fsimg_error *err)
{
	*blob = (struct blob){.fd = -1};
	if (locate(blobs, name, blob, err) && blob_check_digest(blob, name, listener, err))
		return true;
	if (blob->fd >= 0)
		close(blob->fd);
	return false;
}

char *
blob_text(const struct blobs *blobs, const char *name, struct fsimg_error *err)
{
	struct blob blob;
	char *text = NULL;

	if (!blob_open(blobs, name, &blob, &(struct fsimg_listener){0}, err))
		return NULL;
	if (blob.length > MAX_TEXT_BYTES)
		error_set(
		    err, FSIMG_LIMIT, "it is over the limit of %" PRIu64 " bytes", MAX_TEXT_BYTES);
	else
		text = allocate(1, (size_t)blob.length + 1, err);
	if (text != NULL && !read_at(&blob, text, (size_t)blob.length, 0, err)) {
		free(text);
		text = NULL;
	}
	close(blob.fd);
	return text;
}
