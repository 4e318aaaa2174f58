#include "cli/image.h"

#include "base/error.h"
#include "cli/advice.h"
#include "cli/former.h"
#include "cli/losses.h"
#include "common/values.h"
#include "output/advice.h"
#include "output/message.h"
#include "output/progress.h"

#include <fsimg/rescue_map.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

const struct option_spec partition_option = {.name = "partition",
    .type = OPTION_TEXT,
    .value_name = "NAME",
    .help = "the volume of a disk: by number, letter or name"};
const struct option_spec offset_option = {.name = "offset",
    .type = OPTION_SIZE,
    .value_name = "BYTES",
    .help = "where the volume starts in the image"};
const struct option_spec superblock_option = {.name = "superblock",
    .type = OPTION_NUMBER,
    .value_name = "SECTOR",
    .help = "use the superblock at this 512-byte sector"};
const struct option_spec rescue_map_option = {.name = "rescue-map",
    .type = OPTION_TEXT,
    .value_name = "FILE",
    .help = "treat as lost what this ddrescue mapfile lacks"};
const struct option_spec os_option = {.name = "os",
    .type = OPTION_CHOICE,
    .value_name = "netbsd|freebsd|openbsd",
    .help = "the system whose rules to follow",
    .choices = CHOICES("netbsd", "freebsd", "openbsd")};
const struct option_spec sector_option = {.name = "sector-size",
    .type = OPTION_SIZE,
    .value_name = "SIZE",
    .help = "of the disk (default: the device's, or 512)"};
const struct option_spec ifile_addr_option = {.name = "ifile",
    .type = OPTION_NUMBER,
    .value_name = "ADDRESS",
    .help = "LFS: read the Ifile whose inode is at this address"};
const struct option_spec lost_found_option = {.name = "lost-found-mode",
    .type = OPTION_TEXT,
    .value_name = "MODE",
    .help = "of /lost+found, if that is made (default: 1700)"};
const struct option_spec at_option = {.name = "at",
    .type = OPTION_TEXT,
    .value_name = "STATE",
    .help = "read a past state: checkpoint, serial, date or /snapshot"};

static void
on_loss(void *context, const struct fsimg_loss *loss)
{
	struct image *image = context;
	struct fsimg_loss named = *loss;

	if (named.path == NULL)
		named.path = image->reading;
	image->loss_count++;
	losses_name(image->path, &named);
}

bool
image_lose(
    struct image *image, const struct fsimg_file *file, const char *what, struct fsimg_error *err)
{
	if (!fsimg_is_loss(err))
		return false;
	if (what != NULL)
		error_prefix(err, "%s", what);
	image->losses.lost(image->losses.context,
	    &(struct fsimg_loss){
		.ino = fsimg_stat(file)->ino, .reason = err->message, .advice = error_advice(err)});
	return true;
}

bool
parse_state(const char *text, struct fsimg_open_options *options)
{
	if (strcasecmp(text, "latest") == 0)
		options->state = FSIMG_LATEST;
	else if (strcasecmp(text, "checkpoint") == 0)
		options->state = FSIMG_CHECKPOINT;
	else if (parse_number(text, &options->serial))
		options->state = FSIMG_AT_SERIAL;
	else if (parse_date(text, &options->time))
		options->state = FSIMG_AT_TIME;
	else if (*text == '/')
		options->state = FSIMG_AT_SNAPSHOT;
	else
		return false;
	options->snapshot = options->state == FSIMG_AT_SNAPSHOT ? text : NULL;
	return true;
}

static bool
parse_permissions(const char *text, uint32_t *permissions)
{
	char *end;
	unsigned long mode = strtoul(text, &end, 8);

	*permissions = (uint32_t)mode;
	return *end == '\0' && mode > 0 && mode <= 07777;
}

enum fsimg_os
given_os(const struct invocation *inv)
{
	static const enum fsimg_os systems[] = {
	    FSIMG_OS_NETBSD, FSIMG_OS_FREEBSD, FSIMG_OS_OPENBSD};

	return given(inv, &os_option) ? systems[option_number(inv, &os_option, 0)] : FSIMG_OS_ANY;
}

