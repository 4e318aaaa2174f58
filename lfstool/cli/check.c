#include "cli/check.h"

enum status
check_open(struct image *image, const struct invocation *inv)
{
	enum status status = image_prepare(image, inv);

	image->options.state = FSIMG_CHECKPOINT;
	image->options.tolerant = true;
	return status == STATUS_OK ? image_open(image) : status;
}

static void
suggest_repair(const struct image *image, const struct problems *problems)
{
	const struct fsimg_info *info = fsimg_info(image->volume);

	if (info->truncated || image->options.unread != NULL)
		suggest_salvage(image);
	if (info->truncated)
		return;
	if (info->format == FSIMG_LFS_V1)
		suggest(image, "LFS version 1 is read-only; to convert it", &mkimage_command,
		    " NEW from", "");
	else if (problems->unfixable < problems_faults(problems))
		suggest(image, "to repair it", &fsck_command,
		    problems->counts[FSIMG_DAMAGE] > 0 ? " -y" : " -p", "");
}

enum status
check_conclude(const struct image *image, struct problems *problems)
{
	problems_sum_up(problems, image->path, problems_state(problems));
	if (problems_faults(problems) == 0)
		return STATUS_OK;
	suggest_repair(image, problems);
	return STATUS_DAMAGED;
}
