/*
 * The checker that both formats share, and what a back end plugs into it. The passes are: inodes
 * and their blocks, blocks claimed twice, directories, the tree and its link counts.
 */
#ifndef CHECK_CHECK_H
#define CHECK_CHECK_H

#include "check/problem.h"
#include "io/device/overlay.h"
#include "io/read_batch.h"

#define PAGE_NODES 256

/* What is known of one inode number. */
struct check_node {
	uint64_t parent;      /* the directory that names it; 0 if none does */
	uint64_t dotdot;      /* what a directory's ".." says; 0 if it has none */
	uint32_t name_offset; /* of its entry in the parent */
	uint32_t links;       /* names found; in a directory, subdirectories */
	uint32_t gen;
	uint16_t nlink;
	uint8_t type;       /* enum fsimg_type */
	uint8_t entry_type; /* what the parent's entry says */
	uint16_t flags;
};

enum {
	NODE_IN_USE = 0x001,
	NODE_EXEMPT = 0x002,   /* belongs to the volume itself, and needs no name */
	NODE_UNUSABLE = 0x004, /* reported already: unreadable, garbage, or of no known type */
	NODE_EMPTY = 0x008,    /* its size is 0 */
	NODE_HAS_DOT = 0x010,
	NODE_HAS_CHILDREN = 0x020,
	NODE_CLIMBING = 0x040, /* these two serve the search for cycles */
	NODE_CLIMBED = 0x080,
};

/* Blocks of one file that follow each other, both in the file and on the disk. */
struct claim {
	uint64_t addr;
	uint64_t ino;
	int64_t lbn; /* of the first; only data blocks come in runs */
	uint64_t size_bytes;
};

/* What a problem means for work that moves blocks. */
enum hindrance { STOPS_CLEANING, ALLOWS_CLEANING, DOUBTS_DATA };

/* Any hook may be NULL, but for begin_repair. One that fails ends the check. */
struct check_ops {
	struct problem_table problems;
	size_t state_bytes; /* `state` is this much zeroed memory */

	/* Before the shared passes. It sets `stopped` if they would make no sense. */
	bool (*before)(struct check *check, struct fsimg_error *err);
	/* Each inode in use that could be read, in disk order. */
	bool (*inode)(struct check *check, const struct inode *inode, struct fsimg_error *err);
	/*
	 * Why no file can have a block here, in words that follow "lies", such as "in an inode
	 * table"; else NULL. The address is in range. Such a block is neither claimed nor read.
	 */
	const char *(*block_fault)(const struct check *check, const struct block *block);
	/* After the shared passes, when the nodes and claims are complete. */
	bool (*after)(struct check *check, struct fsimg_error *err);
	/* Frees what `state` points at. */
	void (*release)(struct check *check);

	/* Makes the volume ready for changes, however wrong its accounts are. */
	bool (*begin_repair)(struct check *check, struct fsimg_error *err);
	/*
	 * Sets the clean flag, for the round's checkpoint to write. NULL if every checkpoint does.
	 */
	bool (*mark_clean)(struct check *check, struct fsimg_error *err);
	/* Ends a round, in place of stage_checkpoint. */
	bool (*end_repair)(struct check *check, struct fsimg_error *err);
	/*
	 * Tries to bring back the finding's inode, which is unreadable, garbage, or named and yet
	 * free. If it does, it sets the finding's `action`, and clears `lost` if nothing is.
	 */
	problem_fix *revive_inode;

	/* Asked before a repair. If so, `tidy` follows the repair, and another follows that. */
	bool (*needs_tidying)(struct volume *vol, uint64_t *addr);
	bool (*tidy)(struct volume *vol, uint64_t addr, struct fsimg_error *err);

	/* Without this, every problem stops the cleaner. */
	enum hindrance (*hindrance)(const struct problem *problem);
};

struct check {
	struct volume *vol;
	const struct check_ops *ops;
	void *state; /* the back end's */

