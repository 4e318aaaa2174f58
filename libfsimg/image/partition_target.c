#include "image/partition_target.h"

#include "disk/boot_area.h"
#include "image/survey.h"
#include "io/device/copy.h"
#include "io/device/read_retry.h"

/* The start of a partition, where its superblocks and the magic numbers of anything else are. */
#define HEAD_BYTES MIB

#define WRONG_TYPE_FORMAT "partition %s has the type %s, which is not for LFS or FFS"

static bool
is_named(const struct partition *part, const char *name)
{
	return partition_is_named(part, name) ||
	    (part->label[0] != '\0' && strcmp(part->label, name) == 0);
}

static const struct partition *
find(const partition_list *table, const char *name, struct fsimg_error *err)
{
	const struct partition *found = NULL;
	size_t matches = 0;

	for (size_t i = 0; i < table->count; i++) {
		if (!is_named(&table->items[i], name))
			continue;
		if (matches++ > 0) {
			error_set(err, FSIMG_AMBIGUOUS, "'%s' may be partition %s or %s", name,
			    found->name, table->items[i].name);
			return NULL;
		}
		found = &table->items[i];
	}
	if (table->count == 0)
		error_set(err, FSIMG_NOT_FOUND, "it has no partition table");
	else if (matches == 0)
		error_set(err, FSIMG_NOT_FOUND, "it has no partition '%s'", name);
	return found;
}

static bool
check_place(const struct device *disk, const partition_list *table, const struct partition *part,
    struct fsimg_error *err)
{
	if (part->is_container)
		return fail(err, FSIMG_INVALID,
		    "partition %s holds other partitions; name one of those", part->name);
	if (strcmp(part->scheme, "bsd") != 0 && part->letter != 0)
		return fail(
		    err, FSIMG_UNSUPPORTED, "a disk with a %s label is only read", part->scheme);
	if (!fits_within(part->offset_bytes, part->size_bytes, disk->size_bytes))
		return fail(
		    err, FSIMG_DAMAGED, "partition %s goes past the end of the disk", part->name);
	if (part->size_bytes <= BOOT_AREA_BYTES)
		return fail(
		    err, FSIMG_NO_SPACE, "partition %s is too small for a volume", part->name);
	for (const struct partition *other = table->items; other < table->items + table->count;
	     other++) {
		/* A NetBSD disklabel repeats the other slices of its disk. */
		bool is_same = other->offset_bytes == part->offset_bytes &&
		    other->size_bytes == part->size_bytes;

		if (!is_same && !other->is_container &&
		    other->offset_bytes < part->offset_bytes + part->size_bytes &&
		    part->offset_bytes < other->offset_bytes + other->size_bytes)
			return fail(err, FSIMG_DAMAGED, "partition %s overlaps partition %s",
			    part->name, other->name);
	}
	return true;
}

/* A boot area with a disklabel in it is not content. */
static bool
check_blank(struct device *disk, const struct partition *part, struct fsimg_error *err)
{
	size_t length = min_u64(HEAD_BYTES, part->size_bytes);
	size_t skipped = disklabel_place(disk, part->offset_bytes).length > 0 ? BOOT_AREA_BYTES : 0;
	uint8_t *head = allocate(length, 1, err);
	bool ok = head != NULL && device_read(disk, head, length, part->offset_bytes, err) &&
	    (all_zero(head + skipped, length - skipped) ||
		fail(err, FSIMG_EXISTS, "partition %s already holds something", part->name));

	free(head);
	return ok;
}

static bool
suit_options(
    const struct partition *part, struct fsimg_build_options *options, struct fsimg_error *err)
{
	if (options->size_bytes > part->size_bytes)
		return fail(err, FSIMG_INVALID, "partition %s has only %" PRIu64 " bytes",
		    part->name, part->size_bytes);
	if (options->sector_bytes != 0 && options->sector_bytes < part->sector_bytes)
		return fail(err, FSIMG_INVALID, "the disk's sectors have %" PRIu64 " bytes",
		    part->sector_bytes);
	if (options->size_bytes == 0)
		options->size_bytes = part->size_bytes;
	if (options->sector_bytes == 0)
		options->sector_bytes = part->sector_bytes;
	if (options->os == FSIMG_OS_ANY)
		options->os = part->os;
	if (!part->expects_volume && options->strict)
		return fail(err, FSIMG_INVALID, WRONG_TYPE_FORMAT, part->name, part->type);
	if (!part->expects_volume)
		note(&options->listener, WRONG_TYPE_FORMAT, part->name, part->type);
	return true;
}

