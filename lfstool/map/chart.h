/* The picture of a volume, before it is drawn: its regions, and the cells that stand for them. */
#ifndef MAP_CHART_H
#define MAP_CHART_H

#include "map/bad_areas.h"
#include "output/format.h"

#include <fsimg/file.h>

#define SHADE_LEVELS 7
#define HISTOGRAM_BINS 10

enum shading { BY_USE, BY_AGE, BY_FRAGMENTATION, SHADING_COUNT };

/* "use", "age" and "fragmentation"; ended by NULL. */
extern const char *const shading_names[];

/* One region or part of one, or the sum of several neighbours. */
struct cell {
	uint64_t disk_offset;
	uint64_t fixed_bytes; /* see struct fsimg_region */
	uint64_t used_bytes;
	uint64_t size_bytes;
	uint64_t missing_bytes; /* see bad_areas.h */
	int64_t time;           /* the latest */
	uint32_t following_blocks, breaks;
	bool clean; /* all of them */
	bool has_superblock, is_log_head, lost, marked;
};

struct chart {
	const struct fsimg_info *info;
	const char *noun; /* "segment" or "group" */
	enum shading shading;
	bool has_breaks;

	struct cell *regions;
	size_t count;

	/*
	 * What is drawn: the parts of the FFS groups, so many to each; with 1, the regions again.
	 */
	struct cell *pieces;
	size_t piece_count, parts;

	struct cell total;
	int64_t oldest;
	size_t clean_count, lost_count;
	size_t histogram[HISTOGRAM_BINS]; /* of the regions in use, by tenths */
};

/* Start with all zeros. Reads no more than this shading needs, and nothing twice. */
bool chart_load(struct chart *chart, struct fsimg_volume *volume, enum shading shading,
    struct fsimg_error *err);
void chart_free(struct chart *chart);

/* Finds how much of each region the image lacks. */
void chart_find_bad_areas(
    struct chart *chart, const struct image *image, struct fsimg_volume *volume);

/* Marks the pieces that hold a file's data, and no others. `file` may be NULL. */
void chart_mark(struct chart *chart, const struct fsimg_file *file);

/* The sum of up to `count` pieces. */
struct cell chart_cell(const struct chart *chart, size_t first, size_t count);

/* Whether it is mostly superblocks, maps and inodes. */
static inline bool
cell_is_fixed(const struct cell *cell)
{
	return cell->fixed_bytes > cell->size_bytes / 2;
}

/* "8 to a cell", "64 KiB to a cell", or nothing where a cell is a region. */
struct short_text chart_cell_size(const struct chart *chart, size_t pieces_per_cell);

/*
 * What stands before a row that starts with this piece: the number of a region that starts there.
 */
struct short_text chart_label(const struct chart *chart, size_t piece);

/* Below SHADE_LEVELS. */
unsigned cell_level(const struct chart *chart, const struct cell *cell);
unsigned cell_percent(const struct cell *cell);

/* The level of use in the middle of a bar of the histogram. */
static inline unsigned
bin_level(size_t bin)
{
	return (unsigned)((2 * bin + 1) * SHADE_LEVELS / 2 / HISTOGRAM_BINS);
}

/* 'H' for the log's head, 'S' for a superblock, or else 0. */
char cell_letter(const struct cell *cell);

/* What the lowest or the highest level stands for. */
struct short_text chart_scale_end(const struct chart *chart, bool highest);

/* "30-40%". */
struct short_text bin_label(size_t bin);

/* The most regions in any bar of the histogram, the clean ones included; at least 1. */
size_t chart_tallest_bar(const struct chart *chart);

/* One line on the whole volume. The caller frees it. */
char *chart_summary(const struct chart *chart);

#endif
