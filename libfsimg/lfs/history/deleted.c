/* From past files and their names to the list of deleted files. */
#include "lfs/history/inode_history.h"
#include "ufs/path.h"

#include <stdio.h>

#define NUMBERED_BYTES 48 /* for a name or a suffix that is made of numbers */

struct casualty {
	char *path;
	const struct past_file *past_file;
};

struct roll {
	struct inode_history history;
	VECTOR(struct casualty) casualties;
	VECTOR(const char *) parts; /* of the path being put together, last first */
};

static bool
add_casualty(struct roll *roll, const struct past_file *past_file, struct fsimg_error *err)
{
	size_t length = 0;

	for (size_t i = 0; i < roll->parts.count; i++)
		length += 1 + strlen(roll->parts.items[i]);

	char *path =
		 vector_reserve(&roll->casualties, 1, err) ? allocate(length + 1, 1, err) : NULL,
	     *end = path;

	if (path == NULL)
		return false;
	while (roll->parts.count > 0) {
		*end++ = '/';
		end = stpcpy(end, roll->parts.items[--roll->parts.count]);
	}
	roll->casualties.items[roll->casualties.count++] = (struct casualty){path, past_file};
	return true;
}

/*
 * Climbs from a name to the root, or to a past file with none. The last names of directories are
 * from different times and may form a loop, which ends the climb when it meets the waymark again.
 */
static bool
list_name(struct roll *roll, uint32_t past_file, uint32_t name, struct fsimg_error *err)
{
	const struct inode_history *history = &roll->history;
	uint32_t at = past_file, waymark = NO_PAST_FILE;
	char numbered[NUMBERED_BYTES];

	while (
	    name != NO_NAME && history->names.items[name].parent != NO_PAST_FILE && at != waymark) {
		if (!vector_push(&roll->parts,
			history->texts.items + history->names.items[name].text_at, err))
			return false;
		if (is_power_of_two(roll->parts.count))
			waymark = at;
		at = history->names.items[name].parent;
		name = history->all.items[at].ino == FSIMG_ROOT_INO
		    ? NO_NAME
		    : history->all.items[at].last_name;
	}
	if (history->all.items[at].ino != FSIMG_ROOT_INO || at == past_file) {
		snprintf(numbered, sizeof(numbered), "lost+found/#%" PRIu32 ".%" PRIu32,
		    history->all.items[at].ino, history->all.items[at].gen);
		if (!vector_push(&roll->parts, numbered, err))
			return false;
	}
	return add_casualty(roll, &history->all.items[past_file], err);
}

/* A file that never had two links has its last name only: the others are from before a rename. */
static bool
list_casualties(struct roll *roll, struct fsimg_error *err)
{
	const struct inode_history *history = &roll->history;

	for (uint32_t i = 0; i < history->all.count; i++) {
		const struct past_file *past_file = &history->all.items[i];

		if (past_file->links_now == 0 && !list_name(roll, i, past_file->last_name, err))
			return false;
	}
	for (uint32_t i = 0; i < history->names.count; i++) {
		const struct past_name *name = &history->names.items[i];
		const struct past_file *past_file = &history->all.items[name->past_file];

		if (past_file->type != FSIMG_DIRECTORY && past_file->most_links > 1 &&
		    !name->is_present && (past_file->links_now > 0 || i != past_file->last_name) &&
		    !list_name(roll, name->past_file, i, err))
			return false;
	}
	return true;
}

/* Of those with one path, directories come first, and then the newest. */
static int
by_path(const void *left, const void *right)
{
	const struct casualty *a = left, *b = right;
	int order = path_order(a->path, b->path);

	if (order == 0)
		order = (b->past_file->type == FSIMG_DIRECTORY) -
		    (a->past_file->type == FSIMG_DIRECTORY);
	if (order == 0)
		order = compare_u64(b->past_file->last_serial, a->past_file->last_serial);
	return order != 0 ? order : (b->past_file > a->past_file) - (b->past_file < a->past_file);
}

/* Fills in all but the paths and the file. */
static bool
revive(struct roll *roll, const struct past_file *past_file, struct fsimg_deleted *deleted,
    struct volume **vol, struct inode *inode, struct fsimg_error *err)
{
	struct lfs_past *past = roll->history.past;
	const struct indexed_partial *partial = partial_at(past->index, past_file->addr);

	deleted->serial = partial->serial;
	deleted->time = partial->time;
	deleted->still_linked = past_file->links_now > 0;
	*vol = deleted->still_linked ? roll->history.present : &past->fs.vol;
	if (deleted->still_linked ? !inode_read(*vol, past_file->ino, inode, err)
				  : !past_file_revive(&roll->history, past_file, inode, err))
		return false;
	deleted->surviving_bytes = surviving_bytes(*vol, inode);
	deleted->survival = survival_of(deleted->surviving_bytes, inode->size);
	if (inode_is_directory(inode))
		deleted->survival = FSIMG_WHOLE;
	else if (deleted->survival == FSIMG_WHOLE && !deleted->still_linked &&
	    counts_more_blocks(*vol, inode))
		deleted->survival = FSIMG_PARTIAL;
	return true;
}

static bool
visit_casualty(struct roll *roll, const struct casualty *casualty, uint64_t copy,
    deleted_visitor *visit, void *context, struct fsimg_error *err)
{
	size_t room = strlen(casualty->path) + NUMBERED_BYTES;
	char *unique = allocate(room, 1, err);
	struct fsimg_deleted deleted = {
	    .path = casualty->path, .unique_path = copy == 0 ? casualty->path : unique};
	struct volume *vol;
	struct inode inode;

	if (unique == NULL)
		return false;
	snprintf(unique, room, "%s.~%" PRIu64 "~", casualty->path, copy);

	bool ok = revive(roll, casualty->past_file, &deleted, &vol, &inode, err) &&
	    visit(context, &deleted, (struct file_state){vol, &inode}, err);

	free(unique);
	return ok;
}

/* The directories that had one path are merged, and take precedence over files that had it. */
static bool
visit_casualties(struct roll *roll, deleted_visitor *visit, void *context, struct fsimg_error *err)
{
	const struct casualty *all = roll->casualties.items;
	size_t count = roll->casualties.count;

	for (size_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && strcmp(all[end].path, all[first].path) == 0;)
			end++;

		uint64_t copy = all[first].past_file->type != FSIMG_DIRECTORY && end < count &&
		    path_is_within(all[end].path, all[first].path);

		for (size_t i = first; i < end; i++) {
			if ((i == first || all[i].past_file->type != FSIMG_DIRECTORY) &&
			    !visit_casualty(roll, &all[i], copy++, visit, context, err))
				return false;
		}
	}
	return true;
}

bool
lfs_deleted_files(
    struct volume *present, deleted_visitor *visit, void *context, struct fsimg_error *err)
{
	struct roll roll = {0};
	bool ok = inode_history_gather(&roll.history, present, err) &&
	    inode_history_name(&roll.history, err) && list_casualties(&roll, err) &&
	    inode_history_list_far_runs(&roll.history, err);

	if (ok) {
		vector_sort(&roll.casualties, by_path);
		ok = visit_casualties(&roll, visit, context, err);
	}
	for (size_t i = 0; i < roll.casualties.count; i++)
		free(roll.casualties.items[i].path);
	free(roll.casualties.items);
	free(roll.parts.items);
	inode_history_free(&roll.history);
	return ok;
}
