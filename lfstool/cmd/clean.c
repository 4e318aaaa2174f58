/* clean, and defrag-clean, which differ in one option of the library's. */
#include "cli/change.h"
#include "cli/losses.h"
#include "map/chart.h"
#include "output/advice.h"
#include "output/message.h"
#include "output/report.h"

#include <fsimg/clean.h>
#include <inttypes.h>

#define NEARLY_FULL_PERCENT 90

static const struct option_spec policy_option = {.name = "policy",
    .type = OPTION_CHOICE,
    .value_name = "cost-benefit|greedy",
    .help = "which segments go first (default: cost-benefit)",
    .choices = CHOICES("cost-benefit", "greedy")};
static const struct option_spec target_option = {.name = "target",
    .type = OPTION_NUMBER,
    .value_name = "SEGMENTS",
    .help = "stop once so many segments are clean"};
static const struct option_spec zero_option = {
    .name = "zero", .help = "also wipe dead data, punching holes"};
static const struct option_spec force_option = {
    .name = "force", .help = "move LFS data whose checksum is wrong, naming its files"};

/*
 * The bytes that a kernel would read and write for each new one, in using up the free space. A
 * dirty segment must first be read, and its live part written back; a nearly full one is left.
 */
static double
write_cost(const struct chart *chart)
{
	double moved = 0, gained = 0;

	for (const struct cell *segment = chart->regions; segment < chart->regions + chart->count;
	     segment++) {
		if (cell_percent(segment) >= NEARLY_FULL_PERCENT)
			continue;
		moved += (double)segment->size_bytes * (segment->used_bytes > 0 ? 2 : 1);
		gained += (double)(segment->size_bytes - segment->used_bytes);
	}
	return gained > 0 ? moved / gained : 0;
}

static void
report_state(const struct fsimg_report *report, const char *name, const struct chart *chart)
{
	uint64_t histogram[HISTOGRAM_BINS], files = chart->info->inodes_used;

	fsimg_report_begin(report, FSIMG_RECORD, name);
	if (fsimg_is_lfs(chart->info->format)) {
		fsimg_report_number(report, "clean_segments", FSIMG_UNSIGNED, chart->clean_count);
		fsimg_report_number(
		    report, "dirty_segments", FSIMG_UNSIGNED, chart->count - chart->clean_count);
		fsimg_report_real(report, "write_cost", write_cost(chart));
	}
	for (size_t bin = 0; bin < HISTOGRAM_BINS; bin++)
		histogram[bin] = chart->histogram[bin];
	fsimg_report_numbers(report, "use_by_tenths", FSIMG_UNSIGNED, histogram, HISTOGRAM_BINS);
	fsimg_report_number(report, "breaks", FSIMG_UNSIGNED, chart->total.breaks);
	fsimg_report_real(report, "breaks_per_file",
	    files == 0 ? 0 : (double)chart->total.breaks / (double)files);
	fsimg_report_end(report);
}

static const char *
outcome_of(const struct change *change, uint64_t moved_bytes)
{
	if (change->options.dry_run)
		return "planned, and not written";
	return moved_bytes == 0 ? "nothing to move" : "done";
}

static enum status
report_result(struct change *change, const struct invocation *inv, const struct chart *before,
    const struct chart *after, uint64_t moved_bytes)
{
	struct output *output = output_open(inv, TEXT_LINES);
	const struct fsimg_report *report = &output->report;

	report_state(report, "before", before);
	report_state(report, "after", after);

	enum status status = change_finish(change, report);

	if (fsimg_is_lfs(after->info->format))
		fsimg_report_number(report, "segments_freed", FSIMG_SIGNED,
		    after->clean_count - before->clean_count);
	fsimg_report_number(report, "bytes_moved", FSIMG_BYTES, moved_bytes);
	if (status == STATUS_OK)
		fsimg_report_text(report, "outcome", outcome_of(change, moved_bytes));
	output_close(output);
	if (status == STATUS_OK && after->clean_count < option_number(inv, &target_option, 0)) {
		say("%s: only %zu segments can be made clean", change->image.path,
		    after->clean_count);
		return STATUS_FAILED;
	}
	return status;
}

static enum status
move_blocks(
    struct change *change, const struct invocation *inv, const struct fsimg_clean_options *options)
{
	struct chart before = {0}, after = {0};
	struct fsimg_error err;
	uint64_t moved_bytes;
	enum status status;

	if (fsimg_is_lfs(fsimg_info(change->image.volume)->format) &&
	    change->options.copy_path == NULL)
		say("%s: this %s the volume's history; for deleted files or past states, use "
		    "'undelete' or '--at' first, or work on a copy with -o",
		    change->image.path, change->options.dry_run ? "would overwrite" : "overwrites");
	if (chart_load(&before, change->image.volume, BY_FRAGMENTATION, &err) &&
	    fsimg_clean(change->handle, options, &moved_bytes, &err) &&
	    chart_load(&after, fsimg_change_volume(change->handle), BY_FRAGMENTATION, &err))
		status = report_result(change, inv, &before, &after, moved_bytes);
	else
		status = change_step_failure(change, &err);
	chart_free(&before);
	chart_free(&after);
	return status;
}

static void
on_suspect(void *context, const struct fsimg_loss *loss)
{
	struct image *image = context;
	struct fsimg_loss doubt = *loss;

	doubt.suspect = true;
	image->loss_count++;
	say("%s: %s: %s", image->path, loss->path, loss_text(loss).text);
	losses_record(image->path, &doubt);
}

static enum status
run(const struct invocation *inv)
{
	struct change change;
	struct fsimg_clean_options options = {
	    .size = sizeof(options),
	    .defragment = inv->command == &defrag_clean_command,
	    .clean_segments = option_number(inv, &target_option, 0),
	    .policy =
		(enum fsimg_clean_policy)option_number(inv, &policy_option, FSIMG_COST_BENEFIT),
	    .zero = given(inv, &zero_option),
	    .force = given(inv, &force_option),
	    .suspects = &(struct fsimg_losses){&change.image, on_suspect},
	};
	enum status status = change_prepare(&change, inv, JOURNALS_ON_REQUEST);

	if (status == STATUS_OK)
		status = change_start(&change);
	if (status == STATUS_OK)
		status = move_blocks(&change, inv, &options);
	return change_close(&change, status);
}

const struct command clean_command = {
    .name = "clean",
    .group = GROUP_CHANGE,
    .usage = "IMAGE",
    .summary = "free LFS segments, moving as little as it can",
    .details = "Works in steps, each of which survives a power cut. Stopped with Ctrl-C, it goes\n"
	       "on from there the next time.",
    .example = "lfstool clean --target 100 full.img",
    .options = OPTIONS(
	&policy_option, &target_option, &zero_option, &force_option, CHANGE_OPTIONS, &json_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};

const struct command defrag_clean_command = {
    .name = "defrag-clean",
    .alias = "defrag",
    .group = GROUP_CHANGE,
    .usage = "IMAGE",
    .summary = "lay each file out in one run, in tree order",
    .details = "On LFS the free space ends up in one piece too. On FFS in place, only fragmented\n"
	       "files move; with -o, all do. Stopped with Ctrl-C, it goes on from there.",
    .example = "lfstool defrag-clean --zero -o tidy.img aged.img",
    .options = OPTIONS(&zero_option, &force_option, CHANGE_OPTIONS, &json_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
