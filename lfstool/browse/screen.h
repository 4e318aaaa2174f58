/* Drawing, a line at a time. Nothing that is drawn can leave its line. */
#ifndef BROWSE_SCREEN_H
#define BROWSE_SCREEN_H

#include "output/ink.h"

#include <stddef.h>
#include <stdint.h>

#define HEX_LINE_BYTES 16

struct area {
	size_t top, left;
	size_t rows, columns;
};

void screen_set_colours(void);
struct area screen_whole(void);

/* These cut a part off `area`, as much of it as there is, and return that part. */
struct area cut_top(struct area *area, size_t rows);
struct area cut_bottom(struct area *area, size_t rows);
struct area cut_right(struct area *area, size_t columns);

/* Moves the pen to the start of a row. Outside the area, it draws nothing. */
void start_line(struct area area, size_t row);

/* The same for the row under the cursor, which stands out with or without colour. */
void start_row(struct area area, size_t row, bool selected);

/* Whether this line shows so by having its ink and its ground swapped. */
bool line_is_reversed(void);

/* Moves the pen on to a column of its line, unless it is already past it. */
void skip_to(size_t column);
size_t columns_left(void);

/* A pen for text that is escaped already, or our own. */
void put(enum ink ink, const char *text);
__attribute__((format(printf, 2, 3))) void put_format(enum ink ink, const char *format, ...);

/* These take any bytes. If need be, a path loses its start and not its end. */
void put_name(enum ink ink, const char *name);
void put_path(enum ink ink, const char *path);

/* Any bytes, broken between words over the area. Returns the rows taken. */
size_t put_paragraph(struct area area, enum ink ink, const char *text);

/* A line of a hex dump. The bytes from `mark` up to `mark_end` stand out. */
struct hex_line {
	uint64_t offset;
	const uint8_t *bytes;
	size_t available, per_line;
	uint64_t mark, mark_end;
};

void put_hex_line(const struct hex_line *hex);

/* A line across the top row of the area, around a title that may be empty; or down its left. */
void draw_rule(struct area area, const char *title);
void draw_divider(struct area area);

/* A title, and a paragraph beneath it, in place of a view that has nothing to list. */
void draw_notice(struct area area, const char *title, const char *text);

/* Turns what is already drawn into a cursor. */
void reverse_cells(struct area area);

#endif
