/*
 * The one place where an image that exists is opened: the host's file or the caller's own, its
 * lock, its container, a look for an interrupted change, and the devices that go straight on top.
 */
#ifndef IMAGE_STACK_H
#define IMAGE_STACK_H

#include "io/container/container.h"
#include "io/device/caller.h"

enum image_use {
	IMAGE_PEEK,  /* reading, with no lock */
	IMAGE_READ,  /* reading; an interrupted change is undone in memory, with a note */
	IMAGE_STILL, /* reading, and refused while it is being changed */
	IMAGE_WRITE, /* refused while it is mounted, or anyone else has it open */
};

struct image_request {
	const char *path;
	struct fsimg_image *given; /* if not NULL, in place of the path */
	enum image_use use;
	const char *copy_path; /* with IMAGE_STILL: writes go to a copy of this name */
	const struct fsimg_listener *listener;
	const struct fsimg_open_options *opening; /* for what it says of containers; may be NULL */
	const char *copy_container;               /* these two as in fsimg/container.h */
	int copy_stream_fd;
	unsigned copy_threads;
};

struct image_stack {
	const char *path;      /* NULL for an image of the caller's; good only while opening */
	struct device *file;   /* the bottom */
	struct device *joined; /* the files of a split image as one; else NULL */
	const struct container *container; /* NULL for a raw image */
	struct device *unpacked;           /* what the container holds; else NULL */
	struct device *original;           /* the topmost of those */
	struct device *copy;               /* NULL without `copy_path` */
	struct device *before;             /* the image without its interrupted change; else NULL */
	struct device *content;            /* what a change works on: the topmost of those */
	struct device *reader; /* for IMAGE_PEEK and IMAGE_READ: the content, with read_retry.h */
	bool is_lent;
	bool interrupted; /* IMAGE_READ has found that a change was */
};

/* Close it after a failure too. */
bool image_stack_open(
    struct image_stack *stack, const struct image_request *request, struct fsimg_error *err);
void image_stack_close(struct image_stack *stack);

/* Fails if a change was interrupted. `named` is one more place to look for its journal, or NULL. */
bool image_stack_is_settled(
    const struct image_stack *stack, const char *named, struct fsimg_error *err);

/* Whether a journal can lie beside it. */
bool image_stack_has_folder(const struct image_stack *stack);

#endif
