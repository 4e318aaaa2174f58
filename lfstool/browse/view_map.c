/* Map: a cell for each segment or part of a group, with the blocks of the file chosen in Files. */
#include "base/arith.h"
#include "browse/browser.h"
#include "browse/notes.h"
#include "cli/xalloc.h"
#include "map/grid.h"

#include <inttypes.h>

enum {
	FEW_ROWS = 12,
	HISTOGRAM_COLUMNS = 34,
	COLUMNS_FOR_HISTOGRAM = 96,
	ROWS_FOR_HISTOGRAM = HISTOGRAM_BINS + 3
};

static struct {
	struct chart chart;
	struct grid grid; /* as last drawn */
	size_t piece;     /* under the cursor */
	char *marked_path;
	struct fsimg_error why; /* there is no chart */
} map;

static void
load(enum shading shading)
{
	if (!chart_load(&map.chart, browser.disk.volume, shading, &map.why))
		tell_failure(&map.why);
	else if (map.chart.lost_count > 0)
		hear_loss(NULL,
		    &(struct fsimg_loss){
			.path = "map", .reason = "the use of some regions cannot be read"});
	chart_find_bad_areas(&map.chart, browser.image, browser.disk.volume);
	free(map.marked_path);

	struct fsimg_file *file = files_open_selected(&map.marked_path);

	chart_mark(&map.chart, file);
	fsimg_file_close(file);
}

static void
enter(void)
{
	load(map.chart.shading);
}

void
map_show(uint64_t region)
{
	show_view(&map_view);
	if (region < map.chart.count)
		map.piece = (size_t)region * map.chart.parts;
}

void
map_show_file(void)
{
	show_view(&map_view);
	for (size_t i = map.chart.piece_count; i-- > 0;) {
		if (map.chart.pieces[i].marked)
			map.piece = i;
	}
}

static void
put_cell_facts(size_t first, size_t count)
{
	struct cell cell = chart_cell(&map.chart, first, count);
	size_t parts = map.chart.parts, region = first / parts;
	size_t last = ((size_t)min_u64(first + count, map.chart.piece_count) - 1) / parts;
	uint64_t unit = map.chart.info->address_bytes;

	if (count < parts)
		put_format(INK_STRONG, " %s %zu, addresses %" PRIu64 "-%" PRIu64 ": ",
		    map.chart.noun, region, cell.disk_offset / unit,
		    (cell.disk_offset + cell.size_bytes) / unit - 1);
	else if (last == region)
		put_format(INK_STRONG, " %s %zu: ", map.chart.noun, region);
	else
		put_format(INK_STRONG, " %ss %zu-%zu: ", map.chart.noun, region, last);
	if (cell.lost || cell.clean)
		put(INK_PLAIN, cell.lost ? "cannot be read" : parts > 1 ? "free" : "clean");
	else if (cell_is_fixed(&cell))
		put(INK_PLAIN, "inodes and maps");
	else
		put_format(INK_PLAIN, "%s in use (%u%%)", format_size(cell.used_bytes).text,
		    cell_percent(&cell));
	if (cell.missing_bytes > 0)
		put_format(INK_BAD, ", %s missing", format_size(cell.missing_bytes).text);
	if (map.chart.shading == BY_FRAGMENTATION)
		put_format(INK_PLAIN, ", %" PRIu32 " of %" PRIu32 " blocks out of order",
		    cell.breaks, cell.following_blocks);
	else if (cell.time != 0 && (count >= parts || map.chart.shading == BY_AGE))
		put_format(INK_PLAIN, ", written %s", format_time(cell.time).text);
}

static void
draw_histogram(struct area area)
{
	start_line(cut_top(&area, 1), 0);
	put_format(INK_STRONG, " How full the %ss are", map.chart.noun);
	for (size_t row = 0; row < histogram_rows(&map.chart); row++) {
		start_line(area, row);
		draw_histogram_row(put, &map.chart, row, area.columns - 1);
	}
}

