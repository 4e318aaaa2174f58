#include "archive/export/exporter.h"
#include "cli/fail.h"
#include "cli/xalloc.h"
#include "output/message.h"
#include "output/progress.h"

#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define MTREE_SIGNATURE "#mtree\n"

static const char *const format_names[] = {"pax", "cpio", "mtree", "bodyfile", NULL};

const struct option_spec archive_option = {.name = "output",
    .letter = 'o',
    .type = OPTION_TEXT,
    .value_name = "FILE",
    .help = "write to FILE, compressed as its suffix says"};
const struct option_spec archive_format_option = {.name = "format",
    .type = OPTION_CHOICE,
    .value_name = "FORMAT",
    .help = "pax (the default), cpio, mtree or bodyfile",
    .choices = format_names};

static const struct compression {
	const char *suffix;
	int (*add_filter)(struct archive *archive);
} compressions[] = {
    {"gz", archive_write_add_filter_gzip},
    {"tgz", archive_write_add_filter_gzip},
    {"bz2", archive_write_add_filter_bzip2},
    {"tbz", archive_write_add_filter_bzip2},
    {"tbz2", archive_write_add_filter_bzip2},
    {"xz", archive_write_add_filter_xz},
    {"txz", archive_write_add_filter_xz},
    {"zst", archive_write_add_filter_zstd},
    {"tzst", archive_write_add_filter_zstd},
    {"lz4", archive_write_add_filter_lz4},
    {"lz", archive_write_add_filter_lzip},
    {"lzma", archive_write_add_filter_lzma},
    {NULL, NULL},
};

/* A file that is left out is named at once. The rest is summed up at the end. */
static const struct {
	const char *what;
	bool whole_file;
} omissions[OMISSION_KINDS] = {
    [OMIT_SOCKET] = {"a socket; cpio can", true},
    [OMIT_EMPTY_LINK] = {"a symlink with an empty target; cpio can", true},
    [OMIT_HUGE_FILE] = {"a file of 4 GiB or more; pax can", true},
    [OMIT_FLAGS] = {"file flags", false},
    [OMIT_ATTRIBUTES] = {"extended attributes or ACLs", false},
    [OMIT_TIME] = {"times before 1970 or after 2106", false},
    [OMIT_NANOSECONDS] = {"fractions of a second", false},
    [OMIT_HOLES] = {"holes, which became zeros", false},
    [OMIT_DIGEST] = {"a digest over more than 4 GiB of holes", false},
};

static bool
has_suffix(const char *path, size_t length, const char *suffix)
{
	size_t bytes = strlen(suffix);

	return length > bytes && path[length - bytes - 1] == '.' &&
	    strncasecmp(path + length - bytes, suffix, bytes) == 0;
}

static const struct compression *
compression_of(const char *path)
{
	const struct compression *compression = compressions;

	while (compression->suffix != NULL && !has_suffix(path, strlen(path), compression->suffix))
		compression++;
	return compression;
}

static enum tree_format
format_of(const char *path)
{
	const char *compressed = compression_of(path)->suffix;
	size_t length = strlen(path) - (compressed == NULL ? 0 : strlen(compressed) + 1);

	for (unsigned format = 0; format_names[format] != NULL; format++) {
		if (has_suffix(path, length, format_names[format]))
			return format;
	}
	return TREE_PAX;
}

static bool
promises_another_format(const char *path)
{
	for (const char *const *suffix = CHOICES("zip", "7z", "rar", "iso", "Z"); *suffix != NULL;
	     suffix++) {
		if (has_suffix(path, strlen(path), *suffix))
			return true;
	}
	return false;
}

static bool
pass_on(struct tree_writer *writer, const void *data, size_t length)
{
	writer->stopped = writer->stopped || !sink_write(writer->sink, data, length, &writer->why);
	return !writer->stopped;
}

static la_ssize_t
on_write(struct archive *archive, void *context, const void *data, size_t length)
{
	if (pass_on(context, data, length))
		return (la_ssize_t)length;
	archive_set_error(archive, EIO, "the output has stopped");
	return -1;
}

