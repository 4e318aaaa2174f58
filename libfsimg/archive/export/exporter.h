/* What the tree writer and its formats share. */
#ifndef ARCHIVE_EXPORT_EXPORTER_H
#define ARCHIVE_EXPORT_EXPORTER_H

#include "archive/export/hard_links.h"
#include "archive/export/reading.h"
#include "archive/stream/write_behind.h"
#include "base/memory.h"

#include <archive.h>
#include <fsimg/compress.h>
#include <fsimg/export.h>
#include <locale.h>

#define WRITER_BUFFER_BYTES ((size_t)1 << 20)

/* What a format may be unable to hold. */
enum omission {
	OMIT_SOCKET,
	OMIT_EMPTY_LINK,
	OMIT_HUGE_FILE,
	OMIT_FLAGS,
	OMIT_ATTRIBUTES,
	OMIT_TIME,
	OMIT_HOST_TIME,
	OMIT_NANOSECONDS,
	OMIT_HOLES,
	OMIT_DIGEST,
	OMISSION_KINDS
};

struct fsimg_exporter {
	struct fsimg_export_options options;
	struct fsimg_export_summary summary;
	struct fsimg_losses losses; /* counts them, and passes them on */
	struct fsimg_error first_loss;
	struct fsimg_claims *claims; /* NULL before the first tree */
	struct fsimg_volume *tree_volume;
	uint64_t ended_volumes;
	struct fsimg_volume *volume; /* of the file in hand */
	struct write_behind *sink;
	struct archive *archive;
	struct archive_entry *entry;
	locale_t utf8;
	/*
	 * Between the archive and the sink: a member's headers that must be amended, and
	 * compression.
	 */
	bool is_holding;
	VECTOR(char) held;
	bool is_compressed; /* by one of these two */
	struct fsimg_compressor *compressor;
	struct archive *filter;
	char *buffer;
	struct hard_links seen;
	struct hard_links judged;
	uint64_t done_bytes, hole_bytes;

	/* Once set, nothing more reaches the sink. */
	bool stopped;
	struct fsimg_error why;

	struct {
		uint64_t count;
		struct fsimg_error first; /* its path */
	} omitted[OMISSION_KINDS];
};

struct tree_member {
	struct reading reading;
	const struct fsimg_stat *stat;
	const char *name;       /* without a leading slash; empty for the root */
	const char *target;     /* of a symlink */
	uint64_t losses_before; /* in the summary */
};

void writer_omit(
    struct fsimg_exporter *exporter, enum omission omission, const struct tree_member *member);

/* Passes bytes to libarchive, as the content of the entry that was started last. */
bool writer_put(
    struct fsimg_exporter *exporter, const void *data, size_t length, struct fsimg_error *err);

/* Passes bytes to the output itself, between the entries of an archive. */
bool writer_bypass(
    struct fsimg_exporter *exporter, const void *data, size_t length, struct fsimg_error *err);

/* Fills in `err` after a call of libarchive has failed, and returns false. */
bool writer_failure(struct fsimg_exporter *exporter, struct fsimg_error *err);

/* Counts bytes that were read, and fails if the user has interrupted. */
bool writer_advance(struct fsimg_exporter *exporter, uint64_t bytes, struct fsimg_error *err);

typedef bool member_writer(
    struct fsimg_exporter *exporter, const struct tree_member *member, struct fsimg_error *err);

member_writer write_pax_member, write_cpio_member, write_mtree_line, write_bodyfile_line;

/* A hash in hexadecimal. */
struct digest_text {
	char text[2 * 32 + 1];
};

struct nettle_hash;

/*
 * The text stays empty for content that is partly lost or suspect, which a digest would vouch
 * for, and for content that is mostly holes.
 */
bool member_digest(struct fsimg_exporter *exporter, const struct tree_member *member,
    const struct nettle_hash *kind, struct digest_text *digest, struct fsimg_error *err);

/* For numbers and keywords, not for names. */
__attribute__((format(printf, 3, 4))) bool writer_put_fields(
    struct fsimg_exporter *exporter, struct fsimg_error *err, const char *format, ...);

#endif
