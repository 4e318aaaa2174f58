/* The operations of fsimg/edit.h, on the stage of either format. change/edit.c commits them. */
#ifndef EDIT_EDITOR_H
#define EDIT_EDITOR_H

#include "edit/names.h"

#include <fsimg/edit.h>

/* What an entry may have that a volume cannot keep. */
enum unkept { UNKEPT_TIMES, UNKEPT_FLAGS, UNKEPT_ATTRIBUTES, UNKEPT_ACCESS, UNKEPT_KINDS };

struct early_link {
	char *target, *path;
};

/* What lasts for one attempt at a transaction. */
struct attempt {
	bool active;
	struct fsimg_error failure; /* of the first call that failed */
	uint64_t steps;
	bool takes_space, frees_space;
	uint64_t receiver;            /* the file whose content is being written, or 0 */
	uint64_t receiver_start;      /* where in it that content starts */
	struct inode softdep_journal; /* as it was at the start; number 0 if there is none */
	struct map dated;             /* the directories that keep the time of their entries */
	VECTOR(struct early_link) early_links;
	struct volume *past; /* the state last restored from, or NULL */
	struct fsimg_open_options past_options;
	struct {
		uint64_t count;
		char *first_path;
	} unkept[UNKEPT_KINDS];
};

struct fsimg_editor {
	struct fsimg_change *change;
	bool must_replay; /* until a transaction has been committed */
	bool has_time;    /* the volume's `now` was chosen, and is a ceiling */
	bool has_cleaned;
	bool drops_snapshots;    /* the next transaction does */
	bool cleaner_met_damage; /* in this transaction */
	bool needs_past;         /* this transaction does, so it must not clean */
	struct names names;
	struct attempt attempt;
};

/* Tells the listener of what could not be kept. */
void attempt_report_unkept(const struct fsimg_editor *editor);
void attempt_free(struct attempt *attempt);

/* Each public call is `return step_end(editor, step_begin(editor, err) && ..., path, err)`. */
bool step_begin(struct fsimg_editor *editor, struct fsimg_error *err);
bool step_end(struct fsimg_editor *editor, bool ok, const char *path, struct fsimg_error *err);

/* Between the files of a long step. It may flush, so no staged inode can be held across it. */
bool step_yield(struct fsimg_editor *editor, struct fsimg_error *err);

/* The slot of a path's last component, which is not the root, "." or "..". */
bool slot_find(
    struct fsimg_editor *editor, const char *path, struct slot *slot, struct fsimg_error *err);

/* These keep link counts and times right. A file that loses its last name is freed. */
bool slot_fill(
    struct fsimg_editor *editor, struct slot *slot, struct inode *file, struct fsimg_error *err);
bool slot_empty(struct fsimg_editor *editor, struct slot *slot, struct fsimg_error *err);

/* Makes an empty file of any type, or a symlink, in a free slot. */
struct inode *slot_create(
    struct fsimg_editor *editor, struct slot *slot, uint64_t mode, struct fsimg_error *err);
struct inode *slot_create_symlink(
    struct fsimg_editor *editor, struct slot *slot, const char *target, struct fsimg_error *err);

/* Points a staged symlink at `target`, and dates it. */
bool link_set_target(
    struct fsimg_editor *editor, struct inode *link, const char *target, struct fsimg_error *err);

/* Stages a directory whose entries are about to change, and dates it. */
struct inode *stage_directory(struct fsimg_editor *editor, uint64_t ino, struct fsimg_error *err);

/* Fails with FSIMG_NOT_EMPTY for a directory that names any file. */
bool require_childless(struct volume *vol, uint64_t ino, struct fsimg_error *err);

/* Drops a regular file's content, and makes it the one that fsimg_edit_write fills. */
bool receive_content(
    struct fsimg_editor *editor, struct inode *file, uint64_t size_bytes, struct fsimg_error *err);

typedef bool file_action(
    struct fsimg_editor *editor, struct inode *file, const void *context, struct fsimg_error *err);

/* Acts on a file, staged, and once for each name beneath it. The action may free the file. */
bool act_on_tree(struct fsimg_editor *editor, uint64_t top, file_action *act, const void *context,
    struct fsimg_error *err);

/* One whole step, on the file that a path leads to; if `recursive`, on its tree. */
bool act_on_path(struct fsimg_editor *editor, const char *path, bool recursive, file_action *act,
    const void *context, struct fsimg_error *err);

/* These would have a kernel treat an ordinary file as a snapshot or a journal. */
#define KERNEL_FLAGS ((uint32_t)(FSIMG_SF_SNAPSHOT | FSIMG_SF_LOG | FSIMG_SF_SNAPINVAL))

/* Gives an inode the metadata that an entry has for it. `path` is for a warning. */
bool apply_entry(struct fsimg_editor *editor, struct inode *file,
    const struct fsimg_build_entry *entry, const char *path, struct fsimg_error *err);

/* FreeBSD's journal file, or all zeros; and whether the attempt has left it alone. */
bool softdep_journal_find(
    struct fsimg_editor *editor, struct inode *inode, struct fsimg_error *err);
bool softdep_journal_is_intact(struct fsimg_editor *editor, struct fsimg_error *err);

/* Removes every name of every snapshot, once the volume no longer lists them. */
bool remove_snapshots(struct fsimg_editor *editor, struct fsimg_error *err);

bool make_early_links(struct fsimg_editor *editor, struct fsimg_error *err);

#endif
