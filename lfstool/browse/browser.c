/* The frame around the views, and the loop that feeds them keys. */
#include "browse/browser.h"

#include "browse/notes.h"
#include "browse/terminal.h"
#include "cli/interrupt.h"
#include "cli/xalloc.h"
#include "output/escape.h"
#include "output/format.h"
#include "output/message.h"
#include "output/progress.h"

#include <curses.h>
#include <string.h>

#define WORK_SECONDS 0.03 /* between looks at the keyboard */
#define LAST_HINTS "?:help q:quit"

struct browser browser;

static const struct view *const tabs[] = {
    &files_view, &map_view, &structures_view, &problems_view, &time_view};

#define TAB_COUNT (sizeof(tabs) / sizeof(tabs[0]))

static char *last_search;

bool
state_open(struct state *state, const struct fsimg_open_options *options)
{
	const struct fsimg_dump_options for_us = {
	    .size = sizeof(for_us), .for_people = true, .losses = &browser.losses};
	struct fsimg_error err;

	state->volume = fsimg_open(browser.image->path, options, &err);
	state->dump = state->volume == NULL ? NULL : fsimg_dump_open(state->volume, &for_us, &err);
	if (state->dump != NULL)
		return true;
	state_close(state);
	tell_failure(&err);
	return false;
}

void
state_close(struct state *state)
{
	structures_forget(state);
	fsimg_dump_close(state->dump);
	fsimg_close(state->volume);
	*state = (struct state){0};
}

void
show_view(const struct view *view)
{
	browser.view = view;
	browser.covered = NULL;
	if (view->enter != NULL)
		view->enter();
}

void
cover_view(const struct view *cover)
{
	const struct view *beneath = browser.covered != NULL ? browser.covered : browser.view;

	show_view(cover);
	browser.covered = beneath;
}

void
uncover_view(void)
{
	show_view(browser.covered);
}

static size_t
current_tab(void)
{
	size_t tab = 0;

	while (tabs[tab] != browser.view && tabs[tab] != browser.covered)
		tab++;
	return tab;
}

static void
draw_tabs(struct area area)
{
	const struct fsimg_info *info = fsimg_info(browser.disk.volume);
	const char *slash = strrchr(browser.image->path, '/');
	char *title = xformat("%s  %s, %s ", slash == NULL ? browser.image->path : slash + 1,
	    fsimg_format_name(info->format), format_size(info->size_bytes).text);

	for (size_t i = 0; i < TAB_COUNT; i++) {
		size_t width = strlen(tabs[i]->name) + strlen(" 1  ");
		struct area rest =
		    cut_right(&area, area.columns > width ? area.columns - width : 0);

		start_row(area, 0, i == current_tab());
		put_format(INK_LINK, " %zu ", i + 1);
		put(INK_PLAIN, tabs[i]->name);
		area = rest;
	}
	start_line(area, 0);
	skip_to(area.columns > text_width(title) ? area.columns - text_width(title) : 1);
	put_name(INK_FAINT, title);
	free(title);
}

/* Leaves out the hints that do not fit whole. */
static void
draw_hints(struct area area, const char *hints)
{
	start_line(area, 0);
	for (size_t length; *hints != '\0'; hints += length + (hints[length] == ' ')) {
		size_t key = 1 + strcspn(hints + 1, ":");

		length = strcspn(hints, " ");
		if (length + 1 > columns_left())
			break;
		put_format(INK_LINK, " %.*s", (int)key, hints);
		put_format(INK_PLAIN, " %.*s", (int)(length - key - 1), hints + key + 1);
		put(INK_PLAIN, " ");
	}
}

static void
draw_frame(void)
{
	struct area area = screen_whole(), bottom = cut_bottom(&area, 1);

	erase();
	draw_tabs(cut_top(&area, 1));
	browser.view->draw(area);
	draw_message(cut_bottom(&area, 1));
	if (browser.covered == NULL)
		draw_hints(cut_right(&bottom, sizeof(LAST_HINTS) + 2), LAST_HINTS);
	draw_hints(bottom, browser.view->hints());
}

static void
search(bool again)
{
	if (!again || last_search == NULL) {
		char *wanted = ask("Find:");

		if (wanted == NULL)
			return;
		free(last_search);
		last_search = wanted;
	}
	tell(INK_WARNING, "nothing matches '%s'", last_search);
	if (browser.view->find(last_search))
		clear_message();
}

/* False to quit. */
static bool
press(int key)
{
	clear_message();
	if (key == HUNG_UP || (key == 'q' && browser.covered == NULL))
		return false;
	if (browser.covered != NULL &&
	    (key == 'q' || key == BACK || key == LEFT ||
		(key == '?' && browser.view == &help_view)))
		uncover_view();
	else if (key >= '1' && key < '1' + (int)TAB_COUNT)
		show_view(tabs[key - '1']);
	else if (key == NEXT_VIEW || key == PREVIOUS_VIEW)
		show_view(
		    tabs[(current_tab() + (key == NEXT_VIEW ? 1 : TAB_COUNT - 1)) % TAB_COUNT]);
	else if (key == '?')
		cover_view(&help_view);
	else if ((key == '/' || key == 'n') && browser.view->find != NULL)
		search(key == 'n');
	else
		browser.view->press(key);
	return !interrupted();
}

static bool
work_a_while(void)
{
	double end = seconds_elapsed() + WORK_SECONDS;
	bool worked = false;

	while (browser.view->work != NULL && (!worked || seconds_elapsed() < end) &&
	    browser.view->work())
		worked = true;
	return worked;
}

/* Each screen is shown before any work that it can do without. */
static void
run_views(void)
{
	for (;;) {
		draw_frame();

		int key = read_key(false);

		if (key == NO_KEY && !work_a_while())
			key = read_key(true);
		if (key != NO_KEY && key != REDRAW && !press(key))
			return;
	}
}

static void
close_all(void)
{
	for (size_t i = 0; i < TAB_COUNT; i++)
		tabs[i]->close();
	preview_view.close();
	state_close(&browser.past);
	state_close(&browser.latest);
	state_close(&browser.disk);
	free(last_search);
}

static void
open_and_run(void)
{
	struct fsimg_open_options on_disk = browser.image->options;

	on_disk.state = FSIMG_CHECKPOINT;
	on_disk.tolerant = true;
	if (!state_open(&browser.disk, &on_disk)) {
		browser.status = STATUS_FAILED;
		keep_message();
		return;
	}
	state_open(&browser.latest, &browser.image->options);
	if (!terminal_open()) {
		say("TERM does not name a terminal that can show a full screen; try TERM=xterm");
		browser.status = STATUS_FAILED;
		return;
	}
	screen_set_colours();
	show_view(browser.latest.volume != NULL ? &files_view : &structures_view);
	run_views();
	terminal_close();
}

enum status
browse(struct image *image)
{
	browser = (struct browser){.image = image, .losses = {NULL, hear_loss}};
	image->options.listener = (struct fsimg_listener){NULL, hear_note, hear_progress};
	open_and_run();
	close_all();
	print_notes();
	return interrupted() ? STATUS_INTERRUPTED : browser.status;
}
