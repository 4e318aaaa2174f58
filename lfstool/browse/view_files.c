/* Files: one directory at a time, with sizes that fill in while the keyboard is idle. */
#include "browse/browser.h"
#include "browse/details.h"
#include "browse/extraction.h"
#include "browse/notes.h"
#include "browse/preview.h"
#include "browse/tree.h"
#include "cli/xalloc.h"
#include "output/format.h"

#include <inttypes.h>
#include <string.h>

enum { SIZE_COLUMNS = 10, BAR_COLUMNS = 10, PANE_COLUMNS = 48, COLUMNS_FOR_PANE = 96 };

enum order { BY_NAME, BY_SIZE, BY_TIME };

static struct {
	struct tree tree;
	struct node *directory; /* NULL until there is a tree */
	struct node **rows;
	struct list list;
	uint64_t largest;
	enum order order;
	size_t mark_count;
} files;

static struct node *
selected(void)
{
	return files.list.count > 0 ? files.rows[files.list.cursor] : NULL;
}

static int
largest_first(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	if (a->size_bytes != b->size_bytes)
		return a->size_bytes > b->size_bytes ? -1 : 1;
	return (a > b) - (a < b);
}

static int
newest_first(const void *left, const void *right)
{
	const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;

	if (a->mtime != b->mtime)
		return a->mtime > b->mtime ? -1 : 1;
	return (a > b) - (a < b);
}

/* `chosen` may be NULL. */
static void
list_directory(struct node *directory, const struct node *chosen)
{
	tree_load(&files.tree, directory);
	free(files.rows);
	files.rows = xcalloc(directory->child_count, sizeof(*files.rows));
	files.list = (struct list){.count = directory->child_count,
	    .rows = files.list.rows,
	    .top = directory == files.directory ? files.list.top : 0};
	files.directory = directory;
	files.largest = 0;
	for (size_t i = 0; i < directory->child_count; i++)
		files.rows[i] = &directory->children[i];
	if (files.order != BY_NAME)
		qsort(files.rows, files.list.count, sizeof(*files.rows),
		    files.order == BY_SIZE ? largest_first : newest_first);
	for (size_t i = 0; i < files.list.count; i++) {
		if (files.rows[i] == chosen)
			files.list.cursor = i;
		if (files.rows[i]->size_bytes > files.largest)
			files.largest = files.rows[i]->size_bytes;
	}
}

static void
select_node(struct node *node)
{
	list_directory(node->parent != NULL ? node->parent : node, node);
}

static void
enter(void)
{
	if (files.directory != NULL || shown_state()->volume == NULL)
		return;
	tree_open(&files.tree, shown_state()->volume);
	list_directory(&files.tree.root, NULL);
}

void
files_reset(void)
{
	tree_close(&files.tree);
	free(files.rows);
	files.rows = NULL;
	files.directory = NULL;
	files.list.count = files.mark_count = 0;
}

static bool
go_to(const char *path)
{
	bool exact;
	struct node *node = tree_locate(&files.tree, path, &exact);

	select_node(node);
	return exact;
}

void
files_show(const char *path)
{
	show_view(&files_view);
	if (files.directory != NULL && !go_to(path))
		tell(INK_WARNING, "%s is not in this state of the volume", path);
}

void
files_mark_damaged(const char *path)
{
	bool exact;

	enter();
	if (files.directory == NULL || shown_state() != &browser.latest)
		return;
	for (struct node *node = tree_locate(&files.tree, path, &exact); exact && node != NULL;
	     node = node->parent)
		node->damaged = true;
}

struct fsimg_file *
files_open_selected(char **path)
{
	struct fsimg_error told_already;
	struct fsimg_file *file = selected() == NULL
	    ? NULL
	    : fsimg_file_open_inode(files.tree.volume, selected()->ino, &told_already);

	if (path != NULL)
		*path = file == NULL ? NULL : node_path(selected());
	return file;
}

