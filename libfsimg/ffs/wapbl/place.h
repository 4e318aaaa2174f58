/* Where the WAPBL journal lies. To make or remove one, the volume must be ready for changes. */
#ifndef FFS_WAPBL_PLACE_H
#define FFS_WAPBL_PLACE_H

#include "ffs/wapbl/wapbl.h"

#define WAPBL_LEAST_BYTES MIB

/* Where the superblock says that it is. */
struct fsimg_range wapbl_range(const struct ffs *fs);

/* 0 unless it is inside the volume. */
uint64_t wapbl_ino(const struct ffs *fs);

/* The byte order of its locators. */
enum byte_order wapbl_kernel_order(const struct ffs *fs);

/* Sets the locators: of one in that inode, or with 0, of one after the volume. */
void wapbl_point(struct ffs_super *sb, uint64_t addr, uint64_t bytes, uint64_t ino);

/* The size that NetBSD gives the journal of such a volume. */
uint64_t wapbl_usual_bytes(uint64_t volume_bytes);

/*
 * Makes an empty one, in a nameless file, for a kernel of that byte order. With `bytes` 0 it has
 * the usual size, or else fills the longest free run.
 */
bool wapbl_make(struct ffs *fs, uint64_t bytes, enum byte_order order, struct fsimg_error *err);

/* The same in these whole blocks, which have been taken. */
bool wapbl_make_in(
    struct ffs *fs, struct frag_run run, enum byte_order order, struct fsimg_error *err);

/* It must not be in use. */
bool wapbl_remove(struct ffs *fs, struct fsimg_error *err);

#endif
