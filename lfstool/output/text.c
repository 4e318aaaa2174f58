/*
 * A report as indented text. Values wait as cells until their record ends, or until a screenful
 * of table rows has come, so that they can be lined up.
 */
#include "cli/xalloc.h"
#include "output/escape.h"
#include "output/format.h"
#include "output/progress.h"
#include "output/report.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	INDENT = 2,
	GAP = 2,
	PAGE_COLUMNS = 80,
	PACKED_COLUMNS = 26,
	MAX_TABLE_COLUMNS = 32,
	ROWS_TO_MEASURE = 4096,
	BYTES_TO_MEASURE = 4 << 20
};

struct cell {
	char *name;
	char *text;
	size_t column;
	bool is_array;
};

struct text_output {
	struct output output;
	enum text_style style;
	bool colour, has_printed, wants_gap;
	size_t depth, indent;
	struct {
		enum fsimg_shape shape;
		bool has_heading;
	} open[MAX_REPORT_DEPTH];

	char *heading; /* waits for what follows it */
	struct cell *cells;
	size_t cell_count, cell_bytes;

	bool in_table, has_header;
	size_t rows, column;
	size_t widths[MAX_TABLE_COLUMNS];
	bool has_numbers[MAX_TABLE_COLUMNS];
};

static void
pad(size_t columns)
{
	printf("%*s", (int)columns, "");
}

/* Packed names are those of on-disk fields, and stay as they are. */
static char *
label(const struct text_output *out, const char *name)
{
	char *text = xstrdup(name);

	for (char *c = strchr(text, '_'); c != NULL && out->style != TEXT_PACKED;
	     c = strchr(c, '_'))
		*c = ' ';
	return text;
}

/* The heading's indentation has already been counted. */
static void
print_heading(struct text_output *out, const char *suffix)
{
	if (out->heading == NULL)
		return;
	progress_clear();
	if (out->has_printed && (out->indent == 1 || out->wants_gap))
		putchar('\n');
	pad((out->indent - 1) * INDENT);
	printf(out->colour ? "\033[1m%s%s\033[m\n" : "%s%s\n", out->heading, suffix);
	out->has_printed = true;
	free(out->heading);
	out->heading = NULL;
}

/* Breaks the line between numbers. */
static void
print_array(const char *text, size_t margin)
{
	size_t column = margin;

	for (size_t length; *text != '\0'; text += length + (text[length] == ' ')) {
		length = strcspn(text, " ");
		if (column > margin && column + 1 + length > PAGE_COLUMNS) {
			printf("\n%*s", (int)margin, "");
			column = margin;
		}
		column += (size_t)printf("%s%.*s", column > margin ? " " : "", (int)length, text);
	}
}

/* A time shares a line with its nanoseconds. */
static bool
starts_line(const struct text_output *out, size_t index)
{
	return index + 1 < out->cell_count && strstr(out->cells[index + 1].name, "nsec") != NULL;
}

static void
print_pairs(const struct text_output *out)
{
	size_t name_width = 0, used = 0, margin = out->indent * INDENT;

	for (size_t i = 0; i < out->cell_count; i++) {
		if (strlen(out->cells[i].name) > name_width)
			name_width = strlen(out->cells[i].name);
	}
	for (size_t i = 0; i < out->cell_count; i++) {
		const struct cell *cell = &out->cells[i];
		size_t gap = out->style == TEXT_PACKED ? 1 : GAP;
		size_t width = name_width + gap + text_width(cell->text);
		size_t start = (used + GAP + PACKED_COLUMNS - 1) / PACKED_COLUMNS * PACKED_COLUMNS;

		if (used > 0 && out->style == TEXT_PACKED && !starts_line(out, i) &&
		    margin + start + width <= PAGE_COLUMNS) {
			pad(start - used);
		} else {
			printf("%s%*s", i > 0 ? "\n" : "", (int)margin, "");
			start = 0;
		}
		printf("%-*s", *cell->text == '\0' ? 0 : (int)(name_width + gap), cell->name);
		if (cell->is_array)
			print_array(cell->text, margin + start + name_width + gap);
		else
			fputs(cell->text, stdout);
		used = start + (*cell->text == '\0' ? strlen(cell->name) : width);
	}
	putchar('\n');
}

