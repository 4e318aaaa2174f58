#include "browse/screen.h"

#include "cli/xalloc.h"
#include "output/escape.h"

#include <curses.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#define MANY_COLOURS 256

/* With so many, the row under the cursor has a ground of its own, and pale inks. */
enum { CURSOR_GROUND = 24, CURSOR_INK = 231 };

static const short cursor_inks[INK_COUNT] = {
    [INK_FAINT] = 110, [INK_GOOD] = 120, [INK_WARNING] = 222, [INK_BAD] = 217, [INK_MARK] = 219};

static bool in_colour, has_cursor_ground;

static struct {
	int y, x;
	size_t column, columns;
	bool selected;
} line;

void
screen_set_colours(void)
{
	in_colour = wants_colour(STDOUT_FILENO) && has_colors() && start_color() == OK &&
	    use_default_colors() == OK;
	for (short ink = INK_PLAIN + 1; in_colour && ink < INK_COUNT; ink++)
		init_pair(ink,
		    (short)(COLORS >= MANY_COLOURS ? ink_styles[ink].of_256 : ink_styles[ink].of_8),
		    -1);
	has_cursor_ground = in_colour && COLORS >= MANY_COLOURS;
	for (short ink = INK_PLAIN; has_cursor_ground && ink < INK_COUNT; ink++)
		init_pair((short)(INK_COUNT + ink),
		    (short)(cursor_inks[ink] != 0 ? cursor_inks[ink] : CURSOR_INK), CURSOR_GROUND);
}

static size_t
least(size_t a, size_t b)
{
	return a < b ? a : b;
}

struct area
screen_whole(void)
{
	return (struct area){0, 0, (size_t)LINES, (size_t)COLS};
}

struct area
cut_top(struct area *area, size_t rows)
{
	struct area part = {area->top, area->left, least(rows, area->rows), area->columns};

	area->top += part.rows;
	area->rows -= part.rows;
	return part;
}

struct area
cut_bottom(struct area *area, size_t rows)
{
	rows = least(rows, area->rows);
	area->rows -= rows;
	return (struct area){area->top + area->rows, area->left, rows, area->columns};
}

struct area
cut_right(struct area *area, size_t columns)
{
	columns = least(columns, area->columns);
	area->columns -= columns;
	return (struct area){area->top, area->left + area->columns, area->rows, columns};
}

bool
line_is_reversed(void)
{
	return line.selected && !has_cursor_ground;
}

static attr_t
attributes_of(enum ink ink)
{
	if (line_is_reversed())
		return A_REVERSE | (in_colour ? COLOR_PAIR(INK_LINK) : 0);
	if (line.selected)
		return (ink_styles[ink].bold ? A_BOLD : 0) | COLOR_PAIR(INK_COUNT + ink);
	return (ink_styles[ink].bold ? A_BOLD : 0) | (in_colour ? COLOR_PAIR(ink) : 0);
}

void
start_row(struct area area, size_t row, bool selected)
{
	line.y = (int)(area.top + row);
	line.x = (int)area.left;
	line.column = 0;
	line.columns = row < area.rows ? area.columns : 0;
	line.selected = selected;
	mvhline(line.y, line.x, ' ' | attributes_of(INK_PLAIN), (int)line.columns);
}

void
start_line(struct area area, size_t row)
{
	start_row(area, row, false);
}

void
skip_to(size_t column)
{
	if (column > line.column)
		line.column = least(column, line.columns);
}

size_t
columns_left(void)
{
	return line.columns - line.column;
}

/* How many bytes of escaped text fit in `*columns`, which becomes the number that they take. */
static size_t
fitting_length(const char *text, size_t *columns)
{
	size_t at = 0, used = 0;

	while (text[at] != '\0') {
		mbstate_t state = {0};
		wchar_t c;
		size_t left = strnlen(text + at, MB_CUR_MAX),
		       length = mbrtowc(&c, text + at, left, &state);

		if (length > left || wcwidth(c) < 0 || used + (size_t)wcwidth(c) > *columns)
			break;
		used += (size_t)wcwidth(c);
		at += length;
	}
	*columns = used;
	return at;
}

