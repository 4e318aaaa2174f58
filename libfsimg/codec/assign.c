#include "codec/assign.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define SPACE " \t\r\n"
#define SEPARATORS SPACE ","
#define MAX_WORD_BYTES 64

struct target {
	const struct field *field;
	struct place at;
	enum byte_order order;
};

/* Copies the next word, and steps over it. One that is too long to mean anything is cut. */
static bool
next_word(const char **text, char word[MAX_WORD_BYTES])
{
	*text += strspn(*text, SEPARATORS);

	size_t length = strcspn(*text, SEPARATORS);

	memset(word, 0, MAX_WORD_BYTES);
	if (length < MAX_WORD_BYTES)
		memcpy(word, *text, length);
	else
		memcpy(word, "...", sizeof("..."));
	*text += length;
	return length > 0;
}

static bool
parse_number(
    const struct target *target, const char *word, uint64_t *number, struct fsimg_error *err)
{
	bool negative = *word == '-', octal = target->field->kind == FSIMG_OCTAL;
	const char *digits = word + negative;
	bool hex = digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x';
	uint64_t most = UINT64_MAX >> (64 - 8 * target->at.width + target->at.is_signed);
	uint64_t least = target->at.is_signed ? most + 1 : 0;
	char *end;

	errno = 0;
	*number = strtoull(digits, &end, hex ? 16 : octal ? 8 : 10);
	if (!isdigit((unsigned char)*digits) || *end != '\0')
		return fail(err, FSIMG_INVALID, "'%s' is not %s", word,
		    octal                                   ? "an octal number"
			: target->field->kind == FSIMG_TIME ? "a date, or a number of seconds"
							    : "a number");
	if (errno != 0 || *number > (negative ? least : most))
		return fail(err, FSIMG_INVALID, "%s is not within %s%" PRIu64 " to %" PRIu64, word,
		    least > 0 ? "-" : "", least, most);
	*number = negative ? -*number : *number;
	return true;
}

static bool
parse_flag(const struct target *target, const char *word, uint64_t *bits, struct fsimg_error *err)
{
	const struct flag_name *names = target->field->flags;

	if (isdigit((unsigned char)*word))
		return parse_number(target, word, bits, err);
	for (const struct flag_name *flag = names; flag->name != NULL; flag++) {
		*bits = flag->bit;
		if (strcmp(flag->name, word) == 0)
			return *bits >> (8 * target->at.width - 1) <= 1 ||
			    fail(err, FSIMG_INVALID, "this layout has no room for '%s'", word);
	}
	error_set(err, FSIMG_INVALID, "there is no flag '%s'; there are", word);
	for (const struct flag_name *flag = names; flag->name != NULL; flag++)
		error_append(err, "%s %s", flag == names ? "" : ",", flag->name);
	return false;
}

/* A first word with a sign starts from the flags that are there. */
static bool
assign_flags(const struct target *target, const char *text, uint8_t *to, struct fsimg_error *err)
{
	bool amends = *text == '+' || *text == '-';
	uint64_t flags = amends ? get_unsigned(to, target->at.width, target->order) : 0, bits;

	for (char word[MAX_WORD_BYTES]; next_word(&text, word);) {
		if (!parse_flag(target, word + (*word == '+' || *word == '-'), &bits, err))
			return false;
		flags = *word == '-' ? flags & ~bits : flags | bits;
	}
	put_integer(to, target->at.width, target->order, flags);
	return true;
}

static bool
assign_numbers(const struct target *target, const char *text, size_t count, uint8_t *to,
    struct fsimg_error *err)
{
	size_t given = 0;
	uint64_t number;

	for (char word[MAX_WORD_BYTES]; next_word(&text, word); given++) {
		if (!parse_number(target, word, &number, err))
			return false;
		if (given < count)
			put_integer(
			    to + given * target->at.width, target->at.width, target->order, number);
	}
	return given == count ||
	    fail(err, FSIMG_INVALID, "it takes %zu number%s, and not %zu", count,
		count == 1 ? "" : "s", given);
}

static bool
assign_text(const struct target *target, const char *text, uint8_t *to, struct fsimg_error *err)
{
	size_t length = strlen(text);

	if (length >= target->at.width)
		return fail(err, FSIMG_INVALID, "it holds at most %d bytes", target->at.width - 1);
	if (strpbrk(text, "\r\n") != NULL)
		return fail(err, FSIMG_INVALID, "the text has a line ending in it");
	memset(to, 0, target->at.width);
	memcpy(to, text, length + 1);
	return true;
}

bool
field_assign(const struct field *field, struct encoding how, const struct assignment *assignment,
    uint8_t *raw, struct fsimg_error *err)
{
	const struct target target = {field, field->at[how.layout], how.order};
	const char *text = assignment->value + strspn(assignment->value, SPACE);
	size_t count = field_elements(field);
	uint8_t *to = raw + target.at.offset;
	char seconds_text[MAX_WORD_BYTES];
	int64_t seconds;

	if (assignment->element != EVERY_ELEMENT) {
		if (assignment->element >= count)
			return fail(err, FSIMG_INVALID, "its last index is %zu", count - 1);
		to += assignment->element * target.at.width;
		count = 1;
	}
	if (field->kind == FSIMG_TEXT)
		return assign_text(&target, assignment->value, to, err);
	if (*text == '\0')
		return fail(err, FSIMG_INVALID, "it needs a value");
	if (field->flags != NULL)
		return assign_flags(&target, text, to, err);
	if (field->kind == FSIMG_TIME && assignment->parse_time != NULL &&
	    assignment->parse_time(text, &seconds)) {
		snprintf(seconds_text, sizeof(seconds_text), "%" PRId64, seconds);
		text = seconds_text;
	}
	return assign_numbers(&target, text, count, to, err);
}
