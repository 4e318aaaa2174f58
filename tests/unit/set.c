/* Every stored field that a dump shows can be set, and changes the bytes that the dump names. */
#include "change/change.h"
#include "support/memory_device.h"
#include "support/suite.h"

#include <fsimg/set.h>
#include <stdio.h>

#define MAX_DEPTH 8

static const struct {
	const char *image;
	enum fsimg_section section;
	uint64_t number;
	size_t least_fields;
} subjects[] = {
    {"small/lfs.img", FSIMG_DUMP_SUPER, 0, 60},
    {"small/lfs.img", FSIMG_DUMP_INODE, 2, 20},
    {"small/lfs.img", FSIMG_DUMP_REGION, 0, 5},
    {"small/lfs64-be.img", FSIMG_DUMP_SUPER, 0, 55},
    {"small/lfs64-be.img", FSIMG_DUMP_IFILE, 0, 30},
    {"small/ufs1-be.img", FSIMG_DUMP_SUPER, 0, 80},
    {"small/ufs1-be.img", FSIMG_DUMP_INODE, 2, 17},
    {"small/ufs2-hashed.img", FSIMG_DUMP_SUPER, 0, 65},
    {"small/ufs2-hashed.img", FSIMG_DUMP_REGION, 1, 25},
};

struct walk {
	struct device *image;
	struct fsimg_set_options options;
	const char *prefixes[MAX_DEPTH]; /* NULL inside a list */
	size_t depth, fields;
};

static void
begin(void *context, enum fsimg_shape shape, const char *name)
{
	struct walk *walk = context;
	bool is_listed =
	    shape != FSIMG_RECORD || (walk->depth > 0 && walk->prefixes[walk->depth] == NULL);

	walk->depth++;
	walk->prefixes[walk->depth] = is_listed ? NULL : walk->depth == 1 ? "" : name;
}

static void
end(void *context)
{
	((struct walk *)context)->depth--;
}

/* Flips the lowest bit of the field's last element. */
static void
set_value(void *context, const struct fsimg_value *value)
{
	struct walk *walk = context;
	const char *prefix = walk->prefixes[walk->depth];
	size_t last = value->numbers == NULL ? 0 : value->length - 1;
	uint64_t number = (value->numbers == NULL ? value->number : value->numbers[last]) ^ 1;
	uint64_t width = value->disk_bytes / (last + 1), offset = value->disk_offset + last * width;
	bool is_negative =
	    (value->kind == FSIMG_SIGNED || value->kind == FSIMG_TIME) && (int64_t)number < 0;
	char text[128];
	uint8_t found[512];

	if (prefix == NULL || value->disk_bytes == 0)
		return;
	snprintf(text, sizeof(text), "%s%s%s[%zu]=%s0x%" PRIx64, prefix, *prefix == '\0' ? "" : ".",
	    value->name, last, is_negative ? "-" : "", is_negative ? -number : number);
	walk->options.assignments = (const char *[]){text, NULL};

	struct fsimg_change *change = change_open(walk->image, NULL, NULL, true, &error);
	enum byte_order order = change->handle.vol->order;

	ok(fsimg_set(change, &walk->options, &error) &&
	    device_read(change->handle.dev, found, width, offset, &error));
	if (value->kind == FSIMG_TEXT)
		ck_assert_str_eq((char *)found, "0x1");
	else
		ck_assert_msg(
		    (is_negative ? get_signed : get_unsigned)(found, width, order) == number, "%s",
		    text);
	walk->options.assignments = NULL;
	walk->fields++;
	fsimg_change_close(change);
}

START_TEST(each_field_of_a_dump_can_be_set)
{
	struct walk walk = {.image = fixture_device(subjects[_i].image),
	    .options = {.size = sizeof(walk.options),
		.section = subjects[_i].section,
		.number = subjects[_i].number}};
	struct fsimg_volume *volume = handle_open(walk.image, NULL, &error);
	struct fsimg_dump *dump = fsimg_dump_open(volume, NULL, &error);

	ok(fsimg_dump_section(dump, walk.options.section, walk.options.number,
	    &(struct fsimg_report){&walk, begin, set_value, end}, &error));
	ck_assert_uint_ge(walk.fields, subjects[_i].least_fields);
	fsimg_dump_close(dump);
	fsimg_close(volume);
	device_close(walk.image);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, each_field_of_a_dump_can_be_set, 0, COUNT_OF(subjects));
}
