/* ext2, ext3 and ext4 through libext2fs: ext2.c walks the tree, and ext2_file.c reads a file. */
#ifndef SOURCE_EXT2_H
#define SOURCE_EXT2_H

#include "archive/source/kinds.h"

#ifdef HAVE_EXT2FS
#include <ext2fs/ext2fs.h>

struct ext2_image {
	ext2_filsys fs;
};

/* True for 0; else fails with the library's words for the code. */
bool ext2_check(errcode_t code, struct fsimg_error *err);

/* Its entry and its data. */
bool emit_ext2_file(struct fsimg_source *source, const char *path, ext2_ino_t ino,
    struct ext2_inode_large *inode, struct fsimg_error *err);
#endif

#endif
