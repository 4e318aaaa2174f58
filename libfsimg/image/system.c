#include "image/system.h"

#include "image/survey.h"
#include "io/device/system_hint.h"
#include "ufs/system.h"

static bool
system_of_partition(
    struct device *image, uint64_t offset_bytes, enum fsimg_os *os, struct fsimg_error *err)
{
	partition_list table = {0};
	bool ok = survey_table(image, &(struct fsimg_listener){0}, &table, err);

	for (size_t i = 0; ok && i < table.count; i++) {
		if (table.items[i].offset_bytes == offset_bytes &&
		    table.items[i].os != FSIMG_OS_ANY)
			*os = table.items[i].os;
	}
	free(table.items);
	return ok ||
	    err->code != FSIMG_NO_MEMORY; /* an offset may be given because the table is bad */
}

struct device *
volume_window_open(
    struct device *image, struct fsimg_range range, enum fsimg_os os, struct fsimg_error *err)
{
	struct system_hint hint = {os, os != FSIMG_OS_ANY};

	if (system_of(os) == NULL) {
		error_set(err, FSIMG_INVALID, "there is no such system");
		return NULL;
	}
	if (!hint.is_certain && !system_of_partition(image, range.offset, &hint.os, err))
		return NULL;

	struct device *below = hint.os == FSIMG_OS_ANY ? image : system_hint_open(image, hint, err);
	struct device *window =
	    below == NULL ? NULL : window_open(below, range.offset, range.length, err);

	if (window == NULL)
		device_close_down_to(below, image);
	return window;
}
