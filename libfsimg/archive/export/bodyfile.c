/* The lines of The Sleuth Kit's body files, from which mactime makes a timeline. */
#include "archive/export/exporter.h"
#include "common/stat_text.h"
#include "common/utf8.h"

#include <ctype.h>
#include <inttypes.h>
#include <nettle/nettle-meta.h>
#include <string.h>

/* Controls, and the marks that break a line or turn the direction of its text. */
static bool
acts_on_a_terminal(const unsigned char *c)
{
	if (c[0] == 0xe2)
		return (c[1] == 0x80 &&
			   (c[2] == 0x8e || c[2] == 0x8f || (c[2] >= 0xa8 && c[2] <= 0xae))) ||
		    (c[1] == 0x81 && c[2] >= 0xa6 && c[2] <= 0xa9);
	return c[0] < ' ' || c[0] == 0x7f || (c[0] == 0xc2 && c[1] < 0xa0);
}

/* How many bytes may stand as they are. mactime takes %XX for the byte with that number. */
static size_t
plain_bytes(const char *text, size_t length)
{
	size_t at = 0;

	for (size_t step; at < length; at += step) {
		const unsigned char *c = (const unsigned char *)text + at;

		step = utf8_length(text + at, length - at);
		if (step == 0 || acts_on_a_terminal(c) || *c == '\\' || *c == '|' ||
		    (*c == '%' && isxdigit(c[1]) && isxdigit(c[2])))
			break;
	}
	return at;
}

static bool
put_name(struct fsimg_exporter *exporter, const char *text, size_t length, struct fsimg_error *err)
{
	for (size_t at = 0; at < length; at++) {
		size_t plain = plain_bytes(text + at, length - at);

		if (!writer_put(exporter, text + at, plain, err))
			return false;
		at += plain;
		if (at < length &&
		    !(text[at] == '%'
			    ? writer_put_fields(exporter, err, "%%25")
			    : writer_put_fields(exporter, err, "\\%03o", (unsigned char)text[at])))
			return false;
	}
	return true;
}

static bool
put_path(struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err)
{
	const char *prefix = exporter->options.prefix == NULL ? "" : exporter->options.prefix;
	size_t length = strlen(prefix);

	while (length > 0 && prefix[length - 1] == '/')
		length--;
	return put_name(exporter, prefix, length, err) && writer_put_fields(exporter, err, "/") &&
	    put_name(exporter, member->name, strlen(member->name), err) &&
	    (member->target == NULL ||
		(writer_put_fields(exporter, err, " -> ") &&
		    put_name(exporter, member->target, strlen(member->target), err)));
}

/*
 * MD5|name|inode|mode|uid|gid|size|atime|mtime|ctime|birthtime, with 0 for what is not known. The
 * mode has the type twice: from the name, and from the inode.
 */
static bool
put_line(struct fsimg_exporter *exporter, const struct tree_member *member,
    const struct fsimg_deleted *deleted, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = member->stat;
	struct mode_text mode = format_mode(stat);
	struct digest_text digest = {""};
	const char *mark = "";

	if (stat->type == FSIMG_REGULAR || stat->type == FSIMG_UNKNOWN)
		mode.text[0] = stat->type == FSIMG_REGULAR ? 'r' : '-';

	char type = mode.text[0];

	if (deleted != NULL) {
		mark = deleted->still_linked || (deleted->name_only && deleted->inode_reused)
		    ? " (deleted-realloc)"
		    : " (deleted)";
		if (deleted->name_only)
			mode.text[0] = '-';
	}
	if (exporter->options.md5 && stat->type == FSIMG_REGULAR &&
	    !fsimg_is_snapshot(member->reading.file) &&
	    (deleted == NULL || deleted->survival == FSIMG_WHOLE) &&
	    !member_digest(exporter, member, &nettle_md5, &digest, err))
		return false;
	return writer_put_fields(exporter, err, "%s|", *digest.text == '\0' ? "0" : digest.text) &&
	    put_path(exporter, member, err) &&
	    writer_put_fields(exporter, err,
		"%s|%" PRIu64 "|%c/%s|%" PRIu32 "|%" PRIu32 "|%" PRIu64, mark, stat->ino, type,
		mode.text, stat->uid, stat->gid, stat->size_bytes) &&
	    writer_put_fields(exporter, err, "|%" PRId64 "|%" PRId64 "|%" PRId64 "|%" PRId64 "\n",
		stat->atime.sec, stat->mtime.sec, stat->ctime.sec,
		stat->has_birthtime ? stat->birthtime.sec : 0);
}

bool
write_bodyfile_line(
    struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err)
{
	return put_line(exporter, member, NULL, err);
}

bool
fsimg_export_deleted(struct fsimg_exporter *exporter, struct fsimg_volume *volume,
    const struct fsimg_deleted *deleted, struct fsimg_error *err)
{
	if (exporter->options.format != FSIMG_EXPORT_BODYFILE || exporter->sink == NULL)
		return fsimg_export_file(
		    exporter, volume, deleted->unique_path, deleted->file, err);

	struct tree_member member = {.reading = {deleted->path, deleted->file, &exporter->losses},
	    .stat = fsimg_stat(deleted->file),
	    .name = deleted->path + strspn(deleted->path, "/"),
	    .losses_before = exporter->summary.losses};
	char *target = member.stat->type == FSIMG_SYMLINK && deleted->survival == FSIMG_WHOLE
	    ? fsimg_readlink(deleted->file, err)
	    : NULL;

	member.target = target;
	exporter->volume = volume;

	bool ok = writer_advance(exporter, 0, err) && put_line(exporter, &member, deleted, err);

	free(target);
	return ok;
}
