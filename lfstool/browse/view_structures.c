/* Structures: the sections of a dump as pages that lead to one another, and back. */
#include "browse/browser.h"
#include "browse/notes.h"
#include "browse/page.h"
#include "cli/xalloc.h"
#include "common/values.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_TRAIL = 32, BYTES_ROWS = 4, MEANING_COLUMN = 18 };

/* A page that was visited. */
struct stop {
	const struct state *state;
	enum fsimg_section section;
	uint64_t number;
	const struct view *from;
	struct page page;
	struct list list;
};

struct choice {
	enum fsimg_section section;
	uint64_t number;
	const char *meaning;
};

static const struct choice lfs_menu[] = {
    {FSIMG_DUMP_SUPER, 0, "geometry, the checkpoint, and every copy"},
    {FSIMG_DUMP_REGION_TABLE, 0, "each leads to its partial segments, FINFOs and inodes"},
    {FSIMG_DUMP_IFILE, 0, "the cleaner's figures and the inode map"},
    {FSIMG_DUMP_INODE, FSIMG_ROOT_INO, "the root directory"},
};
static const struct choice ffs_menu[] = {
    {FSIMG_DUMP_SUPER, 0, "geometry and totals"},
    {FSIMG_DUMP_REGION_TABLE, 0, "each leads to its maps and summaries"},
    {FSIMG_DUMP_JOURNAL, 0, "what a crash would replay"},
    {FSIMG_DUMP_INODE, FSIMG_ROOT_INO, "the root directory"},
};

static const enum fsimg_section linked_sections[LINK_KINDS] = {
    FSIMG_DUMP_INODE, FSIMG_DUMP_BLOCK, FSIMG_DUMP_REGION};

static struct stop trail[MAX_TRAIL];
static size_t trail_length;
static struct list menu_list = {.count = sizeof(lfs_menu) / sizeof(lfs_menu[0])};

static bool
is_lfs(void)
{
	return fsimg_is_lfs(fsimg_info(browser.disk.volume)->format);
}

static const struct choice *
menu(void)
{
	return is_lfs() ? lfs_menu : ffs_menu;
}

static struct stop *
current(void)
{
	return &trail[trail_length - 1];
}

static const char *
section_name(enum fsimg_section section)
{
	static const char *const names[] = {[FSIMG_DUMP_SUPER] = "superblock",
	    [FSIMG_DUMP_IFILE] = "Ifile",
	    [FSIMG_DUMP_JOURNAL] = "journal",
	    [FSIMG_DUMP_INODE] = "inode",
	    [FSIMG_DUMP_BLOCK] = "block"};

	if (section == FSIMG_DUMP_REGION_TABLE)
		return is_lfs() ? "segments" : "groups";
	if (section == FSIMG_DUMP_REGION)
		return is_lfs() ? "segment" : "group";
	return names[section];
}

/* The caller frees it. */
static char *
title_of(enum fsimg_section section, uint64_t number)
{
	return section >= FSIMG_DUMP_REGION ? xformat("%s %" PRIu64, section_name(section), number)
					    : xstrdup(section_name(section));
}

static void
drop_stop(size_t index)
{
	page_free(&trail[index].page);
	memmove(&trail[index], &trail[index + 1], (--trail_length - index) * sizeof(trail[0]));
}

void
structures_forget(const struct state *state)
{
	for (size_t i = trail_length; i-- > 0;) {
		if (state == NULL || trail[i].state == state)
			drop_stop(i);
	}
}

/* A page does not lead to itself. */
static void
drop_own_links(struct stop *stop)
{
	for (size_t i = 0; i < stop->page.row_count; i++) {
		struct row *row = &stop->page.rows[i];

		if (row->main_link != LINK_KINDS &&
		    linked_sections[row->main_link] == stop->section &&
		    row->links[row->main_link] == stop->number)
			row->main_link = LINK_KINDS;
	}
}

void
structures_show(const struct state *state, enum fsimg_section section, uint64_t number)
{
	struct stop stop = {
	    .state = state, .section = section, .number = number, .from = browser.view};
	struct fsimg_error err;

	if (!page_load(&stop.page, state->dump, section, number, &err))
		tell_failure(&err);
	if (stop.page.row_count == 0) {
		page_free(&stop.page);
		return;
	}
	drop_own_links(&stop);
	stop.list.count = stop.page.row_count;
	if (stop.from != &structures_view)
		structures_forget(NULL);
	if (trail_length == MAX_TRAIL)
		drop_stop(0);
	trail[trail_length++] = stop;
	show_view(&structures_view);
}

static void
draw_choice(size_t index)
{
	char *title = title_of(menu()[index].section, menu()[index].number);

	put_format(INK_LINK, "%s %s", glyph("›", ">"), title);
	skip_to(MEANING_COLUMN);
	put(INK_FAINT, menu()[index].meaning);
	free(title);
}

