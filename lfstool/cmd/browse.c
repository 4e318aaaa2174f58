#include "browse/browser.h"
#include "output/message.h"

#include <unistd.h>

static enum status
run(const struct invocation *inv)
{
	struct image image;
	enum status status = image_prepare(&image, inv);

	if (status != STATUS_OK)
		return status;
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
		say("browse needs a terminal; in a script, try 'lfstool ls', 'dump' or 'map'");
		return STATUS_FAILED;
	}
	return image_close(&image, browse(&image));
}

const struct command browse_command = {
    .name = "browse",
    .group = GROUP_INSPECT,
    .usage = "IMAGE",
    .summary = "explore an image on the full screen",
    .details = "Six views: Files, Map, Structures, Problems, Time and Deleted. Press ? for the\n"
	       "keys. It never writes to the image.",
    .example = "lfstool browse disk.img",
    .options = OPTIONS(READING_OPTIONS, &threads_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
