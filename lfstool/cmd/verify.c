#include "cli/check.h"
#include "cli/losses.h"
#include "compare/compare.h"
#include "compare/early_check.h"
#include "compare/read_all.h"
#include "mkimage/sources.h"

static const struct option_spec against_option = {.name = "against",
    .type = OPTION_TEXT,
    .value_name = "SOURCE",
    .help = "compare with an archive, mtree file, directory or image"};

struct verification {
	struct image *image;
	struct problems problems;
	struct early_check early;
	bool is_checked;
	enum status status; /* of the check: whether it could be made */
	bool sound;         /* the check found no fault */
};

static void
on_loss(void *context, const struct fsimg_loss *loss)
{
	static const struct fsimg_problem_kind kind = {
	    .id = "unreadable-path", .severity = FSIMG_DAMAGE};

	problems_add(context,
	    &(struct fsimg_problem){.kind = &kind,
		.message = loss->reason,
		.ino = loss->ino,
		.path = loss->path,
		.lost = true,
		.offset = loss->offset,
		.length = loss->length});
}

/* The accounts of a volume are of its present, so another state has only its files to test. */
static bool
is_other_state(const struct image *image)
{
	return image->options.state != FSIMG_CHECKPOINT;
}

/* The check's problems are listed before any difference. Returns whether it could be made. */
static bool
finish_check(struct verification *job)
{
	struct fsimg_losses losses = {&job->problems, on_loss};
	struct fsimg_error err;

	if (!job->is_checked) {
		bool ok = is_other_state(job->image)
		    ? read_all_files(job->image->volume, &losses, &err)
		    : early_check_finish(&job->early, &err);

		job->is_checked = true;
		job->status = ok ? STATUS_OK : image_failure(job->image, &err);
		job->sound = problems_faults(&job->problems) == 0;
	}
	return job->status == STATUS_OK;
}

static void
on_difference(void *context, const struct difference *difference)
{
	struct verification *job = context;
	struct fsimg_problem_kind kind = {.id = difference->id, .severity = FSIMG_DAMAGE};

	if (!finish_check(job))
		return;
	if (difference->loss != NULL)
		losses_record(job->image->path, difference->loss);
	problems_add(&job->problems,
	    &(struct fsimg_problem){
		.kind = &kind, .message = difference->message, .path = difference->path});
}

/* The check sees the volume as it stands; its tree is what roll-forward would make of that. */
static enum status
compare(struct verification *job, const struct invocation *inv)
{
	struct image latest;
	struct fsimg_error err;
	enum status status = image_open_given(&latest, inv);
	bool has_failed = status == STATUS_OK &&
	    !(given(inv, &oci_option) ? compare_with_layers : compare_with_source)(latest.volume,
		latest.path, option_text(inv, &against_option),
		&(struct differences){job, on_difference, true}, &err);

	if (finish_check(job) && has_failed)
		status = image_failure(&latest, &err);
	return image_close(&latest, status);
}

static enum status
conclude(struct verification *job)
{
	struct problems *problems = &job->problems;

	if (job->sound && problems_faults(problems) > 0) {
		problems_sum_up(problems, job->image->path, "different");
		return STATUS_DAMAGED;
	}
	if (!is_other_state(job->image))
		return check_conclude(job->image, problems);
	problems_sum_up(problems, job->image->path, problems_state(problems));
	return job->sound ? STATUS_OK : STATUS_DAMAGED;
}

static enum status
verify(struct image *image, const struct invocation *inv)
{
	struct verification job = {.image = image};

	problems_open(&job.problems, inv);
	job.problems.options.read_data = true;
	if (!is_other_state(image))
		early_check_start(&job.early, image->volume, &job.problems.options,
		    given(inv, &against_option) && wanted_threads() != 1);

	enum status status = given(inv, &against_option) ? compare(&job, inv) : STATUS_OK;

	if (!finish_check(&job))
		status = job.status;
	else if (status == STATUS_OK)
		status = conclude(&job);
	problems_close(&job.problems);
	return status;
}

static enum status
run(const struct invocation *inv)
{
	if (given(inv, &oci_option) && !given(inv, &against_option))
		return usage_error(inv->command, "--oci is only for --against");

	struct image image;
	enum status status = (given(inv, &at_option) ? image_open_given : check_open)(&image, inv);

	if (status == STATUS_OK)
		status = verify(&image, inv);
	return image_close(&image, container_verify(image.path, &image.options, status));
}

const struct command verify_command = {
    .name = "verify",
    .group = GROUP_INSPECT,
    .usage = "IMAGE",
    .summary = "check a volume, and read all of its data",
    .details = "Makes every check of 'fsck -n', reads every live block, and on LFS tests the\n"
	       "data checksums. It never writes.",
    .example = "lfstool verify src.img --against src.tar.gz",
    .options =
	OPTIONS(&against_option, &oci_option, READING_OPTIONS, &threads_option, &json_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
