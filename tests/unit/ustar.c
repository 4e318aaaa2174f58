/* The short cut for plain tar members: on whatever it accepts, it agrees with libarchive. */
#include "archive/stream/ustar.h"
#include "support/suite.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 20000, CHECKSUM_AT = 148, CHECKSUM_BYTES = 8, OUTPUT_BYTES = 16 * TAR_BLOCK_BYTES };

/* Of any magnitude up to `bits`, and often next to a power of two. */
static uint64_t
random_number(uint64_t *seed, unsigned bits)
{
	uint64_t power = UINT64_C(1) << random_below(seed, bits + 1);

	return random_below(seed, 4) == 0 ? power - random_below(seed, 2)
					  : random_below(seed, power);
}

static struct fsimg_time
random_time(uint64_t *seed)
{
	return (struct fsimg_time){(int64_t)random_number(seed, 32),
	    (int64_t)(random_number(seed, 29) * (random_below(seed, 2) ? 1 : 1000) % 1000000000)};
}

static struct fsimg_stat
random_stat(uint64_t *seed)
{
	return (struct fsimg_stat){.type = random_below(seed, 3) ? FSIMG_REGULAR : FSIMG_DIRECTORY,
	    .permissions = (uint32_t)random_below(seed, 010000),
	    .uid = (uint32_t)random_number(seed, 20),
	    .gid = (uint32_t)random_number(seed, 20),
	    .size_bytes = random_number(seed, 34),
	    .atime = random_time(seed),
	    .mtime = random_time(seed),
	    .ctime = random_time(seed)};
}

/* As an image's paths are: no component is empty, "." or "..". */
static void
random_path(uint64_t *seed, char *path, size_t most)
{
	size_t length = 1 + random_below(seed, most);

	for (size_t i = 0; i < length; i++) {
		bool starts = i == 0 || path[i - 1] == '/';

		path[i] = "ab -\\\n./"[random_below(seed, starts ? 6 : i + 1 == length ? 7 : 8)];
	}
	path[length] = '\0';
}

/* Returns how many bytes the headers take. Zeros follow them, as far as there is room. */
static size_t
write_with_libarchive(int format, const char *path, const struct fsimg_stat *stat, uint8_t *bytes)
{
	struct archive *archive = archive_write_new();
	struct archive_entry *entry = archive_entry_new();
	size_t used = 0;

	archive_entry_copy_pathname(entry, path);
	archive_entry_set_filetype(entry, stat->type == FSIMG_REGULAR ? AE_IFREG : AE_IFDIR);
	archive_entry_set_perm(entry, stat->permissions);
	archive_entry_set_uid(entry, stat->uid);
	archive_entry_set_gid(entry, stat->gid);
	archive_entry_set_size(entry, (la_int64_t)stat->size_bytes);
	archive_entry_set_atime(entry, stat->atime.sec, stat->atime.nsec);
	archive_entry_set_mtime(entry, stat->mtime.sec, stat->mtime.nsec);
	archive_entry_set_ctime(entry, stat->ctime.sec, stat->ctime.nsec);
	archive_write_set_format(archive, format);
	archive_write_set_bytes_per_block(archive, 0);
	archive_write_open_memory(archive, bytes, OUTPUT_BYTES, &used);

	size_t length = archive_write_header(archive, entry) == ARCHIVE_OK ? used : 0;

	archive_write_free(archive);
	archive_entry_free(entry);
	return length;
}

START_TEST(encodes_the_bytes_that_libarchive_does)
{
	uint64_t seed = 1, accepted = 0;

	for (int round = 0; round < ROUNDS; round++) {
		struct fsimg_stat stat = random_stat(&seed);
		uint8_t ours[PAX_HEADERS_BYTES], theirs[OUTPUT_BYTES];
		char path[128];

		random_path(&seed, path, 110);
		if (!pax_encode(path, &stat, ours))
			continue;
		accepted++;
		if (write_with_libarchive(
			ARCHIVE_FORMAT_TAR_PAX_INTERCHANGE, path, &stat, theirs) != sizeof(ours) ||
		    memcmp(ours, theirs, sizeof(ours)) != 0)
			ck_abort_msg("round %d differs: %s", round, path);
	}
	ck_assert_uint_gt(accepted, ROUNDS / 4);
}
END_TEST