bool
writer_failure(const struct tree_writer *writer, struct fsimg_error *err)
{
	const char *cause = archive_error_string(writer->archive);

	if (!writer->stopped)
		return failure(err, FSIMG_IO, "cannot write to %s: %s", writer->out.name,
		    cause == NULL ? "libarchive gives no reason" : cause);
	*err = writer->why;
	return false;
}

bool
writer_put(struct tree_writer *writer, const void *data, size_t length, struct fsimg_error *err)
{
	return archive_write_data(writer->archive, data, length) == (la_ssize_t)length ||
	    writer_failure(writer, err);
}

bool
writer_bypass(struct tree_writer *writer, const void *data, size_t length, struct fsimg_error *err)
{
	return pass_on(writer, data, length) || writer_failure(writer, err);
}

bool
writer_advance(struct tree_writer *writer, uint64_t bytes, struct fsimg_error *err)
{
	writer->done_bytes += bytes;
	return progress_show(
		   NULL, &(struct fsimg_progress){"exporting", writer->done_bytes, 0, true}) ||
	    failure(err, FSIMG_INTERRUPTED, "interrupted");
}

void
writer_omit(struct tree_writer *writer, enum omission omission, const struct tree_member *member)
{
	if (writer->omitted[omission].count++ == 0)
		writer->omitted[omission].first_path = xstrdup(member->reading.path);
	if (omissions[omission].whole_file)
		say("%s: %s: left out: %s cannot hold %s", writer->image->path,
		    member->reading.path, format_names[writer->format], omissions[omission].what);
}

static void
sum_up_omissions(const struct tree_writer *writer)
{
	for (size_t kind = 0; kind < OMISSION_KINDS; kind++) {
		uint64_t count = writer->omitted[kind].count;

		if (count == 0 || omissions[kind].whole_file)
			continue;
		say("%s: this %s output lacks %s: %" PRIu64 " %s %s", writer->image->path,
		    format_names[writer->format], omissions[kind].what, count,
		    count == 1 ? "file," : "files, the first", writer->omitted[kind].first_path);
	}
}

static bool
choose_format(struct tree_writer *writer)
{
	struct archive *archive = writer->archive;

	if (writer->format == TREE_CPIO)
		return archive_write_set_format_cpio_newc(archive) == ARCHIVE_OK;
	if (writer->format != TREE_PAX)
		return archive_write_set_format_raw(archive) == ARCHIVE_OK;

	/* GNU tar and bsdtar both read this form of attributes, and neither warns of it. */
	return archive_write_set_format_pax(archive) == ARCHIVE_OK &&
	    archive_write_set_format_option(archive, "pax", "xattrheader", "SCHILY") == ARCHIVE_OK;
}

static bool
start(struct tree_writer *writer, const struct compression *compression, struct fsimg_error *err)
{
	struct archive *archive = writer->archive;

	writer->compressed = compression->add_filter != NULL;
	if (!choose_format(writer) ||
	    (writer->compressed && compression->add_filter(archive) < ARCHIVE_WARN))
		return writer_failure(writer, err);

	/* So that one tree always gives the same bytes. */
	if (compression->add_filter == archive_write_add_filter_gzip)
		archive_write_set_filter_option(archive, "gzip", "timestamp", NULL);
	archive_write_set_bytes_per_block(archive, 0);
	if (archive_write_open(archive, writer, NULL, on_write, NULL) != ARCHIVE_OK)
		return writer_failure(writer, err);
	if (writer->format == TREE_PAX || writer->format == TREE_CPIO)
		return true;

	/* To libarchive, which only compresses it, a listing is the content of a single file. */
	archive_entry_set_filetype(writer->entry, AE_IFREG);
	if (archive_write_header(archive, writer->entry) != ARCHIVE_OK)
		return writer_failure(writer, err);
	return writer->format != TREE_MTREE ||
	    writer_put(writer, MTREE_SIGNATURE, strlen(MTREE_SIGNATURE), err);
}

static bool
open_output(
    struct tree_writer *writer, const struct invocation *inv, const char *path, enum status *status)
{
	struct fsimg_error err;

