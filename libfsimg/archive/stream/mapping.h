/* A window on a file in the page cache. Looking through it saves the copy that read(2) makes. */
#ifndef ARCHIVE_STREAM_MAPPING_H
#define ARCHIVE_STREAM_MAPPING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros is none. */
struct mapping {
	const uint8_t *bytes;
	size_t length;
	void *base;
};

/*
 * Moves the window to start at `offset`, and reads all of it in. False if that cannot be done for
 * any reason, or the file ends before the window would: read(2) then gives the bytes or the cause.
 */
bool mapping_move(struct mapping *mapping, int fd, uint64_t offset, uint64_t file_bytes);
void mapping_drop(struct mapping *mapping);

#endif
