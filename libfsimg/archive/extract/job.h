/*
 * An extraction makes the directories as it walks the tree, then the files in the order of their
 * data on the disk, then the hard links. Last, from the bottom up, it gives the directories their
 * metadata. The host is only ever given single names, relative to a directory that was reached
 * without following a symlink, so nothing leads outside the target and no path is too long.
 */
#ifndef ARCHIVE_EXTRACT_JOB_H
#define ARCHIVE_EXTRACT_JOB_H

#include "archive/export/reading.h"
#include "base/memory.h"

#include <fsimg/extract.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#define EXTRACT_BUFFER_BYTES ((size_t)1 << 20)

/* A name in the target. */
struct node {
	struct node *parent; /* NULL for the target itself */
	uint64_t ino;        /* 0 for a directory whose metadata is left alone */
	uint64_t disk_offset;
	const struct fsimg_file *given; /* the caller's, for a file that is the top of a tree */
	struct node *original;          /* of a hard link */
	dev_t host_device;              /* these two identify a directory */
	ino_t host_ino;
	uint32_t depth;
	bool is_new; /* this extraction has made it */
	char name[];
};

typedef VECTOR(struct node *) node_list;

/* What the host may refuse without any content being lost. */
enum unset {
	UNSET_OWNER,
	UNSET_SET_ID,
	UNSET_MODE,
	UNSET_TIMES,
	UNSET_FLAGS,
	UNSET_ATTRIBUTES,
	UNSET_SPECIAL,
	UNSET_LINK,
	UNSET_KINDS
};

struct job {
	struct fsimg_extract_options options;
	struct fsimg_volume *volume;
	const char *directory;
	struct stat image;
	struct node *root;
	int root_fd;
	node_list directories, files, links;
	uint64_t total_bytes;
	atomic_size_t next_file;
	atomic_bool stopped;

	pthread_mutex_t lock;       /* over the rest, and over the options' handlers */
	struct fsimg_error gravest; /* FSIMG_OK so far */
	uint64_t done_bytes;
	uint64_t unset[UNSET_KINDS];
};

/* An open directory of the target. It holds one descriptor, however deep it goes. */
struct cursor {
	const struct job *job;
	const struct node *at; /* NULL before the first move */
	int fd;
};

/* These fail with errno set. */
bool cursor_move(struct cursor *cursor, const struct node *to);
int open_directory(int parent_fd, const char *name);

void cursor_close(struct cursor *cursor);

/* What one thread works with. */
struct worker {
	struct job *job;
	struct cursor cursor;
	struct node *node; /* being restored */
	struct fsimg_losses losses;
	char *buffer;
};

/* Close it after a failure too, which it has reported. */
bool worker_open(struct worker *worker, struct job *job);
void worker_close(struct worker *worker);

/* These report a failure at the worker's node, and return false. The first adds errno's text. */
bool worker_refused(struct worker *worker, const char *action);
bool worker_failed(struct worker *worker, const struct fsimg_error *err);

/* The same for a failure after which nothing more is tried. */
bool worker_stops(struct worker *worker, const struct fsimg_error *err);

/* False once the job is to stop. */
bool job_advance(struct job *job, uint64_t bytes);
void job_count_unset(struct job *job, enum unset what);
void job_sum_up(const struct job *job);

/* Each acts on the worker's node, and reports its own failure. */
bool restore_directory(struct worker *worker);
void restore_directory_metadata(struct worker *worker);
void restore_file(struct worker *worker);
void restore_link(struct worker *worker, struct cursor *original);

/* Through `fd`; or with -1, by the name of the worker's node in the cursor's directory. */
void restore_metadata(struct worker *worker, const struct fsimg_file *file, int fd);

#endif
