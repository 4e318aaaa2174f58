/* Whatever libarchive reads. It is stricter here than in tar: no warning passes. */
#include "archive/source/kinds.h"
#include "archive/stream/pax_global.h"
#include "archive/stream/tar_input.h"
#include "base/memory.h"
#include "os/compat.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#define OCTAL_SIZE_LIMIT ((uint64_t)1 << 33)

struct unpacker {
	struct archive *archive;
	struct archive_entry *member; /* NULL at the end */
	locale_t locale;
	struct tar_input tar;
	struct pax_globals globals;
	uint64_t headers_offset; /* of the member */
	bool is_in_step;         /* libarchive had been lent none of those headers beforehand */
};

static bool
has_magic(const struct chunk *chunk, size_t at, const char *magic)
{
	return chunk->length >= at + strlen(magic) &&
	    memcmp(chunk->bytes + at, magic, strlen(magic)) == 0;
}

/* zip and 7-Zip have the modes, and so the symlinks, in an index at their end. */
static bool
has_index(const struct fsimg_source *source)
{
	return has_magic(&source->head, 0, "PK\3\4") || has_magic(&source->head, 0, "7z\xbc\xaf");
}

static la_ssize_t
on_read(struct archive *archive, void *context, const void **bytes)
{
	struct fsimg_source *source = context;
	size_t length;

	(void)archive;
	return tar_input_lend(&source->unpacker->tar, bytes, &length) ? (la_ssize_t)length
								      : ARCHIVE_FATAL;
}

static la_int64_t
on_seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
	struct fsimg_source *source = context;
	uint64_t target = (uint64_t)offset;
	struct tar_input *tar = &source->unpacker->tar;

	(void)archive;
	if (whence != SEEK_SET)
		target += whence == SEEK_CUR ? tar_input_offset(tar) : input_size(source->input);
	return tar_input_seek(tar, target) ? (la_int64_t)target : ARCHIVE_FATAL;
}

/* Damaged compressed data upsets the parser first, but its checksum gives the true cause. */
static bool
archive_failure(struct fsimg_source *source, struct fsimg_error *err)
{
	struct unpacker *unpacker = source->unpacker;
	const char *reason = archive_error_string(unpacker->archive);
	const void *bytes;

	while (input_is_compressed(source->input) && on_read(NULL, source, &bytes) > 0)
		continue;
	if (unpacker->tar.failure.code == FSIMG_OK)
		return fail(err, FSIMG_INVALID, "the archive is truncated or damaged: %s",
		    reason != NULL ? reason : "it ends too soon");
	*err = unpacker->tar.failure;
	return false;
}

/*
 * libarchive converts names to the locale's character set, and composes their accents. Where it
 * cannot, as in the C locale, it leaves a tar name as it is and warns: that is what we want.
 * Other formats, whose names may be UTF-16, would lose them, and get a UTF-8 locale.
 */
static locale_t
choose_locale(bool is_tar)
{
	locale_t locale = is_tar ? NULL : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

	return locale != NULL ? locale : newlocale(LC_CTYPE_MASK, "C", NULL);
}

