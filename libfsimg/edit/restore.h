/* Bringing files back from another state of the volume. */
#ifndef EDIT_RESTORE_H
#define EDIT_RESTORE_H

#include "edit/editor.h"

/* Fails with FSIMG_DAMAGED, after naming each loss, unless all at and beneath `path` is sound. */
bool require_whole(struct volume *past, const char *path, const struct fsimg_losses *losses,
    struct fsimg_error *err);

/* As fsimg_edit_restore, for a path that is whole. */
bool restore_path(
    struct fsimg_editor *editor, struct volume *past, const char *path, struct fsimg_error *err);

#endif