	if (promises_another_format(path)) {
		*status = usage_error(inv->command,
		    "%s would not be what its name says; try a name that ends in .tar.gz", path);
		return false;
	}
	if (!outfile_open(&writer->out, path, writer->image->path, &err)) {
		*status = image_failure(writer->image, &err);
		return false;
	}
	if (writer->format == TREE_MTREE || writer->format == TREE_BODYFILE ||
	    !isatty(writer->out.fd))
		return true;
	outfile_discard(&writer->out);
	*status = usage_error(
	    inv->command, "an archive does not belong on a terminal: give -o FILE, or a pipe");
	return false;
}

struct tree_writer *
tree_writer_open(struct image *image, const struct invocation *inv, enum status *status)
{
	const char *path = given(inv, &archive_option) ? option_text(inv, &archive_option) : "-";
	struct tree_writer *writer = xcalloc(1, sizeof(*writer));
	struct fsimg_error err;

	writer->image = image;
	writer->format =
	    (enum tree_format)option_number(inv, &archive_format_option, format_of(path));
	if (!open_output(writer, inv, path, status)) {
		free(writer);
		return NULL;
	}
	writer->sink = sink_open(&writer->out);
	writer->archive = xcheck(archive_write_new());
	writer->entry = xcheck(archive_entry_new());
	writer->buffer = xcalloc(1, WRITER_BUFFER_BYTES);
	writer->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	if (writer->utf8 == (locale_t)0)
		writer->utf8 = xcheck(newlocale(LC_CTYPE_MASK, "C", (locale_t)0));
	if (start(writer, compression_of(path), &err))
		return writer;
	*status = tree_writer_close(writer, image_failure(image, &err));
	return NULL;
}

bool
tree_writer_add(struct tree_writer *writer, const char *path, const struct fsimg_file *file,
    struct fsimg_error *err)
{
	static member_writer *const writers[] = {
	    write_pax_member, write_cpio_member, write_mtree_line, write_bodyfile_line};
	struct tree_member member = {
	    {path, file, &writer->image->losses}, fsimg_stat(file), path + strspn(path, "/"), NULL};
	char *target = NULL;

	if (member.stat->type == FSIMG_SYMLINK &&
	    (member.target = target = fsimg_readlink(file, err)) == NULL)
		return reading_lose(&member.reading, NULL, err);

	bool ok = writer_advance(writer, 0, err) && writers[writer->format](writer, &member, err);

	free(target);
	return ok;
}

static bool
add_entry(void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	return tree_writer_add(context, entry->path, entry->file, err);
}

bool
tree_writer_add_tree(struct tree_writer *writer, const char *path, const struct fsimg_file *top,
    struct fsimg_error *err)
{
	return fsimg_walk(top, path, add_entry, writer, &writer->image->losses, err);
}

static enum status
finish(struct tree_writer *writer, enum status status)
{
	bool wanted = status <= STATUS_DAMAGED;
	struct fsimg_error err;

	/* An archive that was cut short must not get the trailer that would make it look whole. */
	writer->stopped |= !wanted;

	bool ok = (archive_write_close(writer->archive) == ARCHIVE_OK && !writer->stopped) ||
	    writer_failure(writer, &err);

	ok = sink_close(writer->sink, &err) && ok;
	if (ok)
		ok = outfile_commit(&writer->out, &err);
	else
		outfile_discard(&writer->out);
	if (!ok)
		return wanted ? image_failure(writer->image, &err) : status;
	sum_up_omissions(writer);
	return writer->omitted[OMIT_HUGE_FILE].count > 0 ? STATUS_DAMAGED : status;
}

enum status
tree_writer_close(struct tree_writer *writer, enum status status)
{
	status = finish(writer, status);
	archive_write_free(writer->archive);
	archive_entry_free(writer->entry);
	freelocale(writer->utf8);
	seen_free(&writer->seen, free);
	for (size_t kind = 0; kind < OMISSION_KINDS; kind++)
		free(writer->omitted[kind].first_path);
	free(writer->buffer);
	free(writer);
	return status;
}