/* Prints the row that starts at `first`, or its names, and returns where the next starts. */
static size_t
print_row(const struct text_output *out, size_t first, bool names)
{
	size_t at = first, owed = out->indent * INDENT;

	do {
		const struct cell *cell = &out->cells[at];
		const char *text = names ? cell->name : cell->text;
		size_t spare = out->widths[cell->column] - text_width(text);

		owed += out->has_numbers[cell->column] ? spare : 0;
		if (*text != '\0') {
			pad(owed);
			fputs(text, stdout);
			owed = 0;
		}
		owed += GAP + (out->has_numbers[cell->column] ? 0 : spare);
	} while (++at < out->cell_count && out->cells[at].column > 0);
	putchar('\n');
	return at;
}

static void
print_rows(struct text_output *out)
{
	for (size_t i = 0; i < out->cell_count; i++) {
		const struct cell *cell = &out->cells[i];
		size_t *width = &out->widths[cell->column], text = text_width(cell->text),
		       name = strlen(cell->name);

		if (text > *width || name > *width)
			*width = text > name ? text : name;
	}
	if (!out->has_header)
		print_row(out, 0, true);
	out->has_header = true;
	for (size_t at = 0; at < out->cell_count;)
		at = print_row(out, at, false);
}

static void
print_cells(struct text_output *out)
{
	if (out->cell_count == 0)
		return;
	print_heading(out, "");
	progress_clear();
	if (out->in_table)
		print_rows(out);
	else
		print_pairs(out);
	for (size_t i = 0; i < out->cell_count; i++) {
		free(out->cells[i].name);
		free(out->cells[i].text);
	}
	free(out->cells);
	out->cells = NULL;
	out->cell_count = out->cell_bytes = 0;
	out->has_printed = true;
}

/* In a packed record, a first value that says which one it is goes into the heading. */
static bool
join_heading(struct text_output *out, const struct fsimg_value *value)
{
	if (out->style != TEXT_PACKED || out->in_table || out->heading == NULL || out->column > 0)
		return false;

	char *joined = format_heading(out->heading, value);

	if (joined == NULL)
		return false;
	free(out->heading);
	out->heading = joined;
	print_heading(out, "");
	return true;
}

static void
text_value(void *context, const struct fsimg_value *value)
{
	struct text_output *out = context;

	assert(!out->in_table || out->column < MAX_TABLE_COLUMNS);
	if (join_heading(out, value))
		return;
	if (out->in_table && value_is_number(value))
		out->has_numbers[out->column] = true;
	out->cells = xgrow(out->cells, out->cell_count, sizeof(*out->cells));
	out->cells[out->cell_count++] = (struct cell){
	    label(out, value->name), format_value(value), out->column++, value->numbers != NULL};
	out->cell_bytes += strlen(out->cells[out->cell_count - 1].text);
}

/* A list has no heading, since each of its records has one. Nor has a table's row. */
static void
text_begin(void *context, enum fsimg_shape shape, const char *name)
{
	struct text_output *out = context;
	bool has_heading = !out->in_table && shape != FSIMG_LIST;

	assert(out->depth < MAX_REPORT_DEPTH);
	if (!out->in_table) {
		print_heading(out, "");
		print_cells(out);
	}
	if (has_heading) {
		out->heading = label(out, name);
		out->wants_gap = out->style == TEXT_PACKED && out->depth > 0 &&
		    out->open[out->depth - 1].shape == FSIMG_LIST;
		out->indent++;
	}
	if (shape == FSIMG_TABLE) {
		out->in_table = true;
		out->has_header = false;
		out->rows = 0;
		memset(out->widths, 0, sizeof(out->widths));
		memset(out->has_numbers, 0, sizeof(out->has_numbers));
	}
	out->column = 0;
	out->open[out->depth].shape = shape;
	out->open[out->depth++].has_heading = has_heading;
}

static void
text_end(void *context)
{
	struct text_output *out = context;
	bool ends_row = out->open[--out->depth].shape == FSIMG_RECORD && out->in_table;

	if (!ends_row || ++out->rows % ROWS_TO_MEASURE == 0 || out->cell_bytes > BYTES_TO_MEASURE)
		print_cells(out);
	if (!ends_row)
		print_heading(out, ": none");
	out->in_table = ends_row;
	out->indent -= out->open[out->depth].has_heading;
}

static void
text_finish(struct output *output)
{
	struct text_output *out = (struct text_output *)output;

	while (out->depth > 0)
		text_end(out);
	print_cells(out);
}

struct output *
text_output_open(enum text_style style)
{
	struct text_output *out = xcalloc(1, sizeof(*out));

	out->output = (struct output){{out, text_begin, text_value, text_end}, text_finish};
	out->style = style;
	out->colour = wants_colour(STDOUT_FILENO);
	return &out->output;
}
