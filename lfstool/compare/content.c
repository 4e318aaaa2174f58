/* Comparing a file's content with its twin, a fingerprint, or with the digests of an mtree file. */
#include "base/arith.h"
#include "base/error.h"
#include "cli/xalloc.h"
#include "compare/comparison.h"
#include "output/progress.h"

#include <inttypes.h>
#include <limits.h>
#include <nettle/base16.h>
#include <nettle/nettle-meta.h>
#include <string.h>
#include <strings.h>

#define CKSUM_POLYNOMIAL UINT32_C(0x04c11db7)

bool
read_through(struct comparison *comparison, const struct fsimg_file *file, struct fsimg_range range,
    bool skip_holes, consumer *consume, void *context, struct fsimg_error *err)
{
	uint64_t end = range.offset + range.length;
	struct fsimg_span span;

	for (uint64_t at = range.offset; at < end && fsimg_span_at(file, at, &span);
	     at = span.offset + span.length) {
		uint64_t left =
		    skip_holes && span.kind == FSIMG_SPAN_HOLE ? 0 : min_u64(span.length, end - at);

		for (size_t length; left > 0; at += length, left -= length) {
			length = left < COMPARE_BUFFER_BYTES ? (size_t)left : COMPARE_BUFFER_BYTES;
			if (!fsimg_read(file, comparison->buffer, length, at, NULL, err) ||
			    !consume(context, comparison->buffer, length, at, err))
				return false;
			comparison->bytes_read += length;
			if (!progress_show(NULL,
				&(struct fsimg_progress){
				    "comparing", comparison->bytes_read, 0, true}))
				return fail(err, FSIMG_INTERRUPTED, "interrupted");
		}
	}
	return true;
}

static struct fsimg_range
all_of(const struct fsimg_file *file)
{
	return (struct fsimg_range){0, fsimg_stat(file)->size_bytes};
}

static bool
add_to_fingerprint(
    void *context, const uint8_t *bytes, size_t length, uint64_t offset, struct fsimg_error *err)
{
	(void)err;
	fingerprint_add(context, bytes, length, offset);
	return true;
}

bool
fingerprint_file(struct comparison *comparison, const struct fsimg_file *file, uint64_t length,
    struct fingerprinter *printer, struct fsimg_error *err)
{
	return read_through(comparison, file, (struct fsimg_range){0, length}, true,
	    add_to_fingerprint, printer, err);
}

static bool
take_fingerprint(struct comparison *comparison, const struct fsimg_file *file,
    struct expected_content *content, struct fsimg_error *err)
{
	struct fingerprinter printer;

	fingerprint_start(&printer);
	if (!fingerprint_file(comparison, file, fsimg_stat(file)->size_bytes, &printer, err))
		return false;
	fingerprint_end(&printer, content->fingerprint);
	content->twin_ino = 0;
	return true;
}

/* A twin is some other file if, say, the source links to a name that the volume has copied. */
static bool
compare_bytes(struct comparison *comparison, const struct fsimg_file *file,
    struct expected_content expected, struct fsimg_error *err)
{
	struct expected_content actual;

	if (expected.twin_ino == fsimg_stat(file)->ino)
		return true;
	if (expected.twin_ino != 0) {
		struct fsimg_file *twin =
		    fsimg_file_open_inode(comparison->volume, expected.twin_ino, err);
		bool ok = twin != NULL && take_fingerprint(comparison, twin, &expected, err);

		fsimg_file_close(twin);
		if (!ok)
			return false;
	}
	if (!take_fingerprint(comparison, file, &actual, err))
		return false;
	if (memcmp(actual.fingerprint, expected.fingerprint, FINGERPRINT_BYTES) != 0)
		differs(comparison, "different-content", "has other content than in the source");
	return true;
}

struct hashing {
	const struct nettle_hash *hash;
	void *state;
};

static bool
add_to_hash(
    void *context, const uint8_t *bytes, size_t length, uint64_t offset, struct fsimg_error *err)
{
	const struct hashing *hashing = context;

	(void)offset;
	(void)err;
	hashing->hash->update(hashing->state, length, bytes);
	return true;
}

static bool
compare_digest(struct comparison *comparison, const struct fsimg_file *file,
    const struct nettle_hash *hash, const char *expected, struct fsimg_error *err)
{
	struct hashing hashing = {hash, xcalloc(1, hash->context_size)};
	uint8_t digest[SHA512_DIGEST_SIZE];
	char actual[BASE16_ENCODE_LENGTH(SHA512_DIGEST_SIZE) + 1] = "";

	hash->init(hashing.state);

	bool ok = read_through(comparison, file, all_of(file), false, add_to_hash, &hashing, err);

	hash->digest(hashing.state, hash->digest_size, digest);
	free(hashing.state);
	base16_encode_update(actual, hash->digest_size, digest);
	if (ok && strcasecmp(actual, expected) != 0)
		differs(comparison, "different-content", "%s is %s, but %s in the source",
		    hash->name, actual, expected);
	return ok;
}

static bool
add_to_cksum(
    void *context, const uint8_t *bytes, size_t length, uint64_t offset, struct fsimg_error *err)
{
	uint32_t crc = *(uint32_t *)context;

	(void)offset;
	(void)err;
	for (size_t i = 0; i < length; i++) {
		crc ^= (uint32_t)bytes[i] << 24;
		for (int bit = 0; bit < CHAR_BIT; bit++)
			crc = crc << 1 ^ (crc >> 31) * CKSUM_POLYNOMIAL;
	}
	*(uint32_t *)context = crc;
	return true;
}

/* That of cksum(1): the bytes, then their count from its low end, and the result inverted. */
static bool
compare_cksum(struct comparison *comparison, const struct fsimg_file *file, uint64_t expected,
    struct fsimg_error *err)
{
	uint32_t crc = 0;

	if (!read_through(comparison, file, all_of(file), false, add_to_cksum, &crc, err))
		return false;
	for (uint64_t count = fsimg_stat(file)->size_bytes; count != 0; count >>= CHAR_BIT)
		add_to_cksum(&crc, &(uint8_t){(uint8_t)count}, 1, 0, err);
	crc = ~crc;
	if (crc != expected)
		differs(comparison, "different-content",
		    "cksum is %" PRIu32 ", but %" PRIu64 " in the source", crc, expected);
	return true;
}

bool
compare_content(struct comparison *comparison, const struct fsimg_file *file,
    const struct expected_file *expected, struct fsimg_error *err)
{
	static const struct nettle_hash *const hashes[FSIMG_DIGEST_KINDS] = {&nettle_md5,
	    &nettle_ripemd160, &nettle_sha1, &nettle_sha256, &nettle_sha384, &nettle_sha512};
	const struct fsimg_mtree_keys *keys = expected->keys;

	/* A wrong size has been reported, and may be one that would take years to read. */
	if (expected->has_size && expected->size_bytes != fsimg_stat(file)->size_bytes)
		return true;
	if (expected->has_content && !compare_bytes(comparison, file, expected->content, err))
		return false;
	for (size_t i = 0; keys != NULL && i < FSIMG_DIGEST_KINDS; i++) {
		if (keys->digests[i] != NULL &&
		    !compare_digest(comparison, file, hashes[i], keys->digests[i], err))
			return false;
	}
	return keys == NULL || !keys->has_cksum ||
	    compare_cksum(comparison, file, keys->cksum, err);
}