static void
draw_row(size_t index)
{
	page_put_row(&current()->page, index, current()->state->volume);
}

static void
draw_trail(struct area area)
{
	const struct state *state = current()->state;
	char *text = xstrdup(state == &browser.past   ? "(past) "
		: fsimg_info(state->volume)->replayed ? "(replayed) "
						      : "");

	for (size_t i = 0; i < trail_length; i++) {
		char *title = title_of(trail[i].section, trail[i].number);
		char *longer = xformat("%s%s%s", text, i > 0 ? glyph(" › ", " > ") : "", title);

		free(title);
		free(text);
		text = longer;
	}
	draw_rule(area, text);
	free(text);
}

static void
draw(struct area area)
{
	if (trail_length == 0) {
		draw_rule(cut_top(&area, 1), "What is on the disk");
		list_draw(&menu_list, area, draw_choice);
		return;
	}

	struct stop *stop = current();

	draw_trail(cut_top(&area, 1));
	page_draw_bytes(cut_bottom(&area, area.rows > 3 * BYTES_ROWS ? BYTES_ROWS : 0), &stop->page,
	    stop->list.cursor, stop->state->volume);
	list_draw(&stop->list, area, draw_row);
}

static void
ask_where(void)
{
	char *answer = ask(is_lfs() ? "Go to (inode=N, block=ADDR, segment=N):"
				    : "Go to (inode=N, block=ADDR, group=N):");
	size_t length = answer == NULL ? 0 : strcspn(answer, "= "), kind = 0;
	uint64_t number;

	if (answer == NULL)
		return;
	while (
	    kind < LINK_KINDS && strncmp(answer, section_name(linked_sections[kind]), length) != 0)
		kind++;
	if (kind < LINK_KINDS && answer[length] != '\0' &&
	    parse_number(answer + length + 1, &number))
		structures_show(&browser.disk, linked_sections[kind], number);
	else
		tell(INK_WARNING, "'%s' is not a place; try inode=2", answer);
	free(answer);
}

/* What the row names, or else what the page is about. */
static uint64_t
link_here(enum link_kind kind)
{
	const struct stop *stop = current();
	uint64_t link = stop->page.rows[stop->list.cursor].links[kind];

	return link == NO_LINK && stop->section == linked_sections[kind] ? stop->number : link;
}

static void
follow(enum link_kind kind)
{
	const struct stop *stop = current();

	if (kind == LINK_KINDS || link_here(kind) == NO_LINK)
		tell(INK_WARNING, "this row does not lead there");
	else if (linked_sections[kind] != stop->section || link_here(kind) != stop->number)
		structures_show(stop->state, linked_sections[kind], link_here(kind));
}

static void
show_file(uint64_t ino)
{
	struct fsimg_error err;
	char *path = fsimg_dump_path(current()->state->dump, ino, &err);

	if (path == NULL)
		tell_failure(&err);
	else if (*path == '\0')
		tell(INK_WARNING, "no directory names inode %" PRIu64, ino);
	else
		files_show(path);
	free(path);
}

static void
go_back(void)
{
	const struct view *from = current()->from;

	drop_stop(trail_length - 1);
	show_view(from);
}

static void
press_on_page(int key)
{
	struct stop *stop = current();

	if (key == LEFT || key == BACK)
		go_back();
	else if (key == ENTER || key == RIGHT)
		follow(stop->page.rows[stop->list.cursor].main_link);
	else if (key == 'i' || key == 'b')
		follow(key == 'i' ? LINK_INODE : LINK_BLOCK);
	else if (key == 'f' && link_here(LINK_INODE) != NO_LINK)
		show_file(link_here(LINK_INODE));
	else if (key == 'm' && link_here(LINK_REGION) != NO_LINK)
		map_show(link_here(LINK_REGION));
	else if (key == 'f' || key == 'm')
		follow(LINK_KINDS);
	else
		list_move(&stop->list, key);
}

static void
press(int key)
{
	if (key == ':')
		ask_where();
	else if (trail_length > 0)
		press_on_page(key);
	else if (key == ENTER || key == RIGHT)
		structures_show(&browser.disk, menu()[menu_list.cursor].section,
		    menu()[menu_list.cursor].number);
	else
		list_move(&menu_list, key);
}

static const char *
row_text(size_t index)
{
	return current()->page.rows[index].text;
}

static bool
find(const char *wanted)
{
	return trail_length > 0 && list_find(&current()->list, wanted, row_text);
}

static const char *
hints(void)
{
	return trail_length == 0 ? "Enter:open ::go"
				 : "Enter:follow Left:back b:block f:file m:map /:find ::go";
}

static void
close_pages(void)
{
	structures_forget(NULL);
}

const struct view structures_view = {.name = "Structures",
    .draw = draw,
    .press = press,
    .hints = hints,
    .find = find,
    .close = close_pages};
