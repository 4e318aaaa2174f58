#include "cli/interrupt.h"
#include "cli/selection.h"
#include "output/message.h"

static enum status
extract_selection(struct image *image, const char *directory, const struct selection *selection)
{

	interrupts_defer();

	enum status status = selection_extract(selection, image, directory);

	if (status == STATUS_INTERRUPTED)
		say("%s: interrupted: %s holds only part of the tree", image->path, directory);
	return status;
}

static enum status
run(const struct invocation *inv)
{
	struct image image;
	struct selection selection;
	enum status status = image_open_given(&image, inv);

	if (status != STATUS_OK)
		return image_close(&image, status);
	status = selection_open(&selection, &image, inv->args + 2, inv->arg_count - 2);
	if (status <= STATUS_DAMAGED && selection.count > 0) {
		enum status extracted = extract_selection(&image, inv->args[1], &selection);

		if (extracted > status)
			status = extracted;
	}
	selection_close(&selection);
	return image_close(&image, status);
}

const struct command extract_command = {
    .name = "extract",
    .group = GROUP_READ,
    .usage = "IMAGE DIR [PATH...]",
    .summary = "copy the tree into a directory",
    .details = "Restores holes, links, modes, times and attributes; as root, owners and devices\n"
	       "too. Files of the same name in DIR are replaced. Nothing outside DIR is written.",
    .example = "lfstool extract disk.img rescued /home/alice",
    .options = OPTIONS(READING_OPTIONS, &threads_option),
    .min_args = 2,
    .max_args = ANY_NUMBER,
    .run = run,
};