static bool
is_tar(struct archive *archive)
{
	return (archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
}

/* In an archive that libarchive does not itself decompress. */
static uint64_t
parsed_offset(const struct unpacker *unpacker)
{
	return (uint64_t)archive_filter_bytes(unpacker->archive, 0) + unpacker->tar.bypassed_bytes;
}

static bool
next_member(struct unpacker *unpacker)
{
	int result = archive_read_next_header(unpacker->archive, &unpacker->member);

	unpacker->tar.keeps_copy = false;
	if (result == ARCHIVE_EOF)
		unpacker->member = NULL;

	/* Of the warnings about a tar member, only that of choose_locale is one of format. */
	if (result == ARCHIVE_WARN)
		return is_tar(unpacker->archive) &&
		    archive_errno(unpacker->archive) == BAD_FORMAT_ERRNO;
	return result == ARCHIVE_OK || result == ARCHIVE_EOF;
}

/*
 * Reads to the very end, so that the checksums are tested. Padding and junk may follow a tar
 * archive, but no further member; and only zeros may follow one that has no members, since an
 * image too starts with zeros.
 */
static bool
read_rest(struct fsimg_source *source, bool only_zeros, struct fsimg_error *err)
{
	struct unpacker *unpacker = source->unpacker;
	struct chunk *chunk = &unpacker->tar.chunk;
	uint64_t end = parsed_offset(unpacker);
	bool inspect = is_tar(unpacker->archive) && archive_filter_count(unpacker->archive) == 1;

	do {
		size_t at = end > chunk->offset ? (size_t)(end - chunk->offset) : 0;

		for (; inspect && at < chunk->length; at += only_zeros ? 1 : TAR_BLOCK_BYTES) {
			if (only_zeros && chunk->bytes[at] != 0)
				return fail(err, FSIMG_NOT_A_VOLUME, "not an archive");
			if (!only_zeros && has_magic(chunk, at + TAR_MAGIC_AT, TAR_MAGIC))
				return fail(err, FSIMG_INVALID,
				    "members follow the archive's end marker: it is damaged, or "
				    "several archives, to be given one by one");
		}
		if (!feed_next(source->feed, chunk, err))
			return false;
	} while (chunk->length > 0);
	return true;
}

/* Behind libarchive's own decompressors we cannot look, but zeros alone compress to little. */
static bool
check_empty(struct fsimg_source *source, struct fsimg_error *err)
{
	if (!is_tar(source->unpacker->archive))
		return true;
	if (archive_filter_count(source->unpacker->archive) > 1 &&
	    input_bytes_read(source->input) > TAR_BLOCK_BYTES)
		return fail(
		    err, FSIMG_INVALID, "not an archive; an image must be decompressed first");
	return read_rest(source, true, err);
}

/* Not mtree, which would read the host's files, nor zip without its index. */
static struct archive *
new_reader(bool only_tar)
{
	static int (*const formats[])(struct archive *) = {archive_read_support_filter_all,
	    archive_read_support_format_7zip, archive_read_support_format_ar,
	    archive_read_support_format_cab, archive_read_support_format_cpio,
	    archive_read_support_format_iso9660, archive_read_support_format_lha,
	    archive_read_support_format_rar, archive_read_support_format_rar5,
	    archive_read_support_format_warc, archive_read_support_format_xar,
	    archive_read_support_format_zip_seekable};
	struct archive *archive = archive_read_new();

	if (archive == NULL)
		return NULL;
	archive_read_support_format_tar(archive);
	for (size_t i = 0; !only_tar && i < sizeof(formats) / sizeof(formats[0]); i++)
		formats[i](archive);
	archive_read_set_read_callback(archive, on_read);
	return archive;
}

static bool
start(struct fsimg_source *source, bool indexed, struct fsimg_error *err)
{
	struct unpacker *unpacker = source->unpacker;

	if (archive_read_open1(unpacker->archive) == ARCHIVE_OK) {
		if (!next_member(unpacker))
			return archive_failure(source, err);
		return unpacker->member != NULL || check_empty(source, err);
	}
	if (indexed || unpacker->tar.failure.code != FSIMG_OK)
		return archive_failure(source, err);
	return fail(err, FSIMG_NOT_A_VOLUME, "not an archive");
}

bool
unpacker_open(struct fsimg_source *source, struct fsimg_error *err)
{
	bool ustar = has_magic(&source->head, TAR_MAGIC_AT, TAR_MAGIC);
	bool indexed = !ustar && has_index(source);

	if (indexed && !input_can_seek(source->input) && !source_make_seekable(source, err))
		return false;

	struct unpacker *unpacker = source->unpacker = allocate(1, sizeof(*unpacker), err);

	if (unpacker == NULL)
		return false;
	unpacker->tar =
	    (struct tar_input){.feed = source->feed, .is_ustar = ustar, .keeps_copy = ustar};
	unpacker->is_in_step = ustar;
	unpacker->globals.attributes.big_endian = source->options.big_endian;
	if ((unpacker->locale = allocated(choose_locale(ustar), err)) == NULL ||
	    (unpacker->archive = allocated(new_reader(ustar), err)) == NULL)
		return false;
	archive_read_set_callback_data(unpacker->archive, source);
	if (!ustar && input_can_seek(source->input))
		archive_read_set_seek_callback(unpacker->archive, on_seek);

	locale_t usual = uselocale(unpacker->locale);
	bool ok = start(source, ustar || indexed, err);

	uselocale(usual);
	return ok;
}

void
unpacker_close(struct unpacker *unpacker)
{
	if (unpacker == NULL)
		return;
	archive_read_free(unpacker->archive);
	if (unpacker->locale != NULL)
		freelocale(unpacker->locale);
	attribute_list_clear(&unpacker->globals.attributes);
	free(unpacker->tar.copy.items);
	free(unpacker);
}

/* Gets ready to copy the headers that libarchive takes next. */
static void
watch_headers(struct unpacker *unpacker)
{
	unpacker->headers_offset = tar_input_offset(&unpacker->tar);
	unpacker->is_in_step = unpacker->tar.keeps_copy =
	    unpacker->tar.is_ustar && parsed_offset(unpacker) == unpacker->headers_offset;
	unpacker->tar.copy.count = 0;
}

static bool
describe(struct fsimg_source *source, struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	struct unpacker *unpacker = source->unpacker;
	struct pax_globals *globals = &unpacker->globals;
	char what[sizeof(globals->unapplied) + sizeof("the global pax record ")];

	if (!unpacker->is_in_step && globals->values.given != 0)
		return fail(err, FSIMG_INVALID,
		    "the archive is damaged: the size of a member is unclear, after %s",
		    source->tidy_path);
	if (!pax_globals_read(globals, unpacker->tar.copy.items, unpacker->tar.copy.count, err))
		return false;
	pax_globals_give_attributes(globals, &source->attributes);
	if (!describe_member(source, unpacker->member, entry, err))
		return false;
	if (HOST_TIME_IS_NARROW && entry->file.mtime.sec < 0 &&
	    (globals->own.given & FSIMG_SET_MTIME) == 0)
		return fail(err, FSIMG_UNSUPPORTED,
		    "%s: this host cannot tell a time after 2038 from one before 1970",
		    entry->file.path);
	pax_values_apply(&globals->values, globals->overridden, &entry->file);
	pax_values_apply(&globals->own, 0, &entry->file);
	if (globals->unapplied[0] == '\0')
		return true;
	snprintf(what, sizeof(what), "the global pax record %s", globals->unapplied);
	globals->unapplied[0] = '\0';
	return source_drop(source, entry->file.path, what, err);
}

/*
 * Never too far, so that the next headers are seen. A sparse file is stored in less than its size.
 */
static uint64_t
member_end(const struct unpacker *unpacker, uint64_t size_bytes)
{
	uint64_t whole = parsed_offset(unpacker) + size_bytes;

	if (!unpacker->is_in_step ||
	    (size_bytes >= OCTAL_SIZE_LIMIT && archive_entry_sparse_count(unpacker->member) == 0))
		return whole;
	return MIN(whole, unpacker->headers_offset + unpacker->globals.stored_bytes);
}

static bool
emit_member(struct fsimg_source *source, struct fsimg_error *err)
{
	struct unpacker *unpacker = source->unpacker;
	struct fsimg_source_entry entry;
	const void *bytes;
	size_t length;
	la_int64_t offset;
	int result = ARCHIVE_EOF;

	if (!describe(source, &entry, err) || !source_emit(source, &entry, err))
		return false;
	unpacker->tar.member_end = member_end(unpacker, entry.file.size_bytes);
	while (entry.has_content &&
	    (result = archive_read_data_block(unpacker->archive, &bytes, &length, &offset)) ==
		ARCHIVE_OK) {
		if (!source_emit_data(source, bytes, length, (uint64_t)offset, err))
			return false;
	}
	return result == ARCHIVE_EOF || archive_failure(source, err) ||
	    fail_within(err, "%s", source->tidy_path);
}

static bool
emit_plain_data(struct fsimg_source *source, uint64_t size_bytes, struct fsimg_error *err)
{
	uint64_t stored_bytes = size_bytes + tar_padding(size_bytes);
	struct chunk piece;

	for (uint64_t at = 0; at < stored_bytes; at += piece.length) {
		if (!tar_input_take(&source->unpacker->tar, stored_bytes - at, &piece, err))
			return fail_within(err, "%s", source->tidy_path);
		if (at < size_bytes &&
		    !source_emit_data(
			source, piece.bytes, MIN(piece.length, size_bytes - at), at, err))
			return false;
	}
	return true;
}

/* The short cut of ustar.h, for as long as it leads on. libarchive never sees these members. */
static bool
emit_plain_members(struct fsimg_source *source, struct fsimg_error *err)
{
	struct unpacker *unpacker = source->unpacker;
	struct fsimg_source_entry entry = {0};
	struct ustar_path path;

	if (!unpacker->tar.is_ustar)
		return true;

	/* Even a directory can have data, which is no header. */
	if (archive_read_data_skip(unpacker->archive) != ARCHIVE_OK)
		return archive_failure(source, err) || fail_within(err, "%s", source->tidy_path);
	if (parsed_offset(unpacker) != tar_input_offset(&unpacker->tar))
		return true;
	while (tar_input_take_plain_header(&unpacker->tar, &entry.file, &path)) {
		entry.has_content = entry.file.type == FSIMG_REGULAR;
		pax_globals_give_attributes(&unpacker->globals, &source->attributes);
		pax_values_apply(&unpacker->globals.values, 0, &entry.file);
		if (!source_emit(source, &entry, err) ||
		    !emit_plain_data(source, entry.file.size_bytes, err))
			return false;
	}
	return true;
}

/* libarchive takes the end of the input for the end of a tar archive. The marker moves it on. */
static bool
saw_end_marker(struct archive *archive)
{
	return archive_filter_bytes(archive, 0) - archive_read_header_position(archive) >=
	    TAR_BLOCK_BYTES;
}

static bool
emit_members(struct fsimg_source *source, struct fsimg_error *err)
{
	struct unpacker *unpacker = source->unpacker;

	while (unpacker->member != NULL) {
		if (!emit_member(source, err) || !emit_plain_members(source, err))
			return false;
		watch_headers(unpacker);
		if (!next_member(unpacker))
			return archive_failure(source, err) ||
			    fail_within(err, "after %s", source->tidy_path);
	}
	if (is_tar(unpacker->archive) && !source->is_vouched_for &&
	    !saw_end_marker(unpacker->archive)) {
		error_set(err, FSIMG_INVALID, "the archive is truncated: it has no end marker");
		return fail_within(err, "after %s", source->tidy_path);
	}
	return read_rest(source, false, err);
}

bool
read_archive(struct fsimg_source *source, struct fsimg_error *err)
{
	struct unpacker *unpacker = source->unpacker;

	if (unpacker->member == NULL)
		return true;
	if (source->options.threads != 1 &&
	    (is_tar(unpacker->archive) || !input_can_seek(source->input)))
		feed_read_ahead(source->feed);

	locale_t usual = uselocale(unpacker->locale);
	bool ok = emit_members(source, err);

	uselocale(usual);
	return ok;
}
