/*
 * The lines of mtree files, and the digests of all listings. libarchive has an mtree writer, but it
 * holds the whole tree in memory, and drops the zeros that lead a fraction of a second.
 */
#include "archive/export/exporter.h"
#include "base/memory.h"
#include "common/holes.h"
#include "common/stat_text.h"

#include <inttypes.h>
#include <nettle/base16.h>
#include <nettle/md5.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha2.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A hole takes as long to digest as data does, and a tiny volume can hold terabytes of them. */
#define MAX_DIGESTED_HOLE_BYTES (UINT64_C(4) << 30)

/* Writes \ooo for each byte in `special`, and for each that is not printable ASCII. */
static char *
encode(const char *text, const char *special, struct fsimg_error *err)
{
	char *encoded = allocate(strlen(text) + 1, sizeof("\\ooo") - 1, err), *to = encoded;

	for (; encoded != NULL && *text != '\0'; text++) {
		if (*text >= ' ' && *text <= '~' && strchr(special, *text) == NULL)
			*to++ = *text;
		else
			to += snprintf(to, sizeof("\\ooo"), "\\%03o", (unsigned char)*text);
	}
	return encoded;
}

static bool
put_text(struct fsimg_exporter *exporter, const char *text, struct fsimg_error *err)
{
	return writer_put(exporter, text, strlen(text), err);
}

static bool
put_encoded(
    struct fsimg_exporter *exporter, const char *before, const char *text, struct fsimg_error *err)
{
	char *encoded = encode(text, " \\#*?[", err);
	bool ok =
	    encoded != NULL && put_text(exporter, before, err) && put_text(exporter, encoded, err);

	free(encoded);
	return ok;
}

bool
writer_put_fields(struct fsimg_exporter *exporter, struct fsimg_error *err, const char *format, ...)
{
	char text[2 * sizeof(struct flags_text)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return put_text(exporter, text, err);
}

static bool
is_mostly_hole(struct fsimg_exporter *exporter, const struct tree_member *member)
{
	uint64_t limit = zeros_limit_bytes(exporter->volume);

	if (limit - exporter->hole_bytes > MAX_DIGESTED_HOLE_BYTES)
		limit = exporter->hole_bytes + MAX_DIGESTED_HOLE_BYTES;
	return hole_past_limit(member->reading.file, limit, &exporter->hole_bytes).length != 0;
}

static bool
digest_content(struct fsimg_exporter *exporter, const struct tree_member *member,
    const struct nettle_hash *kind, struct digest_text *text, struct fsimg_error *err)
{
	uint64_t size = member->stat->size_bytes;
	uint8_t digest[SHA256_DIGEST_SIZE];
	union {
		struct sha256_ctx sha256;
		struct md5_ctx md5;
	} hash;

	kind->init(&hash);
	for (uint64_t done = 0; done < size; done += WRITER_BUFFER_BYTES) {
		size_t here =
		    size - done < WRITER_BUFFER_BYTES ? (size_t)(size - done) : WRITER_BUFFER_BYTES;

		if (!reading_bytes(&member->reading, exporter->buffer, here, done, err) ||
		    !writer_advance(exporter, here, err))
			return false;
		kind->update(&hash, here, (const uint8_t *)exporter->buffer);
	}
	kind->digest(&hash, kind->digest_size, digest);
	base16_encode_update(text->text, kind->digest_size, digest);
	return true;
}

bool
member_digest(struct fsimg_exporter *exporter, const struct tree_member *member,
    const struct nettle_hash *kind, struct digest_text *digest, struct fsimg_error *err)
{
	const char *known =
	    has_other_names(member->stat) ? hard_links_find(&exporter->seen, member->stat) : NULL;

	*digest = (struct digest_text){""};
	if (known != NULL) {
		memcpy(digest->text, known, sizeof(digest->text));
		return true;
	}
	if (is_mostly_hole(exporter, member)) {
		for (struct fsimg_range data = {0}; reading_next_data(&member->reading, &data);)
			continue;
		writer_omit(exporter, OMIT_DIGEST, member);
		return true;
	}
	if (!digest_content(exporter, member, kind, digest, err))
		return false;
	if (exporter->summary.losses > member->losses_before)
		*digest->text = '\0';
	return *digest->text == '\0' || !has_other_names(member->stat) ||
	    hard_links_add(&exporter->seen, member->stat, digest->text, sizeof(digest->text), err);
}

static bool
put_digest(
    struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err)
{
	struct digest_text digest;

	return member_digest(exporter, member, &nettle_sha256, &digest, err) &&
	    (*digest.text == '\0' ||
		writer_put_fields(exporter, err, " sha256digest=%s", digest.text));
}

static bool
put_keys_of_type(
    struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = member->stat;

	if (stat->type == FSIMG_REGULAR)
		return writer_put_fields(exporter, err, " size=%" PRIu64, stat->size_bytes) &&
		    (fsimg_is_snapshot(member->reading.file) || put_digest(exporter, member, err));
	if (type_is_device(stat->type))
		return writer_put_fields(
		    exporter, err, " device=netbsd,%" PRIu32 ",%" PRIu32, stat->major, stat->minor);
	return member->target == NULL || put_encoded(exporter, " link=", member->target, err);
}

bool
write_mtree_line(
    struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = member->stat;

	if (stat->attribute_bytes != 0)
		writer_omit(exporter, OMIT_ATTRIBUTES, member);
	return put_encoded(exporter, *member->name == '\0' ? "." : "./", member->name, err) &&
	    writer_put_fields(exporter, err,
		" type=%s mode=%#" PRIo32 " uid=%" PRIu32 " gid=%" PRIu32 " nlink=%" PRIu32
		" time=%" PRId64 ".%09" PRId64,
		type_name(stat->type), stat->permissions, stat->uid, stat->gid, stat->nlink,
		stat->mtime.sec, stat->mtime.nsec) &&
	    put_keys_of_type(exporter, member, err) &&
	    (stat->flags == 0 ||
		writer_put_fields(exporter, err, " flags=%s", format_flags(stat->flags).text)) &&
	    put_text(exporter, "\n", err);
}
