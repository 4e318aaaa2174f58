/* Gives the same bytes to our own parsers of containers, but not to qemu or libewf. */
#include "fuzz/harness.h"
#include "io/container/vm_survey.h"
#include "io/device/caller.h"

#include <string.h>

#define READ_BYTES 4096
#define MOST_STEPS 2000

static void
try_survey(struct device *file, const char *kind)
{
	struct vm_survey survey;
	uint64_t end = 0;

	if (vm_survey(file, kind, &survey, &error)) {
		for (size_t i = 0; i < survey.gaps.count; end += survey.gaps.items[i++].length) {
			require(survey.gaps.items[i].offset >= end);
			end = survey.gaps.items[i].offset;
		}

		/* What would be read straight from the file is there, or is known to be lost. */
		for (size_t i = 0; i < survey.runs.count; i++) {
			const struct plain_run *run = &survey.runs.items[i];

			require(run->file_offset < file->size_bytes ||
			    !gaps_avoided(&survey.gaps, 1, run->offset, "", &error));
		}
	}
	vm_survey_free(&survey);
}

static bool
stop_in_time(void *steps, const struct fsimg_progress *progress)
{
	(void)progress;
	return ++*(unsigned *)steps < MOST_STEPS;
}

static void
try_reading(struct device *file, const struct container *kind)
{
	unsigned steps = 0;
	struct unpacking how = {
	    .kind = kind, .file = file, .listener = {&steps, NULL, stop_in_time}};
	struct device *dev = kind->open(&how, &error);

	for (uint64_t part = 0; dev != NULL && dev->size_bytes > 0 && part < 8; part++) {
		uint8_t first[READ_BYTES], second[READ_BYTES];
		uint64_t offset = dev->size_bytes / 8 * part;
		size_t length =
		    dev->size_bytes - offset < READ_BYTES ? dev->size_bytes - offset : READ_BYTES;

		require(device_next_data(dev, offset) >= offset);
		if (device_read(dev, first, length, offset, &error))
			require(device_read(dev, second, length, offset, &error) &&
			    memcmp(first, second, length) == 0);
	}
	device_close(dev);
}

void
try_container(const uint8_t *bytes, size_t length)
{
	struct device *file = memory_device_open((void *)bytes, length, false, &error);
	const struct container *kind = file == NULL ? NULL : container_identify(file);

	watch_time(true);
	if (kind != NULL && kind->family == CONTAINER_VM)
		try_survey(file, kind->name);
	else if (kind != NULL && kind->family == CONTAINER_COMPRESSED)
		try_reading(file, kind);
	watch_time(false);
	device_close(file);
}
