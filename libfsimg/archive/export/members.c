/* The members of pax and cpio archives. */
#include "archive/export/attribute_names.h"
#include "archive/export/exporter.h"
#include "archive/metadata/acl_decode.h"
#include "archive/stream/ustar.h"
#include "base/memory.h"
#include "common/holes.h"
#include "common/stat_text.h"
#include "os/compat.h"

#include <string.h>

/* The numbers in a cpio header have eight hexadecimal digits. */
#define CPIO_LIMIT UINT32_MAX

/* libarchive wants the holes too. It skips them unread, so these pages cost nothing. */
static char zeros[16 << 20];

/* Even so, each piece of a hole is a call. Files of an ordinary size are not counted. */
#define PAX_HOLE_LIMIT_BYTES (UINT64_C(1) << 48)
#define PAX_ORDINARY_BYTES (UINT64_C(4) << 30)

struct extents {
	struct fsimg_range *items;
	size_t count, capacity;
	bool has_holes;
};

/* The caller frees the items, after a failure too. */
static bool
find_extents(const struct tree_member *member, struct extents *extents, struct fsimg_error *err)
{
	uint64_t data_bytes = 0;

	for (struct fsimg_range data = {0}; reading_next_data(&member->reading, &data);) {
		if (!vector_push(extents, data, err))
			return false;
		data_bytes += data.length;
	}
	extents->has_holes = data_bytes < member->stat->size_bytes;
	return true;
}

static bool
put_hole(struct fsimg_exporter *exporter, uint64_t length, struct fsimg_error *err)
{
	for (size_t here; length > 0; length -= here) {
		here = length < sizeof(zeros) ? (size_t)length : sizeof(zeros);
		if (!writer_put(exporter, zeros, here, err) || !writer_advance(exporter, 0, err))
			return false;
	}
	return true;
}

typedef bool data_writer(
    struct fsimg_exporter *exporter, const void *data, size_t length, struct fsimg_error *err);

/* `direct`: `put` will pass these bytes on as they are, with nothing before them. */
static bool
put_data(struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_range data,
    data_writer *put, bool direct, struct fsimg_error *err)
{
	for (uint64_t done = 0; done < data.length;) {
		size_t room = WRITER_BUFFER_BYTES;
		void *buffer =
		    direct ? write_behind_space(exporter->sink, &room) : exporter->buffer;
		size_t here = data.length - done < room ? (size_t)(data.length - done) : room;

		if (!reading_bytes(&member->reading, buffer, here, data.offset + done, err) ||
		    !put(exporter, buffer, here, err) || !writer_advance(exporter, here, err))
			return false;
		done += here;
	}
	return true;
}

static bool
put_content(struct fsimg_exporter *exporter, const struct tree_member *member,
    const struct extents *extents, struct fsimg_error *err)
{
	bool direct = !exporter->is_compressed && !extents->has_holes;
	uint64_t end = 0;

	for (size_t i = 0; i < extents->count; i++) {
		struct fsimg_range data = extents->items[i];

		if (!put_hole(exporter, data.offset - end, err) ||
		    !put_data(exporter, member, data, writer_put, direct, err))
			return false;
		end = data.offset + data.length;
	}

	/* In pax a last hole can be left out, but libarchive writes the map with the first byte. */
	uint64_t last_hole = member->stat->size_bytes - end;

	return put_hole(exporter,
	    exporter->options.format == FSIMG_EXPORT_PAX && last_hole > 0 ? 1 : last_hole, err);
}

/*
 * libarchive takes names to be in the locale's character set. In UTF-8 it keeps their bytes, and
 * marks those that are not UTF-8 as binary, with a warning.
 */
static bool
put_header(struct fsimg_exporter *exporter, struct fsimg_error *err)
{
	bool must_restore = has_encoded_names(exporter->entry);

	if (must_restore && archive_write_finish_entry(exporter->archive) != ARCHIVE_OK)
		return writer_failure(exporter, err);
	exporter->is_holding = must_restore;
	exporter->held.count = 0;

	locale_t before = uselocale(exporter->utf8);
	int result = archive_write_header(exporter->archive, exporter->entry);

	uselocale(before);
	exporter->is_holding = false;
	if (result < ARCHIVE_WARN || exporter->stopped)
		return writer_failure(exporter, err);
	return !must_restore ||
	    writer_bypass(exporter, exporter->held.items,
		restore_names(exporter->held.items, exporter->held.count), err);
}

