#include "cli/image.h"
#include "cli/outfile.h"
#include "cli/xalloc.h"
#include "map/grid.h"
#include "map/svg.h"
#include "output/message.h"
#include "output/precious.h"
#include "output/progress.h"
#include "output/report.h"

#include <string.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_COLUMNS = 80, MOST_COLUMNS = 140, MOST_ROWS = 24, HISTOGRAM_COLUMNS = 64 };

static const struct option_spec by_option = {.name = "by",
    .type = OPTION_CHOICE,
    .value_name = "WHAT",
    .help = "shade by use (the default), age or fragmentation",
    .choices = shading_names};
static const struct option_spec svg_option = {.name = "output",
    .letter = 'o',
    .type = OPTION_TEXT,
    .value_name = "FILE.svg",
    .help = "write a picture; - is standard output"};

static size_t
page_columns(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
		return USUAL_COLUMNS;
	return size.ws_col < MOST_COLUMNS ? size.ws_col : MOST_COLUMNS;
}

static void
print_chart(const struct chart *chart)
{
	size_t columns = page_columns();
	struct grid grid = grid_fit(chart, columns - 1, MOST_ROWS);
	char *summary = chart_summary(chart);

	print_inked(INK_STRONG, summary);
	if (grid.pieces_per_cell != chart->parts)
		printf("; %s", chart_cell_size(chart, grid.pieces_per_cell).text);
	fputs("\n\n", stdout);
	for (size_t row = 0; row < grid.rows; row++) {
		draw_grid_row(print_inked, chart, &grid, row);
		putchar('\n');
	}
	putchar('\n');
	draw_legend(print_inked, chart);
	printf("\n\nHow full the %ss are:\n", chart->noun);
	for (size_t row = 0; row < histogram_rows(chart); row++) {
		draw_histogram_row(print_inked, chart, row,
		    columns > HISTOGRAM_COLUMNS ? HISTOGRAM_COLUMNS : columns - 1);
		putchar('\n');
	}
	free(summary);
}

static void
report_region(const struct fsimg_report *report, const struct chart *chart, size_t index)
{
	const struct cell *cell = &chart->regions[index];

	fsimg_report_begin(report, FSIMG_RECORD, "region");
	fsimg_report_number(report, "index", FSIMG_UNSIGNED, index);
	fsimg_report_number(report, "size", FSIMG_BYTES, cell->size_bytes);
	fsimg_report_number(report, "used", FSIMG_BYTES, cell->used_bytes);
	fsimg_report_number(report, "time", FSIMG_TIME, (uint64_t)cell->time);
	if (chart->has_breaks) {
		fsimg_report_number(
		    report, "following_blocks", FSIMG_UNSIGNED, cell->following_blocks);
		fsimg_report_number(report, "breaks", FSIMG_UNSIGNED, cell->breaks);
	}
	fsimg_report_number(report, "clean", FSIMG_BOOL, cell->clean);
	fsimg_report_number(report, "has_superblock", FSIMG_BOOL, cell->has_superblock);
	fsimg_report_number(report, "is_log_head", FSIMG_BOOL, cell->is_log_head);
	fsimg_report_number(report, "lost", FSIMG_BOOL, cell->lost);
	fsimg_report_number(report, "missing", FSIMG_BYTES, cell->missing_bytes);
	fsimg_report_end(report);
}

static void
report_chart(const struct chart *chart)
{
	struct output *output = json_output_open();
	uint64_t histogram[HISTOGRAM_BINS];

	for (size_t i = 0; i < HISTOGRAM_BINS; i++)
		histogram[i] = chart->histogram[i];
	fsimg_report_text(&output->report, "format", fsimg_format_name(chart->info->format));
	fsimg_report_numbers(
	    &output->report, "histogram", FSIMG_UNSIGNED, histogram, HISTOGRAM_BINS);
	fsimg_report_begin(&output->report, FSIMG_TABLE, "regions");
	for (size_t i = 0; i < chart->count; i++)
		report_region(&output->report, chart, i);
	output_close(output);
}

static enum status
save_picture(const struct chart *chart, const char *image_path, const char *path)
{
	const char *slash = strrchr(image_path, '/');
	struct fsimg_error err;
	char *text = NULL;
	size_t length = 0;
	FILE *to = xcheck(open_memstream(&text, &length));

	svg_write(to, chart, slash == NULL ? image_path : slash + 1);
	xcheck(fclose(to) == 0 ? text : NULL);

	bool ok = outfile_write_whole(path, image_path, text, length, &err);

	free(text);
	if (!ok)
		say("%s", err.message);
	return ok ? STATUS_OK : status_of(&err);
}

static enum status
draw(struct image *image, const struct invocation *inv)
{
	struct chart chart = {0};
	struct fsimg_error err;
	enum status status = STATUS_OK;

	if (!chart_load(
		&chart, image->volume, (enum shading)option_number(inv, &by_option, BY_USE), &err))
		return image_failure(image, &err);
	chart_find_bad_areas(&chart, image, image->volume);
	progress_clear();
	if (given(inv, &svg_option))
		status = save_picture(&chart, image->path, option_text(inv, &svg_option));
	else if (given(inv, &json_option))
		report_chart(&chart);
	else
		print_chart(&chart);
	if (chart.lost_count > 0)
		say("%s: the use of %zu %ss cannot be read; try 'lfstool fsck'", image->path,
		    chart.lost_count, chart.noun);
	image->loss_count += chart.lost_count;
	chart_free(&chart);
	return status;
}

/* A slip of the hand must not put a picture over an image. */
static bool
is_picture_name(const char *path)
{
	const char *suffix = strrchr(path, '.');

	return strcmp(path, "-") == 0 || (suffix != NULL && strcasecmp(suffix, ".svg") == 0);
}

static enum status
run(const struct invocation *inv)
{
	const char *picture = option_text(inv, &svg_option);
	struct image image;

	if (picture != NULL && given(inv, &json_option))
		return usage_error(inv->command, "give -o or --json, not both");
	if (picture != NULL && !is_picture_name(picture))
		return usage_error(inv->command, "-o takes a name that ends in .svg");
	if (picture != NULL && strcmp(picture, "-") != 0 &&
	    spare_companions(inv, picture) != STATUS_OK)
		return STATUS_FAILED;

	enum status status = image_prepare(&image, inv);

	if (!given(inv, &at_option))
		image.options.state = FSIMG_CHECKPOINT;
	if (status == STATUS_OK)
		status = image_open(&image);
	return image_close(&image, status == STATUS_OK ? draw(&image, inv) : status);
}

const struct command map_command = {
    .name = "map",
    .group = GROUP_INSPECT,
    .usage = "IMAGE [-o FILE.svg]",
    .summary = "draw how the volume is used, in the terminal or as SVG",
    .details = "Each cell is an LFS segment or some blocks of an FFS cylinder group, or several\n"
	       "of those on a large volume. A histogram shows how full they are.",
    .example = "lfstool map disk.img --by age -o disk.svg",
    .options = OPTIONS(&by_option, &svg_option, &json_option, READING_OPTIONS),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
