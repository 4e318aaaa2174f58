/*
 * A primary superblock counts for most, then a partition table, then the magic number of something
 * else. Only if none of them decides is the back ends' search for a backup worth its time.
 */
#include "image/locate.h"

#include "base/arith.h"
#include "disk/foreign.h"
#include "image/candidates.h"
#include "image/former.h"
#include "image/scan.h"
#include "image/survey.h"
#include "image/system.h"
#include "image/volume_name.h"
#include "io/device/rescue_map.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define ZEROS_LIMIT_BYTES (64 * MIB)

/* Some of the partitions, and their names for a message. */
struct choice {
	size_t count;
	const struct partition *first;
	char names[400];
};

static void
offer(struct choice *choice, struct device *image, const struct partition *partition)
{
	const char *content = content_at(image, partition->offset_bytes);
	size_t used = strlen(choice->names);

	if (choice->count++ == 0)
		choice->first = partition;
	snprintf(choice->names + used, sizeof(choice->names) - used, "%s%s (%s, %" PRIu64 " MiB)",
	    used == 0 ? "" : ", ", partition->name, *content != '\0' ? content : partition->type,
	    div_up(partition->size_bytes, MIB));
}

/* A label at the start of a volume's own image may be left from when that was smaller. */
static bool
take(struct device *image, const struct partition *partition, struct fsimg_range *range,
    struct fsimg_error *err)
{
	*range = partition->offset_bytes == 0
	    ? WHOLE_IMAGE
	    : (struct fsimg_range){partition->offset_bytes, partition->size_bytes};
	return range->offset < image->size_bytes ||
	    fail(err, FSIMG_UNREADABLE,
		"partition %s starts at byte %" PRIu64 ", past the end of the image",
		partition->name, range->offset);
}

/* The partitions of a disk, or of one slice. */
struct census {
	struct choice all;
	struct choice found;    /* with a primary superblock */
	struct choice expected; /* with none, though their type calls for one */
	bool found_at_start;
};

static void
take_census(
    struct device *image, const partition_list *table, unsigned slice, struct census *census)
{
	for (size_t i = 0; i < table->count; i++) {
		const struct partition *partition = &table->items[i];

		if ((slice != 0 && partition->number != slice) ||
		    !is_representative(table, partition))
			continue;
		if (!partition->is_container)
			offer(&census->all, image, partition);
		if (primary_at(image, partition->offset_bytes).has_magic) {
			offer(&census->found, image, partition);
			census->found_at_start |= partition->offset_bytes == 0;
		} else if (partition->expects_volume) {
			offer(&census->expected, image, partition);
		}
	}
}

static bool
choose_from(struct device *image, const struct census *census,
    const struct fsimg_open_options *options, struct fsimg_range *range, struct fsimg_error *err)
{
	if (census->found.count > 1)
		return fail_advising(err, FSIMG_AMBIGUOUS, FSIMG_ADVISE_CHOOSE_PARTITION,
		    "it holds %zu volumes: %s", census->found.count, census->found.names);
	if (census->found.count == 1) {
		if (census->expected.count > 0)
			note(&options->listener,
			    "using partition %s; there is no primary superblock in %s",
			    census->found.first->name, census->expected.names);
		return take(image, census->found.first, range, err);
	}
	if (census->expected.count == 1) {
		note(&options->listener, "partition %s has no primary superblock",
		    census->expected.first->name);
		return take(image, census->expected.first, range, err);
	}
	return fail_advising(err, FSIMG_NOT_A_VOLUME, FSIMG_ADVISE_SEARCH_PARTITION,
	    "no partition has an LFS or FFS superblock: %s", census->all.names);
}

static bool
refuse_foreign(struct device *dev, struct fsimg_error *err)
{
	const struct foreign *foreign = foreign_identify(dev, 0);
	struct fsimg_advice advice = ADVICE(FSIMG_ADVISE_OTHER_CONTENT);

	if (foreign == NULL)
		return true;
	snprintf(advice.subject, sizeof(advice.subject), "%s", foreign->name);
	error_set(err, FSIMG_NOT_A_VOLUME, "this is %s", foreign->what);
	error_advise(err, advice);
	return false;
}

static bool
choose_unasked(struct device *image, const partition_list *table,
    const struct fsimg_open_options *options, struct fsimg_range *range, struct fsimg_error *err)
{
	struct primary primary = primary_at(image, 0);
	struct census census = {0};

	*range = WHOLE_IMAGE;
	take_census(image, table, 0, &census);
	if (census.found.count == 0 &&
	    (primary.has_magic || (options->superblock_sector != 0 && census.expected.count != 1)))
		return true;
	if (primary.is_sound && !census.found_at_start)
		return fail_advising(err, FSIMG_AMBIGUOUS, FSIMG_ADVISE_CHOOSE_START,
		    "it has a volume at its very start, and partitions too: %s",
		    census.found.names);
	if (census.found.count + census.expected.count == 0 && !refuse_foreign(image, err))
		return false;
	return census.all.count + census.found.count == 0 ||
	    choose_from(image, &census, options, range, err);
}

/* "2", "a", "2a", or as FreeBSD's devices have it, "s2a" or "p2". */
static bool
is_named(const struct partition *partition, const char *name)
{
	if (name[0] != '\0' && strchr("sp", name[0]) != NULL && isdigit((unsigned char)name[1]))
		name++;
	return strcasecmp(partition->name, name) == 0 ||
	    (partition->letter != 0 && tolower((unsigned char)name[0]) == partition->letter &&
		name[1] == '\0');
}

