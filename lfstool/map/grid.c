#include "map/grid.h"

#include <stdio.h>

#define WIDEST_CELL 4
#define ROUND_CELLS 4 /* a row holds a multiple of this, so that its label is a round number */
#define BIN_LABEL_COLUMNS 9
#define EIGHTHS 8

static size_t
digits(size_t number)
{
	return (size_t)snprintf(NULL, 0, "%zu", number);
}

static size_t
divide_up(size_t number, size_t divisor)
{
	return (number + divisor - 1) / divisor;
}

/* The parts of a group are a power of two, so with these, no cell or row straddles two groups. */
static void
fit_parts(struct grid *grid, size_t count, size_t room, size_t rows)
{
	grid->cell_width = grid->cells_per_row = grid->pieces_per_cell = 1;
	while (2 * grid->cells_per_row <= room)
		grid->cells_per_row *= 2;
	while (grid->pieces_per_cell * grid->cells_per_row * rows < count)
		grid->pieces_per_cell *= 2;
}

static void
fit_regions(struct grid *grid, size_t count, size_t room, size_t rows)
{
	grid->cell_width = WIDEST_CELL + 1;
	do {
		grid->cell_width--;
		grid->cells_per_row = room / grid->cell_width / ROUND_CELLS * ROUND_CELLS;
	} while (grid->cell_width > 1 && grid->cells_per_row * rows < count);
	if (grid->cells_per_row == 0)
		grid->cells_per_row = 1;
	grid->pieces_per_cell = count == 0 ? 1 : divide_up(count, grid->cells_per_row * rows);
}

struct grid
grid_fit(const struct chart *chart, size_t columns, size_t rows)
{
	struct grid grid = {.label_width = digits(chart->count) + 1};
	size_t room =
	    columns > grid.label_width + ROUND_CELLS ? columns - grid.label_width : ROUND_CELLS;

	(chart->parts > 1 ? fit_parts : fit_regions)(
	    &grid, chart->piece_count, room, rows > 0 ? rows : 1);
	grid.cell_count = divide_up(chart->piece_count, grid.pieces_per_cell);
	grid.rows = divide_up(grid.cell_count, grid.cells_per_row);
	return grid;
}

static const char *
shade_glyph(unsigned level)
{
	static const char *const bars[SHADE_LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
	static const char *const plain[SHADE_LEVELS] = {"_", "-", ":", "=", "+", "%", "#"};

	return glyph(bars[level], plain[level]);
}

static const char *
clean_glyph(void)
{
	return glyph("·", ".");
}

static const char *
fixed_glyph(void)
{
	return glyph("▒", "i");
}

/* A cell is its shade, repeated, and then a gap. A letter or a mark comes first. */
static void
draw_cell(pen *put, const struct chart *chart, const struct grid *grid, size_t index)
{
	struct cell cell = chart_cell(chart, index * grid->pieces_per_cell, grid->pieces_per_cell);
	size_t width = grid->cell_width > 1 ? grid->cell_width - 1 : 1;
	unsigned level = cell_level(chart, &cell);
	const char letter[] = {cell_letter(&cell), '\0'};

	for (size_t i = 0; i < width; i++) {
		if (cell.missing_bytes > 0 &&
		    (i + 1 == width || cell.missing_bytes >= cell.size_bytes))
			put(INK_BAD, "X");
		else if (cell.lost)
			put(INK_BAD, "?");
		else if (i == 0 && cell.marked && !(cell.is_log_head && width == 1))
			put(INK_MARK, glyph("◆", "@"));
		else if (i == (cell.marked && width > 1) && *letter != '\0')
			put(cell.is_log_head ? INK_BAD : INK_STRONG, letter);
		else if (cell_is_fixed(&cell))
			put(INK_FAINT, fixed_glyph());
		else if (cell.clean)
			put(INK_FAINT, clean_glyph());
		else
			put(cell.marked ? INK_MARK : INK_SHADE + level, shade_glyph(level));
	}
	if (grid->cell_width > 1)
		put(INK_PLAIN, " ");
}

void
draw_grid_row(pen *put, const struct chart *chart, const struct grid *grid, size_t row)
{
	size_t first = row * grid->cells_per_row;
	char label[80];

	snprintf(label, sizeof(label), "%*s ", (int)grid->label_width - 1,
	    chart_label(chart, first * grid->pieces_per_cell).text);
	put(INK_FAINT, label);
	for (size_t i = first; i < first + grid->cells_per_row && i < grid->cell_count; i++)
		draw_cell(put, chart, grid, i);
}

static void
draw_key(pen *put, enum ink ink, const char *sign, const char *meaning)
{
	put(INK_PLAIN, "  ");
	put(ink, sign);
	put(INK_PLAIN, " ");
	put(INK_PLAIN, meaning);
}

void
draw_legend(pen *put, const struct chart *chart)
{
	put(INK_PLAIN, chart_scale_end(chart, false).text);
	put(INK_PLAIN, " ");
	for (unsigned level = 0; level < SHADE_LEVELS; level++)
		put(INK_SHADE + level, shade_glyph(level));
	put(INK_PLAIN, " ");
	put(INK_PLAIN, chart_scale_end(chart, true).text);
	if (fsimg_is_lfs(chart->info->format)) {
		draw_key(put, INK_FAINT, clean_glyph(), "clean");
		draw_key(put, INK_BAD, "H", "head");
	}
	if (chart->parts > 1) {
		draw_key(put, INK_FAINT, clean_glyph(), "free");
		draw_key(put, INK_FAINT, fixed_glyph(), "inodes");
	}
	if (chart->total.has_superblock)
		draw_key(put, INK_STRONG, "S", "super");
	if (chart->total.lost)
		draw_key(put, INK_BAD, "?", "lost");
	if (chart->total.missing_bytes > 0)
		draw_key(put, INK_BAD, "X", "bad");
}

static void
draw_bar(pen *put, enum ink ink, uint64_t part, uint64_t whole, size_t columns)
{
	static const char *const ends[EIGHTHS] = {"▏", "▎", "▍", "▌", "▋", "▊", "▉", "█"};
	size_t left = part >= whole
	    ? columns * EIGHTHS
	    : (size_t)((double)part / (double)whole * (double)(columns * EIGHTHS));

	if (left == 0)
		left = part > 0;
	while (left > 0) {
		size_t step = left < EIGHTHS ? left : EIGHTHS;

		put(ink, glyph(ends[step - 1], "#"));
		left -= step;
	}
}

size_t
histogram_rows(const struct chart *chart)
{
	return HISTOGRAM_BINS + (size_t)fsimg_is_lfs(chart->info->format);
}

void
draw_histogram_row(pen *put, const struct chart *chart, size_t row, size_t columns)
{
	bool is_clean = row + HISTOGRAM_BINS < histogram_rows(chart);
	size_t bin = is_clean ? 0 : row + HISTOGRAM_BINS - histogram_rows(chart);
	size_t count = is_clean ? chart->clean_count : chart->histogram[bin];
	size_t tallest = chart_tallest_bar(chart), taken = BIN_LABEL_COLUMNS + digits(tallest) + 1;
	char text[64];

	snprintf(text, sizeof(text), "%*s  ", BIN_LABEL_COLUMNS - 2,
	    is_clean ? "clean" : bin_label(bin).text);
	put(INK_FAINT, text);
	snprintf(text, sizeof(text), "%*zu ", (int)digits(tallest), count);
	put(INK_PLAIN, text);
	draw_bar(put, is_clean ? INK_FAINT : INK_SHADE + bin_level(bin), count, tallest,
	    columns > taken ? columns - taken : 0);
}