/* In reverse, a solid bar would look like a gap in the row. */
static void
put_share(uint64_t size_bytes)
{
	double share = size_bytes >= files.largest ? size_bytes > 0
						   : (double)size_bytes / (double)files.largest;
	size_t filled = (size_t)(share * BAR_COLUMNS + 0.5);
	const char *full = line_is_reversed() ? "#" : glyph("━", "#");
	const char *empty = line_is_reversed() ? "." : glyph("─", ".");

	for (size_t i = 0; i < BAR_COLUMNS; i++)
		put(i < filled ? INK_GOOD : INK_FAINT, i < filled ? full : empty);
}

static void
draw_row(size_t index)
{
	static const char *const suffixes[] = {[FSIMG_DIRECTORY] = "/",
	    [FSIMG_SYMLINK] = "@",
	    [FSIMG_FIFO] = "|",
	    [FSIMG_SOCKET] = "=",
	    [15] = NULL};
	const struct node *node = files.rows[index];
	enum ink ink = node->type == FSIMG_SYMLINK ? INK_LINK : INK_PLAIN;

	if (node->type == FSIMG_DIRECTORY)
		ink = INK_NAME;
	if (node->marked)
		ink = INK_MARK;
	put(INK_MARK, node->marked ? "*" : " ");
	put(INK_BAD, node->damaged ? "!" : " ");
	put_format(node->is_summed ? INK_PLAIN : INK_FAINT, "%*s ", SIZE_COLUMNS,
	    node->is_summed ? format_size(node->size_bytes).text : "...");
	put_share(node->size_bytes);
	skip_to(SIZE_COLUMNS + BAR_COLUMNS + 4);
	put_list_time(node->type != FSIMG_UNKNOWN ? &node->mtime : NULL);
	put_name(ink, node->name);
	put(ink, suffixes[node->type] != NULL ? suffixes[node->type] : "");
}

/* The caller frees it. */
static char *
name_of_state(const struct fsimg_info *info)
{
	enum fsimg_state asked = browser.image->options.state;

	if (info->snapshot != 0)
		return xformat("  as of snapshot %" PRIu64, info->snapshot);
	if (fsimg_is_lfs(info->format) &&
	    (shown_state() == &browser.past || asked == FSIMG_AT_SERIAL || asked == FSIMG_AT_TIME))
		return xformat("  as of serial %" PRIu64, info->serial);
	return xstrdup(info->replayed ? "  after replay" : "");
}

static void
draw_title(struct area area)
{
	const struct fsimg_info *info = fsimg_info(files.tree.volume);
	const struct node *directory = files.directory;
	char *path = node_path(directory);
	char *marks =
	    files.mark_count > 0 ? xformat(", %zu marked", files.mark_count) : xstrdup("");
	char *when = name_of_state(info);
	char *title = xformat("%s  (%zu item%s%s%s%s)%s", path, files.list.count,
	    files.list.count == 1 ? "" : "s", directory->is_summed ? ", " : "",
	    directory->is_summed ? format_size(directory->size_bytes).text : "", marks, when);

	draw_rule(area, title);
	free(title);
	free(when);
	free(marks);
	free(path);
}

static void
draw(struct area area)
{
	if (files.directory == NULL) {
		draw_notice(area, "Files",
		    "No file can be read. The other views may still show why, and 'lfstool "
		    "salvage' may get them out.");
		return;
	}

	struct fsimg_file *file = files_open_selected(NULL);

	draw_title(cut_top(&area, 1));
	if (area.columns >= COLUMNS_FOR_PANE) {
		struct area divider = cut_right(&area,
		    area.columns > 2 * PANE_COLUMNS + 32 ? area.columns / 2 - 16 : PANE_COLUMNS);
		struct area pane = cut_right(&divider, divider.columns - 2);

		draw_divider(divider);
		if (file != NULL)
			draw_details(pane, file, fsimg_info(files.tree.volume));
	} else {
		start_line(cut_bottom(&area, 1), 0);
		if (file != NULL)
			put_details(file);
	}
	list_draw(&files.list, area, draw_row);
	fsimg_file_close(file);
}

