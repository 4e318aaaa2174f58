#include "cli/image.h"
#include "diff/against_source.h"
#include "output/message.h"

#include <errno.h>
#include <fsimg/compare.h>
#include <fsimg/source.h>
#include <string.h>
#include <sys/stat.h>

static const struct option_spec ignore_times_option = {
    .name = "ignore-times", .help = "a time of modification alone is no difference"};

/* One of the two things that are compared. A source is named by its image's path. */
struct side {
	struct image image;
	bool is_source;
};

static bool
list(struct listing *listing, struct side *before, struct side *after, bool are_states,
    struct fsimg_error *err)
{
	struct image *old = &before->image, *new = &after->image;

	if (are_states)
		return fsimg_diff(
		    old->volume, new->volume, listing_visit, listing, &old->losses, err);
	if (after->is_source)
		return list_against_source(listing, old, new->path, true, err);
	if (before->is_source)
		return list_against_source(listing, new, old->path, false, err);
	return fsimg_compare(
	    old->volume, new->volume, listing_visit, listing, &old->losses, &new->losses, err);
}

static enum status
compare(const struct invocation *inv, struct side *before, struct side *after, bool are_states)
{
	struct output *output = output_open(inv, TEXT_LINES);
	struct listing listing = {.report = &output->report,
	    .shows_values = given(inv, &json_option),
	    .ignored = given(inv, &ignore_times_option) ? FSIMG_DIFF_MTIME : 0};
	struct fsimg_error err;
	bool ok = list(&listing, before, after, are_states, &err);

	if (ok)
		listing_begin(&listing);
	output_close(output);
	if (!ok)
		return image_failure(before->is_source ? &after->image : &before->image, &err);
	return listing.differs ? STATUS_CHANGED : STATUS_OK;
}

static enum status
take_state(struct image *image, const char *state)
{
	if (parse_state(state, &image->options))
		return STATUS_OK;
	return usage_error(image->inv->command,
	    "a state is 'checkpoint', 'latest', a serial, a date such as 2024-03-31T14:05, or a "
	    "snapshot's path from the root, not '%s'%s",
	    state, image->inv->arg_count == 2 ? "; and no file has that name" : "");
}

/* A pipe can be read only once, and so must hold a source. */
static enum status
classify(struct side *side)
{
	const char *path = side->image.path;
	struct fsimg_open_options opening = side->image.options;
	struct fsimg_source_options options = {
	    .size = sizeof(options), .opening = &opening, .threads = 1};
	struct fsimg_error err;
	struct stat st;

	opening.state = FSIMG_LATEST;
	side->is_source = strcmp(path, "-") == 0 || (stat(path, &st) == 0 && S_ISFIFO(st.st_mode));
	if (side->is_source || strstr(path, "://") != NULL)
		return STATUS_OK;

	struct fsimg_source *source = fsimg_source_open(path, &options, &err);

	if (source == NULL)
		return image_failure(&side->image, &err);
	side->is_source = fsimg_source_volume(source) == NULL;
	fsimg_source_close(source);
	return STATUS_OK;
}

/* A path from the root is a snapshot's, unless the host has such a file. */
static bool
names_states(const struct invocation *inv)
{
	const char *second = inv->args[1];
	bool is_state = parse_state(second, &(struct fsimg_open_options){0});
	struct stat st;

	if (inv->arg_count > 2 || (is_state && *second != '/'))
		return true;
	return (is_state || strchr(second, '/') == NULL) && strcmp(second, "-") != 0 &&
	    stat(second, &st) != 0 && errno == ENOENT;
}

static enum status
choose(const struct invocation *inv, struct side *before, struct side *after, bool are_states)
{
	if (are_states && given(inv, &at_option))
		return usage_error(
		    inv->command, "give the states as arguments or with --at, not both");

	enum status status =
	    are_states ? take_state(&before->image, inv->args[1]) : classify(before);

	if (status != STATUS_OK)
		return status;
	if (are_states)
		return take_state(&after->image, inv->arg_count > 2 ? inv->args[2] : "latest");
	after->image.path = inv->args[1];
	after->image.options.listener.context = inv->args[1];
	status = classify(after);
	if (status == STATUS_OK && before->is_source && after->is_source)
		return usage_error(inv->command, "one of the two must be an LFS or FFS image");
	return status;
}

static enum status
run(const struct invocation *inv)
{
	struct side before = {0}, after = {0};
	bool are_states = names_states(inv);
	enum status status = image_prepare(&before.image, inv);

	if (status == STATUS_OK)
		status = image_prepare(&after.image, inv);
	if (status == STATUS_OK)
		status = choose(inv, &before, &after, are_states);
	if (status == STATUS_OK && !before.is_source)
		status = image_open(&before.image);
	if (status == STATUS_FAILED && inv->arg_count == 2 && are_states &&
	    before.image.options.state == FSIMG_AT_SNAPSHOT)
		say("%s was taken for a snapshot, since no file has that name", inv->args[1]);
	if (status == STATUS_OK && !after.is_source)
		status = image_open(&after.image);
	if (status == STATUS_OK)
		status = compare(inv, &before, &after, are_states);

	/* The first to be closed sums up the losses. */
	if (after.image.loss_count > 0)
		return image_close(&before.image, image_close(&after.image, status));
	return image_close(&after.image, image_close(&before.image, status));
}

const struct command diff_command = {
    .name = "diff",
    .group = GROUP_RECOVER,
    .usage = "IMAGE A [B] | OLD NEW",
    .summary = "show what differs between two states, or two images",
    .details = "A state is a serial, a date, a snapshot's path, 'checkpoint' or 'latest', which\n"
	       "is the default for B. One of OLD and NEW may be an archive, a directory or an\n"
	       "mtree file. The status is 1 if they differ.",
    .example = "lfstool diff disk.img 2024-03-30 latest",
    .options = OPTIONS(&ignore_times_option, READING_OPTIONS, &threads_option, &json_option),
    .min_args = 2,
    .max_args = 3,
    .run = run,
};
