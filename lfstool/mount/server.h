/*
 * Answering the kernel's FUSE requests. The volume cannot change, so the kernel may keep every
 * answer for good, and opening a file or a directory needs no request at all.
 */
#ifndef MOUNT_SERVER_H
#define MOUNT_SERVER_H
#ifdef HAVE_FUSE

#include "cli/image.h"
#include "mount/fuse.h"
#include "mount/listing.h"

/* The session's user data. Start with all zeros but for `image`. */
struct server {
	struct image *image;
	struct listing_cache listings;

	unsigned abilities; /* the kernel's FUSE_CAP_ bits */
	char *buffer;
	size_t buffer_bytes;
	char blamed[32];
};

extern const struct fuse_lowlevel_ops server_ops;

void server_free(struct server *server);

#endif
#endif
