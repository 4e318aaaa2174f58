/* The files of a container image, which lie in a directory or in a plain tar archive. */
#ifndef ARCHIVE_SOURCE_BLOBS_H
#define ARCHIVE_SOURCE_BLOBS_H

#include "common/table.h"

#include <sys/types.h>

/* Set `fd`, which stays the caller's; the rest starts as zeros. */
struct blobs {
	int fd;
	bool is_archive;
	off_t origin;         /* of the archive in its file */
	struct table members; /* by name */
};

/* Its descriptor is the caller's to close, and stands at `offset`. */
struct blob {
	int fd;
	uint64_t offset, length;
};

/* Lists the archive that starts at `origin`, as far as it can be read. */
bool blobs_index(struct blobs *blobs, off_t origin, struct fsimg_error *err);
void blobs_free(struct blobs *blobs);

bool blobs_have(const struct blobs *blobs, const char *name);

/* The digest that a name such as blobs/sha256/HEX promises is tested. */
bool blob_open(const struct blobs *blobs, const char *name, struct blob *blob,
    const struct fsimg_listener *listener, struct fsimg_error *err);
bool blob_has_digest(const char *name);
bool blob_check_digest(const struct blob *blob, const char *name,
    const struct fsimg_listener *listener, struct fsimg_error *err);

/* The caller frees it. */
char *blob_text(const struct blobs *blobs, const char *name, struct fsimg_error *err);

#endif
