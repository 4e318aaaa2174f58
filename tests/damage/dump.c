/*
 * Every section, on volumes whose metadata has been hit at random, must end and stay well formed.
 */
#include "api/handles.h"
#include "support/memory_device.h"
#include "support/suite.h"

#include <fsimg/dump.h>
#include <fsimg/region.h>

#define USUAL_ROUNDS 40 /* DUMP_ROUNDS in the environment asks for more */
#define HITS 6
#define SAMPLED_FIELDS 4096

static const char *const fixtures[] = {"lfs/v2-8k.img", "lfs/v1-be.img", "lfs/lfs64-le.img",
    "crash/lfs-fsync.img", "ffs/ufs1-le.img", "crash/ffs-wapbl.img"};

struct observer {
	size_t depth, losses;
	const uint8_t *disk; /* if set, each number is compared with the bytes that it points at */
	bool big_endian;
	struct fsimg_range fields[SAMPLED_FIELDS];
	uint64_t field_count, seed;
};

static void
on_begin(void *context, enum fsimg_shape shape, const char *name)
{
	(void)shape;
	ok(name != NULL);
	((struct observer *)context)->depth++;
}

static void
on_end(void *context)
{
	ok(((struct observer *)context)->depth-- > 0);
}

static void
compare_with_disk(const struct observer *observer, const struct fsimg_value *value)
{
	uint64_t stored = get_unsigned(observer->disk + value->disk_offset, value->disk_bytes,
	    observer->big_endian ? BIG : LITTLE);

	if (stored != (value->number & UINT64_MAX >> (64 - 8 * value->disk_bytes)))
		ck_abort_msg("%s is not at byte %" PRIu64, value->name, value->disk_offset);
}

static void
on_value(void *context, const struct fsimg_value *value)
{
	struct observer *observer = context;

	if (observer->disk == NULL || value->disk_bytes == 0)
		return;
	if (value->numbers == NULL && value->kind != FSIMG_TEXT &&
	    value->disk_bytes <= sizeof(uint64_t))
		compare_with_disk(observer, value);

	uint64_t seen = observer->field_count++;
	uint64_t slot =
	    seen < SAMPLED_FIELDS ? seen : random_below(&observer->seed, 2 * SAMPLED_FIELDS);

	if (slot < SAMPLED_FIELDS && (seen < SAMPLED_FIELDS || slot >= SAMPLED_FIELDS / 2))
		observer->fields[slot] =
		    (struct fsimg_range){value->disk_offset, value->disk_bytes};
}

static void
on_loss(void *context, const struct fsimg_loss *loss)
{
	ok(loss->path != NULL && *loss->reason != '\0');
	((struct observer *)context)->losses++;
}

static bool
on_region(void *context, const struct fsimg_region *region, struct fsimg_error *err)
{
	(void)err;
	ok(region->index == (*(uint64_t *)context)++ && region->breaks <= region->following_blocks);
	return true;
}

static void
dump_all(struct device *dev, struct observer *observer, bool for_people)
{
	static const uint64_t numbers[] = {
	    [FSIMG_DUMP_REGION] = 0, [FSIMG_DUMP_INODE] = FSIMG_ROOT_INO, [FSIMG_DUMP_BLOCK] = 300};
	const struct fsimg_open_options how = {
	    .size = sizeof(how), .state = FSIMG_CHECKPOINT, .tolerant = true};
	const struct fsimg_losses losses = {observer, on_loss};
	const struct fsimg_dump_options options = {sizeof(options), for_people, &losses};
	const struct fsimg_report report = {observer, on_begin, on_value, on_end};
	struct fsimg_volume *volume = handle_open(dev, &how, &error);
	uint64_t regions = 0;

	if (volume == NULL)
		return;

	struct fsimg_dump *dump = fsimg_dump_open(volume, &options, &error);

	ok(dump != NULL);
	observer->big_endian = fsimg_info(volume)->big_endian;
	for (enum fsimg_section section = FSIMG_DUMP_SUPER; section <= FSIMG_DUMP_BLOCK;
	     section++) {
		ok(fsimg_dump_section(dump, section, numbers[section], &report, &error) ||
		    error.code == FSIMG_UNSUPPORTED || error.code == FSIMG_NOT_FOUND);
		ok(observer->depth == 0);
	}
	ok(fsimg_regions(volume, FSIMG_COUNT_BREAKS, on_region, &regions, &error) ||
	    fsimg_is_loss(&error));
	fsimg_dump_close(dump);
	fsimg_close(volume);
}

START_TEST(damage_is_survived)
{
	const char *asked = getenv("DUMP_ROUNDS");
	uint64_t rounds = asked != NULL ? strtoull(asked, NULL, 10) : USUAL_ROUNDS;
	struct device *dev = fixture_device(fixtures[_i]);
	uint8_t *disk = memory_device_bytes(dev);
	static struct observer observer;

	observer = (struct observer){.disk = disk, .seed = 1};
	dump_all(dev, &observer, false);
	ck_assert_uint_eq(observer.losses, 0);
	ck_assert_uint_gt(observer.field_count, 100);
	observer.disk = NULL;
	for (uint64_t round = 0; round < rounds; round++) {
		uint8_t *hit[HITS], before[HITS];

		for (size_t i = 0; i < HITS; i++) {
			uint64_t among =
			    min_u64(observer.field_count, (uint64_t)SAMPLED_FIELDS >> i);
			struct fsimg_range field =
			    observer.fields[random_below(&observer.seed, among)];

			hit[i] = disk + field.offset + random_below(&observer.seed, field.length);
			before[i] = *hit[i];
			random_fill(&observer.seed, hit[i], 1);
		}
		dump_all(dev, &observer, round % 2 == 0);
		for (size_t i = HITS; i-- > 0;)
			*hit[i] = before[i];
	}
	ck_assert_uint_gt(observer.losses, 0);
	device_close(dev);
}
END_TEST

SUITE(cases)
{
	tcase_add_loop_test(cases, damage_is_survived, 0, COUNT_OF(fixtures));
}
