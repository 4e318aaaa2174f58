/*
 * The lines of mtree files and of The Sleuth Kit's body files. libarchive has an mtree writer, but
 * it holds the whole tree in memory, and drops the zeros that lead a fraction of a second.
 */
#include "archive/export/exporter.h"
#include "base/memory.h"
#include "common/holes.h"
#include "common/stat_text.h"

#include <inttypes.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A hole takes as long to digest as data does, and a tiny volume can hold terabytes of them. */
#define MAX_DIGESTED_HOLE_BYTES (UINT64_C(4) << 30)

struct digest_text {
	char text[BASE16_ENCODE_LENGTH(SHA256_DIGEST_SIZE) + 1];
};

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
	char *encoded =
	    encode(text, exporter->options.format == FSIMG_EXPORT_MTREE ? " \\#*?[" : "\\|", err);
	bool ok =
	    encoded != NULL && put_text(exporter, before, err) && put_text(exporter, encoded, err);

	free(encoded);
	return ok;
}

/* For numbers and keywords, not for names. */
__attribute__((format(printf, 3, 4))) static bool
put_fields(struct fsimg_exporter *exporter, struct fsimg_error *err, const char *format, ...)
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
    struct digest_text *text, struct fsimg_error *err)
{
	uint64_t size = member->stat->size_bytes;
	uint8_t digest[SHA256_DIGEST_SIZE];
	struct sha256_ctx hash;

	sha256_init(&hash);
	for (uint64_t done = 0; done < size; done += WRITER_BUFFER_BYTES) {
		size_t here =
		    size - done < WRITER_BUFFER_BYTES ? (size_t)(size - done) : WRITER_BUFFER_BYTES;

		if (!reading_bytes(&member->reading, exporter->buffer, here, done, err) ||
		    !writer_advance(exporter, here, err))
			return false;
		sha256_update(&hash, here, (const uint8_t *)exporter->buffer);
	}
	sha256_digest(&hash, sizeof(digest), digest);
	base16_encode_update(text->text, sizeof(digest), digest);
	return true;
}

/* Content that is partly lost or suspect gets no digest, which would vouch for it. */
static bool
put_digest(
    struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err)
{
	const char *known =
	    has_other_names(member->stat) ? hard_links_find(&exporter->seen, member->stat) : NULL;

	struct digest_text digest = {""};

	if (known != NULL)
		return put_fields(exporter, err, " sha256digest=%s", known);
	if (is_mostly_hole(exporter, member)) {
		for (struct fsimg_range data = {0}; reading_next_data(&member->reading, &data);)
			continue;
		writer_omit(exporter, OMIT_DIGEST, member);
		return true;
	}
	if (!digest_content(exporter, member, &digest, err))
		return false;
	if (exporter->summary.losses > member->losses_before)
		return true;
	if (has_other_names(member->stat) &&
	    !hard_links_add(&exporter->seen, member->stat, digest.text, sizeof(digest.text), err))
		return false;
	return put_fields(exporter, err, " sha256digest=%s", digest.text);
}

static bool
put_keys_of_type(
    struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = member->stat;

	if (stat->type == FSIMG_REGULAR)
		return put_fields(exporter, err, " size=%" PRIu64, stat->size_bytes) &&
		    put_digest(exporter, member, err);
	if (type_is_device(stat->type))
		return put_fields(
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
	    put_fields(exporter, err,
		" type=%s mode=%#" PRIo32 " uid=%" PRIu32 " gid=%" PRIu32 " nlink=%" PRIu32
		" time=%" PRId64 ".%09" PRId64,
		type_name(stat->type), stat->permissions, stat->uid, stat->gid, stat->nlink,
		stat->mtime.sec, stat->mtime.nsec) &&
	    put_keys_of_type(exporter, member, err) &&
	    (stat->flags == 0 ||
		put_fields(exporter, err, " flags=%s", format_flags(stat->flags).text)) &&
	    put_text(exporter, "\n", err);
}

/* MD5|name|inode|mode|uid|gid|size|atime|mtime|ctime|birthtime, with 0 for what is not known. */
bool
write_bodyfile_line(
    struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = member->stat;
	struct mode_text mode = format_mode(stat);

	if (stat->type == FSIMG_REGULAR)
		mode.text[0] = 'r';
	return put_encoded(exporter, "0|/", member->name, err) &&
	    (member->target == NULL || put_encoded(exporter, " -> ", member->target, err)) &&
	    put_fields(exporter, err, "|%" PRIu64 "|%c/%s|%" PRIu32 "|%" PRIu32 "|%" PRIu64,
		stat->ino, mode.text[0], mode.text, stat->uid, stat->gid, stat->size_bytes) &&
	    put_fields(exporter, err, "|%" PRId64 "|%" PRId64 "|%" PRId64 "|%" PRId64 "\n",
		stat->atime.sec, stat->mtime.sec, stat->ctime.sec,
		stat->has_birthtime ? stat->birthtime.sec : 0);
}
