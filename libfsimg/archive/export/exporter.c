#include "archive/export/exporter.h"
#include "base/memory.h"

#include <archive_entry.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define MTREE_SIGNATURE "#mtree\n"

static const char *const format_names[] = {"pax", "cpio", "mtree", "bodyfile", NULL};

/* The usual three are ours, on several threads. libarchive has a filter for each of the rest. */
static const struct compression {
	const char *suffix;
	enum fsimg_compression ours;
	int (*add_filter)(struct archive *archive);
} compressions[] = {
    {"gz", .ours = FSIMG_COMPRESS_GZIP},
    {"tgz", .ours = FSIMG_COMPRESS_GZIP},
    {"xz", .ours = FSIMG_COMPRESS_XZ},
    {"txz", .ours = FSIMG_COMPRESS_XZ},
    {"zst", .ours = FSIMG_COMPRESS_ZSTD},
    {"tzst", .ours = FSIMG_COMPRESS_ZSTD},
    {"bz2", .add_filter = archive_write_add_filter_bzip2},
    {"tbz", .add_filter = archive_write_add_filter_bzip2},
    {"tbz2", .add_filter = archive_write_add_filter_bzip2},
    {"lz4", .add_filter = archive_write_add_filter_lz4},
    {"lz", .add_filter = archive_write_add_filter_lzip},
    {"lzma", .add_filter = archive_write_add_filter_lzma},
    {.suffix = NULL},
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
    [OMIT_HOST_TIME] = {"times before 1901 or after 2038, on this host", false},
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

bool
fsimg_export_format_of(const char *name, enum fsimg_export_format *format)
{
	static const char *const others[] = {"zip", "7z", "rar", "iso", "Z", NULL};
	const char *compressed = compression_of(name)->suffix;
	size_t length = strlen(name) - (compressed == NULL ? 0 : strlen(compressed) + 1);

	*format = FSIMG_EXPORT_PAX;
	for (unsigned i = 0; format_names[i] != NULL; i++) {
		if (has_suffix(name, length, format_names[i]))
			*format = i;
	}
	for (const char *const *suffix = others; *suffix != NULL; suffix++) {
		if (has_suffix(name, strlen(name), *suffix))
			return false;
	}
	return true;
}

static bool
to_sink(struct fsimg_exporter *exporter, const void *data, size_t length)
{
	exporter->stopped =
	    exporter->stopped || !write_behind_write(exporter->sink, data, length, &exporter->why);
	return !exporter->stopped;
}

static bool
blame(struct fsimg_exporter *exporter, struct archive *archive)
{
	const char *cause = archive_error_string(archive);

	if (!exporter->stopped)
		error_set(&exporter->why, FSIMG_IO, "cannot write to %s: %s",
		    exporter->options.name, cause == NULL ? "libarchive gives no reason" : cause);
	exporter->stopped = true;
	return false;
}

static bool
hold(struct fsimg_exporter *exporter, const void *data, size_t length)
{
	exporter->stopped = !vector_reserve(&exporter->held, length, &exporter->why);
	if (exporter->stopped)
		return false;
	memcpy(exporter->held.items + exporter->held.count, data, length);
	exporter->held.count += length;
	return true;
}

static bool
pass_on(struct fsimg_exporter *exporter, const void *data, size_t length)
{
	if (exporter->stopped || length == 0)
		return !exporter->stopped;
	if (exporter->is_holding)
		return hold(exporter, data, length);
	if (exporter->compressor != NULL) {
		exporter->stopped =
		    !fsimg_compress_write(exporter->compressor, data, length, &exporter->why);
		return !exporter->stopped;
	}
	if (exporter->filter == NULL)
		return to_sink(exporter, data, length);
	return archive_write_data(exporter->filter, data, length) == (la_ssize_t)length ||
	    blame(exporter, exporter->filter);
}

static la_ssize_t
on_write(struct archive *archive, void *context, const void *data, size_t length)
{
	struct fsimg_exporter *exporter = context;

	if ((archive == exporter->filter ? to_sink : pass_on)(exporter, data, length))
		return (la_ssize_t)length;
	archive_set_error(archive, EIO, "the output has stopped");
	return -1;
}

bool
writer_failure(struct fsimg_exporter *exporter, struct fsimg_error *err)
{
	blame(exporter, exporter->archive);
	*err = exporter->why;
	return false;
}

bool
writer_put(
    struct fsimg_exporter *exporter, const void *data, size_t length, struct fsimg_error *err)
{
	return archive_write_data(exporter->archive, data, length) == (la_ssize_t)length ||
	    writer_failure(exporter, err);
}

bool
writer_bypass(
    struct fsimg_exporter *exporter, const void *data, size_t length, struct fsimg_error *err)
{
	return pass_on(exporter, data, length) || writer_failure(exporter, err);
}

bool
writer_advance(struct fsimg_exporter *exporter, uint64_t bytes, struct fsimg_error *err)
{
	exporter->done_bytes += bytes;
	return progress_bytes(
	    &exporter->options.listener, "exporting", exporter->done_bytes, 0, err);
}

void
writer_omit(
    struct fsimg_exporter *exporter, enum omission omission, const struct tree_member *member)
{
	if (exporter->omitted[omission].count++ == 0)
		error_set(&exporter->omitted[omission].first, FSIMG_OK, "%s", member->reading.path);
	if (omissions[omission].whole_file)
		note(&exporter->options.listener, "%s: left out: %s cannot hold %s",
		    member->reading.path, format_names[exporter->options.format],
		    omissions[omission].what);
}

static void
sum_up_omissions(const struct fsimg_exporter *exporter)
{
	for (size_t kind = 0; kind < OMISSION_KINDS; kind++) {
		uint64_t count = exporter->omitted[kind].count;

		if (count == 0 || omissions[kind].whole_file)
			continue;
		note(&exporter->options.listener, "this %s output lacks %s: %" PRIu64 " %s %s",
		    format_names[exporter->options.format], omissions[kind].what, count,
		    count == 1 ? "file," : "files, the first",
		    exporter->omitted[kind].first.message);
	}
}

static bool
choose_format(struct fsimg_exporter *exporter)
{
	struct archive *archive = exporter->archive;

	if (exporter->options.format == FSIMG_EXPORT_CPIO)
		return archive_write_set_format_cpio_newc(archive) == ARCHIVE_OK;
	if (exporter->options.format != FSIMG_EXPORT_PAX)
		return archive_write_set_format_raw(archive) == ARCHIVE_OK;

	/* GNU tar and bsdtar both read this form of attributes, and neither warns of it. */
	return archive_write_set_format_pax(archive) == ARCHIVE_OK &&
	    archive_write_set_format_option(archive, "pax", "xattrheader", "SCHILY") == ARCHIVE_OK;
}

/* To libarchive, bytes that it is only to pass on or compress are the content of a single file. */
static bool
open_archive(struct fsimg_exporter *exporter, struct archive *archive)
{
	archive_write_set_bytes_per_block(archive, 0);
	archive_entry_set_filetype(exporter->entry, AE_IFREG);
	return archive_write_open(archive, exporter, NULL, on_write, NULL) == ARCHIVE_OK &&
	    (archive_format(archive) != ARCHIVE_FORMAT_RAW ||
		archive_write_header(archive, exporter->entry) == ARCHIVE_OK);
}

static bool
start_filter(
    struct fsimg_exporter *exporter, const struct compression *compression, struct fsimg_error *err)
{
	struct archive *filter = exporter->filter = allocated(archive_write_new(), err);

	if (filter == NULL)
		return false;
	return (archive_write_set_format_raw(filter) == ARCHIVE_OK &&
		   compression->add_filter(filter) >= ARCHIVE_WARN &&
		   open_archive(exporter, filter)) ||
	    blame(exporter, filter) || writer_failure(exporter, err);
}

static bool
take_compressed(void *context, const void *bytes, size_t length, struct fsimg_error *err)
{
	struct fsimg_exporter *exporter = context;

	return writer_advance(exporter, 0, err) &&
	    write_behind_write(exporter->sink, bytes, length, err);
}

static bool
start_compressor(
    struct fsimg_exporter *exporter, const struct compression *compression, struct fsimg_error *err)
{
	struct fsimg_compress_options options = {.size = sizeof(options),
	    .put = take_compressed,
	    .context = exporter,
	    .compression = compression->ours,
	    .threads = exporter->options.threads};

	exporter->is_compressed = true;
	if (compression->add_filter != NULL)
		return start_filter(exporter, compression, err);
	return (exporter->compressor = fsimg_compress_open(&options, err)) != NULL;
}

static bool
start(
    struct fsimg_exporter *exporter, const struct compression *compression, struct fsimg_error *err)
{
	if (compression->suffix != NULL && !start_compressor(exporter, compression, err))
		return false;
	if (!choose_format(exporter) || !open_archive(exporter, exporter->archive))
		return writer_failure(exporter, err);
	return exporter->options.format != FSIMG_EXPORT_MTREE ||
	    writer_put(exporter, MTREE_SIGNATURE, strlen(MTREE_SIGNATURE), err);
}

static void
count_loss(void *context, const struct fsimg_loss *loss)
{
	struct fsimg_exporter *exporter = context;
	const struct fsimg_losses *losses = exporter->options.losses;

	if (exporter->summary.losses++ == 0) {
		error_set(&exporter->first_loss, FSIMG_DAMAGED, "%s", loss->reason);
		error_prefix(&exporter->first_loss, "%s", loss->path);
	}
	if (losses != NULL)
		losses->lost(losses->context, loss);
}

static bool
set_up(struct fsimg_exporter *exporter, int fd, struct fsimg_error *err)
{
	struct fsimg_export_options *options = &exporter->options;

	if ((unsigned)options->format > FSIMG_EXPORT_RAW)
		return fail(err, FSIMG_UNSUPPORTED, "no such format");
	if (options->name == NULL)
		options->name = "the output";
	exporter->losses = (struct fsimg_losses){exporter, count_loss};
	exporter->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
	if (exporter->utf8 == (locale_t)0)
		exporter->utf8 = newlocale(LC_CTYPE_MASK, "C", (locale_t)0);
	return allocated(exporter->utf8, err) != NULL &&
	    (exporter->archive = allocated(archive_write_new(), err)) != NULL &&
	    (exporter->entry = allocated(archive_entry_new(), err)) != NULL &&
	    (exporter->buffer = allocate(1, WRITER_BUFFER_BYTES, err)) != NULL &&
	    (exporter->sink = write_behind_open(fd, options->name, options->threads != 1, err)) !=
	    NULL &&
	    start(exporter, compression_of(options->name), err);
}

struct fsimg_exporter *
fsimg_export_open(int fd, const struct fsimg_export_options *options, struct fsimg_error *err)
{
	struct fsimg_exporter *exporter = allocate(1, sizeof(*exporter), err);

	if (exporter != NULL &&
	    copy_options(&exporter->options, sizeof(exporter->options), options, err) &&
	    set_up(exporter, fd, err))
		return exporter;
	fsimg_export_close(exporter);
	return NULL;
}

/* A further name of a file costs nothing, however large the file is. */
static bool
judge_once(
    struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err)
{
	if (!has_other_names(member->stat))
		return reading_judge(&member->reading, err);
	return hard_links_find(&exporter->judged, member->stat) != NULL ||
	    (hard_links_add(&exporter->judged, member->stat, "", 1, err) &&
		reading_judge(&member->reading, err));
}

bool
fsimg_export_file(struct fsimg_exporter *exporter, struct fsimg_volume *volume, const char *path,
    const struct fsimg_file *file, struct fsimg_error *err)
{
	static member_writer *const writers[] = {
	    write_pax_member, write_cpio_member, write_mtree_line, write_bodyfile_line};
	struct tree_member member = {{path, file, &exporter->losses}, fsimg_stat(file),
	    path + strspn(path, "/"), NULL, exporter->summary.losses};
	char *target = NULL;

	if (exporter->sink == NULL)
		return fail(err, FSIMG_INVALID, "the output is already finished");
	if (exporter->options.format == FSIMG_EXPORT_RAW)
		return fail(err, FSIMG_INVALID, "a raw output holds no files");
	exporter->volume = volume;
	if (exporter->options.format <= FSIMG_EXPORT_CPIO &&
	    leaves_out_snapshot(file, path, &exporter->options.listener))
		return true;
	if (!judge_once(exporter, &member, err))
		return false;
	if (member.stat->type == FSIMG_SYMLINK &&
	    (member.target = target = fsimg_readlink(file, err)) == NULL)
		return reading_lose(&member.reading, NULL, err);

	bool ok = writer_advance(exporter, 0, err) &&
	    writers[exporter->options.format](exporter, &member, err);

	free(target);
	return ok;
}

static bool
add_entry(void *context, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	struct fsimg_exporter *exporter = context;

	return fsimg_claims_add(exporter->claims, entry->file, err) &&
	    fsimg_export_file(exporter, exporter->tree_volume, entry->path, entry->file, err);
}

bool
fsimg_export_tree(struct fsimg_exporter *exporter, struct fsimg_volume *volume, const char *path,
    const struct fsimg_file *top, struct fsimg_error *err)
{
	if (exporter->claims != NULL && exporter->tree_volume != volume)
		return fail(err, FSIMG_INVALID, "the trees must be of one volume");
	if (exporter->claims == NULL && (exporter->claims = fsimg_claims_open(volume, err)) == NULL)
		return false;
	exporter->tree_volume = volume;
	return fsimg_walk(top, path, add_entry, exporter, &exporter->losses, err);
}

bool
fsimg_export_end_volume(struct fsimg_exporter *exporter, struct fsimg_error *err)
{
	bool ok = exporter->claims == NULL ||
	    fsimg_claims_judge(exporter->claims, &exporter->losses, err);

	fsimg_claims_close(exporter->claims);
	exporter->claims = NULL;
	hard_links_free(&exporter->seen);
	hard_links_free(&exporter->judged);
	exporter->seen = exporter->judged = (struct hard_links){0};
	exporter->ended_volumes++;
	return ok;
}

static bool
end_output(struct fsimg_exporter *exporter, struct fsimg_error *err)
{
	if (archive_write_close(exporter->archive) != ARCHIVE_OK)
		blame(exporter, exporter->archive);
	if (exporter->filter != NULL && archive_write_close(exporter->filter) != ARCHIVE_OK)
		blame(exporter, exporter->filter);
	if (exporter->compressor != NULL && !exporter->stopped)
		exporter->stopped = !fsimg_compress_finish(exporter->compressor, &exporter->why);

	bool ok = !exporter->stopped || writer_failure(exporter, err);

	ok = write_behind_close(exporter->sink, err) && ok;
	exporter->sink = NULL;
	exporter->stopped = true;
	return ok;
}

const struct fsimg_export_summary *
fsimg_export_finish(struct fsimg_exporter *exporter, struct fsimg_error *err)
{
	if (exporter->sink == NULL) {
		error_set(err, FSIMG_INVALID, "the output is already finished");
		return NULL;
	}
	if (!fsimg_export_end_volume(exporter, err))
		return NULL;
	if (exporter->summary.losses > 0 && exporter->options.losses == NULL) {
		*err = exporter->first_loss;
		return NULL;
	}
	if (!end_output(exporter, err))
		return NULL;
	sum_up_omissions(exporter);
	exporter->summary.too_large = exporter->omitted[OMIT_HUGE_FILE].count;
	return &exporter->summary;
}

void
fsimg_export_close(struct fsimg_exporter *exporter)
{
	struct fsimg_error ignored;

	if (exporter == NULL)
		return;
	exporter->stopped = true;
	if (exporter->sink != NULL)
		end_output(exporter, &ignored);
	archive_write_free(exporter->archive);
	archive_write_free(exporter->filter);
	fsimg_compress_close(exporter->compressor);
	free(exporter->held.items);
	archive_entry_free(exporter->entry);
	if (exporter->utf8 != (locale_t)0)
		freelocale(exporter->utf8);
	hard_links_free(&exporter->seen);
	hard_links_free(&exporter->judged);
	fsimg_claims_close(exporter->claims);
	free(exporter->buffer);
	free(exporter);
}
