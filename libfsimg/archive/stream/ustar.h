/*
 * A short cut for the plain members of a tar archive: the regular files and directories whose
 * header says nothing unusual. libarchive spends longer on a header than it takes to copy a small
 * file. Whatever these functions decline is left to libarchive, and they agree with it on the rest.
 */
#ifndef ARCHIVE_STREAM_USTAR_H
#define ARCHIVE_STREAM_USTAR_H

#include <fsimg/build.h>

#define TAR_BLOCK_BYTES 512
#define TAR_MAGIC_AT 257
#define TAR_MAGIC "ustar"

/* A pax header, a block of its records, and the member's own header. */
#define PAX_HEADERS_BYTES ((size_t)3 * TAR_BLOCK_BYTES)

struct ustar_path {
	char text[155 + 1 + 100 + 1];
};

/* Reads a POSIX or GNU header. `file` gets a pointer into `path`. */
bool ustar_decode(const uint8_t *block, struct fsimg_build_entry *file, struct ustar_path *path);

/* The type of any header, and the size that it gives in octal, or else 0. */
char ustar_peek(const uint8_t *block, uint64_t *size_bytes);

/* The time of any header, if it is in octal. */
bool ustar_time(const uint8_t *block, struct fsimg_time *time);

/* Writes the headers of a file that has no holes. */
bool pax_encode(const char *name, const struct fsimg_stat *stat, uint8_t *headers);

/* The zeros that fill the last block of this much data. */
static inline size_t
tar_padding(uint64_t bytes)
{
	return -bytes % TAR_BLOCK_BYTES;
}

#endif
