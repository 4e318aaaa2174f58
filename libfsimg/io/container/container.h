/*
 * What an image may arrive in: a virtual machine's disk, an evidence file, or a compressed file.
 * Each becomes a device on top of the host's file, and is as untrusted as the volume inside.
 */
#ifndef IO_CONTAINER_CONTAINER_H
#define IO_CONTAINER_CONTAINER_H

#include "io/device/device.h"

#include <fsimg/container.h>

#define CONTAINER_HEAD_BYTES SECTOR_BYTES

struct container;

/* Opening a container: what is asked, and what was found. */
struct unpacking {
	const struct container *kind;
	struct device *file;
	const char *path;
	bool writable;
	bool follow_backing;
	struct fsimg_listener listener;
	struct fsimg_unpacked *kept; /* may be NULL */

	/* Why all that is read may be wrong or incomplete, though no read fails; else FSIMG_OK. */
	struct fsimg_error damage;
	bool is_in_use; /* a virtual machine has it open for writing */
};

/* Writing a new one into an empty file, or if `is_stream` to any descriptor, in order. */
struct packing {
	const struct container *kind;
	const char *name; /* that the file will have */
	int fd;
	bool is_stream;
	unsigned threads; /* 0: one for each processor */
	struct fsimg_listener listener;
};

enum container_family { CONTAINER_RAW, CONTAINER_VM, CONTAINER_EVIDENCE, CONTAINER_COMPRESSED };

struct container {
	const char *name;
	const char *suffix;
	const char *what;             /* "a qcow2 disk image" */
	enum container_family family; /* only raw images and VM disks can be changed */
	struct device *(*open)(struct unpacking *how, struct fsimg_error *err);
	bool (*pack)(struct device *from, const struct packing *how, struct fsimg_error *err);
};

/* By its first and last bytes. NULL for a raw image. */
const struct container *container_identify(struct device *file);

/* The kind to write: that of this name, or if it is NULL, the one that the path asks for. */
const struct container *container_to_write(
    const char *name, const char *path, struct fsimg_error *err);

/* For a container that needs a library which was left out. Always false. */
bool container_unsupported(const char *what, const char *package, struct fsimg_error *err);

/* A read that fails because the container is damaged, and not the disk that it is on. */
#define fail_container(err, ...) \
	fail_advising(err, FSIMG_UNREADABLE, FSIMG_ADVISE_FETCH_AGAIN, __VA_ARGS__)

#endif