static void
open_node(struct node *node)
{
	char *path = NULL;
	struct fsimg_file *file = node->type == FSIMG_REGULAR ? files_open_selected(&path) : NULL;

	if (file != NULL)
		preview_show(file, path);
	else if (node->type == FSIMG_DIRECTORY)
		list_directory(node, NULL);
	else
		structures_show(shown_state(), FSIMG_DUMP_INODE, node->ino);
}

static void
toggle_mark(struct node *node)
{
	node->marked = !node->marked;
	files.mark_count = node->marked ? files.mark_count + 1 : files.mark_count - 1;
}

/* The marks stay unless all went well, so that it can be tried again. */
static void
extract_marked(const struct node *otherwise)
{
	char **paths = xcalloc(files.mark_count + 1, sizeof(*paths));
	size_t count = 0;

	for (struct node *node = &files.tree.root; count < files.mark_count;
	     node = node_next(node)) {
		if (node->marked)
			paths[count++] = node_path(node);
	}
	if (count == 0)
		paths[count++] = node_path(otherwise);
	if (offer_paths(files.tree.volume, paths, count)) {
		for (struct node *node = &files.tree.root; files.mark_count > 0;
		     node = node_next(node)) {
			if (node->marked)
				toggle_mark(node);
		}
	}
	while (count > 0)
		free(paths[--count]);
	free(paths);
}

static void
press_on(struct node *node, int key)
{
	if (key == ENTER || key == RIGHT) {
		open_node(node);
	} else if (key == 'i') {
		structures_show(shown_state(), FSIMG_DUMP_INODE, node->ino);
	} else if (key == 'm') {
		map_show_file();
	} else if (key == ' ') {
		toggle_mark(node);
		list_move(&files.list, DOWN);
	}
}

static void
press(int key)
{
	if (files.directory == NULL || list_move(&files.list, key))
		return;
	if (key == LEFT || key == BACK) {
		if (files.directory->parent != NULL)
			select_node(files.directory);
	} else if (key == 's' || key == 't') {
		enum order order = key == 's' ? BY_SIZE : BY_TIME;

		files.order = files.order == order ? BY_NAME : order;
		list_directory(files.directory, NULL);
	} else if (key == 'e') {
		extract_marked(selected() != NULL ? selected() : files.directory);
	} else if (selected() != NULL) {
		press_on(selected(), key);
	}
}

/* The list is put in order again only when the last of its sizes is known. */
static bool
work(void)
{
	const struct node *node = files.tree.summing;

	if (!tree_sum(&files.tree))
		return tree_judge(&files.tree);
	if (node->parent == files.directory && node->size_bytes > files.largest)
		files.largest = node->size_bytes;
	if (node == files.directory && node->is_summed && files.order == BY_SIZE)
		list_directory(files.directory, selected());
	return true;
}

static bool
find(const char *wanted)
{
	struct node *start = selected() != NULL ? selected() : files.directory, *node = start;
	struct fsimg_progress progress = {.task = "searching"};

	if (files.directory == NULL || *wanted == '/')
		return files.directory != NULL && go_to(wanted);
	do {
		tree_load(&files.tree, node);
		node = node_next(node);
		if (node == NULL) {
			node = &files.tree.root;
		} else if (strcasestr(node->name, wanted) != NULL) {
			select_node(node);
			return true;
		}
		progress.done++;
		if (!hear_progress(NULL, &progress))
			return true;
	} while (node != start);
	return false;
}

static const char *
hints(void)
{
	return "Enter:open i:inode /:find s,t:sort Space:mark e:extract m:map";
}

const struct view files_view = {.name = "Files",
    .enter = enter,
    .draw = draw,
    .press = press,
    .hints = hints,
    .work = work,
    .find = find,
    .close = files_reset};