	bool read_data;     /* as in the options */
	bool data_was_read; /* the back end has itself read every live block, without an error */
	bool stopped;

	finding_list findings;
	VECTOR(struct claim) claims; /* by address once the inodes are read; they may overlap */
	struct fsimg_census census;

	/* The rest is private to check/. */
	finding_list losses; /* that the fixes have reported */
	struct check_node **node_pages;
	uint64_t node_page_count;
	struct map indirect_visits;
	request_list directory_reads;
	uint64_t directory_bytes; /* that those ask for, within the image */
	VECTOR(struct directory_block) directory_blocks;
	struct lost_found {
		uint64_t ino, offset;
		struct map taken; /* inode number -> the suffix that makes its name there unique */
	} lost_found;
	struct fsimg_error failure; /* of check_report */
};

/* Runs every pass. Call check_release afterwards, even if it fails. */
bool check_run(struct check *check, struct volume *vol, const struct check_ops *ops, bool read_data,
    struct fsimg_error *err);
void check_release(struct check *check);

/*
 * After the passes: reports the content that lies in ranges of the image that were never rescued.
 */
void check_unread(struct check *check, range_list unread, uint64_t volume_offset);

/* For a fix: writes zeros over the sectors of a range that cannot be read. */
bool zero_unreadable(struct volume *vol, uint64_t offset, uint64_t length, struct fsimg_error *err);

/* Whether fewer names were found for a file than it should have. */
bool lacks_name(const struct check *check, uint64_t ino);

/*
 * Records a finding. The message says what is wrong, with the figures; the checker adds the path
 * of `ino`. If memory runs out, or the findings are too many, the check fails at its end.
 */
PRINTF_LIKE(3)
void check_report(struct check *check, struct finding finding, const char *format, ...);

/* For a fix: a loss in a file other than that of `cause`. A missing path is looked up. */
void check_report_loss(
    struct check *check, const struct finding *cause, const struct fsimg_loss *loss);

/* Takes back all but the first `count` findings. */
void findings_truncate(finding_list *findings, size_t count);

/* Sets `path` to a text that the caller frees, unless no directory names the inode. */
bool check_path(struct check *check, uint64_t ino, char **path, struct fsimg_error *err);

/* Fills in a finding's paths, as they are now. */
bool finding_locate(struct check *check, struct finding *finding, struct fsimg_error *err);
void finding_deliver(const struct finding *finding, const struct fsimg_check_options *options);

/* NULL unless the inode is in use. */
static inline struct check_node *
check_node(const struct check *check, uint64_t ino)
{
	struct check_node *page =
	    ino / PAGE_NODES < check->node_page_count ? check->node_pages[ino / PAGE_NODES] : NULL;

	return page != NULL && (page[ino % PAGE_NODES].flags & NODE_IN_USE) != 0
	    ? &page[ino % PAGE_NODES]
	    : NULL;
}

/* The first inode in use from `*ino` on, whose number it stores; NULL after the last. */
struct check_node *check_next_node(const struct check *check, uint64_t *ino);

/* For `before` or `inode`: this inode, if it is in use, is meant to have no name. */
bool check_exempt(struct check *check, uint64_t ino, struct fsimg_error *err);

static inline uint64_t
claim_end(const struct volume *vol, const struct claim *claim)
{
	return claim->addr + claim->size_bytes / vol->addr_bytes;
}

/*
 * A finding about the blocks of a claim that lie between two addresses, with the bytes at stake.
 * `where` is the first block's number, and `value` their count.
 */
struct finding claim_finding(struct check *check, const struct problem *problem,
    const struct claim *claim, uint64_t start, uint64_t end);

/* "block 3", "blocks 3-9", "indirect block -12" or "attribute block 0". */
struct block_words {
	char text[64];
};
struct block_words name_blocks(int64_t lbn, uint64_t count);

/* These cover a truncated image and an unset clean flag too, which no back end need report. */
extern const struct problem_table shared_problems;

#endif
