#include "disk/place.h"

#include <stdio.h>

#define USUAL_ALIGN_BYTES MIB
#define MAX_DISK_BYTES (GIB * GIB)
enum { MAX_HEADS = 255, MAX_TRACK_SECTORS = 63 };

/* Places and sizes are in sectors. */
struct placer {
	const struct fsimg_disk_options *options;
	struct disk_plan *plan;
	uint64_t align;
	uint64_t next; /* the first that is free */
	uint64_t tail; /* kept at the end of the disk */
	struct planned_part *label_slice;
	size_t letter_count;
};

static bool
check_options(const struct fsimg_disk_options *options, struct fsimg_error *err)
{
	if (options->scheme > FSIMG_SCHEME_MBR_BSD || system_of(options->os) == NULL)
		return fail(err, FSIMG_INVALID, "there is no such scheme or system");
	if (options->sector_bytes != SECTOR_BYTES && options->sector_bytes != LARGE_SECTOR_BYTES)
		return fail(err, FSIMG_INVALID, "a disk's sectors have 512 or 4096 bytes");
	if (options->align_bytes % options->sector_bytes != 0 ||
	    options->least_bytes % options->sector_bytes != 0)
		return fail(err, FSIMG_INVALID,
		    "the alignment and the size must be whole sectors of %" PRIu64 " bytes",
		    options->sector_bytes);
	if (options->heads > MAX_HEADS || options->track_sectors > MAX_TRACK_SECTORS)
		return fail(err, FSIMG_INVALID,
		    "a disk has at most %d heads, and %d sectors to a track", MAX_HEADS,
		    MAX_TRACK_SECTORS);
	if (options->least_bytes > MAX_DISK_BYTES || options->align_bytes > MAX_DISK_BYTES)
		return fail(err, FSIMG_INVALID, "no disk can be that large");
	return true;
}

static const struct system *
choose_system(const struct fsimg_disk_options *options, const struct wanted_part *parts)
{
	enum fsimg_os os = options->os;

	for (size_t i = 0; os == FSIMG_OS_ANY && i < options->part_count; i++) {
		if (parts[i].given.type != NULL && type_named(parts[i].given.type) != NULL)
			os = type_named(parts[i].given.type)->os;
	}
	return system_of(os);
}

/* An unused entry belongs to the table that the one before it is in. */
static bool
goes_in_label(const struct placer *placer, const struct part_type *type)
{
	const struct disk_plan *plan = placer->plan;
	bool is_bsd = type->use == USE_VOLUME || type->use == USE_SWAP ||
	    (type->label != 0 && type->mbr == 0);

	if (plan->outer == OUTER_NONE)
		return true;
	if (type->name == NULL)
		return placer->label_slice != NULL &&
		    placer->label_slice == &plan->slices[plan->slice_count - 1];
	if (plan->outer == OUTER_GPT)
		return is_bsd && all_zero(type->gpt, GUID_BYTES);
	return is_bsd && placer->options->scheme == FSIMG_SCHEME_MBR_BSD;
}

static bool
take_letter(struct placer *placer, struct wanted_part *part, struct fsimg_error *err)
{
	struct disk_plan *plan = placer->plan;

	if (plan->outer != OUTER_NONE && placer->label_slice == NULL) {
		placer->label_slice = &plan->slices[plan->slice_count++];
		placer->label_slice->type = type_for_label(plan->system);
	}
	if (plan->outer != OUTER_NONE &&
	    placer->label_slice != &plan->slices[plan->slice_count - 1])
		return fail(
		    err, FSIMG_INVALID, "the partitions of the disklabel must follow one another");
	while (letter_is_reserved(plan->system, placer->letter_count))
		placer->letter_count++;
	if (placer->letter_count == MAX_LETTERS)
		return fail(err, FSIMG_LIMIT, "a disklabel has no letter after '%c'; use a GPT",
		    'a' + MAX_LETTERS - 1);
	part->slice = placer->label_slice;
	part->letter = (char)('a' + placer->letter_count);
	part->planned = &plan->letters[placer->letter_count++];
	return true;
}

/* Gives it an entry in one of the tables. */
static bool
take_entry(struct placer *placer, struct wanted_part *part, struct fsimg_error *err)
{
	struct disk_plan *plan = placer->plan;
	struct part_type type = {0};
	uint8_t entry[ENTRY_BYTES];

	if (part->given.type != NULL && !type_parse(part->given.type, plan->system, &type, err))
		return false;
	if (!goes_in_label(placer, &type))
		part->planned = part->slice = &plan->slices[plan->slice_count++];
	else if (!take_letter(placer, part, err))
		return false;
	part->planned->type = type;
	part->planned->label = part->given.label;

	bool in_gpt = part->letter == 0 && plan->outer == OUTER_GPT;
	const char *table = part->letter != 0 ? "a disklabel" : in_gpt ? "a GPT" : "an MBR";
	bool is_marked = part->letter != 0 ? type.label != 0
	    : in_gpt                       ? !all_zero(type.gpt, GUID_BYTES)
					   : type.mbr != 0;

	if (type.name != NULL && !is_marked)
		return fail(err, FSIMG_INVALID, "%s has no type '%s'", table, type.name);
	if (part->given.label == NULL)
		return true;
	return in_gpt ? gpt_put_name(entry, part->given.label, err)
		      : fail(err, FSIMG_INVALID, "%s has no names for its partitions", table);
}