void
put(enum ink ink, const char *text)
{
	size_t columns = columns_left();

	if (columns == 0)
		return;

	size_t length = fitting_length(text, &columns);
	bool is_cut = text[length] != '\0';

	if (is_cut) {
		columns = columns_left() - 1;
		length = fitting_length(text, &columns);
	}
	attrset((int)attributes_of(ink));
	mvaddnstr(line.y, line.x + (int)line.column, text, (int)length);
	if (is_cut)
		addstr(glyph("…", ">"));
	attrset(A_NORMAL);
	line.column = is_cut ? line.columns : line.column + columns;
}

void
put_format(enum ink ink, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	put(ink, text);
}

void
put_name(enum ink ink, const char *name)
{
	char *text = escape(name, strlen(name));

	put(ink, text);
	free(text);
}

void
put_path(enum ink ink, const char *path)
{
	char *text = escape(path, strlen(path));
	size_t width = text_width(text), skipped = 0;

	if (width > columns_left()) {
		put(ink, glyph("…", "<"));

		size_t excess =
		    width - columns_left() + 1; /* the cut may fall in a wide character */

		skipped = fitting_length(text, &excess);
	}
	put(ink, text + skipped);
	free(text);
}

size_t
put_paragraph(struct area area, enum ink ink, const char *text)
{
	char *escaped = escape(text, strlen(text)), *rest = escaped;
	size_t row = 0;

	while (*rest != '\0' && row < area.rows) {
		size_t columns = area.columns,
		       length = row + 1 < area.rows ? fitting_length(rest, &columns) : strlen(rest);
		size_t word_end = length;

		while (word_end > 0 && rest[word_end] != ' ' && rest[word_end] != '\0')
			word_end--;
		length = word_end > 0 ? word_end : length;

		char *part = xcheck(strndup(rest, length));

		start_line(area, row++);
		put(ink, part);
		free(part);
		rest += length + (rest[length] == ' ');
	}
	free(escaped);
	return row;
}

void
put_hex_line(const struct hex_line *hex)
{
	const uint8_t *bytes = hex->bytes;
	size_t count = least(hex->available, hex->per_line);

	put_format(INK_FAINT, "%08" PRIx64 " ", hex->offset);

	size_t text_column = line.column + 3 * hex->per_line + 2;

	for (size_t i = 0; i < count; i++) {
		bool marked = hex->offset + i >= hex->mark && hex->offset + i < hex->mark_end;

		line.selected = marked && i > 0 && hex->offset + i > hex->mark;
		put(INK_PLAIN, " ");
		line.selected = marked;
		put_format(bytes[i] == 0 ? INK_FAINT : INK_PLAIN, "%02x", bytes[i]);
	}
	line.selected = false;
	skip_to(text_column);
	for (size_t i = 0; i < count; i++) {
		bool printable = bytes[i] >= ' ' && bytes[i] <= '~';

		put_format(printable ? INK_PLAIN : INK_FAINT, "%c", printable ? bytes[i] : '.');
	}
}

void
draw_rule(struct area area, const char *title)
{
	start_line(area, 0);
	put(INK_FAINT, glyph("─", "-"));
	if (*title != '\0') {
		put(INK_PLAIN, " ");
		put_path(INK_STRONG, title);
		put(INK_PLAIN, " ");
	}
	while (columns_left() > 0)
		put(INK_FAINT, glyph("─", "-"));
}

void
draw_divider(struct area area)
{
	for (size_t row = 0; row < area.rows; row++) {
		start_line(area, row);
		put(INK_FAINT, glyph("│", "|"));
	}
}

void
draw_notice(struct area area, const char *title, const char *text)
{
	draw_rule(cut_top(&area, 2), title);
	cut_right(&area, 1);
	put_paragraph(cut_right(&area, area.columns - 1), INK_PLAIN, text);
}

void
reverse_cells(struct area area)
{
	for (size_t row = 0; row < area.rows; row++)
		mvchgat(
		    (int)(area.top + row), (int)area.left, (int)area.columns, A_REVERSE, 0, NULL);
}
