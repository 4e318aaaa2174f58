#include "map/svg.h"

#include "output/escape.h"

#include <stdlib.h>
#include <string.h>

enum {
	WIDTH = 840,
	MARGIN = 28,
	LABEL_WIDTH = 48,
	GRID_WIDTH = WIDTH - 2 * MARGIN - LABEL_WIDTH,
	GRID_TOP = 88,
	FEWEST_COLUMNS = 32,
	MOST_COLUMNS = 128,
	MOST_ROWS = 64,
	LABEL_SPACING = 20, /* the least between two row labels */
	SWATCH = 14,
	CHAR_WIDTH = 7,
	LEGEND_HEIGHT = 72,
	BAR_HEIGHT = 110,
	HISTOGRAM_HEIGHT = BAR_HEIGHT + 76,
};

static const char style[] =
    "text{font:12px sans-serif;fill:#57606a}"
    ".title{font-size:19px;font-weight:bold;fill:#1f2328}"
    ".head{font-size:14px;font-weight:bold;fill:#1f2328}"
    ".end{text-anchor:end}.mid{text-anchor:middle}"
    ".s0{fill:#fdbb84}.s1{fill:#fee8a0}.s2{fill:#c7e9b4}.s3{fill:#7fcdbb}"
    ".s4{fill:#41b6c4}.s5{fill:#1d91c0}.s6{fill:#225ea8}.clean{fill:#e6e9ed}"
    ".fixed{fill:#8c959f}.lost{fill:#1f2328}"
    ".H{fill:#d1242f;stroke:#fff;stroke-width:1.5}.S{fill:#fff;stroke:#1f2328;stroke-width:1.5}";

struct layout {
	size_t columns, rows, pieces_per_cell;
	double pitch;
};

/* Names stay text: no markup, no control characters, and nothing but UTF-8. */
static void
write_text(FILE *to, const char *bytes)
{
	char *text = escape(bytes, strlen(bytes));

	for (size_t at = 0, step, length = strlen(text); at<length; at += step> 0 ? step : 1) {
		step = utf8_length(text + at, length - at);
		if (step == 0 || strchr("<>&", text[at]) != NULL)
			fprintf(to, "&#%u;", (unsigned char)text[at]);
		else
			fwrite(text + at, 1, step, to);
	}
	free(text);
}

static struct layout
lay_out(size_t count)
{
	const size_t most = (size_t)MOST_COLUMNS * MOST_ROWS;
	struct layout layout = {.columns = FEWEST_COLUMNS,
	    .pieces_per_cell = count > most ? (count + most - 1) / most : 1};
	size_t cells = (count + layout.pieces_per_cell - 1) / layout.pieces_per_cell;

	while (layout.columns < MOST_COLUMNS && cells > layout.columns * layout.columns / 2)
		layout.columns *= 2;
	layout.rows = (cells + layout.columns - 1) / layout.columns;
	layout.pitch = (double)GRID_WIDTH / (double)layout.columns;
	return layout;
}

static const char *
shade_class(unsigned level)
{
	static const char *const classes[SHADE_LEVELS] = {"s0", "s1", "s2", "s3", "s4", "s5", "s6"};

	return classes[level];
}

static void
write_box(FILE *to, const char *class, double x, double y, double width, double height)
{
	fprintf(to, "<rect class=\"%s\" x=\"%g\" y=\"%g\" width=\"%g\" height=\"%g\" rx=\"%d\"/>\n",
	    class, x, y, width, height, width >= SWATCH ? 2 : 0);
}

static void
write_dot(FILE *to, char letter, double x, double y, double radius)
{
	fprintf(to, "<circle class=\"%c\" cx=\"%g\" cy=\"%g\" r=\"%g\"/>\n", letter, x, y, radius);
}

/* As wide as its share of the cell, and never too narrow to see. */
static void
write_bad_area(FILE *to, const struct cell *cell, double x, double y, double side)
{
	double share = cell->missing_bytes >= cell->size_bytes
	    ? 1
	    : (double)cell->missing_bytes / (double)cell->size_bytes;

	write_box(to, "bad", x, y, side * (share < 0.25 ? 0.25 : share), side);
}

static void
write_grid(FILE *to, const struct chart *chart, const struct layout *layout, bool dots)
{
	double side = layout->pitch - (layout->columns == FEWEST_COLUMNS ? 3 : 1), labelled = 0;

	for (size_t i = 0; i * layout->pieces_per_cell < chart->piece_count; i++) {
		struct cell cell =
		    chart_cell(chart, i * layout->pieces_per_cell, layout->pieces_per_cell);
		size_t row = i / layout->columns, column = i % layout->columns;
		double x = MARGIN + LABEL_WIDTH + (double)column * layout->pitch,
		       y = GRID_TOP + (double)row * layout->pitch;
		const char *class = cell.clean ? "clean" : shade_class(cell_level(chart, &cell));
		struct short_text label = chart_label(chart, i * layout->pieces_per_cell);

		if (cell_is_fixed(&cell))
			class = "fixed";
		if (dots && cell_letter(&cell) != '\0')
			write_dot(to, cell_letter(&cell), x + side / 2, y + side / 2,
			    side / 8 + (cell.is_log_head ? 4 : 1.5));
		if (dots)
			continue;
		write_box(to, cell.lost ? "lost" : class, x, y, side, side);
		if (cell.missing_bytes > 0)
			write_bad_area(to, &cell, x, y, side);
		if (column == 0 && *label.text != '\0' && y - labelled >= LABEL_SPACING) {
			fprintf(to, "<text class=\"end\" x=\"%g\" y=\"%g\">%s</text>\n", x - 8,
			    y + side / 2 + 4, label.text);
			labelled = y;
		}
	}
}