static bool
put_with_content(struct fsimg_exporter *exporter, const struct tree_member *member,
    const struct extents *extents, struct fsimg_error *err)
{
	la_int64_t size = (la_int64_t)member->stat->size_bytes;

	archive_entry_set_size(exporter->entry, size);
	if (extents->has_holes && exporter->options.format == FSIMG_EXPORT_CPIO) {
		writer_omit(exporter, OMIT_HOLES, member);
	} else if (extents->has_holes) {
		for (size_t i = 0; i < extents->count; i++)
			archive_entry_sparse_add_entry(exporter->entry,
			    (la_int64_t)extents->items[i].offset,
			    (la_int64_t)extents->items[i].length);
		archive_entry_sparse_add_entry(exporter->entry, size, 0);
	}
	return put_header(exporter, err) && put_content(exporter, member, extents, err);
}

static time_t
host_seconds(struct fsimg_exporter *exporter, const struct tree_member *member, int64_t seconds)
{
	if (host_time_fits(seconds))
		return (time_t)seconds;
	writer_omit(exporter, OMIT_HOST_TIME, member);
	return seconds < 0 ? INT32_MIN : INT32_MAX;
}

static struct archive_entry *
describe(struct fsimg_exporter *exporter, const struct tree_member *member)
{
	const struct fsimg_stat *stat = member->stat;
	struct archive_entry *entry = archive_entry_clear(exporter->entry);

	archive_entry_copy_pathname(entry, *member->name == '\0' ? "." : member->name);
	archive_entry_set_mode(entry, (mode_t)stat_mode(stat));
	archive_entry_set_uid(entry, stat->uid);
	archive_entry_set_gid(entry, stat->gid);
	archive_entry_set_size(entry, 0);
	archive_entry_set_mtime(
	    entry, host_seconds(exporter, member, stat->mtime.sec), stat->mtime.nsec);
	if (type_is_device(stat->type)) {
		archive_entry_set_rdevmajor(entry, stat->major);
		archive_entry_set_rdevminor(entry, stat->minor);
	}
	if (member->target != NULL)
		archive_entry_copy_symlink(entry, member->target);
	return entry;
}

/* Gives the name under which this file is in the archive already, or NULL. */
static bool
find_earlier_name(struct fsimg_exporter *exporter, const struct tree_member *member,
    const char **name, struct fsimg_error *err)
{
	*name = NULL;
	if (!has_other_names(member->stat))
		return true;

	const char *known = hard_links_find(&exporter->seen, member->stat);

	if (known == NULL)
		return hard_links_add(
		    &exporter->seen, member->stat, member->name, strlen(member->name) + 1, err);

	/* Unpacking a link to itself would destroy the file. */
	if (strcmp(known, member->name) != 0)
		*name = known;
	return true;
}

/* If not, the file is reported as lost. In pax, a hole at the end costs nothing. */
static bool
holes_fit(struct fsimg_exporter *exporter, const struct tree_member *member)
{
	struct fsimg_error why;
	const struct fsimg_stat *stat = member->stat;
	bool is_pax = exporter->options.format == FSIMG_EXPORT_PAX;

	if (stat->type != FSIMG_REGULAR || (is_pax && stat->size_bytes <= PAX_ORDINARY_BYTES) ||
	    (has_other_names(stat) && hard_links_find(&exporter->seen, stat) != NULL))
		return true;

	struct fsimg_span hole = hole_past_limit(member->reading.file,
	    is_pax ? PAX_HOLE_LIMIT_BYTES : zeros_limit_bytes(exporter->volume),
	    &exporter->hole_bytes);

	if (hole.length == 0 || (is_pax && hole.offset + hole.length == stat->size_bytes))
		return true;
	error_set_advising(
	    &why, FSIMG_DAMAGED, FSIMG_ADVISE_EXTRACT, "its holes are too large for this archive");
	return !reading_lose(&member->reading, NULL, &why);
}

static bool
add_attribute(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	(void)err;
	if (!acl_decode(attribute, context))
		archive_entry_xattr_add_entry(context, archived_name(attribute).text,
		    attribute->value, attribute->value_bytes);
	return true;
}