/* A table or a label that could not be read must not pass for none. */
static bool
choose(
    struct partition_target *target, struct fsimg_build_options *options, struct fsimg_error *err)
{
	struct device *disk = read_retry_open(target->stack.content, FSIMG_IO, err);

	if (disk == NULL)
		return false;

	partition_list table = {0};
	const struct partition *part = NULL;
	bool ok = (options->sector_bytes == 0 ? survey_table(disk, &options->listener, &table, err)
					      : table_read_sized(disk, options->sector_bytes,
						    &options->listener, &table, err)) &&
	    (part = find(&table, options->partition, err)) != NULL &&
	    check_place(disk, &table, part, err) &&
	    (options->replace || check_blank(disk, part, err)) &&
	    suit_options(part, options, err) &&
	    boot_area_merge(disk, part->offset_bytes, options->bootstrap, options->bootstrap_bytes,
		target->boot_area, err);

	ok = read_retry_all_read(disk, err) && ok;
	if (ok)
		target->room =
		    window_onto(target->stack.content, part->offset_bytes, part->size_bytes);
	device_close(disk);
	free(table.items);
	return ok;
}

/* It never gets its name. Beside the disk, there is likely to be room for it. */
static bool
open_scratch(const struct image_stack *stack, const char *path, struct output *scratch,
    struct fsimg_error *err)
{
	const char *folder = getenv("TMPDIR");
	char *name = image_stack_has_folder(stack)
	    ? format_text(err, "%s.new-volume", path)
	    : format_text(err, "%s/fsimg.new-volume",
		  folder != NULL && *folder != '\0' ? folder : "/var/tmp");
	bool ok = name != NULL &&
	    (image_output_open(scratch, name, false, err) || fail_within(err, "%s", name));

	free(name);
	return ok;
}

struct partition_target *
partition_target_open(const char *path, struct fsimg_build_options *options, struct output *scratch,
    struct fsimg_error *err)
{
	if (options->label != FSIMG_WRAP_NONE) {
		error_set(
		    err, FSIMG_INVALID, "a volume in a partition cannot have a label of its own");
		return NULL;
	}

	struct partition_target *target = allocate(1, sizeof(*target), err);
	struct image_request request = {.path = path,
	    .given = options->image,
	    .use = IMAGE_WRITE,
	    .listener = &options->listener};

	if (target == NULL ||
	    (image_stack_open(&target->stack, &request, err) &&
		image_stack_is_settled(&target->stack, NULL, err) && choose(target, options, err) &&
		open_scratch(&target->stack, path, scratch, err)))
		return target;
	partition_target_close(target);
	return NULL;
}

/* Once it has begun, the old content is gone, so it cannot be stopped. */
static bool
show_progress(void *context, const struct fsimg_progress *progress)
{
	const struct fsimg_listener *listener = context;

	if (listener->progress != NULL)
		(void)listener->progress(listener->context, progress);
	return true;
}

static bool
copy_range(struct device *from, struct device *to, uint64_t start, uint64_t end,
    const struct fsimg_listener *listener, struct fsimg_error *err)
{
	struct window source = window_onto(from, start, end - start),
		      room = window_onto(to, start, end - start);

	return device_copy(&source.dev, &room.dev,
	    &(struct fsimg_listener){(void *)listener, NULL, show_progress}, err);
}

/* The old superblocks go first and the new ones come last. A disklabel is there throughout. */
bool
partition_target_fill(struct partition_target *target, struct device *volume, uint64_t volume_bytes,
    const struct fsimg_listener *listener, struct fsimg_error *err)
{
	struct device *room = &target->room.dev;
	uint64_t head = min_u64(HEAD_BYTES, volume_bytes);

	bool ok = device_zero(room, room->size_bytes - BOOT_AREA_BYTES, BOOT_AREA_BYTES, err) &&
	    device_barrier(room, err) &&
	    copy_range(volume, room, head, volume_bytes, listener, err) &&
	    device_barrier(room, err) &&
	    copy_range(volume, room, BOOT_AREA_BYTES, head, listener, err) &&
	    device_write(room, target->boot_area, BOOT_AREA_BYTES, 0, err) &&
	    device_barrier(room, err);

	return ok || fail_within(err, "the partition holds no whole volume now");
}

void
partition_target_close(struct partition_target *target)
{
	if (target != NULL)
		image_stack_close(&target->stack);
	free(target);
}
