#include "io/container/split.h"

#include "base/arith.h"
#include "io/container/gaps.h"
#include "os/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The search for a later file ends after so many that are missing. */
#define MAX_MISSING 100
#define NAME_BYTES (NAME_MAX + 24)

/* There may be more files than descriptors, so each is opened for each read. */
struct split {
	struct device dev;
	int folder;
	char stem[NAME_MAX + 1];
	uint64_t first_number, file_bytes;
	gap_list gaps;
};

typedef VECTOR(uint64_t) size_list;

static const char *
name_of(const struct split *split, uint64_t index, char *name)
{
	snprintf(name, NAME_BYTES, "%s.%03" PRIu64, split->stem, split->first_number + index);
	return name;
}

static bool
read_file(const struct split *split, void *buffer, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	char name[NAME_BYTES];
	int fd = openat(split->folder, name_of(split, offset / split->file_bytes, name),
	    O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return fail_errno(err, FSIMG_UNREADABLE, "cannot open %s", name);

	struct device *file = file_device_borrow(fd, split->file_bytes, err);
	bool ok = file != NULL &&
	    (device_read(file, buffer, length, offset % split->file_bytes, err) ||
		fail_within(err, "%s", name));

	device_close(file);
	close(fd);
	return ok;
}

static bool
split_read(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	const struct split *split = (struct split *)dev;
	bool ok = gaps_avoided(&split->gaps, length, offset,
	    "is in a file of the set that is missing or cut short", err);

	for (size_t done = 0, step; ok && done < length; done += step) {
		step =
		    min_u64(length - done, split->file_bytes - (offset + done) % split->file_bytes);
		ok = read_file(split, (uint8_t *)buffer + done, step, offset + done, err);
	}
	return ok;
}

static uint64_t
split_next_data(struct device *dev, uint64_t offset)
{
	(void)dev;
	return offset;
}

static void
split_close(struct device *dev)
{
	struct split *split = (struct split *)dev;

	if (split->folder >= 0)
		close(split->folder);
	free(split->gaps.items);
}

/* A file that is missing has the size 0. */
static bool
measure(struct split *split, size_list *sizes, struct fsimg_error *err)
{
	char name[NAME_BYTES];
	struct stat st;

	for (uint64_t index = 0; index < sizes->count + MAX_MISSING; index++) {
		if (fstatat(split->folder, name_of(split, index, name), &st, 0) != 0 ||
		    !S_ISREG(st.st_mode) || st.st_size == 0)
			continue;
		while (sizes->count <= index) {
			if (!vector_push(sizes, 0, err))
				return false;
		}
		sizes->items[index] = (uint64_t)st.st_size;
		split->file_bytes = max_u64(split->file_bytes, (uint64_t)st.st_size);
	}
	return true;
}

static bool
lay_out(struct split *split, const size_list *sizes, struct unpacking *how, struct fsimg_error *err)
{
	char name[NAME_BYTES];

	for (size_t i = 0; i + 1 < sizes->count; i++) {
		uint64_t size = sizes->items[i];

		if (size == split->file_bytes)
			continue;
		if (split->gaps.count == 0)
			error_set_advising(&how->damage, FSIMG_DAMAGED, FSIMG_ADVISE_FETCH_AGAIN,
			    "%s is %s", name_of(split, i, name),
			    size == 0 ? "missing" : "shorter than the other files of the set");
		if (!gaps_add(
			&split->gaps, i * split->file_bytes + size, split->file_bytes - size, err))
			return false;
	}
	split->dev.size_bytes = add_capped(
	    mul_capped(sizes->count - 1, split->file_bytes), sizes->items[sizes->count - 1]);
	return true;
}

bool
split_open(struct unpacking *how, struct device **dev, struct fsimg_error *err)
{
	static const struct device_ops ops = {
	    .read = split_read, .next_data = split_next_data, .close = split_close};
	char folder[PATH_MAX];
	const char *name = host_path_split(how->path, folder), *dot = strrchr(name, '.');

	*dev = NULL;
	if (dot == NULL || (strcmp(dot, ".001") != 0 && strcmp(dot, ".000") != 0))
		return true;

	struct split *split = device_new(sizeof(*split), &ops, how->file, err);
	size_list sizes = {0};

	if (split == NULL)
		return false;
	snprintf(split->stem, sizeof(split->stem), "%.*s", (int)(dot - name), name);
	split->first_number = dot[3] == '1';
	split->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	bool ok = (split->folder >= 0 || fail_errno(err, FSIMG_IO, "cannot open its folder")) &&
	    measure(split, &sizes, err) && (sizes.count < 2 || lay_out(split, &sizes, how, err));

	if (ok && sizes.count >= 2)
		*dev = &split->dev;
	else
		device_close(&split->dev);
	free(sizes.items);
	return ok;
}
