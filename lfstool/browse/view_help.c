/* The keys, and below them the notes that have been kept. */
#include "browse/browser.h"
#include "browse/notes.h"

#define MEANING_COLUMN 20

/* A line with no meaning is a heading. */
static const struct {
	const char *keys, *meaning;
} lines[] = {
    {"Everywhere", NULL},
    {"1-6  Tab  p", "choose a view; choose a partition"},
    {"arrows  h j k l", "move; right opens, left goes back"},
    {"PgUp PgDn  g G", "by pages; to the start, to the end"},
    {"/  n", "find; find the next"},
    {"q", "leave this page, or quit"},
    {"Files", NULL},
    {"Enter", "open a directory; show a file as text or hex"},
    {"i  m", "its inode and blocks; its place on the map"},
    {"Space  e", "mark; extract what is marked, or else this file"},
    {"s  t", "sort by size; by time; again, by name"},
    {"/", "search the whole tree, or go to a path that starts with /"},
    {"Map", NULL},
    {"Enter  b  s", "open the segment or group; its block; shade in another way"},
    {"Structures", NULL},
    {"Enter", "follow a row that starts with an arrow"},
    {"i  b  m  f", "the row's inode, block, place on the map, or file"},
    {":", "go to inode=N, block=ADDR, segment=N or group=N"},
    {"Problems", NULL},
    {"Enter  i", "go to what is wrong; to its inode"},
    {"Time", NULL},
    {"Enter", "into a state's changes, and on to a file as it was"},
    {"f", "browse the files as they were; on the top row, as they are"},
    {"Deleted", NULL},
    {"Space  a  e", "mark; mark all that are whole, or none; extract"},
};

#define LINE_COUNT (sizeof(lines) / sizeof(lines[0]))

static struct list list;

static void
draw_row(size_t index)
{
	skip_to(1);
	if (index > LINE_COUNT) {
		skip_to(3);
		put_name(INK_WARNING, kept_note(index - LINE_COUNT - 1));
	} else if (index == LINE_COUNT || lines[index].meaning == NULL) {
		put(INK_STRONG, index == LINE_COUNT ? "Notes on this volume" : lines[index].keys);
	} else {
		skip_to(3);
		put(INK_LINK, lines[index].keys);
		skip_to(MEANING_COLUMN);
		put(INK_PLAIN, lines[index].meaning);
	}
}

static void
draw(struct area area)
{
	size_t notes = 0;

	while (kept_note(notes) != NULL)
		notes++;
	list.count = LINE_COUNT + (notes > 0) + notes;
	draw_rule(cut_top(&area, 1), "Help: the browser never writes to the image");
	list_draw_plain(&list, area, draw_row);
}

static void
press(int key)
{
	list_scroll(&list, key == ' ' ? PAGE_DOWN : key);
}

static const char *
hints(void)
{
	return list.top + list.rows < list.count ? "q:back Space:more" : "q:back";
}

const struct view help_view = {.draw = draw, .press = press, .hints = hints};
