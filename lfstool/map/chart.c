#include "map/chart.h"

#include "base/arith.h"
#include "cli/xalloc.h"

#include <fsimg/region.h>
#include <stdio.h>

/* The top of the scale: every second block out of place is as bad as it gets in practice. */
#define WORST_BREAK_SHARE 0.5

/* Groups are cut in halves while the parts of all of them are no more than this. */
#define MOST_PARTS 2048

const char *const shading_names[] = {"use", "age", "fragmentation", NULL};

static uint32_t
add_count(uint32_t count, uint64_t more)
{
	return more > UINT32_MAX - count ? UINT32_MAX : count + (uint32_t)more;
}

static void
add_cell(struct cell *sum, const struct cell *cell)
{
	sum->used_bytes += cell->used_bytes;
	sum->fixed_bytes += cell->fixed_bytes;
	sum->size_bytes += cell->size_bytes;
	sum->missing_bytes += cell->missing_bytes;
	if (!cell->clean && cell->time > sum->time)
		sum->time = cell->time;
	sum->following_blocks = add_count(sum->following_blocks, cell->following_blocks);
	sum->breaks = add_count(sum->breaks, cell->breaks);
	sum->clean &= cell->clean;
	sum->has_superblock |= cell->has_superblock;
	sum->is_log_head |= cell->is_log_head;
	sum->lost |= cell->lost;
	sum->marked |= cell->marked;
}

static double
share(uint64_t part, uint64_t whole)
{
	return whole == 0 ? 0 : (double)part / (double)whole;
}

static unsigned
step_of(double fraction, unsigned steps)
{
	if (fraction <= 0)
		return 0;
	return fraction >= 1 ? steps - 1 : (unsigned)(fraction * steps);
}

static struct cell
cell_of(const struct fsimg_region *region)
{
	return (struct cell){.disk_offset = region->disk_offset,
	    .fixed_bytes = region->fixed_bytes,
	    .used_bytes = min_u64(region->used_bytes, region->size_bytes),
	    .size_bytes = region->size_bytes,
	    .time = region->time,
	    .following_blocks = add_count(0, region->following_blocks),
	    .breaks = add_count(0, region->breaks),
	    .clean = region->clean,
	    .has_superblock = region->has_superblock,
	    .is_log_head = region->is_log_head,
	    .lost = region->lost};
}

static bool
add_part(void *context, const struct fsimg_region *part, struct fsimg_error *err)
{
	struct chart *chart = context;

	(void)err;
	chart->pieces = xgrow(chart->pieces, chart->piece_count, sizeof(*chart->pieces));
	chart->pieces[chart->piece_count++] = cell_of(part);
	return true;
}

static bool
add_region(void *context, const struct fsimg_region *region, struct fsimg_error *err)
{
	struct chart *chart = context;
	const struct cell cell = cell_of(region);

	(void)err;
	chart->regions = xgrow(chart->regions, chart->count, sizeof(cell));
	chart->regions[chart->count++] = cell;
	add_cell(&chart->total, &cell);
	chart->lost_count += cell.lost;
	chart->clean_count += cell.clean;
	if (cell.lost || cell.clean)
		return true;
	chart->histogram[step_of(share(cell.used_bytes, cell.size_bytes), HISTOGRAM_BINS)]++;
	if (cell.time > 0 && (chart->oldest == 0 || cell.time < chart->oldest))
		chart->oldest = cell.time;
	return true;
}

static bool
load_pieces(
    struct chart *chart, struct fsimg_volume *volume, unsigned flags, struct fsimg_error *err)
{
	const struct fsimg_info *info = chart->info;
	uint64_t most = fsimg_is_lfs(info->format) ? 1
						   : min_u64(info->region_bytes / info->block_bytes,
							 MOST_PARTS / max_u64(chart->count, 1));

	for (chart->parts = 1; 2 * chart->parts <= most;)
		chart->parts *= 2;
	if (chart->parts > 1)
		return fsimg_region_parts(volume, chart->parts, flags, add_part, chart, err);
	chart->pieces = chart->regions;
	chart->piece_count = chart->count;
	return true;
}

bool
chart_load(
    struct chart *chart, struct fsimg_volume *volume, enum shading shading, struct fsimg_error *err)
{
	struct chart fresh = {
	    .info = fsimg_info(volume), .has_breaks = shading == BY_FRAGMENTATION};

	if (chart->info == NULL || (fresh.has_breaks && !chart->has_breaks)) {
		unsigned flags = fresh.has_breaks ? FSIMG_COUNT_BREAKS : 0;

		fresh.noun = fsimg_is_lfs(fresh.info->format) ? "segment" : "group";
		if (!fsimg_regions(volume, flags, add_region, &fresh, err) ||
		    !load_pieces(&fresh, volume, flags, err)) {
			chart_free(&fresh);
			return false;
		}
		chart_free(chart);
		*chart = fresh;
	}
	chart->shading = shading;
	return true;
}

void
chart_free(struct chart *chart)
{
	if (chart->pieces != chart->regions)
		free(chart->pieces);
	free(chart->regions);
	*chart = (struct chart){0};
}

static uint64_t
find_missing(
    struct cell *cells, size_t count, const struct image *image, struct fsimg_volume *volume)
{
	uint64_t total = 0;

