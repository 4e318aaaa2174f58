/* What stands between us and the host, as far as any host can try it. */
#include "base/arith.h"
#include "base/memory.h"
#include "codec/crc32c.h"
#include "io/device/device.h"
#include "os/disk.h"
#include "os/mounts.h"
#include "support/suite.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct {
	const char *one, *other;
	bool overlap;
} disks[] = {
    {"/dev/ada0", "/dev/ada0", true},
    {"/dev/ada0", "/dev/ada0p2", true},
    {"/dev/ada0s1", "/dev/ada0s1a", true},
    {"/dev/rsd0a", "/dev/sd0a", true},
    {"/dev/rsd0c", "/dev/sd0a", true},
    {"/dev/rwd0d", "/dev/wd0e", true},
    {"/dev/rdisk2", "/dev/disk2s1", true},
    {"/dev/ada1", "/dev/ada10", false},
    {"/dev/ada0p1", "/dev/ada0p10", false},
    {"/dev/ada0p1", "/dev/ada0p2", false},
    {"/dev/rsd0e", "/dev/sd0a", false},
    {"/dev/rsd1c", "/dev/sd10a", false},
    {"/dev/ada0", "", false},
};

START_TEST(a_disk_overlaps_its_partitions)
{
	ck_assert(host_disks_overlap(disks[_i].one, disks[_i].other) == disks[_i].overlap);
	ck_assert(host_disks_overlap(disks[_i].other, disks[_i].one) == disks[_i].overlap);
}
END_TEST

START_TEST(the_crc_table_agrees_with_the_standard_and_the_processor)
{
	uint8_t bytes[4099];
	uint64_t seed = 1;

	ck_assert(~crc32c_by_table(UINT32_MAX, (const uint8_t *)"123456789", 9) == 0xe3069283);
	random_fill(&seed, bytes, sizeof(bytes));
	ck_assert(crc32c_by_table(7, bytes, sizeof(bytes)) == crc32c(7, bytes, sizeof(bytes)));
}
END_TEST

#ifdef O_DIRECT
/* O_DIRECT refuses part of a sector, as a BSD's raw disk does. */
START_TEST(a_file_that_takes_only_whole_sectors_takes_any_range)
{
	const size_t size = 3 * MIB;
	uint8_t *model = allocate(1, size, &error), *found = allocate(1, size, &error);
	FILE *file = tmpfile();
	uint64_t seed = 2;

	ck_assert(ftruncate(fileno(file), (off_t)size) == 0);

	bool is_direct = fcntl(fileno(file), F_SETFL, O_DIRECT) == 0;
	struct device *dev = file_device_of(fileno(file), &error);

	ck_assert((host_transfer_unit(fileno(file)) > 1) == is_direct);
	for (int round = 0; round < 40; round++) {
		size_t at = random_below(&seed, size);
		size_t length = random_below(&seed, min_u64(size - at, round % 4 ? 9000 : size));

		random_fill(&seed, model + at, length);
		ok(device_write(dev, model + at, length, at, &error) &&
		    device_read(dev, found + 1, length, at, &error));
		ck_assert(memcmp(found + 1, model + at, length) == 0);
	}
	ok(device_read(dev, found, size, 0, &error));
	ck_assert(memcmp(found, model, size) == 0);
	ck_assert(host_size(fileno(file)) == (off_t)size);
	device_close(dev);
	fclose(file);
	free(model);
	free(found);
}
END_TEST
#endif

SUITE(cases)
{
	tcase_add_loop_test(cases, a_disk_overlaps_its_partitions, 0, COUNT_OF(disks));
	tcase_add_test(cases, the_crc_table_agrees_with_the_standard_and_the_processor);
#ifdef O_DIRECT
	tcase_add_test(cases, a_file_that_takes_only_whole_sectors_takes_any_range);
#endif
}
