#include "common/values.h"

#include "common/lines.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define DIGITS "0123456789"
#define NO_BREAK_SPACE "\xc2\xa0"
#define LEAP_SECOND 60

/* With what comes unseen when a value is pasted, or read from a file. */
static const char *
skip_space(const char *text)
{
	for (const char *start = NULL; text != start;) {
		start = text;
		text += strspn(text, " \t\r\n");
		text += mark_length(text, strlen(text));
		if (strncmp(text, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0)
			text += strlen(NO_BREAK_SPACE);
	}
	return text;
}

static bool
at_end(const char *text)
{
	return *skip_space(text) == '\0';
}

/* Steps over a word, in either case, if it comes next. */
static bool
take(const char **text, const char *word)
{
	bool found = strncasecmp(*text, word, strlen(word)) == 0;

	if (found)
		*text += strlen(word);
	return found;
}

static bool
take_number(const char **text, uint64_t *number)
{
	char *end;

	*text = skip_space(*text);
	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, strncasecmp(*text, "0x", 2) == 0 ? 16 : 10);
	*text = end;
	return errno == 0;
}

bool
parse_percent(const char *text, uint32_t *percent)
{
	uint64_t number = 0;
	bool ok = take_number(&text, &number) && number < 100;

	text = skip_space(text);
	take(&text, "%");
	*percent = (uint32_t)number;
	return ok && at_end(text);
}

bool
parse_number(const char *text, uint64_t *number)
{
	return take_number(&text, number) && at_end(text);
}

bool
parse_size(const char *text, uint64_t *bytes)
{
	static const char *const prefixes[] = {"k", "m", "g", "t"};
	uint64_t whole, unit = 1;
	double fraction = 0, place = 1;

	if (!take_number(&text, &whole))
		return false;
	for (bool point = take(&text, "."); point && isdigit((unsigned char)*text); text++) {
		place /= 10;
		fraction += (*text - '0') * place;
	}
	text = skip_space(text);
	for (size_t i = 0; unit == 1 && i < sizeof(prefixes) / sizeof(prefixes[0]); i++) {
		if (take(&text, prefixes[i]))
			unit <<= 10 * (i + 1);
	}
	if (unit == 1 || !take(&text, "ib"))
		take(&text, "b");
	if (!at_end(text) || whole > INT64_MAX / unit || (unit == 1 && place < 1))
		return false;
	*bytes = whole * unit + (uint64_t)(fraction * (double)unit);
	return *bytes <= INT64_MAX;
}

static bool
take_time(const char **text, const char *format, struct tm *tm)
{
	struct tm parsed = *tm;
	const char *end = strptime(*text, format, &parsed);

	if (end != NULL) {
		*text = end;
		*tm = parsed;
	}
	return end != NULL;
}

/* Of a month's first day, since 1970. timegm would stop at 2038 on some hosts. */
static int64_t
days_before(int64_t year, int month)
{
	/* Years that start in March end with their leap day. 400 are added to keep them positive.
	 */
	int64_t years = year + 400 - (month < 2), months = (month + 10) % 12;

	return years * 365 + years / 4 - years / 100 + years / 400 + (153 * months + 2) / 5 -
	    865565;
}

/* `tm` has what the text may leave out. */
static bool
parse_date_over(struct tm tm, const char *text, int64_t *seconds)
{
	struct tm zone = {0};
	uint64_t number;

	text = skip_space(text);
	if (take(&text, "@")) {
		if (!parse_number(text, &number) || number > INT64_MAX)
			return false;
		*seconds = (int64_t)number;
		return true;
	}
	if (strspn(text, DIGITS) != 4 || !take_time(&text, "%Y-%m-%d", &tm))
		return false;
	take(&text, "t");
	if (take_time(&text, " %H:%M", &tm) && take_time(&text, ":%S", &tm) && take(&text, "."))
		text += strspn(text, DIGITS);
	if (tm.tm_sec > LEAP_SECOND)
		return false;
	tm.tm_sec -= tm.tm_sec == LEAP_SECOND;
	text = skip_space(text);
	if (!take(&text, "z") && !take(&text, "utc") && !take(&text, "gmt"))
		take_time(&text, "%z", &zone);

	int64_t year = 1900 + tm.tm_year, day = days_before(year, tm.tm_mon) + tm.tm_mday - 1;

	*seconds = ((day * 24 + tm.tm_hour) * 60 + tm.tm_min) * 60 + tm.tm_sec - zone.tm_gmtoff;
	return at_end(text) && day < days_before(year, tm.tm_mon + 1);
}

bool
parse_date(const char *text, int64_t *seconds)
{
	return parse_date_over(
	    (struct tm){.tm_hour = 23, .tm_min = 59, .tm_sec = 59}, text, seconds);
}

bool
parse_moment(const char *text, int64_t *seconds)
{
	return parse_date_over((struct tm){0}, text, seconds);
}
