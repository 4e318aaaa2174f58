#include "output/format.h"

#include "cli/xalloc.h"
#include "os/compat.h"
#include "output/escape.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define SHORTEST_RANGE 3 /* 4 5 6 is written 4..6 */

struct short_text
format_size(uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
	struct short_text size;
	unsigned shift = 0;

	while (shift < 60 && bytes >> shift >= 1024)
		shift += 10;
	if (bytes >> shift << shift == bytes)
		snprintf(size.text, sizeof(size.text), "%" PRIu64 " %s", bytes >> shift,
		    units[shift / 10]);
	else
		snprintf(size.text, sizeof(size.text), "%.1f %s",
		    (double)bytes / (double)(UINT64_C(1) << shift), units[shift / 10]);
	return size;
}

struct short_text
format_time(int64_t seconds)
{
	struct short_text when;
	time_t time = (time_t)seconds;
	struct tm tm;

	if (!host_time_fits(seconds) || gmtime_r(&time, &tm) == NULL ||
	    strftime(when.text, sizeof(when.text), "%Y-%m-%d %H:%M:%S", &tm) == 0)
		snprintf(when.text, sizeof(when.text), "@%" PRId64, seconds);
	return when;
}

static struct short_text
format_number(enum fsimg_kind kind, uint64_t number)
{
	struct short_text out;

	switch (kind) {
	case FSIMG_BYTES:
		return format_size(number);
	case FSIMG_TIME:
		return number == 0 ? (struct short_text){"-"} : format_time((int64_t)number);
	case FSIMG_BOOL:
		return number != 0 ? (struct short_text){"yes"} : (struct short_text){"no"};
	case FSIMG_SIGNED:
		snprintf(out.text, sizeof(out.text), "%" PRId64, (int64_t)number);
		break;
	case FSIMG_HEX:
	case FSIMG_FLAGS:
		snprintf(out.text, sizeof(out.text), "%#" PRIx64, number);
		break;
	case FSIMG_OCTAL:
		snprintf(out.text, sizeof(out.text), "%#" PRIo64, number);
		break;
	default:
		snprintf(out.text, sizeof(out.text), "%" PRIu64, number);
	}
	return out;
}

/* How many numbers from `start` on rise by one. */
static size_t
run_length(const struct fsimg_value *value, size_t start)
{
	size_t length = 1;

	while (start + length < value->length &&
	    value->numbers[start + length] == value->numbers[start] + length)
		length++;
	return length;
}

static char *
format_array(const struct fsimg_value *value)
{
	char *text = xcalloc(value->length + 1, sizeof(struct short_text)), *to = text;

	for (size_t i = 0; i < value->length; i++) {
		size_t run = run_length(value, i);

		to += snprintf(to, sizeof(struct short_text) + 1, "%s%s", i > 0 ? " " : "",
		    format_number(value->kind, value->numbers[i]).text);
		if (run >= SHORTEST_RANGE) {
			i += run - 1;
			to += snprintf(to, sizeof(struct short_text) + 2, "..%s",
			    format_number(value->kind, value->numbers[i]).text);
		}
	}
	return text;
}

char *
format_value(const struct fsimg_value *value)
{
	if (value->numbers != NULL)
		return format_array(value);
	if (value->kind == FSIMG_TEXT)
		return escape(value->text, value->length);
	if (value->kind == FSIMG_REAL)
		return xformat("%.2f", value->real);
	if (value->kind == FSIMG_FLAGS && value->length > 0)
		return xformat("%#" PRIx64 " %s", value->number, value->text);
	return xstrdup(format_number(value->kind, value->number).text);
}

char *
format_heading(const char *name, const struct fsimg_value *first)
{
	bool is_place = strcmp(first->name, "addr") == 0;

	if (!value_is_number(first) ||
	    !(is_place || strcmp(first->name, "ino") == 0 || strcmp(first->name, name) == 0))
		return NULL;
	return xformat(
	    "%s%s %s", name, is_place ? " at" : "", format_number(first->kind, first->number).text);
}