/* Returns where the next thing may start. */
static double
write_word(FILE *to, const char *word, double x, double y)
{
	fprintf(to, "<text x=\"%g\" y=\"%g\">%s</text>\n", x, y + SWATCH - 3, word);
	return x + (double)strlen(word) * CHAR_WIDTH + SWATCH;
}

static double
write_key(FILE *to, const char *class, const char *meaning, double x, double y)
{
	if (class[1] == '\0')
		write_dot(to, *class, x + SWATCH / 2.0, y + SWATCH / 2.0, *class == 'H' ? 6 : 4);
	else
		write_box(to, class, x, y, SWATCH, SWATCH);
	return write_word(to, meaning, x + SWATCH + 5, y);
}

static void
write_legend(FILE *to, const struct chart *chart, double y)
{
	double x = write_word(to, chart_scale_end(chart, false).text, MARGIN + LABEL_WIDTH, y) - 4;

	for (unsigned level = 0; level < SHADE_LEVELS; level++, x += SWATCH + 2)
		write_box(to, shade_class(level), x, y, SWATCH, SWATCH);
	x = write_word(to, chart_scale_end(chart, true).text, x + 6, y) + SWATCH;
	if (fsimg_is_lfs(chart->info->format))
		x = write_key(to, "H", "log head", write_key(to, "clean", "clean", x, y), y);
	if (chart->parts > 1)
		x = write_key(
		    to, "fixed", "inodes and maps", write_key(to, "clean", "free", x, y), y);
	if (chart->total.has_superblock)
		x = write_key(to, "S", "superblock", x, y);
	if (chart->total.lost)
		x = write_key(to, "lost", "lost", x, y);
	if (chart->total.missing_bytes > 0)
		write_key(to, "bad", "bad area", x, y);
}

static void
write_histogram(FILE *to, const struct chart *chart, double top)
{
	size_t extra = fsimg_is_lfs(chart->info->format);
	double pitch = (double)GRID_WIDTH / (double)(HISTOGRAM_BINS + extra),
	       base = top + 28 + BAR_HEIGHT;

	fprintf(to, "<text class=\"head\" x=\"%d\" y=\"%g\">How full the %ss are</text>\n", MARGIN,
	    top, chart->noun);
	for (size_t i = 0; i < HISTOGRAM_BINS + extra; i++) {
		size_t bin = i < extra ? 0 : i - extra,
		       count = i < extra ? chart->clean_count : chart->histogram[bin];
		double height = 1 + (double)count * BAR_HEIGHT / (double)chart_tallest_bar(chart);
		double x = MARGIN + LABEL_WIDTH + (double)i * pitch, middle = x + (pitch - 6) / 2;

		write_box(to, i < extra || count == 0 ? "clean" : shade_class(bin_level(bin)), x,
		    base - height, pitch - 6, height);
		fprintf(to, "<text class=\"mid\" x=\"%g\" y=\"%g\">%zu</text>\n", middle,
		    base - height - 5, count);
		fprintf(to, "<text class=\"mid\" x=\"%g\" y=\"%g\">%s</text>\n", middle, base + 17,
		    i < extra ? "clean" : bin_label(bin).text);
	}
}

static void
write_heading(FILE *to, const struct chart *chart, const struct layout *layout, const char *title)
{
	char *summary = chart_summary(chart);

	fprintf(to, "<text class=\"title\" x=\"%d\" y=\"42\">", MARGIN);
	write_text(to, title);
	fprintf(to, "</text>\n<text x=\"%d\" y=\"64\">%s: %s. Shaded by %s", MARGIN,
	    fsimg_format_name(chart->info->format), summary, shading_names[chart->shading]);
	if (layout->pieces_per_cell != chart->parts)
		fprintf(to, ", %s", chart_cell_size(chart, layout->pieces_per_cell).text);
	fputs(".</text>\n", to);
	free(summary);
}

void
svg_write(FILE *to, const struct chart *chart, const char *title)
{
	struct layout layout = lay_out(chart->piece_count);
	int grid_end = GRID_TOP + (int)((double)layout.rows * layout.pitch);
	int height = grid_end + LEGEND_HEIGHT + HISTOGRAM_HEIGHT;

	fprintf(to,
	    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d "
	    "%d\">\n"
	    "<style>%s%s</style>\n<rect width=\"100%%\" height=\"100%%\" rx=\"8\" "
	    "fill=\"#fff\"/>\n",
	    WIDTH, height, WIDTH, height, style,
	    chart->total.missing_bytes > 0 ? ".bad{fill:#d1242f}" : "");
	write_heading(to, chart, &layout, title);
	write_grid(to, chart, &layout, false);
	write_grid(to, chart, &layout, true);
	write_legend(to, chart, grid_end + 12);
	write_histogram(to, chart, grid_end + LEGEND_HEIGHT);
	fputs("</svg>\n", to);
}
