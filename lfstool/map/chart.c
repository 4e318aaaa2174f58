#include "map/chart.h"

#include "base/arith.h"
#include "cli/xalloc.h"

#include <fsimg/region.h>
#include <stdio.h>

/* The top of the scale: every second block out of place is as bad as it gets in practice. */
#define WORST_BREAK_SHARE 0.5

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

static bool
add_region(void *context, const struct fsimg_region *region, struct fsimg_error *err)
{
	struct chart *chart = context;
	const struct cell cell = {.used_bytes = region->used_bytes < region->size_bytes
		? region->used_bytes
		: region->size_bytes,
	    .size_bytes = region->size_bytes,
	    .time = region->time,
	    .following_blocks = add_count(0, region->following_blocks),
	    .breaks = add_count(0, region->breaks),
	    .clean = region->clean,
	    .has_superblock = region->has_superblock,
	    .is_log_head = region->is_log_head,
	    .lost = region->lost};

	(void)err;
	if (chart->count == 0)
		chart->first_offset = region->disk_offset;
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

bool
chart_load(
    struct chart *chart, struct fsimg_volume *volume, enum shading shading, struct fsimg_error *err)
{
	struct chart fresh = {
	    .info = fsimg_info(volume), .has_breaks = shading == BY_FRAGMENTATION};

	if (chart->info == NULL || (fresh.has_breaks && !chart->has_breaks)) {
		fresh.noun = fsimg_is_lfs(fresh.info->format) ? "segment" : "group";
		if (!fsimg_regions(volume, fresh.has_breaks ? FSIMG_COUNT_BREAKS : 0, add_region,
			&fresh, err)) {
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
	free(chart->regions);
	*chart = (struct chart){0};
}

void
chart_find_bad_areas(struct chart *chart, const struct image *image, struct fsimg_volume *volume)
{
	const struct fsimg_info *info = chart->info;

	chart->total.missing_bytes = 0;
	for (size_t i = 0; i < chart->count; i++) {
		uint64_t start = chart->first_offset + i * info->region_bytes;
		uint64_t length = min_u64(info->region_bytes, sub_capped(info->size_bytes, start));

		chart->regions[i].missing_bytes =
		    missing_bytes(image, volume, (struct fsimg_range){start, length});
		chart->total.missing_bytes += chart->regions[i].missing_bytes;
	}
}

void
chart_mark(struct chart *chart, const struct fsimg_file *file)
{
	struct fsimg_span span = {0};

	for (size_t i = 0; i < chart->count; i++)
		chart->regions[i].marked = false;
	while (file != NULL && fsimg_span_at(file, span.offset + span.length, &span)) {
		if (span.kind != FSIMG_SPAN_DATA || span.disk_offset == 0 ||
		    span.disk_offset < chart->first_offset)
			continue;

		uint64_t start = span.disk_offset - chart->first_offset;
		uint64_t last = (start + span.length - 1) / chart->info->region_bytes;

		for (uint64_t i = start / chart->info->region_bytes; i <= last && i < chart->count;
		     i++)
			chart->regions[i].marked = true;
	}
}

struct cell
chart_cell(const struct chart *chart, size_t first, size_t count)
{
	struct cell sum = {.clean = true};

	for (size_t i = first; i < chart->count && i - first < count; i++)
		add_cell(&sum, &chart->regions[i]);
	return sum;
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
