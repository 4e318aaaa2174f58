#include "image/volume_name.h"

#include "image/formats.h"
#include "image/survey.h"

#include <string.h>

bool
volume_is_called(struct device *image, uint64_t offset_bytes, const char *name, bool *is_match,
    struct fsimg_error *err)
{
	struct window window = window_onto(image, offset_bytes, UINT64_MAX);
	struct fsimg_info info = {0};

	*is_match = false;
	if (!primary_at(image, offset_bytes).has_magic)
		return true;

	struct volume *vol = volume_peek(&window.dev, 0, err);

	if (vol == NULL)
		return err->code != FSIMG_NO_MEMORY;
	volume_describe(vol, &info);
	*is_match = info.name != NULL && strcmp(info.name, name) == 0;
	volume_close(vol);
	return true;
}
