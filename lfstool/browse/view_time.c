/* Time: the checkpoints of the log or the snapshots, newest first, and what each one changed. */
#include "base/error.h"
#include "browse/browser.h"
#include "browse/notes.h"
#include "cli/xalloc.h"
#include "output/format.h"

#include <fsimg/history.h>
#include <inttypes.h>
#include <string.h>

enum { MAX_LISTED = 100000, FEWEST_ROWS = 4 };

#define NOT_COMPARED SIZE_MAX

struct change {
	char *path;
	enum fsimg_difference_kind kind;
	uint32_t how;
};

/* Row 0 is the present, and row N the Nth checkpoint back. */
static struct {
	bool is_wanted, is_done;
	struct fsimg_error why;
	struct fsimg_checkpoint *checkpoints; /* oldest first */
	size_t checkpoint_count;
	struct list list;

	size_t compared; /* the row that the changes belong to */
	struct change *changes;
	struct list change_list;
	uint64_t unknown; /* what is overwritten, and so could not be compared */
	const char *remark;
	bool in_changes;
} past;

/* NULL for the present, and for the row before the oldest. */
static const struct fsimg_checkpoint *
checkpoint_of(size_t row)
{
	return row == 0 || row > past.checkpoint_count
	    ? NULL
	    : &past.checkpoints[past.checkpoint_count - row];
}

static bool
has_snapshots(void)
{
	return !fsimg_is_lfs(fsimg_info(browser.disk.volume)->format);
}

static struct fsimg_open_options
options_for(size_t row)
{
	struct fsimg_open_options options = browser.image->options;

	if (row > 0) {
		options.state = FSIMG_AT_SERIAL;
		options.serial = checkpoint_of(row)->serial;
	}
	options.listener.note = NULL;
	return options;
}

static bool
add_checkpoint(void *context, const struct fsimg_checkpoint *checkpoint, struct fsimg_error *err)
{
	(void)context;
	(void)err;
	past.checkpoints = xgrow(past.checkpoints, past.checkpoint_count, sizeof(*checkpoint));
	past.checkpoints[past.checkpoint_count] = *checkpoint;
	if (checkpoint->snapshot != NULL)
		past.checkpoints[past.checkpoint_count].snapshot = xstrdup(checkpoint->snapshot);
	past.checkpoint_count++;
	return true;
}

static bool
add_change(void *context, const struct fsimg_difference *difference, struct fsimg_error *err)
{
	(void)context;
	if (past.change_list.count == MAX_LISTED)
		return fail(
		    err, FSIMG_LIMIT, "there are more changes; 'lfstool diff' lists them all");
	past.changes = xgrow(past.changes, past.change_list.count, sizeof(*past.changes));
	past.changes[past.change_list.count++] =
	    (struct change){xstrdup(difference->path), difference->kind, difference->how};
	return true;
}

/* That the past has been overwritten is no fault of the volume. */
static void
count_unknown(void *context, const struct fsimg_loss *loss)
{
	(void)context;
	(void)loss;
	past.unknown++;
}

static void
forget_changes(void)
{
	for (size_t i = 0; i < past.change_list.count; i++)
		free(past.changes[i].path);
	free(past.changes);
	past.changes = NULL;
	past.change_list = (struct list){0};
	past.unknown = 0;
	past.compared = NOT_COMPARED;
}

static void
compare(size_t row)
{
	static const struct fsimg_losses losses = {NULL, count_unknown};

	forget_changes();
	past.compared = row;
	past.remark = "Nothing older is left to compare this with.";
	if (checkpoint_of(row + 1) == NULL)
		return;

	struct fsimg_open_options older = options_for(row + 1), newer = options_for(row);
	struct fsimg_volume *before = fsimg_open(browser.image->path, &older, &past.why);
	struct fsimg_volume *after =
	    before == NULL ? NULL : fsimg_open(browser.image->path, &newer, &past.why);

	past.remark = NULL;
	if (after == NULL || !fsimg_diff(before, after, add_change, NULL, &losses, &past.why))
		past.remark = past.why.message;
	fsimg_close(after);
	fsimg_close(before);
}

static void
forget(void)
{
	forget_changes();
	for (size_t i = 0; i < past.checkpoint_count; i++)
		free((char *)past.checkpoints[i].snapshot);
	free(past.checkpoints);
	memset(&past, 0, sizeof(past));
	past.compared = NOT_COMPARED;
}

static void
enter(void)
{
	if (!past.is_done) {
		forget();
		past.is_wanted = true;
	}
}

static bool
work(void)
{
	if (past.is_wanted) {
		const struct state *state =
		    browser.latest.volume != NULL ? &browser.latest : &browser.disk;

		past.is_wanted = false;
		past.is_done = fsimg_checkpoints(state->volume, add_checkpoint, NULL, &past.why);
		past.list.count = past.is_done ? past.checkpoint_count + 1 : 0;
	} else if (past.is_done && past.compared != past.list.cursor) {
		compare(past.list.cursor);
	} else {
		return false;
	}
	return true;
}

