/* Finding long runs of wholly free blocks, on a volume that is ready for changes. */
#ifndef FFS_WRITE_FREE_RUNS_H
#define FFS_WRITE_FREE_RUNS_H

#include "ffs/ffs.h"

/* Only a group in which something is released can outgrow its bound: see free_runs_forget. */
struct free_runs {
	struct ffs *fs;
	uint64_t *longest; /* for each group, no run has more fragments than this */
};

bool free_runs_open(struct free_runs *runs, struct ffs *fs, struct fsimg_error *err);
void free_runs_close(struct free_runs *runs);

/* Notes that the fragments at this address have been released. */
void free_runs_forget(struct free_runs *runs, uint64_t addr);

/*
 * The first run of `frags` in the nearest group from `home` on that has one; if none has, the
 * longest run of all, which may be empty.
 */
bool free_runs_find(struct free_runs *runs, uint64_t home, uint64_t frags, struct frag_run *found,
    struct fsimg_error *err);

bool free_runs_longest(
    struct free_runs *runs, uint64_t group, struct frag_run *found, struct fsimg_error *err);

#endif
