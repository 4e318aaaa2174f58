/*
 * A tree as a stream of entries and their data, from an archive, a directory, an image or an mtree
 * file. Messages name the entry or line at fault; the caller adds the source's name.
 */
#ifndef ARCHIVE_SOURCE_SOURCE_H
#define ARCHIVE_SOURCE_SOURCE_H

#include <fsimg/build.h>
#include <sys/stat.h>

struct source;

enum source_kind { SOURCE_ARCHIVE, SOURCE_DIRECTORY, SOURCE_IMAGE, SOURCE_MTREE };

enum digest_kind {
	DIGEST_MD5,
	DIGEST_RMD160,
	DIGEST_SHA1,
	DIGEST_SHA256,
	DIGEST_SHA384,
	DIGEST_SHA512,
	DIGEST_KINDS
};

/* What only an mtree file says of an entry. What it leaves out is 0 or NULL. */
struct mtree_keys {
	uint64_t line;
	const char *uname, *gname;
	const char *contents;              /* the host file that has the data */
	const char *digests[DIGEST_KINDS]; /* in hex */
	uint64_t nlink;
	uint64_t cksum;
	bool has_size, has_cksum;
	bool optional; /* it need not exist */
	bool ignore;   /* nothing beneath it counts */
	bool nochange; /* it must exist, and no more */
};

/* Valid during the call that delivers it. */
struct source_entry {
	/*
	 * `path` and `hard_link` have no "." and no slash to spare, so the root is "". They may
	 * hold
	 * "..". A name may come twice, before its directory, or as a link before its target.
	 */
	struct fsimg_build_entry file;
	const struct mtree_keys *keys; /* NULL from the other kinds */
	bool has_content;              /* its data follows, unless it is all holes */
};

/* A function that returns false has filled in `err`, and ends the reading. */
struct source_sink {
	void *context;
	bool (*entry)(void *context, const struct source_entry *entry, struct fsimg_error *err);
	/* For the last entry, at rising offsets. What is left out is holes. May be NULL. */
	bool (*data)(void *context, const void *bytes, size_t length, uint64_t offset,
	    struct fsimg_error *err);
};

/* All zeros will do. What these point to must outlast the source. */
struct source_options {
	const char *const *excludes; /* patterns as for tar --exclude, ended by NULL */
	const char *output;          /* a host file to leave out of a directory */
	bool single_thread;
	bool big_endian;    /* of the volume: ACLs are attributes in its byte order */
	bool strict;        /* fail at metadata that no BSD volume holds, instead of saying so */
	bool only_mtree;    /* take the file for an mtree file, whatever it looks like */
	bool mtree_content; /* an mtree's files without `contents` are read from their own paths */
};

/* "-" is standard input. Notes and progress go to standard error. */
struct source *source_open(
    const char *path, const struct source_options *options, struct fsimg_error *err);
void source_close(struct source *source);

/* Once only. It succeeds only if the whole source was read, and was sound to its last byte. */
bool source_read(struct source *source, const struct source_sink *sink, struct fsimg_error *err);

enum source_kind source_kind(const struct source *source);

/* A source's path as messages give it. */
const char *source_name(const char *path);

/* In a file of the host, moves `start` to the next data, and gives the end of that data. */
off_t host_find_data(int fd, const struct stat *status, off_t *start);

#endif
