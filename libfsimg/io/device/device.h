/*
 * Devices stack: a file, a window on it, an overlay, a test's power cut. Each embeds a struct
 * device as its first member. None owns the one below it. Reads may come from several threads.
 */
#ifndef IO_DEVICE_DEVICE_H
#define IO_DEVICE_DEVICE_H

#include "base/error.h"

#define SECTOR_BYTES UINT64_C(512)

struct device;

/*
 * A device without `write`, `zero` or `resize` cannot do that: a change never falls through to the
 * device below. One that does let it through says so with PASSES_WRITES or PASSES_CHANGES. The
 * others, left NULL, pass straight through.
 */
struct device_ops {
	bool (*read)(struct device *dev, void *buffer, size_t length, uint64_t offset,
	    struct fsimg_error *err);
	bool (*write)(struct device *dev, const void *data, size_t length, uint64_t offset,
	    struct fsimg_error *err);
	bool (*zero)(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err);
	bool (*barrier)(struct device *dev, struct fsimg_error *err);
	uint64_t (*next_data)(struct device *dev, uint64_t offset);
	/* Releases what the device holds besides its own memory. Never passed through. */
	void (*close)(struct device *dev);
	/* Sets `size_bytes` too. */
	bool (*resize)(struct device *dev, uint64_t size_bytes, struct fsimg_error *err);
};

bool device_pass_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err);
bool device_pass_zero(
    struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err);
bool device_pass_resize(struct device *dev, uint64_t size_bytes, struct fsimg_error *err);

#define PASSES_WRITES .write = device_pass_write, .zero = device_pass_zero
#define PASSES_CHANGES PASSES_WRITES, .resize = device_pass_resize

/* A `zero` for a device that has nothing better than writing them. */
bool device_write_zeros(
    struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err);

struct device {
	const struct device_ops *ops;
	struct device *below;
	uint64_t size_bytes;
};

/* Allocates `bytes` for a device as large as `below`, which may be NULL. */
void *device_new(
    size_t bytes, const struct device_ops *ops, struct device *below, struct fsimg_error *err);
void device_close(struct device *dev);

/* Closes the devices from `top` down to, but without, `keep`. */
void device_close_down_to(struct device *top, const struct device *keep);

/* All or nothing, and never past the end. A failed read is FSIMG_UNREADABLE. */
bool device_read(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err);
bool device_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err);

/* Makes a range read as zeros, by punching a hole where the host can. */
bool device_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err);

bool device_resize(struct device *dev, uint64_t size_bytes, struct fsimg_error *err);

/* Every earlier write is durable before any later one. */
bool device_barrier(struct device *dev, struct fsimg_error *err);

/* Skips what is known to be zeros; gives the size if nothing else follows. */
uint64_t device_next_data(struct device *dev, uint64_t offset);

/* Finds the first byte in [from, end) that is not 0; `end` if there is none. */
bool device_find_nonzero(
    struct device *dev, uint64_t from, uint64_t end, uint64_t *found, struct fsimg_error *err);

/* A regular file or a block device. */
struct device *file_device_open(const char *path, bool writable, struct fsimg_error *err);

/* The same on a descriptor, which the caller closes. Writes may extend a file to `size_bytes`. */
struct device *file_device_borrow(int fd, uint64_t size_bytes, struct fsimg_error *err);

/* The same at the size that it has. Only a regular file can be resized. */
struct device *file_device_of(int fd, struct fsimg_error *err);

/* -1 for any other kind of device. */
int file_device_fd(const struct device *dev);

/* Part of a device, cut to what exists of it. */
struct device *window_open(
    struct device *below, uint64_t offset, uint64_t size_bytes, struct fsimg_error *err);

/* The same by value, for a passing look: it needs no memory, and is not closed. */
struct window {
	struct device dev;
	uint64_t start;
};

struct window window_onto(struct device *below, uint64_t offset, uint64_t size_bytes);

/* Where this very device starts in the one below: 0 unless it is a window. */
uint64_t window_start(const struct device *dev);

/* Where the topmost window of a stack starts; 0 if there is none. */
uint64_t window_origin(const struct device *top);

/* Keeps what was read, for the small and repeated reads of metadata. Writes go through. */
struct device *cache_open(struct device *below, struct fsimg_error *err);

#endif