/* Brackets in the gaps on either side, where cells have gaps. */
static void
draw_cursor(struct area area)
{
	const struct grid *grid = &map.grid;
	size_t cell = map.piece / grid->pieces_per_cell, row = cell / grid->cells_per_row;
	size_t left = area.left + grid->label_width + cell % grid->cells_per_row * grid->cell_width;

	if (row >= area.rows)
		return;
	if (grid->cell_width == 1) {
		reverse_cells((struct area){area.top + row, left, 1, 1});
		return;
	}
	start_line((struct area){area.top + row, left - 1, 1, 1}, 0);
	put(INK_STRONG, "[");
	start_line((struct area){area.top + row, left - 1 + grid->cell_width, 1, 1}, 0);
	put(INK_STRONG, "]");
}

static void
draw_cells(struct area area)
{
	for (size_t row = 0; row < map.grid.rows; row++) {
		start_line(area, row);
		draw_grid_row(put, &map.chart, &map.grid, row);
	}
	draw_cursor(area);
}

static void
draw_footer(struct area area)
{
	size_t per_cell = map.grid.pieces_per_cell;

	start_line(area, 0);
	skip_to(1);
	draw_legend(put, &map.chart);
	start_line(area, 1);
	if (map.marked_path != NULL) {
		put_format(INK_MARK, " %s ", glyph("◆", "@"));
		put_path(INK_PLAIN, map.marked_path);
	}
	start_line(area, 2);
	put_cell_facts(map.piece / per_cell * per_cell, per_cell);
}

static void
draw(struct area area)
{
	if (map.chart.count == 0) {
		draw_notice(area, "Map", map.why.message);
		return;
	}

	char *summary = chart_summary(&map.chart),
	     *title = xformat("By %s: %s", shading_names[map.chart.shading], summary);
	struct area footer = cut_bottom(&area, 3);
	bool is_wide = area.columns >= COLUMNS_FOR_HISTOGRAM;

	draw_rule(cut_top(&area, area.rows > FEW_ROWS ? 2 : 1), title);
	if (is_wide)
		draw_histogram(cut_right(&area, HISTOGRAM_COLUMNS));
	cut_bottom(&area, area.rows > 1);
	area = cut_right(&area, area.columns - 1);
	map.grid = grid_fit(&map.chart, area.columns, area.rows);
	if (!is_wide && area.rows >= map.grid.rows + ROWS_FOR_HISTOGRAM)
		draw_histogram(cut_bottom(&area, area.rows - map.grid.rows - 1));
	draw_cells(area);
	draw_footer(footer);
	free(title);
	free(summary);
}

static void
move_cursor(int key)
{
	size_t per_cell = map.grid.pieces_per_cell, cell = map.piece / per_cell;
	size_t distance = key == UP || key == DOWN ? map.grid.cells_per_row : 1;

	if ((key == UP || key == LEFT) && cell >= distance)
		map.piece = (cell - distance) * per_cell;
	else if ((key == DOWN || key == RIGHT) && cell + distance < map.grid.cell_count)
		map.piece = (cell + distance) * per_cell;
	else if (key == HOME || key == PAGE_UP)
		map.piece = 0;
	else if (key == END || key == PAGE_DOWN)
		map.piece = map.chart.piece_count - 1;
}

/* Of a cell that stands for several regions, the first with something in it is opened. */
static size_t
region_to_open(void)
{
	size_t per_cell = map.grid.pieces_per_cell, end = (map.piece / per_cell + 1) * per_cell;

	for (size_t i = map.piece; i < end && i < map.chart.piece_count; i++) {
		if (!map.chart.pieces[i].clean)
			return i / map.chart.parts;
	}
	return map.piece / map.chart.parts;
}

static void
press(int key)
{
	if (map.chart.count == 0)
		return;
	if (key == 's')
		load((map.chart.shading + 1) % SHADING_COUNT);
	else if (key == ENTER)
		structures_show(&browser.disk, FSIMG_DUMP_REGION, region_to_open());
	else if (key == 'b')
		structures_show(&browser.disk, FSIMG_DUMP_BLOCK,
		    map.chart.pieces[map.piece].disk_offset / map.chart.info->address_bytes);
	else
		move_cursor(key);
}

static const char *
hints(void)
{
	return "arrows:move Enter:open b:block s:shade";
}

static void
close_map(void)
{
	chart_free(&map.chart);
	free(map.marked_path);
	map.marked_path = NULL;
	map.piece = 0;
}

const struct view map_view = {.name = "Map",
    .enter = enter,
    .draw = draw,
    .press = press,
    .hints = hints,
    .close = close_map};
