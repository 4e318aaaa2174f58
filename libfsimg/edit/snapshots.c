/* Giving up the snapshots of a volume, so that it can be changed. */
#include "edit/editor.h"
#include "ufs/path.h"
#include "ufs/walk.h"

void
fsimg_edit_drop_snapshots(struct fsimg_editor *editor)
{
	editor->drops_snapshots = true;
}

typedef VECTOR(char *) path_list;

struct search {
	struct volume *vol;
	path_list paths;
};

static bool
consider(void *context, struct walk_step *step, struct fsimg_error *err)
{
	struct search *search = context;
	path_list *paths = &search->paths;

	if (!inode_is_snapshot(search->vol, step->inode))
		return true;
	if (!vector_reserve(paths, 1, err) ||
	    (paths->items[paths->count] = copy_text(step->path, strlen(step->path), err)) == NULL)
		return false;
	paths->count++;
	return true;
}

bool
remove_snapshots(struct fsimg_editor *editor, struct fsimg_error *err)
{
	struct search search = {.vol = editor->names.vol};
	struct inode root;
	bool ok = path_resolve(search.vol, "/", false, &root, err) &&
	    walk_tree(search.vol, &root, "/", consider, &search, NULL, err);

	for (size_t i = 0; i < search.paths.count; i++) {
		ok = ok && fsimg_edit_remove(editor, search.paths.items[i], false, err);
		free(search.paths.items[i]);
	}
	free(search.paths.items);
	return ok;
}
