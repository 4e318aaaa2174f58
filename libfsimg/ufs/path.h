/* From a path to an inode. Symbolic links resolve inside the volume, and never leave it. */
#ifndef UFS_PATH_H
#define UFS_PATH_H

#include "ufs/volume.h"

/* `follow` applies to the last component. The caller puts the path into the error. */
bool path_resolve(struct volume *vol, const char *path, bool follow, struct inode *inode,
    struct fsimg_error *err);

/* Does what dir_lookup does, perhaps faster. */
struct name_finder {
	void *context;
	bool (*find)(void *context, const struct inode *directory, const char *name,
	    size_t name_length, uint64_t *ino, struct fsimg_error *err);
};

/* As path_resolve, and reports what is suspect in the directories and symlinks on the way. */
bool path_resolve_judging(struct volume *vol, const char *path, bool follow, struct inode *inode,
    const struct fsimg_losses *doubts, struct fsimg_error *err);

bool path_resolve_with(struct volume *vol, const struct name_finder *finder, const char *path,
    bool follow, struct inode *inode, struct fsimg_error *err);

/* Compares two paths as strcmp does, but in the order of a walk. */
int path_order(const char *a, const char *b);

/* Whether `path` is `top`, or lies beneath it. Both start with a slash. */
bool path_is_within(const char *path, const char *top);

#endif
