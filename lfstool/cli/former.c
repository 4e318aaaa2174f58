#include "cli/former.h"

#include <fsimg/disk.h>

const struct option_spec former_option = {
    .name = "former", .help = "the volume that was there before a newfs"};

bool
has_former(const char *path, const struct fsimg_open_options *options)
{
	struct fsimg_open_options quiet = *options;
	struct fsimg_error ignored;
	bool is_found = false;

	quiet.listener.note = NULL;
	fsimg_find_former(path, &quiet, &is_found, &ignored);
	return is_found;
}

void
suggest_former(const struct image *image)
{
	if (!image->options.former && has_former(image->path, &image->options))
		suggest(image, FORMER_REASON, &salvage_command, " --former", FORMER_OUTPUT);
}
