/* The frame around the views, and the loop that feeds them keys. */
#include "browse/browser.h"

#include "browse/notes.h"
#include "browse/partitions.h"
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
    &files_view, &map_view, &structures_view, &problems_view, &time_view, &deleted_view};

#define TAB_COUNT (sizeof(tabs) / sizeof(tabs[0]))

static char *last_search;

static bool
state_try(struct state *state, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	const struct fsimg_dump_options for_us = {
	    .size = sizeof(for_us), .for_people = true, .losses = &browser.losses};

	state->volume = fsimg_open(browser.image->path, options, err);
	state->dump = state->volume == NULL ? NULL : fsimg_dump_open(state->volume, &for_us, err);
	if (state->dump == NULL)
		state_close(state);
	return state->dump != NULL;
}

bool
state_open(struct state *state, const struct fsimg_open_options *options)
{
	struct fsimg_error err;

	if (state_try(state, options, &err))
		return true;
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

static void
close_volume(void)
{
	for (size_t i = 0; i < TAB_COUNT; i++)
		tabs[i]->close();
	preview_view.close();
	state_close(&browser.past);
	state_close(&browser.latest);
	state_close(&browser.disk);
}

/* Takes the place of the volume that is open, unless this fails. */
static bool
open_volume(const struct fsimg_open_options *options, struct fsimg_error *err)
{
	struct fsimg_open_options on_disk = *options;
	struct state disk = {0};

	on_disk.state = FSIMG_CHECKPOINT;
	on_disk.tolerant = true;
	if (!state_try(&disk, &on_disk, err))
		return false;
	close_volume();
	browser.disk = disk;
	browser.image->options = *options;
	state_open(&browser.latest, options);
	return true;
}

static void
show_first_view(void)
{
	show_view(browser.latest.volume != NULL ? &files_view : &structures_view);
}

/* False if none was chosen. */
static bool
choose_volume(void)
{
	struct fsimg_open_options options = browser.image->options;
	struct fsimg_error err;

	while (pick_partition(&options)) {
		if (open_volume(&options, &err)) {
			show_first_view();
			return true;
		}
		tell(INK_WARNING, "%s", err.message);
	}
	return false;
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
	const char *partition = browser.image->options.partition;
	char *facts = xformat(
	    " %s, %s ", fsimg_format_name(info->format), format_size(info->size_bytes).text);
	char *title = xformat("%s%s%s %s", slash == NULL ? browser.image->path : slash + 1,
	    partition != NULL ? ":" : "", partition != NULL ? partition : "", facts);

	for (size_t i = 0; i < TAB_COUNT; i++) {
		size_t width = strlen(tabs[i]->name) + strlen(" 1  ");
		struct area rest =
		    cut_right(&area, area.columns > width ? area.columns - width : 0);

		start_row(area, 0, i == current_tab());
		put_format(INK_LINK, " %zu ", i + 1);
		put(INK_PLAIN, tabs[i]->name);
		area = rest;
	}
	if (text_width(title) >= area.columns)
		title[strlen(title) - strlen(facts)] = '\0';
	start_line(area, 0);
	skip_to(area.columns > text_width(title) ? area.columns - text_width(title) : 1);
	put_name(INK_FAINT, title);
	free(title);
	free(facts);
}

void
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
	else if (key == 'p')
		choose_volume();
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
open_and_run(void)
{
	struct fsimg_open_options options = browser.image->options;
	struct fsimg_error err;
	bool is_open = open_volume(&options, &err);

	if (!is_open && (err.code != FSIMG_AMBIGUOUS || !has_partitions())) {
		browser.status = STATUS_FAILED;
		tell_failure(&err);
		keep_message();
		return;
	}
	if (!terminal_open()) {
		say("TERM does not name a terminal that can show a full screen; try TERM=xterm");
		browser.status = STATUS_FAILED;
		return;
	}
	screen_set_colours();
	if (is_open)
		show_first_view();
	if (is_open || choose_volume())
		run_views();
	terminal_close();
}

enum status
browse(struct image *image)
{
	browser = (struct browser){.image = image, .losses = {NULL, hear_loss}};
	image->options.listener = (struct fsimg_listener){NULL, hear_note, hear_progress};
	open_and_run();
	close_volume();
	forget_partitions();
	free(last_search);
	print_notes();
	return interrupted() ? STATUS_INTERRUPTED : browser.status;
}
