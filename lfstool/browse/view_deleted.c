/* Deleted: the files that are gone, how much is left of each, and getting them back. */
#include "base/error.h"
#include "browse/browser.h"
#include "browse/details.h"
#include "browse/extraction.h"
#include "browse/notes.h"
#include "browse/survey.h"
#include "cli/losses.h"
#include "cli/xalloc.h"
#include "output/format.h"
#include "output/stat.h"

#include <fsimg/extract.h>
#include <fsimg/history.h>
#include <inttypes.h>
#include <string.h>

enum { MAX_LISTED = 100000, DETAIL_ROWS = 4 };

struct row {
	char *path, *reason;
	struct fsimg_stat stat;
	int64_t time;
	uint64_t surviving_bytes;
	enum fsimg_survival survival;
	enum fsimg_certainty certainty;
	bool name_only, marked;
};

static struct {
	struct survey survey;
	struct row *rows;
	struct list list;
	size_t mark_count, whole_count;
} deleted;

static struct fsimg_volume *
volume(void)
{
	return browser.latest.volume != NULL ? browser.latest.volume : browser.disk.volume;
}

static bool
add_row(void *context, const struct fsimg_deleted *file, struct fsimg_error *err)
{
	(void)context;
	if (deleted.list.count == MAX_LISTED)
		return fail(err, FSIMG_LIMIT, "there are more; 'lfstool undelete' lists them all");
	deleted.rows = xgrow(deleted.rows, deleted.list.count, sizeof(*deleted.rows));
	deleted.rows[deleted.list.count++] = (struct row){.path = xstrdup(file->unique_path),
	    .reason = xstrdup(file->reason != NULL ? file->reason : ""),
	    .stat = *fsimg_stat(file->file),
	    .time = file->time,
	    .surviving_bytes = file->surviving_bytes,
	    .survival = file->survival,
	    .certainty = file->certainty,
	    .name_only = file->name_only};
	deleted.whole_count += file->survival == FSIMG_WHOLE;
	return true;
}

static void
forget(void)
{
	for (size_t i = 0; i < deleted.list.count; i++) {
		free(deleted.rows[i].path);
		free(deleted.rows[i].reason);
	}
	free(deleted.rows);
	memset(&deleted, 0, sizeof(deleted));
}

static void
enter(void)
{
	survey_want(&deleted.survey, forget);
}

static bool
work(void)
{
	if (!survey_begin(&deleted.survey))
		return false;
	deleted.survey.is_done = fsimg_deleted_files(volume(), add_row, NULL, &deleted.survey.why);
	if (!deleted.survey.is_done &&
	    (deleted.list.count > 0 || fsimg_is_loss(&deleted.survey.why)))
		tell_failure(&deleted.survey.why);
	return true;
}

static void
draw_row(size_t index)
{
	static const enum ink inks[] = {[FSIMG_WHOLE] = INK_GOOD,
	    [FSIMG_PARTIAL] = INK_WARNING,
	    [FSIMG_GONE] = INK_FAINT,
	    [FSIMG_SUSPECT] = INK_WARNING};
	const struct row *row = &deleted.rows[index];
	bool is_directory = row->stat.type == FSIMG_DIRECTORY;
	enum ink ink = is_directory ? INK_NAME : INK_PLAIN;

	put(INK_MARK, row->marked ? "* " : "  ");
	put_format(inks[row->survival], "%-7s", fsimg_survival_name(row->survival));
	put_format(INK_PLAIN, " %10s  ",
	    row->name_only || is_directory ? "" : format_size(row->stat.size_bytes).text);
	put_list_time(row->time != 0 ? &row->time : NULL);
	put_path(row->marked ? INK_MARK : ink, row->path);
	if (is_directory)
		put(ink, "/");
}

static void
draw_facts(struct area area, const struct row *row)
{
	draw_rule(cut_top(&area, 1), row->path);
	area = cut_right(&area, area.columns - 1);
	start_line(cut_top(&area, 1), 0);
	if (row->name_only)
		put(INK_PLAIN, "Only its name is left.");
	else
		put_format(INK_PLAIN,
		    "%s  %" PRIu32 ":%" PRIu32 "  inode %" PRIu64 "  %" PRIu64 " of %" PRIu64
		    " bytes left; %s",
		    format_mode(&row->stat).text, row->stat.uid, row->stat.gid, row->stat.ino,
		    row->surviving_bytes, row->stat.size_bytes,
		    fsimg_certainty_name(row->certainty));
	put_paragraph(area, INK_FAINT, row->reason);
}

static void
draw(struct area area)
{
	size_t count = deleted.list.count;

	if (count == 0) {
		draw_notice(area, "Deleted files",
		    survey_notice(&deleted.survey, "Searching...", "None can be found."));
		return;
	}

	char *marks =
	    deleted.mark_count > 0 ? xformat(", %zu marked", deleted.mark_count) : xstrdup("");
	char *title = xformat("%zu deleted, %zu whole%s%s", count, deleted.whole_count, marks,
	    deleted.survey.is_done ? "" : " (not all are listed)");

	draw_rule(cut_top(&area, 1), title);
	draw_facts(cut_bottom(&area, area.rows > 2 * DETAIL_ROWS ? DETAIL_ROWS : 0),
	    &deleted.rows[deleted.list.cursor]);
	list_draw(&deleted.list, area, draw_row);
	free(title);
	free(marks);
}