static void
put_survival(const struct fsimg_checkpoint *checkpoint)
{
	if (checkpoint->survival == FSIMG_GONE) {
		put(INK_FAINT, has_snapshots() ? "unreadable" : "overwritten");
		return;
	}
	put_format(INK_PLAIN, "%7" PRIu64 " files %10s  ", checkpoint->files,
	    format_size(checkpoint->surviving_bytes).text);
	if (checkpoint->survival == FSIMG_WHOLE)
		put(INK_GOOD, "whole");
	else
		put_format(INK_WARNING, "%" PRIu64 " whole", checkpoint->whole_files);
}

static void
draw_checkpoint(size_t row)
{
	const struct fsimg_checkpoint *checkpoint = checkpoint_of(row);

	if (checkpoint == NULL) {
		put_format(INK_STRONG, " %8s", "now");
		return;
	}
	put_format(INK_LINK, " %8" PRIu64, checkpoint->serial);
	put_format(INK_PLAIN, "  %-19s  ",
	    checkpoint->time == 0 ? "-" : format_time(checkpoint->time).text);
	put_survival(checkpoint);
	if (checkpoint->snapshot != NULL) {
		put(INK_PLAIN, "  ");
		put_path(INK_NAME, checkpoint->snapshot);
	}
}

static void
draw_change(size_t index)
{
	static const enum ink inks[] = {
	    [FSIMG_ADDED] = INK_GOOD, [FSIMG_REMOVED] = INK_BAD, [FSIMG_CHANGED] = INK_WARNING};
	const struct change *change = &past.changes[index];

	put_format(inks[change->kind], " %8s  ", fsimg_difference_name(change->kind));
	put_path(INK_PLAIN, change->path);
	put(INK_PLAIN, " ");
	for (uint32_t bit = 1; bit != 0; bit <<= 1) {
		if ((change->how & bit) != 0 && fsimg_diff_bit_name(bit) != NULL)
			put_format(INK_FAINT, " %s", fsimg_diff_bit_name(bit));
	}
}

static void
draw_changes(struct area area)
{
	const struct fsimg_checkpoint *older = checkpoint_of(past.list.cursor + 1);
	size_t count = past.change_list.count;

	if (past.compared != past.list.cursor || (count == 0 && past.remark != NULL)) {
		draw_notice(area, "Changes",
		    past.compared != past.list.cursor ? "Comparing..." : past.remark);
		return;
	}

	char *title = xformat("%zu change%s since %s %" PRIu64 "%s%s%s", count,
	    count == 1 ? "" : "s", has_snapshots() ? "snapshot" : "serial", older->serial,
	    past.unknown > 0 ? "; some files are overwritten" : "", past.remark != NULL ? "; " : "",
	    past.remark != NULL ? past.remark : "");

	draw_rule(cut_top(&area, 1), title);
	if (past.in_changes)
		list_draw(&past.change_list, area, draw_change);
	else
		list_draw_plain(&past.change_list, area, draw_change);
	free(title);
}

static void
draw(struct area area)
{
	if (!past.is_done) {
		draw_notice(area, has_snapshots() ? "Snapshots" : "Checkpoints",
		    past.is_wanted ? "Reading the past..." : past.why.message);
		return;
	}

	size_t rows = area.rows / 3 > FEWEST_ROWS ? area.rows / 3 : FEWEST_ROWS;
	char *title = xformat("%zu %s%s, by serial", past.checkpoint_count,
	    has_snapshots() ? "snapshot" : "checkpoint", past.checkpoint_count == 1 ? "" : "s");

	draw_rule(cut_top(&area, 1), title);
	list_draw(&past.list, cut_top(&area, rows < past.list.count ? rows : past.list.count),
	    draw_checkpoint);
	draw_changes(area);
	free(title);
}

static void
travel(size_t row, const char *path)
{
	struct fsimg_open_options options = options_for(row);
	struct state state = {0};

	if (row > 0 && !state_open(&state, &options))
		return;
	files_reset();
	state_close(&browser.past);
	browser.past = state;
	files_show(path);
}

static void
press_on_change(int key)
{
	const struct change *change = &past.changes[past.change_list.cursor];

	if (key == ENTER || key == RIGHT || key == 'f')
		travel(past.list.cursor + (change->kind == FSIMG_REMOVED), change->path);
	else if (key == LEFT || key == BACK)
		past.in_changes = false;
	else
		list_move(&past.change_list, key);
}

/* Keys may come faster than the work between them is done. */
static void
press(int key)
{
	if (past.is_wanted)
		work();
	if (past.in_changes) {
		press_on_change(key);
	} else if (key == 'f') {
		travel(past.list.cursor, "/");
	} else if (key == ENTER || key == RIGHT) {
		work();
		past.in_changes = past.change_list.count > 0;
	} else {
		list_move(&past.list, key);
	}
}

static const char *
change_text(size_t index)
{
	return past.changes[index].path;
}

static bool
find(const char *wanted)
{
	work();

	bool found = list_find(&past.change_list, wanted, change_text);

	past.in_changes |= found;
	return found;
}

static const char *
hints(void)
{
	if (!past.is_done)
		return "";
	return past.in_changes ? "Enter:file Left:back /:find"
			       : "Up/Down:step Enter:changes f:files /:find";
}

const struct view time_view = {.name = "Time",
    .enter = enter,
    .draw = draw,
    .press = press,
    .hints = hints,
    .work = work,
    .find = find,
    .close = forget};