static bool
is_logical(const struct disk_plan *plan, const struct planned_part *slice)
{
	return plan->outer == OUTER_MBR && plan->slice_count > MBR_SLOTS &&
	    slice - plan->slices >= MBR_SLOTS - 1;
}

static bool
find_start(const struct placer *placer, const struct fsimg_disk_part *given, uint64_t *start,
    struct fsimg_error *err)
{
	uint64_t sector_bytes = placer->plan->sector_bytes;

	if (given->offset_bytes == 0) {
		*start =
		    round_up(placer->next + div_up(given->gap_bytes, sector_bytes), placer->align);
		return true;
	}
	*start = given->offset_bytes / sector_bytes;
	if (given->offset_bytes % sector_bytes != 0)
		return fail(err, FSIMG_INVALID, "its offset is not at the start of a sector");
	return *start >= placer->next ||
	    fail(err, FSIMG_INVALID, "it cannot start before byte %" PRIu64,
		placer->next * sector_bytes);
}

static bool
find_length(const struct placer *placer, const struct wanted_part *part, struct fsimg_error *err)
{
	uint64_t sector_bytes = placer->plan->sector_bytes, bytes = part->given.size_bytes;
	uint64_t content_bytes = part->content == NULL ? 0 : part->content->size_bytes;
	uint64_t end = sub_capped(placer->options->least_bytes / sector_bytes, placer->tail);
	struct planned_part *planned = part->planned;

	if (bytes != 0 && bytes < content_bytes)
		return fail(err, FSIMG_NO_SPACE,
		    "a size of %" PRIu64 " bytes is too small for the %" PRIu64 " of its content",
		    bytes, content_bytes);
	if (bytes != 0 || part->content != NULL) {
		planned->length = div_up(max_u64(bytes, content_bytes), sector_bytes);
		return planned->length > 0 ||
		    fail(err, FSIMG_INVALID, "its content is an empty file");
	}
	if (placer->options->least_bytes == 0)
		return fail(
		    err, FSIMG_INVALID, "it is to take the rest of a disk that has no size");
	planned->length = sub_capped(end - end % placer->align, planned->start);
	return planned->length > 0 ||
	    fail(err, FSIMG_NO_SPACE, "nothing is left of the disk for it");
}

/* A disklabel lies in the boot area of a volume that comes first, and else has one of its own. */
static bool
place_part(struct placer *placer, const struct wanted_part *part, struct fsimg_error *err)
{
	struct disk_plan *plan = placer->plan;
	struct planned_part *planned = part->planned, *slice = part->slice;

	if (slice != NULL && is_logical(plan, slice)) {
		if (part->letter != 0 || part->given.type == NULL)
			return fail(err, FSIMG_INVALID,
			    "a logical partition cannot be unused, or hold the disklabel");
		placer->next++;
	}
	if (part->given.type == NULL)
		return true;

	bool opens_label = part->letter != 0 && slice != NULL && slice->length == 0;

	if (opens_label && planned->type.use != USE_VOLUME) {
		slice->start = round_up(placer->next, placer->align);
		placer->next = slice->start + BOOT_AREA_BYTES / plan->sector_bytes;
	}
	if (!find_start(placer, &part->given, &planned->start, err) ||
	    !find_length(placer, part, err))
		return false;
	placer->next = planned->start + planned->length;
	if (opens_label && planned->type.use == USE_VOLUME) {
		slice->start = planned->start;
		if (planned->length < BOOT_AREA_BYTES / plan->sector_bytes)
			return fail(err, FSIMG_INVALID, "it is too small to hold the disklabel");
	}
	if (slice != NULL)
		slice->length = placer->next - slice->start;
	return placer->next <= MAX_DISK_BYTES / plan->sector_bytes ||
	    fail(err, FSIMG_INVALID, "no disk can be that large");
}

/* It ends as well aligned as its partitions start, if the bounds allow. */
static bool
find_size(struct placer *placer, struct fsimg_error *err)
{
	const struct fsimg_disk_options *options = placer->options;
	struct disk_plan *plan = placer->plan;
	uint64_t needed = placer->next + placer->tail,
		 least = options->least_bytes / plan->sector_bytes;
	uint64_t most =
	    options->most_bytes == 0 ? UINT64_MAX : options->most_bytes / plan->sector_bytes;
	uint64_t aligned = round_up(needed, placer->align);

	if (least > most)
		return fail(err, FSIMG_INVALID, "the disk can have at most %" PRIu64 " bytes",
		    options->most_bytes);
	if (needed > most)
		return fail(err, FSIMG_NO_SPACE,
		    "a size of %" PRIu64 " bytes is too small; %" PRIu64 "m would do",
		    options->most_bytes, div_up(aligned * plan->sector_bytes, MIB));
	plan->sectors = least >= needed ? least : min_u64(aligned, most);
	if (plan->outer == OUTER_NONE) {
		plan->label_sectors = plan->sectors;
	} else if (placer->label_slice != NULL) {
		plan->label_start = placer->label_slice->start;
		plan->label_sectors = placer->label_slice->length;
	}
	return true;
}

