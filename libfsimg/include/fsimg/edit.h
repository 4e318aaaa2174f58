/*
 * Changing the files of a volume, in transactions. A path starts at the root, and symlinks in it
 * resolve inside the volume. Permissions and file flags forbid nothing.
 */
#ifndef FSIMG_EDIT_H
#define FSIMG_EDIT_H

#include <fsimg/build.h>
#include <fsimg/change.h>

struct fsimg_editor;

/*
 * Checks the volume, and refuses a damaged one with FSIMG_DAMAGED. If a crash left a log or a
 * journal, that is replayed as part of the first transaction. The change outlives the editor.
 */
FSIMG_API struct fsimg_editor *fsimg_edit_open(
    struct fsimg_change *change, struct fsimg_error *err);
FSIMG_API void fsimg_edit_close(struct fsimg_editor *editor);

/*
 * Dates the changes with this time instead of the clock's, and makes it a ceiling for the times of
 * entries, so that the same edit gives the same bytes.
 */
FSIMG_API bool fsimg_edit_set_time(
    struct fsimg_editor *editor, int64_t seconds, struct fsimg_error *err);

/*
 * A transaction on an FFS volume with snapshots fails with FSIMG_UNSUPPORTED, since it would
 * corrupt them. After this call, the next one begins by removing them all.
 */
FSIMG_API void fsimg_edit_drop_snapshots(struct fsimg_editor *editor);

typedef bool fsimg_edit_work(void *context, struct fsimg_editor *editor, struct fsimg_error *err);

/*
 * Calls `work`, which makes the calls below, and commits all that it did. If one of those calls or
 * `work` fails, nothing is changed; a dry run forgets its earlier transactions too.
 *
 * When an LFS volume runs out of clean segments, `work` is called again, up to three more times,
 * and must do the same each time. The volume is cleaned only once that is known to help.
 */
FSIMG_API bool fsimg_edit_transact(
    struct fsimg_editor *editor, fsimg_edit_work *work, void *context, struct fsimg_error *err);

/* What has that name at this point of the transaction; FSIMG_UNKNOWN if nothing does. */
FSIMG_API enum fsimg_type fsimg_edit_find(
    struct fsimg_editor *editor, const char *path, bool follow);

/* What these make belongs to root, and to the group of its directory. */
FSIMG_API bool fsimg_edit_mkdir(
    struct fsimg_editor *editor, const char *path, uint32_t permissions, struct fsimg_error *err);
FSIMG_API bool fsimg_edit_symlink(
    struct fsimg_editor *editor, const char *target, const char *path, struct fsimg_error *err);

/*
 * Gives a regular file new content of this size, to follow by fsimg_edit_write. A file that is
 * there, or behind a symlink, keeps its owner, mode and other names.
 */
FSIMG_API bool fsimg_edit_put(struct fsimg_editor *editor, const char *path, uint32_t permissions,
    uint64_t size_bytes, struct fsimg_error *err);

/* The same, but the file keeps what it has, and grows by this size. */
FSIMG_API bool fsimg_edit_append(struct fsimg_editor *editor, const char *path,
    uint32_t permissions, uint64_t size_bytes, struct fsimg_error *err);

/*
 * Content for the file just put, added or appended to, within the size that was given. The offset
 * counts from the start of that content. The rest is holes.
 */
FSIMG_API bool fsimg_edit_write(struct fsimg_editor *editor, const void *data, size_t length,
    uint64_t offset, struct fsimg_error *err);

/* As truncate(2). */
FSIMG_API bool fsimg_edit_truncate(
    struct fsimg_editor *editor, const char *path, uint64_t size_bytes, struct fsimg_error *err);

/* Makes a device, a FIFO or a socket. */
FSIMG_API bool fsimg_edit_mknod(struct fsimg_editor *editor, const char *path, enum fsimg_type type,
    uint32_t permissions, uint64_t major, uint64_t minor, struct fsimg_error *err);

/* As link(2) and rename(2). */
FSIMG_API bool fsimg_edit_link(
    struct fsimg_editor *editor, const char *existing, const char *path, struct fsimg_error *err);
FSIMG_API bool fsimg_edit_rename(
    struct fsimg_editor *editor, const char *from, const char *to, struct fsimg_error *err);

/* Only a `recursive` call removes a directory. */
FSIMG_API bool fsimg_edit_remove(
    struct fsimg_editor *editor, const char *path, bool recursive, struct fsimg_error *err);

/*
 * These two follow a symlink at `path`, and none beneath it. chmod clears bits and then sets some;
 * `set_if_executable` is for directories, and for files that anyone could execute before.
 */
FSIMG_API bool fsimg_edit_chmod(struct fsimg_editor *editor, const char *path, uint32_t clear,
    uint32_t set, uint32_t set_if_executable, bool recursive, struct fsimg_error *err);

#define FSIMG_SAME_ID UINT64_MAX

FSIMG_API bool fsimg_edit_chown(struct fsimg_editor *editor, const char *path, uint64_t uid,
    uint64_t gid, bool recursive, struct fsimg_error *err);

/* These four follow symlinks as those two do. The flags of snapshots and journals are refused. */
FSIMG_API bool fsimg_edit_chflags(struct fsimg_editor *editor, const char *path, uint32_t clear,
    uint32_t set, bool recursive, struct fsimg_error *err);

/* Sets the times of access and modification; with NULL, to that of the edit. */
FSIMG_API bool fsimg_edit_touch(struct fsimg_editor *editor, const char *path,
    const struct fsimg_time *time, struct fsimg_error *err);

/* Adds or replaces one attribute. An ACL is refused, since it must agree with the mode. */
FSIMG_API bool fsimg_edit_set_attribute(struct fsimg_editor *editor, const char *path,
    const struct fsimg_attribute *attribute, struct fsimg_error *err);
FSIMG_API bool fsimg_edit_remove_attribute(struct fsimg_editor *editor, const char *path,
    enum fsimg_namespace space, const char *name, struct fsimg_error *err);

/*
 * Gives the file at the entry's path the metadata that the entry states, and leaves the rest. A
 * symlink is not followed, and takes the entry's target if that has one. The entry's type is the
 * file's, or FSIMG_UNKNOWN.
 */
FSIMG_API bool fsimg_edit_apply(
    struct fsimg_editor *editor, const struct fsimg_build_entry *entry, struct fsimg_error *err);

/*
 * As fsimg_build_add, with the entry's paths counted from `directory`, which must exist. A
 * directory that holds anything is not replaced by a file.
 */
FSIMG_API bool fsimg_edit_add(struct fsimg_editor *editor, const char *directory,
    const struct fsimg_build_entry *entry, struct fsimg_error *err);

/*
 * Ends a run of entries, as the end of the transaction does too: makes the hard links that came
 * before their targets. Until then, a directory keeps the time that its entry gave it.
 */
FSIMG_API bool fsimg_edit_end_entries(struct fsimg_editor *editor, struct fsimg_error *err);

#endif
