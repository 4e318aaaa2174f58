/* What the kinds of source have in common, and what each of them provides. */
#ifndef ARCHIVE_SOURCE_KINDS_H
#define ARCHIVE_SOURCE_KINDS_H

#include "archive/metadata/attribute_list.h"
#include "archive/stream/feed.h"
#include "base/error.h"
#include "common/table.h"
#include <fsimg/source.h>

#include <sys/stat.h>

#define SOURCE_BUFFER_BYTES ((size_t)256 << 10)

/* In a container layer, this starts the name of a file that deletes another. */
#define WHITEOUT_PREFIX ".wh."

struct fsimg_source {
	const char *path;
	struct fsimg_source_options options;
	enum fsimg_source_kind kind;
	uint64_t expected_bytes;

	int fd;
	struct stat as_opened; /* of `fd`, if that is read as a stream */
	struct input *input;
	struct feed *feed;
	struct chunk head;           /* the first, for telling what the file is */
	struct unpacker *unpacker;   /* of an archive */
	struct fsimg_volume *volume; /* of an image */
	struct ext2_image *ext2;     /* in its place */
	struct container *container;
	uint32_t layer;
	bool is_vouched_for; /* a digest has shown that the archive is whole */

	const struct fsimg_source_sink *sink;
	char *tidy_path, *tidy_link, *tidy_into;
	char *placed_path, *placed_link; /* after `strip` and `into` */
	VECTOR(char *) patterns;         /* for the excludes, all from the root */
	bool excluded;                   /* the last entry */
	bool takes_data;                 /* the sink does, of that entry */
	bool is_stripped;                /* its path has no component left */
	const char *place;               /* where it goes */
	uint64_t data_bytes, progress_due;
	uint8_t *buffer;
	struct attribute_list attributes;
	struct table first_names;  /* of the files that have several */
	struct table link_targets; /* of an mtree file: by path, its record in `first_names` */

	uint64_t dropped;
	char *first_dropped;
};

/* Makes `fd`, which the source then owns, the one that it reads. */
bool source_feed_from(struct fsimg_source *source, int fd, struct fsimg_error *err);

/* The same for no more than `length` bytes, from where `fd` stands. */
bool source_feed_part(
    struct fsimg_source *source, int fd, uint64_t length, struct fsimg_error *err);

/* Goes on with a temporary copy of what is being fed, uncompressed. None has been taken yet. */
bool source_make_seekable(struct fsimg_source *source, struct fsimg_error *err);

/* These tidy the paths, leave out what is excluded, and show progress. */
bool source_emit(
    struct fsimg_source *source, struct fsimg_source_entry *entry, struct fsimg_error *err);
bool source_emit_data(struct fsimg_source *source, const void *bytes, size_t length,
    uint64_t offset, struct fsimg_error *err);

/* Takes the patterns and the destination from the options. */
bool source_load_paths(struct fsimg_source *source, struct fsimg_error *err);

/* Tidies the path into `tidy_path`, and sets `excluded`, `is_stripped` and `place`. */
bool source_consider(struct fsimg_source *source, const char *path, struct fsimg_error *err);

/* As source_emit, for the entry whose path was considered last. */
bool source_emit_considered(
    struct fsimg_source *source, struct fsimg_source_entry *entry, struct fsimg_error *err);

/* Makes the entry a hard link, if a name of the same file has been emitted. */
bool source_link_up(struct fsimg_source *source, struct fsimg_source_entry *entry, uint64_t device,
    uint64_t ino, struct fsimg_error *err);

/* Owns up to metadata that cannot be passed on. */
bool source_drop(
    struct fsimg_source *source, const char *path, const char *what, struct fsimg_error *err);

/* Fails with FSIMG_NOT_A_VOLUME for a file that is no archive. */
bool unpacker_open(struct fsimg_source *source, struct fsimg_error *err);
void unpacker_close(struct unpacker *unpacker);

/* How to open the volume, if the source is an image. */
bool source_opening(
    const struct fsimg_source *source, struct fsimg_open_options *options, struct fsimg_error *err);
bool image_source_open(struct fsimg_source *source, struct fsimg_error *err);

/* Sets `container`, if the directory or the archive that is open is a container image. */
bool container_open(struct fsimg_source *source, struct fsimg_error *err);
void container_close(struct container *container);

/* For an image with no LFS or FFS. Unless it is ext2, ext3 or ext4, `err` stays as it is. */
bool ext2_open(struct fsimg_source *source, struct fsimg_error *err);
void ext2_close(struct ext2_image *image);

bool read_ext2(struct fsimg_source *source, struct fsimg_error *err);
bool read_container(struct fsimg_source *source, struct fsimg_error *err);
bool read_archive(struct fsimg_source *source, struct fsimg_error *err);
bool read_directory(struct fsimg_source *source, struct fsimg_error *err);
bool read_image(struct fsimg_source *source, struct fsimg_error *err);
bool read_mtree(struct fsimg_source *source, struct fsimg_error *err);

/* The entry and data of one file of the host, named `name` in the directory `parent`. */
bool emit_host_file(struct fsimg_source *source, int parent, const char *name, const char *path,
    const struct stat *status, struct fsimg_error *err);
bool emit_host_data(
    struct fsimg_source *source, int fd, const struct stat *status, struct fsimg_error *err);

struct archive_entry;

/* The entry that a header of an archive stands for. */
bool describe_member(struct fsimg_source *source, struct archive_entry *member,
    struct fsimg_source_entry *entry, struct fsimg_error *err);

#endif
