#include "browse/browser.h"
#include "browse/notes.h"
#include "browse/preview.h"
#include "cli/xalloc.h"
#include "output/escape.h"
#include "output/format.h"

#include <inttypes.h>
#include <string.h>

#define MAX_TEXT_BYTES ((size_t)4 << 20)
#define GLIMPSE_BYTES 4096
#define TAB_COLUMNS 8
#define SHORT_HEX_LINE_BYTES 8
#define HEX_LINE_COLUMNS 76

enum { ROW_SUSPECT = 1, ROW_LOST = 2 };

static struct {
	struct fsimg_file *file;
	char *path;
	bool in_hex;
	struct list list;

	char *text; /* the start of the file */
	size_t text_bytes;
	size_t *starts; /* of the rows of text, when wrapped at `columns` */
	size_t row_count, columns;
	unsigned marks; /* of the rows on the screen */
} preview;

/* Returns how many bytes there were. What is lost reads as zeros, and is told of. */
static size_t
read_some(const struct fsimg_file *file, void *buffer, size_t length, uint64_t offset)
{
	uint64_t size = fsimg_stat(file)->size_bytes;
	struct fsimg_error err;

	if (offset >= size)
		return 0;
	length = size - offset < length ? (size_t)(size - offset) : length;
	if (fsimg_read(file, buffer, length, offset, &browser.losses, &err))
		return length;
	tell_failure(&err);
	return 0;
}

static bool
looks_like_text(const char *bytes, size_t length)
{
	size_t odd = 0;

	length = length < GLIMPSE_BYTES ? length : GLIMPSE_BYTES;
	for (size_t i = 0; i < length; i++) {
		if (bytes[i] == '\0')
			return false;
		odd += (unsigned char)bytes[i] < ' ' && strchr("\t\n\r\f", bytes[i]) == NULL;
	}
	return odd <= length / 16;
}

/* The bytes that make one row, with its newline. A row may be short, but is never too long. */
static size_t
row_length(const char *text, size_t available, size_t columns)
{
	size_t at = 0;

	for (size_t used = 0, step; at < available && text[at] != '\n'; at += step) {
		bool is_ascii = text[at] >= ' ' && text[at] <= '~';

		step = is_ascii || utf8_length(text + at, available - at) == 0
		    ? 1
		    : utf8_length(text + at, available - at);
		if (is_ascii || text[at] == '\t') {
			used += is_ascii ? 1 : TAB_COLUMNS - used % TAB_COLUMNS;
		} else {
			char *escaped = escape(text + at, step);

			used += text_width(escaped);
			free(escaped);
		}
		if (used > columns && at > 0)
			return at;
	}
	return at + (at < available);
}

/* Unlike a name, text keeps its tabs and its single backslashes. */
static void
put_text_row(const char *text, size_t length, size_t columns)
{
	length -= length > 0 && text[length - 1] == '\n';
	for (size_t at = 0; at < length; at++) {
		size_t start = at;

		while (at < length && text[at] != '\t' && text[at] != '\\')
			at++;

		char *escaped = escape(text + start, at - start);

		put(INK_PLAIN, escaped);
		free(escaped);
		if (at < length && text[at] == '\\')
			put(INK_PLAIN, "\\");
		else if (at < length)
			skip_to(((columns - columns_left()) / TAB_COLUMNS + 1) * TAB_COLUMNS);
	}
}

void
draw_glimpse(struct area area, const struct fsimg_file *file)
{
	char bytes[GLIMPSE_BYTES];
	size_t length = read_some(file, bytes, sizeof(bytes), 0);
	size_t hex_bytes = area.columns < HEX_LINE_COLUMNS ? SHORT_HEX_LINE_BYTES : HEX_LINE_BYTES;
	bool is_text = looks_like_text(bytes, length);

	for (size_t row = 0, at = 0, step; row < area.rows && at < length; row++, at += step) {
		start_line(area, row);
		step = is_text ? row_length(bytes + at, length - at, area.columns) : hex_bytes;
		if (is_text)
			put_text_row(bytes + at, step, area.columns);
		else
			put_hex_line(&(struct hex_line){
			    at, (const uint8_t *)bytes + at, length - at, hex_bytes, 0, 0});
	}
}