static unsigned
slice_number(const struct disk_plan *plan, const struct planned_part *slice)
{
	return (unsigned)(slice - plan->slices) + 1 + is_logical(plan, slice);
}

static bool
mark_active(const struct placer *placer, struct fsimg_error *err)
{
	const struct fsimg_disk_options *options = placer->options;
	const struct disk_plan *plan = placer->plan;

	for (struct planned_part *slice = plan->slices; slice < plan->slices + plan->slice_count;
	     slice++) {
		bool is_usual = plan->outer == OUTER_MBR &&
		    (placer->label_slice != NULL ? slice == placer->label_slice
						 : plan->boot_code_bytes > 0);

		slice->is_active = slice->length > 0 &&
		    (options->has_active ? slice_number(plan, slice) == options->active : is_usual);
		if (slice->is_active)
			return true;
	}
	return !options->has_active || options->active == 0 ||
	    fail(err, FSIMG_INVALID, "there is no slice %" PRIu32 " to make active",
		options->active);
}

static struct placer
begin(const struct fsimg_disk_options *options, const struct wanted_part *parts,
    struct disk_plan *plan)
{
	static const enum outer_table outers[] = {[FSIMG_SCHEME_GPT] = OUTER_GPT,
	    [FSIMG_SCHEME_MBR] = OUTER_MBR,
	    [FSIMG_SCHEME_BSD] = OUTER_NONE,
	    [FSIMG_SCHEME_MBR_BSD] = OUTER_MBR};
	uint64_t sector_bytes = options->sector_bytes;
	struct placer placer = {.options = options,
	    .plan = plan,
	    .align = (options->align_bytes != 0 ? options->align_bytes : USUAL_ALIGN_BYTES) /
		sector_bytes,
	    .next = BOOT_AREA_BYTES / sector_bytes};

	*plan = (struct disk_plan){.system = choose_system(options, parts),
	    .sector_bytes = sector_bytes,
	    .heads = options->heads != 0 ? options->heads : USUAL_HEADS,
	    .track_sectors =
		options->track_sectors != 0 ? options->track_sectors : USUAL_TRACK_SECTORS,
	    .outer = outers[options->scheme],
	    .order = options->big_endian ? BIG : LITTLE,
	    .boot_code = options->boot_code,
	    .boot_code_bytes = options->boot_code_bytes};
	if (plan->outer == OUTER_GPT) {
		placer.tail = gpt_sectors(sector_bytes, options->part_count);
		placer.next = 1 + placer.tail;
	} else if (plan->outer == OUTER_MBR) {
		placer.next = max_u64(1, div_up(plan->boot_code_bytes, sector_bytes));
	}
	return placer;
}

bool
place_parts(const struct fsimg_disk_options *options, struct wanted_part *parts,
    struct disk_plan *plan, struct fsimg_error *err)
{
	if (!check_options(options, err))
		return false;

	struct placer placer = begin(options, parts, plan);

	plan->slices = allocate(options->part_count + 1, sizeof(*plan->slices), err);
	if (plan->slices == NULL)
		return false;
	for (size_t i = 0; i < options->part_count; i++) {
		if (!take_entry(&placer, &parts[i], err))
			return fail_within(err, "partition %zu", i + 1);
	}
	for (size_t i = 0; i < options->part_count; i++) {
		if (!place_part(&placer, &parts[i], err))
			return fail_within(err, "partition %zu", i + 1);
	}
	if (options->scheme == FSIMG_SCHEME_MBR_BSD && placer.label_slice == NULL)
		return fail(
		    err, FSIMG_INVALID, "there is no volume or swap for the disklabel to hold");
	return find_size(&placer, err) && mark_active(&placer, err) && table_check(plan, err);
}

struct partition
placed_as(const struct disk_plan *plan, const struct wanted_part *part)
{
	const struct planned_part *planned = part->planned;
	struct partition shown = {.scheme = part->letter != 0 ? "bsd"
		: plan->outer == OUTER_GPT                    ? "gpt"
							      : "mbr",
	    .offset_bytes = planned->start * plan->sector_bytes,
	    .size_bytes = planned->length * plan->sector_bytes,
	    .sector_bytes = plan->sector_bytes};

	if (part->slice != NULL)
		snprintf(shown.name, sizeof(shown.name), "%u", slice_number(plan, part->slice));
	shown.name[strlen(shown.name)] = part->letter;
	snprintf(shown.type, sizeof(shown.type), "%s", planned->type.name);
	snprintf(
	    shown.label, sizeof(shown.label), "%s", planned->label != NULL ? planned->label : "");
	return shown;
}
