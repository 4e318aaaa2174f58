/* libfsimg-archive: files of a volume into an archive or a listing. */
#ifndef FSIMG_EXPORT_H
#define FSIMG_EXPORT_H

#include <fsimg/history.h>

struct fsimg_exporter;

enum fsimg_export_format {
	FSIMG_EXPORT_PAX,
	FSIMG_EXPORT_CPIO,
	FSIMG_EXPORT_MTREE,
	FSIMG_EXPORT_BODYFILE,
	FSIMG_EXPORT_RAW, /* no files, but only what fsimg_export_range adds */
};

/* What a file's name asks for; pax unless it says otherwise. False for a name such as x.zip. */
FSIMG_API bool fsimg_export_format_of(const char *name, enum fsimg_export_format *format);

/* All zeros but for `size` asks for plain pax, as does a NULL pointer. */
struct fsimg_export_options {
	size_t size;                    /* sizeof(struct fsimg_export_options) */
	struct fsimg_listener listener; /* hears of what the format cannot hold */

	/* What these two point to must outlast the exporter. */
	const char *name; /* of the output: for messages, and its suffix chooses the compression */
	const struct fsimg_losses *losses; /* with NULL, a loss makes fsimg_export_finish fail */

	enum fsimg_export_format format;
	uint32_t threads; /* as in fsimg/compress.h */

	/* For a body file. The prefix goes before each path, and must outlast the exporter. */
	const char *prefix;
	bool md5; /* of each regular file that is whole and sound */
};

/* The library owns this; later releases append members. */
struct fsimg_export_summary {
	uint64_t losses;
	uint64_t too_large; /* files that were left out, since the format cannot hold them */
};

/* The descriptor stays the caller's. A pipe that is closed raises SIGPIPE, as in write(2). */
FSIMG_API struct fsimg_exporter *fsimg_export_open(
    int fd, const struct fsimg_export_options *options, struct fsimg_error *err);

/*
 * Adds one file of `volume` under `path`, which may start with a slash, and is "/" for the root.
 * It may come from any state, and need not outlive the call. Damage is reported and passed over.
 */
FSIMG_API bool fsimg_export_file(struct fsimg_exporter *exporter, struct fsimg_volume *volume,
    const char *path, const struct fsimg_file *file, struct fsimg_error *err);

/*
 * The same for a deleted file, under its unique path. A body file has it under its own, marked as
 * fls(1) would, whatever is left of it, and reports no loss.
 */
FSIMG_API bool fsimg_export_deleted(struct fsimg_exporter *exporter, struct fsimg_volume *volume,
    const struct fsimg_deleted *deleted, struct fsimg_error *err);

/*
 * The same for `top` and all beneath it. Blocks that two files of these trees share are reported
 * at the finish, so all must be of one volume, which stays open until then.
 */
FSIMG_API bool fsimg_export_tree(struct fsimg_exporter *exporter, struct fsimg_volume *volume,
    const char *path, const struct fsimg_file *top, struct fsimg_error *err);

/* Adds bytes of the volume as they are. Sectors that cannot be read are losses, and zeros. */
FSIMG_API bool fsimg_export_range(struct fsimg_exporter *exporter, struct fsimg_volume *volume,
    struct fsimg_range range, struct fsimg_error *err);

/* Reports those blocks now. The volume may then be closed, and the trees of another follow. */
FSIMG_API bool fsimg_export_end_volume(struct fsimg_exporter *exporter, struct fsimg_error *err);

/* Completes the output. The result is valid until the exporter is closed. */
FSIMG_API const struct fsimg_export_summary *fsimg_export_finish(
    struct fsimg_exporter *exporter, struct fsimg_error *err);

/* An archive that was not finished gets no trailer, which would make it look whole. */
FSIMG_API void fsimg_export_close(struct fsimg_exporter *exporter);

#endif
