/* The arguments of operations that are not paths. */
#include "common/values.h"
#include "base/error.h"
#include "edit/past.h"
#include "edit/script.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* 0 for a name that no flag has. */
static uint32_t
flag_named(const char *prefix, const char *name, size_t length)
{
	size_t skipped = strlen(prefix);

	for (uint32_t bit = 1; bit != 0; bit <<= 1) {
		const char *known = fsimg_flag_name(bit);

		if (known != NULL && strlen(known) == skipped + length &&
		    strncmp(known, prefix, skipped) == 0 &&
		    strncasecmp(known + skipped, name, length) == 0)
			return bit;
	}
	return 0;
}

/* Octal, or names. "no" clears a flag, but for nodump, which "dump" clears. */
static bool
parse_flags(const char *text, struct mode_bits *bits)
{
	if (text[strspn(text, "01234567")] == '\0') {
		unsigned long long number = strtoull(text, NULL, 8);

		*bits = (struct mode_bits){.clear = UINT32_MAX, .set = (uint32_t)number};
		return number <= UINT32_MAX;
	}
	for (size_t length; *(text += strspn(text, ", ")) != '\0'; text += length) {
		length = strcspn(text, ", ");

		uint32_t set = flag_named("", text, length),
			 clear = strncasecmp(text, "no", 2) == 0
		    ? flag_named("", text + 2, length - 2)
		    : flag_named("no", text, length);

		if ((set | clear) == 0)
			return false;
		bits->set = (bits->set & ~clear) | set;
		bits->clear |= clear;
	}
	return (bits->set | bits->clear) != 0;
}

static bool
parse_node(struct operation *operation, struct fsimg_error *err)
{
	static const char letters[] = "bcps";
	static const enum fsimg_type types[] = {
	    FSIMG_BLOCK_DEVICE, FSIMG_CHAR_DEVICE, FSIMG_FIFO, FSIMG_SOCKET};
	char *const *args = operation->args;
	const char *letter = args[1][1] == '\0' ? strchr(letters, args[1][0]) : NULL;

	if (letter == NULL)
		return fail(err, FSIMG_INVALID, "the type is b, c, p or s, not '%s'", args[1]);
	operation->type = types[letter - letters];
	if (operation->type == FSIMG_FIFO || operation->type == FSIMG_SOCKET)
		return operation->arg_count == 2 ||
		    fail(err, FSIMG_INVALID, "only a device has numbers");
	return (operation->arg_count == 4 && parse_number(args[2], &operation->major) &&
		   parse_number(args[3], &operation->minor)) ||
	    fail(err, FSIMG_INVALID, "a device needs a major and a minor number");
}

static bool
parse_attribute(struct operation *operation, struct fsimg_error *err)
{
	const char *text = operation->args[0];
	bool is_user = strncmp(text, "user.", strlen("user.")) == 0;

	if (!is_user && strncmp(text, "system.", strlen("system.")) != 0)
		return fail(err, FSIMG_INVALID, "'%s' is neither user.NAME nor system.NAME", text);
	operation->attribute = (struct fsimg_attribute){
	    .space = is_user ? FSIMG_USER : FSIMG_SYSTEM, .name = strchr(text, '.') + 1};
	if (operation->verb == VERB_SETATTR) {
		operation->attribute.value = operation->args[1];
		operation->attribute.value_bytes = strlen(operation->args[1]);
	}
	return true;
}

bool
parse_values(struct operation *operation, struct fsimg_error *err)
{
	const char *first = operation->args[0];

	switch (operation->verb) {
	case VERB_CHOWN:
		return strcmp(first, ":") != 0 ||
		    fail(err, FSIMG_INVALID, "':' names neither a user nor a group");
	case VERB_CHMOD:
		return parse_mode(first, &operation->bits) ||
		    fail(err, FSIMG_INVALID, "'%s' is not a mode such as 644 or go-w", first);
	case VERB_CHFLAGS:
		return parse_flags(first, &operation->bits) ||
		    fail(err, FSIMG_INVALID, "'%s' is not flags such as 0 or nodump,noschg", first);
	case VERB_RESTORE:
		return parse_past(first, &operation->past, err);
	case VERB_TRUNCATE:
		return (strpbrk(first, "+-") == NULL &&
			   parse_size(first, &operation->size_bytes)) ||
		    fail(err, FSIMG_INVALID, "'%s' is not a size such as 0 or 4m", first);
	case VERB_TOUCH:
		return !operation->has_time || parse_moment(first, &operation->time.sec) ||
		    fail(err, FSIMG_INVALID,
			"'%s' is not a date such as 2024-03-31T14:05:00 or @1711893900", first);
	case VERB_MKNOD:
		return parse_node(operation, err);
	case VERB_SETATTR:
	case VERB_RMATTR:
		return parse_attribute(operation, err);
	default:
		return true;
	}
}
