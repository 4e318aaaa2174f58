/* Reads the bytes as a source. Whatever tar archive we accept, libarchive alone reads alike. */
#include "archive/stream/ustar.h"
#include "base/hash.h"
#include "fuzz/harness.h"

#include <archive.h>
#include <archive_entry.h>
#include <fsimg/source.h>
#include <string.h>

#define ARCHIVE_PATH "case.tar"
#define MOST_BYTES (4 << 20)

enum { CHECKSUM_AT = 148, CHECKSUM_BYTES = 8 };

struct content {
	uint64_t bytes, digest;
};

/* Without this, hardly a mutated header would get past its checksum. */
static void
mend_header(uint8_t *block)
{
	unsigned sum = 0;

	memset(block + CHECKSUM_AT, ' ', CHECKSUM_BYTES);
	for (size_t i = 0; i < TAR_BLOCK_BYTES; i++)
		sum += block[i];
	snprintf((char *)block + CHECKSUM_AT, CHECKSUM_BYTES, "%06o", sum);
}

static void
write_archive(const uint8_t *bytes, size_t length)
{
	FILE *file = fopen(ARCHIVE_PATH, "w");
	uint8_t block[TAR_BLOCK_BYTES];

	require(file != NULL);
	for (size_t at = 0, here; at < length; at += here) {
		here = length - at < sizeof(block) ? length - at : sizeof(block);
		memcpy(block, bytes + at, here);
		if (here == sizeof(block) &&
		    memcmp(block + TAR_MAGIC_AT, TAR_MAGIC, strlen(TAR_MAGIC)) == 0)
			mend_header(block);
		require(fwrite(block, 1, here, file) == here);
	}
	require(fclose(file) == 0);
}

static bool
take_entry(void *context, const struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	(void)context;
	(void)err;
	require(entry->file.path[0] != '/');
	return true;
}

/* Zeros add nothing, so it does not matter which of them are holes. */
static bool
take_data(void *context, const void *bytes, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct content *content = context;

	for (size_t i = 0; i < length; i++)
		content->digest += ((const uint8_t *)bytes)[i] * split_mix(offset + i + 1);
	content->bytes += length;
	*err = (struct fsimg_error){.code = FSIMG_INVALID, .message = "enough"};
	return content->bytes < MOST_BYTES;
}

static bool
read_with_libarchive(struct content *content)
{
	struct archive *archive = archive_read_new();
	struct archive_entry *member;
	const void *bytes;
	size_t length;
	la_int64_t offset;

	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_format_tar(archive);

	int result = archive_read_open_filename(archive, ARCHIVE_PATH, TAR_BLOCK_BYTES);

	while (result == ARCHIVE_OK &&
	    (result = archive_read_next_header(archive, &member)) == ARCHIVE_OK) {
		if (archive_entry_filetype(member) != AE_IFREG)
			continue;
		while ((result = archive_read_data_block(archive, &bytes, &length, &offset)) ==
			ARCHIVE_OK &&
		    take_data(content, bytes, length, (uint64_t)offset, &error))
			continue;
		result = result == ARCHIVE_EOF ? ARCHIVE_OK : ARCHIVE_FATAL;
	}
	archive_read_free(archive);
	return result == ARCHIVE_EOF;
}

void
try_archive(const uint8_t *bytes, size_t length)
{
	struct content ours = {0}, theirs = {0};

	write_archive(bytes, length);
	watch_time(true);

	struct fsimg_source *source = fsimg_source_open(ARCHIVE_PATH,
	    &(struct fsimg_source_options){
		.size = sizeof(struct fsimg_source_options), .single_thread = true},
	    &error);

	if (source != NULL && fsimg_source_kind(source) == FSIMG_SOURCE_ARCHIVE &&
	    fsimg_source_read(
		source, &(struct fsimg_source_sink){&ours, take_entry, take_data}, &error) &&
	    read_with_libarchive(&theirs))
		require(ours.digest == theirs.digest);
	fsimg_source_close(source);
	watch_time(false);
}