enum status
image_prepare(struct image *image, const struct invocation *inv)
{
	const char *state = option_text(inv, &at_option);

	*image = (struct image){
	    .inv = inv, .path = inv->args[0], .losses = {image, on_loss}, .reading = "/"};
	image->options = (struct fsimg_open_options){
	    .size = sizeof(image->options),
	    .listener = {(void *)image->path, say_note, progress_show},
	    .partition = option_text(inv, &partition_option),
	    .has_offset = given(inv, &offset_option),
	    .offset_bytes = option_number(inv, &offset_option, 0),
	    .superblock_sector = option_number(inv, &superblock_option, 0),
	    .former = given(inv, &former_option),
	    .os = given_os(inv),
	    .ifile_addr = option_number(inv, &ifile_addr_option, 0),
	    .follow_backing = given(inv, &follow_backing_option),
	    .unpacked = unpacked_image(),
	};
	if (given(inv, &lost_found_option) &&
	    !parse_permissions(
		option_text(inv, &lost_found_option), &image->options.lost_found_permissions))
		return usage_error(
		    inv->command, "the mode of lost+found is an octal number from 1 to 7777");
	if (image->options.has_offset && image->options.partition != NULL)
		return usage_error(inv->command, "give --offset or --partition, not both");
	if (state != NULL && !parse_state(state, &image->options))
		return usage_error(inv->command,
		    "--at takes 'checkpoint', a serial, a date such as 2024-03-31T14:05, or a "
		    "snapshot's path from the root, not '%s'",
		    state);
	if (!given(inv, &rescue_map_option))
		return STATUS_OK;

	const char *map = option_text(inv, &rescue_map_option);
	struct fsimg_error err;

	image->options.unread = image->unread =
	    fsimg_rescue_map_read(map, &image->options.unread_count, &err);
	if (image->unread == NULL)
		say("%s: %s", map, err.message);
	return image->unread != NULL ? STATUS_OK : STATUS_FAILED;
}

enum status
image_open(struct image *image)
{
	struct fsimg_error err;

	image->volume = fsimg_open(image->path, &image->options, &err);
	return image->volume != NULL ? STATUS_OK : image_failure(image, &err);
}

void
suggest(const struct image *image, const char *why, const struct command *command,
    const char *before, const char *after)
{
	char *line = advice_line(image->inv, image->path, command, before, after);

	say("%s: %s: %s", image->path, why, line);
	free(line);
}

void
suggest_salvage(const struct image *image)
{
	suggest(image, "to save what can be read", &salvage_command, "", " -o saved.tar");
}

/* Says in advance what will be behind the losses. */
static void
warn_of_wreck(const struct image *image)
{
	struct fsimg_error err;
	struct fsimg_file *root = fsimg_file_open(image->volume, "/", false, &err);

	if (fsimg_info(image->volume)->truncated)
		say("%s: the image is cut short: it ends before the volume's %" PRIu64 " bytes do",
		    image->path, fsimg_info(image->volume)->size_bytes);
	if (root == NULL && fsimg_is_loss(&err))
		suggest_salvage(image);
	fsimg_file_close(root);
}

enum status
image_open_given(struct image *image, const struct invocation *inv)
{
	enum status status = image_prepare(image, inv);

	if (status == STATUS_OK)
		status = image_open(image);
	if (status == STATUS_OK)
		warn_of_wreck(image);
	else if (status == STATUS_DAMAGED)
		suggest_salvage(image);
	return status;
}

enum status
status_of(const struct fsimg_error *err)
{
	if (err->code == FSIMG_INTERRUPTED)
		return STATUS_INTERRUPTED;
	return fsimg_is_loss(err) ? STATUS_DAMAGED : STATUS_FAILED;
}

enum status
image_failure(const struct image *image, const struct fsimg_error *err)
{
	say("%s: %s", image->path, error_text(err).text);
	return status_of(err);
}

enum status
image_close(struct image *image, enum status status)
{
	bool lossy =
	    image->loss_count > 0 || (image->volume != NULL && fsimg_info(image->volume)->outdated);
	struct fsimg_error err;

	if (image->volume != NULL && !fsimg_all_read(image->volume, &err)) {
		say("%s: %s", image->path, error_text(&err).text);
		lossy = true;
	}
	losses_sum_up(image);
	fsimg_close(image->volume);
	image->volume = NULL;
	free(image->unread);
	image->unread = NULL;
	return lossy && status < STATUS_DAMAGED ? STATUS_DAMAGED : status;
}