/* Changes a few bytes, and mostly mends the checksum. */
static void
mangle(uint64_t *seed, uint8_t *block)
{
	unsigned sum = 0;

	for (uint64_t left = random_below(seed, 4); left > 0; left--)
		block[random_below(seed, random_below(seed, 2) ? 160 : TAR_BLOCK_BYTES)] =
		    (uint8_t) "\0 /0578xL\x80\xff"[random_below(seed, 11)];
	if (random_below(seed, 10) == 0)
		return;
	memset(block + CHECKSUM_AT, ' ', CHECKSUM_BYTES);
	for (size_t i = 0; i < TAR_BLOCK_BYTES; i++)
		sum += block[i];
	snprintf((char *)block + CHECKSUM_AT, CHECKSUM_BYTES, "%06o", sum);
}

/* The first member of an archive is always libarchive's, so this one comes second. */
static bool
libarchive_agrees(const uint8_t *block, const struct fsimg_build_entry *file)
{
	struct archive *archive = archive_read_new();
	struct archive_entry *entry;
	uint8_t bytes[OUTPUT_BYTES] = {0};
	size_t first = write_with_libarchive(
	    ARCHIVE_FORMAT_TAR_USTAR, "first", &(struct fsimg_stat){.type = FSIMG_REGULAR}, bytes);

	memcpy(bytes + first, block, TAR_BLOCK_BYTES);
	archive_read_support_format_tar(archive);

	bool agrees = archive_read_open_memory(archive, bytes, sizeof(bytes)) == ARCHIVE_OK &&
	    archive_read_next_header(archive, &entry) == ARCHIVE_OK &&
	    archive_read_next_header(archive, &entry) == ARCHIVE_OK &&
	    strcmp(archive_entry_pathname(entry), file->path) == 0 &&
	    archive_entry_mode(entry) ==
		((file->type == FSIMG_REGULAR ? AE_IFREG : AE_IFDIR) | file->permissions) &&
	    archive_entry_uid(entry) == (la_int64_t)file->uid &&
	    archive_entry_gid(entry) == (la_int64_t)file->gid &&
	    archive_entry_size(entry) == (la_int64_t)file->size_bytes &&
	    archive_entry_mtime(entry) == (time_t)file->mtime.sec &&
	    !archive_entry_atime_is_set(entry) && !archive_entry_ctime_is_set(entry) &&
	    archive_entry_hardlink(entry) == NULL;

	archive_read_free(archive);
	return agrees;
}

START_TEST(decodes_as_libarchive_does)
{
	uint64_t seed = 2, accepted = 0;

	for (int round = 0; round < ROUNDS; round++) {
		int format = round % 2 ? ARCHIVE_FORMAT_TAR_USTAR : ARCHIVE_FORMAT_TAR_GNUTAR;
		struct fsimg_stat stat = random_stat(&seed);
		struct fsimg_build_entry file;
		struct ustar_path decoded;
		uint8_t block[OUTPUT_BYTES];
		char path[256];

		random_path(&seed, path, 180);
		if (write_with_libarchive(format, path, &stat, block) == 0)
			continue;
		mangle(&seed, block);
		if (!ustar_decode(block, &file, &decoded))
			continue;
		accepted++;
		if (!libarchive_agrees(block, &file))
			ck_abort_msg("round %d differs: %s", round, file.path);
	}
	ck_assert_uint_gt(accepted, ROUNDS / 4);
}
END_TEST

SUITE(cases)
{
	tcase_add_test(cases, encodes_the_bytes_that_libarchive_does);
	tcase_add_test(cases, decodes_as_libarchive_does);
}
