#include "browse/notes.h"

#include "browse/browser.h"
#include "browse/terminal.h"
#include "cli/losses.h"
#include "cli/xalloc.h"
#include "output/advice.h"
#include "output/format.h"
#include "output/message.h"
#include "output/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define MAX_KEPT 100
#define REDRAW_SECONDS 0.1

static struct {
	char *message;
	enum ink ink;
	char *kept[MAX_KEPT];
	size_t kept_count;
	bool overflowed;
	double next_progress;
} notes;

void
clear_message(void)
{
	free(notes.message);
	notes.message = NULL;
	notes.next_progress = seconds_elapsed() + REDRAW_SECONDS;
}

void
tell(enum ink ink, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *text = xvformat(format, args);

	va_end(args);
	free(notes.message);
	notes.message = text;
	notes.ink = ink;
}

static void
keep(enum ink ink, const char *text)
{
	tell(ink, "%s", text);
	for (size_t i = 0; i < notes.kept_count; i++) {
		if (strcmp(notes.kept[i], text) == 0)
			return;
	}
	if (notes.kept_count < MAX_KEPT)
		notes.kept[notes.kept_count++] = xstrdup(text);
	else
		notes.overflowed = true;
}

static void
keep_loss(const char *text)
{
	keep(INK_BAD, text);
	browser.image->loss_count++;
}

void
tell_failure(const struct fsimg_error *err)
{
	if (fsimg_is_loss(err))
		keep_loss(error_text(err).text);
	else
		tell(INK_WARNING, "%s", error_text(err).text);
}

void
hear_note(void *unused, const char *text)
{
	(void)unused;
	keep(INK_WARNING, note_text(text).text);
}

void
hear_loss(void *unused, const struct fsimg_loss *loss)
{
	struct fsimg_loss named = *loss;
	char *path =
	    loss->path != NULL ? xstrdup(loss->path) : xformat("inode %" PRIu64, loss->ino);
	char *text =
	    xformat("%s: %s: %s", path, loss->suspect ? "suspect" : "lost", loss_text(loss).text);

	(void)unused;
	named.path = path;
	losses_record(browser.image->path, &named);
	keep_loss(text);
	free(text);
	free(path);
}

bool
hear_progress(void *unused, const struct fsimg_progress *progress)
{
	if (!terminal_is_ours())
		return progress_show(unused, progress);
	if (seconds_elapsed() < notes.next_progress)
		return true;

	struct area screen = screen_whole();

	notes.next_progress = seconds_elapsed() + REDRAW_SECONDS;
	start_line(cut_bottom(&screen, 1), 0);
	put_format(INK_WARNING, " %s: ", progress->task);
	if (progress->total > 0)
		put_format(
		    INK_PLAIN, "%.0f%%", 100 * (double)progress->done / (double)progress->total);
	else if (progress->in_bytes)
		put(INK_PLAIN, format_size(progress->done).text);
	else
		put_format(INK_PLAIN, "%" PRIu64, progress->done);
	put(INK_FAINT, "  (Esc stops)");
	return !escape_pressed();
}

bool
draw_message(struct area area)
{
	if (notes.message == NULL)
		return false;
	start_line(area, 0);
	skip_to(1);
	put_name(notes.ink, notes.message);
	return true;
}

const char *
kept_note(size_t index)
{
	return index < notes.kept_count ? notes.kept[index] : NULL;
}

void
keep_message(void)
{
	char *text = xstrdup(notes.message);

	keep(notes.ink, text);
	free(text);
}

void
print_notes(void)
{
	for (size_t i = 0; i < notes.kept_count; i++) {
		say("%s: %s", browser.image->path, notes.kept[i]);
		free(notes.kept[i]);
	}
	if (notes.overflowed)
		say("%s: there was more; 'lfstool verify' lists every loss", browser.image->path);
	notes.kept_count = 0;
	clear_message();
}
