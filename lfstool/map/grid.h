/* A chart in characters, a line at a time, for the map command and the browser. */
#ifndef MAP_GRID_H
#define MAP_GRID_H

#include "map/chart.h"
#include "output/ink.h"

/* The label of each row is the number of the region that starts it, if one does. */
struct grid {
	size_t label_width;
	size_t cell_width;
	size_t cells_per_row;
	size_t pieces_per_cell;
	size_t cell_count;
	size_t rows;
};

/* The largest cells with which the whole volume fits. */
struct grid grid_fit(const struct chart *chart, size_t columns, size_t rows);

void draw_grid_row(pen *put, const struct chart *chart, const struct grid *grid, size_t row);

void draw_legend(pen *put, const struct chart *chart);

/* On LFS, the first row counts the clean segments. */
size_t histogram_rows(const struct chart *chart);
void draw_histogram_row(pen *put, const struct chart *chart, size_t row, size_t columns);

#endif
