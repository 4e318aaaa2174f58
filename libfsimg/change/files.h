/* The files of a change that was opened by path: the image, its copy, and the journal. */
#ifndef CHANGE_FILES_H
#define CHANGE_FILES_H

#include "change/change.h"
#include "io/undo/journal.h"

/* Has a change that is not yet written go through a journal on this device. */
bool change_use_journal(
    struct fsimg_change *change, struct device *journal, struct fsimg_error *err);

/* NULL if the journal is only for the duration. */
const char *change_files_kept_journal(const struct change_files *files);

/* The image as it was, if the change goes to a copy of it; else NULL. */
struct device *change_files_original(const struct change_files *files);

/* In a dry run, as it would be if the image were open for writing. */
bool change_files_have_fixed_size(const struct change_files *files);

bool change_files_finish(struct change_files *files, struct fsimg_error *err);

/* Either may be NULL. The journal's state decides what becomes of its file. */
void change_files_close(struct change_files *files, struct undo_journal *journal);

#endif
