/*
 * Where journals live. IMAGE.undo is the newest and IMAGE.undo.N are earlier ones, the highest N
 * last. While a change is under way, IMAGE.undo.pending is its journal or a link to it, and lies
 * beside the image itself, by whatever link that was named. Each buffer has PATH_MAX bytes.
 */
#ifndef IO_UNDO_FILES_H
#define IO_UNDO_FILES_H

#include "io/undo/journal.h"
#include "os/path.h"

#define UNDO_SUFFIX ".undo"

bool undo_pending_path(const char *image_path, char *path, struct fsimg_error *err);

/* The highest N of any PATH.N; 0 if there is none. */
uint64_t undo_last_number(const char *path);

/* An existing journal on a file device of its own, which undo_file_close closes too. */
struct undo_journal *undo_file_load(const char *path, bool writable, struct fsimg_error *err);
void undo_file_close(struct undo_journal *journal);

/*
 * Puts the name of an interrupted change's journal in `path`, or else "". `named` is one more place
 * to look. Either may be NULL. A pending journal that cannot be read is a failure.
 */
bool undo_find_interrupted(
    const char *image_path, const char *named, char *path, struct fsimg_error *err);

/* Rewords the error of a journal that is needed. Returns false. */
bool undo_file_blame(struct fsimg_error *err);

/* For a new image: renames the journals that would hold it up, which are its predecessor's. */
bool undo_files_retire(
    const char *image_path, const struct fsimg_listener *listener, struct fsimg_error *err);

/*
 * A device whose first write creates the file, and renames one that is in the way. `pending_path`
 * is "" if there is to be no link.
 */
struct device *undo_file_new(const char *path, const char *pending_path,
    const struct fsimg_listener *listener, struct fsimg_error *err);

/*
 * The change is not under way any more. Without `keep` the file goes, and the one before returns.
 */
void undo_file_settle(struct device *dev, bool keep);

#endif