/* By its name in a GPT, or that of its volume. */
static bool
offer_labelled(struct choice *choice, struct device *image, const partition_list *table,
    const char *name, struct fsimg_error *err)
{
	for (size_t i = 0; *name != '\0' && i < table->count; i++) {
		const struct partition *partition = &table->items[i];
		bool is_match = strcmp(partition->label, name) == 0;

		if (!is_match && is_representative(table, partition) &&
		    !volume_is_called(image, partition->offset_bytes, name, &is_match, err))
			return false;
		if (is_match)
			offer(choice, image, partition);
	}
	return true;
}

static bool
choose_named(struct device *image, const partition_list *table,
    const struct fsimg_open_options *options, struct fsimg_range *range, struct fsimg_error *err)
{
	struct choice named = {0};
	struct census census = {0};

	for (size_t i = 0; i < table->count; i++) {
		if (is_named(&table->items[i], options->partition))
			offer(&named, image, &table->items[i]);
	}
	if (named.count > 1)
		return fail(err, FSIMG_AMBIGUOUS,
		    "several slices have a partition %s: %s; name one in full", options->partition,
		    named.names);
	if (named.count == 0 && !offer_labelled(&named, image, table, options->partition, err))
		return false;
	if (named.count > 1)
		return fail(err, FSIMG_AMBIGUOUS, "several partitions are called '%s': %s",
		    options->partition, named.names);
	if (named.count == 0) {
		take_census(image, table, 0, &census);
		if (census.all.count == 0)
			return fail_advising(err, FSIMG_NOT_FOUND, FSIMG_ADVISE_NO_PARTITION,
			    "it has no partition table");
		return fail(err, FSIMG_NOT_FOUND, "it has no partition '%s', only %s",
		    options->partition, census.all.names);
	}
	if (named.first->letter == 0 && named.first->is_container &&
	    !primary_at(image, named.first->offset_bytes).has_magic)
		take_census(image, table, named.first->number, &census);
	return census.all.count > 0 ? choose_from(image, &census, options, range, err)
				    : take(image, named.first, range, err);
}

static bool
choose(struct device *image, const struct fsimg_open_options *options, struct fsimg_range *range,
    struct fsimg_error *err)
{
	if (options->has_offset) {
		*range = (struct fsimg_range){options->offset_bytes, UINT64_MAX};
		return range->offset == 0 || range->offset < image->size_bytes ||
		    fail(err, FSIMG_INVALID,
			"the offset %" PRIu64 " lies past the end of the image (%" PRIu64 " bytes)",
			range->offset, image->size_bytes);
	}

	partition_list table = {0};
	bool ok = survey_table(image, &options->listener, &table, err) &&
	    (options->partition != NULL ? choose_named : choose_unasked)(
		image, &table, options, range, err);

	free(table.items);
	return ok;
}

struct device *
locate_readable(
    struct device *image, const struct fsimg_open_options *options, struct fsimg_error *err)
{
	return options->unread_count == 0 && !options->former
	    ? image
	    : rescue_map_open(image, options->unread, options->unread_count, err);
}

static struct device *
locate(struct device *image, const struct fsimg_open_options *options, bool with_overlay,
    uint64_t *offset_bytes, struct fsimg_error *err)
{
	struct device *readable = locate_readable(image, options, err), *window = NULL, *top = NULL;
	struct fsimg_range range;

	if (readable != NULL && choose(readable, options, &range, err)) {
		*offset_bytes = range.offset;
		window = volume_window_open(readable, range, options->os, err);
	}
	if (window != NULL)
		top = with_overlay ? overlay_uncovering(window, options, err) : window;
	if (top == NULL)
		device_close_down_to(window != NULL ? window : readable, image);
	return top;
}

struct device *
locate_volume(struct device *image, const struct fsimg_open_options *options,
    uint64_t *offset_bytes, struct fsimg_error *err)
{
	return locate(image, options, options->former, offset_bytes, err);
}

struct device *
locate_for_change(struct device *image, const struct fsimg_open_options *options,
    uint64_t *offset_bytes, struct fsimg_error *err)
{
	return locate(image, options, true, offset_bytes, err);
}

static bool
is_all_zeros(struct device *dev)
{
	uint8_t buffer[64 * KIB];
	uint64_t at = 0;

	for (uint64_t seen = 0; (at = device_next_data(dev, at)) < dev->size_bytes;
	     seen += sizeof(buffer), at += sizeof(buffer)) {
		uint64_t length = min_u64(sizeof(buffer), dev->size_bytes - at);

		if (seen >= ZEROS_LIMIT_BYTES || !table_peek(dev, buffer, length, at) ||
		    !all_zero(buffer, length))
			return false;
	}
	return true;
}

void
explain_no_volume(
    struct device *dev, const struct fsimg_listener *listener, struct fsimg_error *err)
{
	if (dev->size_bytes == 0)
		error_set_advising(
		    err, FSIMG_NOT_A_VOLUME, FSIMG_ADVISE_BUILD, "the file is empty");
	else if (is_all_zeros(dev))
		error_set_advising(
		    err, FSIMG_NOT_A_VOLUME, FSIMG_ADVISE_BUILD, "it holds nothing but zeros");
	else if (refuse_foreign(dev, err) && name_volumes_within(dev, listener, err))
		error_set_advising(err, FSIMG_NOT_A_VOLUME, FSIMG_ADVISE_SCAN_OR_SALVAGE,
		    "no LFS or FFS superblock was found");
}
