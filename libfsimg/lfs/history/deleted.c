/* From past files and their names to the list of deleted files. */
#include "lfs/history/inode_history.h"
#include "recover/past_tree.h"

struct roll {
	struct inode_history history;
	VECTOR(struct past_entry) entries; /* each past file in turn, and then further names */
	deleted_visitor *visit;
	void *context;
};

static bool
add_entry(struct roll *roll, uint32_t at, uint32_t name, bool is_deleted, struct fsimg_error *err)
{
	const struct inode_history *history = &roll->history;
	const struct past_file *past_file = &history->all.items[at];
	struct past_entry entry = {.item = at,
	    .ino = past_file->ino,
	    .gen = past_file->gen,
	    .rank = past_file->last_serial,
	    .is_directory = past_file->type == FSIMG_DIRECTORY,
	    .is_deleted = is_deleted};

	if (name != NO_NAME && history->names.items[name].parent != NO_PAST_FILE) {
		entry.parent = history->names.items[name].parent;
		entry.name = history->texts.items + history->names.items[name].text_at;
	}
	return vector_push(&roll->entries, entry, err);
}

/* A file that never had two links has its last name only: the others are from before a rename. */
static bool
list_entries(struct roll *roll, struct fsimg_error *err)
{
	const struct inode_history *history = &roll->history;

	for (uint32_t i = 0; i < history->all.count; i++) {
		const struct past_file *past_file = &history->all.items[i];

		if (!add_entry(roll, i, past_file->last_name, past_file->links_now == 0, err))
			return false;
	}
	for (uint32_t i = 0; i < history->names.count; i++) {
		const struct past_name *name = &history->names.items[i];
		const struct past_file *past_file = &history->all.items[name->past_file];

		if (past_file->type != FSIMG_DIRECTORY && past_file->most_links > 1 &&
		    !name->is_present && (past_file->links_now > 0 || i != past_file->last_name) &&
		    !add_entry(roll, name->past_file, i, true, err))
			return false;
	}
	return true;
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
visit_entry(void *context, const struct past_entry *entry, struct fsimg_deleted *deleted,
    struct fsimg_error *err)
{
	struct roll *roll = context;
	struct volume *vol;
	struct inode inode;

	return revive(roll, &roll->history.all.items[entry->item], deleted, &vol, &inode, err) &&
	    roll->visit(roll->context, deleted, (struct file_state){vol, &inode}, err);
}

bool
lfs_deleted_files(
    struct volume *present, deleted_visitor *visit, void *context, struct fsimg_error *err)
{
	struct roll roll = {.visit = visit, .context = context};
	bool ok = inode_history_gather(&roll.history, present, err) &&
	    inode_history_name(&roll.history, err) && list_entries(&roll, err) &&
	    inode_history_list_far_runs(&roll.history, err) &&
	    past_tree_visit(roll.entries.items, roll.entries.count, visit_entry, &roll, err);

	free(roll.entries.items);
	inode_history_free(&roll.history);
	return ok;
}
