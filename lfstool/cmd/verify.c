#include "cli/check.h"
#include "compare/compare.h"
#include "compare/read_all.h"
#include "mkimage/sources.h"

static const struct option_spec against_option = {.name = "against",
    .type = OPTION_TEXT,
    .value_name = "SOURCE",
    .help = "compare with an archive, mtree file, directory or image"};

static void
on_difference(void *context, const struct difference *difference)
{
	struct fsimg_problem_kind kind = {.id = difference->id, .severity = FSIMG_DAMAGE};

	problems_add(context,
	    &(struct fsimg_problem){
		.kind = &kind, .message = difference->message, .path = difference->path});
}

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

static enum status
read_state(struct image *image, struct problems *problems)
{
	struct fsimg_error err;

	return read_all_files(image->volume, &(struct fsimg_losses){problems, on_loss}, &err)
	    ? STATUS_OK
	    : image_failure(image, &err);
}

/* The check saw the volume as it stands; its tree is what roll-forward would make of that. */
static enum status
compare(const struct invocation *inv, struct problems *problems)
{
	struct image latest;
	struct fsimg_error err;
	enum status status = image_open_given(&latest, inv);

	if (status == STATUS_OK &&
	    !(given(inv, &oci_option) ? compare_with_layers : compare_with_source)(latest.volume,
		latest.path, option_text(inv, &against_option),
		&(struct differences){problems, on_difference, true}, &err))
		status = image_failure(&latest, &err);
	return image_close(&latest, status);
}

static enum status
verify(struct image *image, const struct invocation *inv)
{
	struct problems problems;

	problems_open(&problems, inv);
	problems.options.read_data = true;

	enum status status = (is_other_state(image) ? read_state : check_image)(image, &problems);
	bool sound = problems_faults(&problems) == 0;

	if (status == STATUS_OK && given(inv, &against_option))
		status = compare(inv, &problems);
	if (status == STATUS_OK && sound && problems_faults(&problems) > 0) {
		problems_sum_up(&problems, image->path, "different");
		status = STATUS_DAMAGED;
	} else if (status == STATUS_OK && is_other_state(image)) {
		problems_sum_up(&problems, image->path, problems_state(&problems));
		status = sound ? STATUS_OK : STATUS_DAMAGED;
	} else if (status == STATUS_OK) {
		status = check_conclude(image, &problems);
	}
	problems_close(&problems);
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
