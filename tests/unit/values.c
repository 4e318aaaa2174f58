/* Numbers, sizes and dates as people type them. */
#include "common/values.h"

#include "base/arith.h"
#include "support/suite.h"

#include <stdlib.h>

#define MARK "\xef\xbb\xbf"
#define NOON 1711886400 /* of 2024-03-31, in UTC */

struct spelling {
	const char *text;
	uint64_t value;
};

static const struct spelling numbers[] = {{"0", 0}, {"010", 10}, {"0x1f", 31}, {"0X1F", 31},
    {" 7\t", 7}, {MARK "7\r\n", 7}, {"18446744073709551615", UINT64_MAX}};
static const char *const not_numbers[] = {
    "", " ", "-1", "+1", "1 2", "1k", "1.0", "1,000", "1e3", "0x", "0x-1", "18446744073709551616"};

static const struct spelling sizes[] = {{"512", 512}, {"512b", 512}, {"512 B", 512}, {"1k", KIB},
    {"1K", KIB}, {"1kB", KIB}, {"1KiB", KIB}, {"1 kib", KIB}, {"3M", 3 * MIB}, {"3\tMB", 3 * MIB},
    {"3\xc2\xa0MiB", 3 * MIB}, {"1.5g", 1536 * MIB}, {"0.25T", 256 * GIB}, {"0x10k", 16 * KIB},
    {"0x1b", 27}, {MARK "64m\r\n", 64 * MIB}, {"8388607t", INT64_MAX - KIB *GIB + 1}};
static const char *const not_sizes[] = {"", "k", "-1k", "1.5", "1,5g", "1,024", "1 024", "1kk",
    "1ib", "1ki", "1p", "1k 2", "50%", "8388608t", "8388607.99999999999999999999t"};

static const struct spelling dates[] = {{"2024-03-31 12:00:00", NOON},
    {"2024-03-31T12:00:00Z", NOON}, {"2024-03-31t12:00:00z", NOON},
    {"2024-03-31\t12:00:00 utc", NOON}, {"2024-03-31 12:00:00 GMT", NOON},
    {"2024-03-31T12:00:00.987Z", NOON}, {"2024-03-31T14:00:00+02:00", NOON},
    {"2024-03-31 06:30:00 -0530", NOON}, {"2024-04-01 01:00:00+13", NOON},
    {MARK " 2024-3-31 12:00:00\r\n", NOON}, {"@1711886400", NOON}, {"2024-03-31 12:00", NOON + 59},
    {"2024-03-31", NOON + 43199}, {"2024-03-31 23:59:60", NOON + 43199},
    {"2024-02-29 00:00:00", 1709164800}, {"1969-12-31", (uint64_t)-1},
    {"2100-01-01 00:00:00", 4102444800}};
static const char *const not_dates[] = {"", "today", "24-03-31", "01/02/2024", "31.03.2024",
    "20240331", "2024-03", "2023-02-29", "2024-04-31", "2024-13-01", "2024-03-31 12",
    "2024-03-31 24:00", "2024-03-31 12:60", "2024-03-31 12:00:61", "2024-03-31 2:00 PM",
    "2024-03-31 12:00 CET", "@", "@-1", "@9223372036854775808"};

typedef bool parser(const char *text, uint64_t *value);

static void
assert_read(parser *parse, const struct spelling *spellings, size_t count)
{
	for (const struct spelling *one = spellings; one < spellings + count; one++) {
		uint64_t value = 0;

		ck_assert_msg(parse(one->text, &value), "'%s' is refused", one->text);
		ck_assert_msg(value == one->value, "'%s' gives %ju", one->text, (uintmax_t)value);
	}
}

static void
assert_refused(parser *parse, const char *const *texts, size_t count)
{
	uint64_t value;

	for (size_t i = 0; i < count; i++)
		ck_assert_msg(!parse(texts[i], &value), "'%s' is taken", texts[i]);
}

static bool
parse_seconds(const char *text, uint64_t *value)
{
	int64_t seconds = 0;
	bool ok = parse_date(text, &seconds);

	*value = (uint64_t)seconds;
	return ok;
}

START_TEST(reads_numbers)
{
	assert_read(parse_number, numbers, COUNT_OF(numbers));
	assert_refused(parse_number, not_numbers, COUNT_OF(not_numbers));
}
END_TEST

START_TEST(reads_sizes)
{
	assert_read(parse_size, sizes, COUNT_OF(sizes));
	assert_refused(parse_size, not_sizes, COUNT_OF(not_sizes));
}
END_TEST

START_TEST(reads_dates_alike_in_any_time_zone)
{
	setenv("TZ", _i == 0 ? "UTC0" : "EST5EDT", 1);
	assert_read(parse_seconds, dates, COUNT_OF(dates));
	assert_refused(parse_seconds, not_dates, COUNT_OF(not_dates));
}
END_TEST

SUITE(cases)
{
	tcase_add_test(cases, reads_numbers);
	tcase_add_test(cases, reads_sizes);
	tcase_add_loop_test(cases, reads_dates_alike_in_any_time_zone, 0, 2);
}