static void
close_preview(void)
{
	fsimg_file_close(preview.file);
	free(preview.path);
	free(preview.text);
	free(preview.starts);
	memset(&preview, 0, sizeof(preview));
}

void
preview_show(struct fsimg_file *file, char *path)
{
	close_preview();
	preview.file = file;
	preview.path = path;
	preview.text = xcalloc(MAX_TEXT_BYTES, 1);
	preview.text_bytes = read_some(file, preview.text, MAX_TEXT_BYTES, 0);
	preview.in_hex = !looks_like_text(preview.text, preview.text_bytes);
	cover_view(&preview_view);
}

static void
wrap_text(size_t columns)
{
	free(preview.starts);
	preview.starts = NULL;
	preview.row_count = 0;
	preview.columns = columns;
	for (size_t at = 0; at < preview.text_bytes;
	     at += row_length(preview.text + at, preview.text_bytes - at, columns)) {
		preview.starts = xgrow(preview.starts, preview.row_count, sizeof(at));
		preview.starts[preview.row_count++] = at;
	}
}

static void
hear_in_row(void *marks, const struct fsimg_loss *loss)
{
	*(unsigned *)marks |= loss->suspect ? ROW_SUSPECT : ROW_LOST;
}

/* Lost bytes must not pass for zeros, nor suspect ones for sound. A row is read again to tell. */
static void
mark_row(uint64_t offset, size_t length)
{
	char *bytes = xcalloc(length + 1, 1);
	struct fsimg_error ignored;
	unsigned marks = 0;

	fsimg_read(preview.file, bytes, length, offset, &(struct fsimg_losses){&marks, hear_in_row},
	    &ignored);
	free(bytes);
	preview.marks |= marks;
	if (marks != 0)
		put((marks & ROW_LOST) != 0 ? INK_BAD : INK_WARNING,
		    (marks & ROW_LOST) != 0 ? " !" : " ?");
}

static void
draw_row(size_t index)
{
	uint8_t bytes[HEX_LINE_BYTES];
	uint64_t offset = (uint64_t)index * HEX_LINE_BYTES;

	if (preview.in_hex) {
		size_t count = read_some(preview.file, bytes, sizeof(bytes), offset);

		put_hex_line(&(struct hex_line){offset, bytes, count, HEX_LINE_BYTES, 0, 0});
		mark_row(offset, count);
		return;
	}

	size_t end = index + 1 < preview.row_count ? preview.starts[index + 1] : preview.text_bytes;

	put_text_row(
	    preview.text + preview.starts[index], end - preview.starts[index], preview.columns);
	mark_row(preview.starts[index], end - preview.starts[index]);
}

static void
draw(struct area area)
{
	uint64_t size = fsimg_stat(preview.file)->size_bytes;
	struct area status = cut_bottom(&area, 1);
	struct list *list = &preview.list;

	draw_rule(cut_top(&area, 1), preview.path);
	if (!preview.in_hex && preview.columns != area.columns)
		wrap_text(area.columns);
	list->count = preview.in_hex ? (size_t)(size / HEX_LINE_BYTES + (size % HEX_LINE_BYTES > 0))
				     : preview.row_count;
	preview.marks = 0;
	list_draw_plain(list, area, draw_row);
	start_line(status, 0);
	put_format(INK_FAINT, " %s; row %zu of %zu", format_size(size).text,
	    list->top + (list->count > 0), list->count);
	if ((preview.marks & ROW_LOST) != 0)
		put(INK_BAD, "; ! has lost bytes");
	if ((preview.marks & ROW_SUSPECT) != 0)
		put(INK_WARNING, "; ? is suspect");
	if (!preview.in_hex && preview.text_bytes < size)
		put_format(INK_WARNING, "; text stops at %s, hex shows all",
		    format_size(preview.text_bytes).text);
}

static void
press(int key)
{
	if (key == 'x') {
		preview.in_hex = !preview.in_hex;
		preview.list.top = 0;
	}
	list_scroll(&preview.list, key == ' ' ? PAGE_DOWN : key);
}

static const char *
hints(void)
{
	return preview.in_hex ? "x:text Space:page q:back" : "x:hex Space:page q:back";
}

const struct view preview_view = {
    .draw = draw, .press = press, .hints = hints, .close = close_preview};
