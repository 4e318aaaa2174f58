/*
 * libfsimg-archive: a tree as a stream of entries and their data, from an archive, a directory, an
 * image or an mtree file. Messages name the entry or line at fault; the caller adds the source's
 * name.
 */
#ifndef FSIMG_SOURCE_H
#define FSIMG_SOURCE_H

#include <fsimg/build.h>

struct fsimg_source;

enum fsimg_source_kind {
	FSIMG_SOURCE_ARCHIVE,
	FSIMG_SOURCE_DIRECTORY,
	FSIMG_SOURCE_IMAGE, /* LFS or FFS; with libext2fs also ext2, ext3 or ext4 */
	FSIMG_SOURCE_MTREE,
	FSIMG_SOURCE_CONTAINER, /* an OCI layout or a `docker save` archive: layers, lowest first */
};

enum fsimg_digest_kind {
	FSIMG_DIGEST_MD5,
	FSIMG_DIGEST_RMD160,
	FSIMG_DIGEST_SHA1,
	FSIMG_DIGEST_SHA256,
	FSIMG_DIGEST_SHA384,
	FSIMG_DIGEST_SHA512,
	FSIMG_DIGEST_KINDS
};

/* What only an mtree file says of an entry. What it leaves out is 0 or NULL. */
struct fsimg_mtree_keys {
	uint64_t line;
	const char *uname, *gname;
	const char *contents;                    /* the host file that has the data */
	const char *digests[FSIMG_DIGEST_KINDS]; /* in hex */
	uint64_t nlink;
	uint64_t cksum;
	bool has_size, has_cksum;
	bool optional; /* it need not exist */
	bool ignore;   /* nothing beneath it counts */
	bool nochange; /* it must exist, and no more */
};

/* The last two come only with the option `oci`, and say no more of `file` than its path. */
enum fsimg_entry_role {
	FSIMG_ROLE_FILE,
	FSIMG_ROLE_WHITEOUT, /* what earlier layers have under this name is gone */
	FSIMG_ROLE_OPAQUE,   /* what earlier layers have in this directory is gone */
};

/* Valid during the call that delivers it. */
struct fsimg_source_entry {
	const struct fsimg_mtree_keys *keys; /* NULL from the other kinds */
	bool has_content;                    /* its data follows, unless it is all holes */
	enum fsimg_entry_role role;
	uint32_t layer; /* of a container image, counted from 0 */

	/*
	 * `path` and `hard_link` have no "." and no slash to spare, so the root is "". They may
	 * hold "..". A name may come twice, before its directory, or as a link before its target.
	 */
	struct fsimg_build_entry file;
};

/* A function that returns false has filled in `err`, and ends the reading. */
struct fsimg_source_sink {
	void *context;
	bool (*entry)(
	    void *context, const struct fsimg_source_entry *entry, struct fsimg_error *err);
	/* For the last entry, at rising offsets. What is left out is holes. May be NULL. */
	bool (*data)(void *context, const void *bytes, size_t length, uint64_t offset,
	    struct fsimg_error *err);
};

/* All zeros but for `size` asks for the defaults, as does a NULL pointer. */
struct fsimg_source_options {
	size_t size; /* sizeof(struct fsimg_source_options) */
	struct fsimg_listener listener;

	/* What these two point to must outlast the source. */
	const char *const *excludes; /* shell patterns for whole components, ended by NULL */
	const char *output;          /* a host file to leave out of a directory */

	bool single_thread; /* as `threads` of 1 */
	bool big_endian;    /* of the volume: ACLs are attributes in its byte order */
	bool strict;        /* fail at metadata that no BSD volume holds, instead of saying so */
	bool only_mtree;    /* take the file for an mtree file, whatever it looks like */
	bool mtree_content; /* an mtree's files without `contents` are read from their own paths */

	/* Faster, but a file that shrinks meanwhile may raise SIGBUS, which is yours to handle. */
	bool may_map;

	/* If set, any thread may ask it while a pipe is silent. It gets the listener's context. */
	bool (*should_stop)(void *context);

	/* For an image. What they point to must outlast the source; either may be NULL. */
	const struct fsimg_open_options *opening; /* which volume and state; not its listener */
	const struct fsimg_losses *losses;        /* hears of each, before the reading fails */

	/* Where entries go, after `excludes`. These too must outlast the source, or be NULL. */
	uint32_t strip;   /* leading components to drop, with the entries that have no more */
	const char *into; /* the directory to put them in */
	/* Whether to take the entry that would go to `path`, and what is beneath it. */
	bool (*wants)(void *context, const char *path);
	void *wants_context;

	bool has_owner; /* for all its entries */
	uint64_t uid, gid;

	/* For a loader: directories of earlier sources, and symlinks to them, stay as they are. */
	bool keeps_directories;

	bool oci;              /* it is a container layer, or a whole container image */
	const char *oci_image; /* one of several, by its name or as OS/ARCHITECTURE */

	uint32_t threads; /* at most, for xz; 0 is one for each processor, and 1 starts none */
};

/* "-" is standard input. The path must outlast the source. */
FSIMG_API struct fsimg_source *fsimg_source_open(
    const char *path, const struct fsimg_source_options *options, struct fsimg_error *err);
FSIMG_API void fsimg_source_close(struct fsimg_source *source);

/* Once only. It succeeds only if the whole source was read, and was sound to its last byte. */
FSIMG_API bool fsimg_source_read(
    struct fsimg_source *source, const struct fsimg_source_sink *sink, struct fsimg_error *err);

FSIMG_API enum fsimg_source_kind fsimg_source_kind(const struct fsimg_source *source);

/* The LFS or FFS volume that is being read, which stays the source's; else NULL. */
FSIMG_API struct fsimg_volume *fsimg_source_volume(const struct fsimg_source *source);

#endif