/* A deleted file can be read only while it is visited, so the search is made again. */
struct recovery {
	struct image *image;
	const char *directory;
	size_t index, files;
	const char *top; /* the last chosen directory, with all that is beneath it; or NULL */
	enum status worst;
};

static bool
is_chosen(size_t index)
{
	return index < deleted.list.count &&
	    (deleted.mark_count > 0 ? deleted.rows[index].marked : index == deleted.list.cursor);
}

static bool
is_beneath(const char *path, const char *top)
{
	return top != NULL && strncmp(path, top, strlen(top)) == 0 && path[strlen(top)] == '/';
}

static void
lose(const struct recovery *recovery, const struct fsimg_deleted *file, const char *reason)
{
	const struct fsimg_losses *losses = &recovery->image->losses;

	losses->lost(losses->context,
	    &(struct fsimg_loss){
		.ino = fsimg_stat(file->file)->ino, .path = file->unique_path, .reason = reason});
}

static bool
extract_one(struct recovery *recovery, const struct fsimg_deleted *file, struct fsimg_error *err)
{
	const struct image *image = recovery->image;
	const struct fsimg_extract_options options = {.size = sizeof(options),
	    .listener = image->options.listener,
	    .losses = &image->losses,
	    .image_path = image->path,
	    .threads = 1};
	uint64_t known = browser.image->loss_count;
	bool ok = fsimg_extract(image->volume, &(struct fsimg_tree){file->unique_path, file->file},
	    1, recovery->directory, &options, err);

	if (!ok && status_of(err) > recovery->worst)
		recovery->worst = status_of(err);
	if (ok && file->survival != FSIMG_WHOLE && browser.image->loss_count == known)
		lose(recovery, file, "some of its blocks cannot be found, and are zeros");
	return ok || err->code != FSIMG_INTERRUPTED;
}

static bool
recover(void *context, const struct fsimg_deleted *file, struct fsimg_error *err)
{
	struct recovery *recovery = context;
	size_t index = recovery->index++;
	bool is_within = is_beneath(file->unique_path, recovery->top);

	if (!is_chosen(index) && !is_within)
		return true;
	if (fsimg_stat(file->file)->type == FSIMG_DIRECTORY) {
		if (!is_within)
			recovery->top = deleted.rows[index].path;
		return true;
	}
	recovery->files++;
	if (file->survival == FSIMG_GONE)
		lose(recovery, file, "nothing is left of its content");
	else if (file->certainty == FSIMG_DOUBTFUL && !is_chosen(index))
		lose(recovery, file,
		    "left out, since it may hold another's data; mark it to have it");
	else
		return extract_one(recovery, file, err);
	return true;
}

static enum status
recover_chosen(struct image *image, const char *directory, void *unused)
{
	struct recovery recovery = {.image = image, .directory = directory};
	struct fsimg_error err;
	bool ok = fsimg_deleted_files(image->volume, recover, &recovery, &err) &&
	    (recovery.files > 0 || fail(&err, FSIMG_NOT_FOUND, "no deleted file is known there"));

	(void)unused;
	losses_flush();
	return ok ? recovery.worst : image_failure(image, &err);
}

static void
set_mark(struct row *row, bool marked)
{
	deleted.mark_count = deleted.mark_count - row->marked + marked;
	row->marked = marked;
}

/* The whole files; or none, to clear the marks. */
static void
mark_all(bool marked)
{
	for (struct row *row = deleted.rows; row < deleted.rows + deleted.list.count; row++)
		set_mark(row,
		    marked && row->survival == FSIMG_WHOLE && row->stat.type != FSIMG_DIRECTORY);
}

/* Keys may come faster than the work between them is done. */
static void
press(int key)
{
	work();
	if (deleted.list.count == 0 || list_move(&deleted.list, key))
		return;

	struct row *row = &deleted.rows[deleted.list.cursor];

	if (key == ' ') {
		set_mark(row, !row->marked);
		list_move(&deleted.list, DOWN);
	} else if (key == 'a') {
		mark_all(deleted.mark_count == 0);
	} else if (key == 'e' &&
	    offer_extraction(
		volume(), deleted.mark_count > 0 ? deleted.mark_count : 1, recover_chosen, NULL)) {
		mark_all(false);
	}
}

static const char *
row_text(size_t index)
{
	return deleted.rows[index].path;
}

static bool
find(const char *wanted)
{
	work();
	return list_find(&deleted.list, wanted, row_text);
}

static const char *
hints(void)
{
	return deleted.list.count > 0 ? "/:find Space:mark a:all e:extract" : "";
}

const struct view deleted_view = {.name = "Deleted",
    .enter = enter,
    .draw = draw,
    .press = press,
    .hints = hints,
    .work = work,
    .find = find,
    .close = forget};
