#include "browse/partitions.h"

#include "browse/browser.h"
#include "browse/notes.h"
#include "cli/volumes.h"
#include "cli/xalloc.h"
#include "output/format.h"

#include <curses.h>
#include <fsimg/disk.h>
#include <string.h>

enum { SIZE_AT = 9, CONTENT_AT = 22, TYPE_AT = 32, LABEL_AT = 54 };

struct row {
	char *name, *content, *type, *label;
	uint64_t size_bytes;
	bool has_volume;
};

static struct {
	bool is_read, covers_start;
	struct row *rows;
	struct list list;
} table;

/* The cursor starts on the first volume. */
static bool
add_row(void *context, const struct fsimg_partition *partition, struct fsimg_error *err)
{
	(void)context;
	(void)err;
	table.rows = xgrow(table.rows, table.list.count, sizeof(*table.rows));
	table.rows[table.list.count++] = (struct row){xstrdup(partition->name),
	    xstrdup(partition->content), xstrdup(partition->type), xstrdup(partition->label),
	    partition->size_bytes, partition->has_volume};
	table.covers_start |= partition->offset_bytes == 0;
	if (partition->has_volume && !table.rows[table.list.cursor].has_volume)
		table.list.cursor = table.list.count - 1;
	return true;
}

bool
has_partitions(void)
{
	static const struct fsimg_partition start = {.name = START_NAME,
	    .type = "",
	    .label = "outside the partitions",
	    .content = "",
	    .has_volume = true};
	const struct image *image = browser.image;
	struct fsimg_error err;

	if (table.is_read)
		return table.list.count > 0;
	table.is_read = true;
	if (!fsimg_partitions(image->path, &image->options, add_row, NULL, &err))
		tell_failure(&err);
	if (table.list.count > 0 && !table.covers_start && has_volume_at_start(image))
		add_row(NULL, &start, &err);
	return table.list.count > 0;
}

void
forget_partitions(void)
{
	for (size_t i = 0; i < table.list.count; i++) {
		free(table.rows[i].name);
		free(table.rows[i].content);
		free(table.rows[i].type);
		free(table.rows[i].label);
	}
	free(table.rows);
	memset(&table, 0, sizeof(table));
}

static void
put_columns(enum ink ink, const char *name, const char *size, const char *const rest[3])
{
	static const size_t places[] = {CONTENT_AT, TYPE_AT, LABEL_AT};

	skip_to(2);
	put_name(ink, name);
	skip_to(SIZE_AT);
	put_format(ink, "%10s", size);
	for (size_t i = 0; i < 3; i++) {
		put(ink, " ");
		skip_to(places[i]);
		put_name(ink, rest[i]);
	}
}

static void
draw_row(size_t index)
{
	const struct row *row = &table.rows[index];

	put_columns(row->has_volume ? INK_PLAIN : INK_FAINT, row->name,
	    row->size_bytes == 0 ? "" : format_size(row->size_bytes).text,
	    (const char *[]){row->content, row->type, row->label});
}

static void
draw(void)
{
	struct area area = screen_whole();
	char *title = xformat("Partitions of %s", browser.image->path);

	erase();
	draw_hints(cut_bottom(&area, 1),
	    browser.disk.volume != NULL ? "Enter:open q:back" : "Enter:open q:quit");
	draw_message(cut_bottom(&area, 1));
	draw_rule(cut_top(&area, 1), title);
	start_line(cut_top(&area, 1), 0);
	put_columns(INK_NAME, "name", "size", (const char *[]){"content", "type", "label"});
	list_draw(&table.list, area, draw_row);
	free(title);
}

bool
pick_partition(struct fsimg_open_options *options)
{
	if (!has_partitions()) {
		tell(INK_WARNING, "this image has no partition table");
		return false;
	}
	for (int key = NO_KEY; key != ENTER && key != RIGHT;) {
		draw();
		key = read_key(true);
		if (key != REDRAW)
			clear_message();
		if (key == 'q' || key == BACK || key == HUNG_UP)
			return false;
		list_move(&table.list, key);
	}

	const char *name = table.rows[table.list.cursor].name;

	options->has_offset = strcmp(name, START_NAME) == 0;
	options->partition = options->has_offset ? NULL : name;
	options->offset_bytes = options->superblock_sector = 0;
	return true;
}