/* `original` is the name that this one is a hard link to, or NULL. */
static bool
put_pax_member(struct fsimg_exporter *exporter, const struct tree_member *member,
    const char *original, const struct extents *extents, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = member->stat;
	struct archive_entry *entry = describe(exporter, member);

	archive_entry_set_atime(
	    entry, host_seconds(exporter, member, stat->atime.sec), stat->atime.nsec);
	archive_entry_set_ctime(
	    entry, host_seconds(exporter, member, stat->ctime.sec), stat->ctime.nsec);
	if (stat->flags != 0)
		archive_entry_copy_fflags_text(entry, format_flags(stat->flags).text);
	if (!reading_attributes(&member->reading, add_attribute, entry, err))
		return false;
	if (original != NULL) {
		archive_entry_copy_symlink(entry, NULL);
		archive_entry_copy_hardlink(entry, original);
	}
	if (original == NULL && stat->type == FSIMG_REGULAR)
		return put_with_content(exporter, member, extents, err);
	return put_header(exporter, err);
}

/* The short cut of ustar.h, once libarchive has padded the member before. */
static bool
put_plain_member(struct fsimg_exporter *exporter, const struct tree_member *member,
    const uint8_t *headers, struct fsimg_error *err)
{
	struct fsimg_range data = {
	    0, member->stat->type == FSIMG_REGULAR ? member->stat->size_bytes : 0};

	if (archive_write_finish_entry(exporter->archive) != ARCHIVE_OK)
		return writer_failure(exporter, err);
	return writer_bypass(exporter, headers, PAX_HEADERS_BYTES, err) &&
	    put_data(exporter, member, data, writer_bypass, !exporter->is_compressed, err) &&
	    writer_bypass(exporter, zeros, tar_padding(data.length), err);
}

bool
write_pax_member(
    struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = member->stat;

	if (stat->type == FSIMG_SOCKET || (member->target != NULL && *member->target == '\0')) {
		writer_omit(
		    exporter, stat->type == FSIMG_SOCKET ? OMIT_SOCKET : OMIT_EMPTY_LINK, member);
		return true;
	}
	if (!holes_fit(exporter, member))
		return true;

	const char *original;
	struct extents extents = {0};

	if (!find_earlier_name(exporter, member, &original, err) ||
	    (original == NULL && stat->type == FSIMG_REGULAR &&
		!find_extents(member, &extents, err))) {
		free(extents.items);
		return false;
	}

	uint8_t headers[PAX_HEADERS_BYTES];
	bool is_plain =
	    original == NULL && !extents.has_holes && pax_encode(member->name, stat, headers);
	bool ok = is_plain ? put_plain_member(exporter, member, headers, err)
			   : put_pax_member(exporter, member, original, &extents, err);

	free(extents.items);
	return ok;
}

static void
fit_into_cpio(struct fsimg_exporter *exporter, const struct tree_member *member)
{
	const struct fsimg_stat *stat = member->stat;

	if (stat->flags != 0)
		writer_omit(exporter, OMIT_FLAGS, member);
	if (stat->attribute_bytes != 0)
		writer_omit(exporter, OMIT_ATTRIBUTES, member);
	if (stat->mtime.nsec != 0)
		writer_omit(exporter, OMIT_NANOSECONDS, member);
	if (stat->mtime.sec < 0 || stat->mtime.sec > CPIO_LIMIT) {
		writer_omit(exporter, OMIT_TIME, member);
		archive_entry_set_mtime(exporter->entry,
		    host_seconds(exporter, member, stat->mtime.sec < 0 ? 0 : CPIO_LIMIT), 0);
	}
}

/* Readers link the members that share a device and an inode number. The first has the content. */
bool
write_cpio_member(
    struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = member->stat;

	if (stat->type == FSIMG_REGULAR && stat->size_bytes > CPIO_LIMIT) {
		writer_omit(exporter, OMIT_HUGE_FILE, member);
		return true;
	}
	if (!holes_fit(exporter, member))
		return true;

	struct archive_entry *entry = describe(exporter, member);
	const char *original = NULL;

	archive_entry_set_ino64(entry, (la_int64_t)(stat->ino & CPIO_LIMIT));
	archive_entry_set_devmajor(entry, (stat->ino >> 32) + (exporter->ended_volumes << 20));
	archive_entry_set_devminor(entry, stat->generation & CPIO_LIMIT);
	archive_entry_set_nlink(entry, stat->nlink > 0 ? stat->nlink : 1);
	fit_into_cpio(exporter, member);
	if (stat->type == FSIMG_REGULAR && !find_earlier_name(exporter, member, &original, err))
		return false;
	if (stat->type != FSIMG_REGULAR || original != NULL)
		return put_header(exporter, err);

	struct extents extents = {0};
	bool ok = find_extents(member, &extents, err) &&
	    put_with_content(exporter, member, &extents, err);

	free(extents.items);
	return ok;
}