	for (struct cell *cell = cells; cell < cells + count; cell++) {
		uint64_t room = sub_capped(fsimg_info(volume)->size_bytes, cell->disk_offset);

		cell->missing_bytes = missing_bytes(image, volume,
		    (struct fsimg_range){cell->disk_offset, min_u64(cell->size_bytes, room)});
		total += cell->missing_bytes;
	}
	return total;
}

void
chart_find_bad_areas(struct chart *chart, const struct image *image, struct fsimg_volume *volume)
{
	if (chart->count == 0)
		return;
	chart->total.missing_bytes = find_missing(chart->regions, chart->count, image, volume);
	if (chart->parts > 1)
		find_missing(chart->pieces, chart->piece_count, image, volume);
}

/* The first piece that ends after this byte. */
static size_t
piece_at(const struct chart *chart, uint64_t disk_offset)
{
	size_t low = 0, high = chart->piece_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (chart->pieces[middle].disk_offset + chart->pieces[middle].size_bytes <=
		    disk_offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void
chart_mark(struct chart *chart, const struct fsimg_file *file)
{
	struct fsimg_span span = {0};

	for (size_t i = 0; i < chart->piece_count; i++)
		chart->pieces[i].marked = false;
	while (file != NULL && fsimg_span_at(file, span.offset + span.length, &span)) {
		if (span.kind != FSIMG_SPAN_DATA || span.disk_offset == 0)
			continue;
		for (size_t i = piece_at(chart, span.disk_offset); i < chart->piece_count &&
		     chart->pieces[i].disk_offset < span.disk_offset + span.length;
		     i++)
			chart->pieces[i].marked = true;
	}
}

struct cell
chart_cell(const struct chart *chart, size_t first, size_t count)
{
	struct cell sum = {.disk_offset = chart->pieces[first].disk_offset, .clean = true};

	for (size_t i = first; i < chart->piece_count && i - first < count; i++)
		add_cell(&sum, &chart->pieces[i]);
	return sum;
}

struct short_text
chart_cell_size(const struct chart *chart, size_t pieces_per_cell)
{
	struct short_text size = {""};

	if (pieces_per_cell < chart->parts)
		snprintf(size.text, sizeof(size.text), "%.20s to a cell",
		    format_size(chart->info->region_bytes / (chart->parts / pieces_per_cell)).text);
	else if (pieces_per_cell > chart->parts)
		snprintf(
		    size.text, sizeof(size.text), "%zu to a cell", pieces_per_cell / chart->parts);
	return size;
}

struct short_text
chart_label(const struct chart *chart, size_t piece)
{
	struct short_text label = {""};

	if (piece % chart->parts == 0)
		snprintf(label.text, sizeof(label.text), "%zu", piece / chart->parts);
	return label;
}

unsigned
cell_level(const struct chart *chart, const struct cell *cell)
{
	if (chart->shading == BY_USE)
		return step_of(share(cell->used_bytes, cell->size_bytes), SHADE_LEVELS);
	if (chart->shading == BY_FRAGMENTATION)
		return cell->breaks == 0 ? 0
					 : 1 +
			step_of(share(cell->breaks, cell->following_blocks) / WORST_BREAK_SHARE,
			    SHADE_LEVELS - 1);
	if (cell->time <= chart->oldest)
		return 0;
	return step_of(share((uint64_t)(cell->time - chart->oldest),
			   (uint64_t)(chart->total.time - chart->oldest)),
	    SHADE_LEVELS);
}

unsigned
cell_percent(const struct cell *cell)
{
	return (unsigned)(share(cell->used_bytes, cell->size_bytes) * 1000 + 5) / 10;
}

char
cell_letter(const struct cell *cell)
{
	if (cell->is_log_head)
		return 'H';
	return cell->has_superblock ? 'S' : '\0';
}

struct short_text
chart_scale_end(const struct chart *chart, bool highest)
{
	static const struct short_text use[] = {{"empty"}, {"full"}},
				       breaks[] = {{"in order"}, {"scattered"}};

	if (chart->shading == BY_AGE)
		return chart->oldest == 0
		    ? (struct short_text){"no date"}
		    : format_time(highest ? chart->total.time : chart->oldest);
	return chart->shading == BY_USE ? use[highest] : breaks[highest];
}

struct short_text
bin_label(size_t bin)
{
	struct short_text label;

	snprintf(label.text, sizeof(label.text), "%zu-%zu%%", bin * 100 / HISTOGRAM_BINS,
	    (bin + 1) * 100 / HISTOGRAM_BINS);
	return label;
}

size_t
chart_tallest_bar(const struct chart *chart)
{
	size_t tallest = chart->clean_count > 0 ? chart->clean_count : 1;

	for (size_t i = 0; i < HISTOGRAM_BINS; i++) {
		if (chart->histogram[i] > tallest)
			tallest = chart->histogram[i];
	}
	return tallest;
}

char *
chart_summary(const struct chart *chart)
{
	char clean[32] = "", missing[64] = "";

	if (fsimg_is_lfs(chart->info->format))
		snprintf(clean, sizeof(clean), ", %zu clean", chart->clean_count);
	if (chart->total.missing_bytes > 0)
		snprintf(missing, sizeof(missing), "; %s missing",
		    format_size(chart->total.missing_bytes).text);
	return xformat("%zu %s%s of %s%s; %s in use (%u%%)%s", chart->count, chart->noun,
	    chart->count == 1 ? "" : "s", format_size(chart->info->region_bytes).text, clean,
	    format_size(chart->total.used_bytes).text, cell_percent(&chart->total), missing);
}
