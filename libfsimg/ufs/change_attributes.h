/* Replacing the attribute area of a staged inode. */
#ifndef UFS_CHANGE_ATTRIBUTES_H
#define UFS_CHANGE_ATTRIBUTES_H

#include "ufs/volume.h"

/* An area being put together. */
struct new_attributes {
	struct volume *vol;
	uint8_t *bytes;
	uint64_t used_bytes;
};

bool new_attributes_start(struct new_attributes *area, struct volume *vol, struct fsimg_error *err);

/* A visitor, whose context is the area. FSIMG_LIMIT if the attribute cannot be kept. */
fsimg_attribute_visitor new_attributes_add;

/* Frees the area; if `ok`, after giving it to the file. */
bool new_attributes_end(
    struct new_attributes *area, bool ok, struct inode *file, struct fsimg_error *err);

#endif
