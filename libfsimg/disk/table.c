#include "disk/table.h"

#include "disk/layout.h"

#include <ctype.h>
#include <strings.h>

bool
table_peek(struct device *image, void *buffer, size_t length, uint64_t offset)
{
	struct fsimg_error ignored;

	return device_read(image, buffer, length, offset, &ignored);
}

bool
table_add(partition_list *table, const struct partition *partition, struct fsimg_error *err)
{
	if (partition->size_bytes == 0)
		return true;
	if (table->count == MAX_PARTITIONS)
		return fail(err, FSIMG_LIMIT, "there are more than %d partitions", MAX_PARTITIONS);
	return vector_push(table, *partition, err);
}

/* Appends each slice, and then its letters. */
static bool
add_slices(struct device *image, const partition_list *slices, partition_list *table,
    struct fsimg_error *err)
{
	for (size_t i = 0; i < slices->count; i++) {
		const struct partition *slice = &slices->items[i];
		size_t at = table->count;

		if (!table_add(table, slice, err) ||
		    (!slice->is_container && !disklabel_read(image, slice, table, err)))
			return false;
		if (table->count > at + 1) {
			table->items[at].is_container = true;
			table->items[at].expects_volume = false;
		}
	}
	return true;
}

/* Counts the places where the table leads to a disklabel or a volume. */
static bool
try_mbr(struct device *image, uint64_t sector_bytes, volume_test *has_volume, size_t *finds,
    struct fsimg_error *err)
{
	partition_list slices = {0}, table = {0};
	bool ok =
	    mbr_read(image, sector_bytes, &slices, err) && add_slices(image, &slices, &table, err);

	*finds = 0;
	for (size_t i = 0; ok && i < table.count; i++)
		*finds +=
		    table.items[i].letter != 0 || has_volume(image, table.items[i].offset_bytes);
	free(slices.items);
	free(table.items);
	return ok;
}

static bool
guess_sector(
    struct device *image, volume_test *has_volume, uint64_t *sector_bytes, struct fsimg_error *err)
{
	size_t finds, large_finds;

	if (!try_mbr(image, SECTOR_BYTES, has_volume, &finds, err) ||
	    !try_mbr(image, LARGE_SECTOR_BYTES, has_volume, &large_finds, err))
		return false;
	*sector_bytes = large_finds > finds ? LARGE_SECTOR_BYTES : SECTOR_BYTES;
	return true;
}

static bool
has_letters(const partition_list *table)
{
	for (size_t i = 0; i < table->count; i++) {
		if (table->items[i].letter != 0)
			return true;
	}
	return false;
}

/* An ordinary MBR outranks a GPT, which tools that know nothing of it leave behind. */
bool
table_read(struct device *image, volume_test *has_volume, const struct fsimg_listener *listener,
    partition_list *table, struct fsimg_error *err)
{
	uint64_t sector_bytes = SECTOR_BYTES;

	return (mbr_kind(image) != MBR_ORDINARY ||
		   guess_sector(image, has_volume, &sector_bytes, err)) &&
	    table_read_sized(image, sector_bytes, listener, table, err);
}

bool
table_read_sized(struct device *image, uint64_t sector_bytes, const struct fsimg_listener *listener,
    partition_list *table, struct fsimg_error *err)
{
	partition_list slices = {0};
	bool ok = (mbr_kind(image) == MBR_ORDINARY ? mbr_read(image, sector_bytes, &slices, err)
						   : gpt_read(image, listener, &slices, err)) &&
	    add_slices(image, &slices, table, err);

	free(slices.items);
	return ok && (has_letters(table) || disklabel_read(image, NULL, table, err));
}

bool
partition_is_named(const struct partition *partition, const char *name)
{
	if (name[0] != '\0' && strchr("sp", name[0]) != NULL && isdigit((unsigned char)name[1]))
		name++;
	return strcasecmp(partition->name, name) == 0 ||
	    (partition->letter != 0 && tolower((unsigned char)name[0]) == partition->letter &&
		name[1] == '\0');
}
