/*
 * After comments and one status line, a mapfile has a line for each block, in rising order:
 * position, size, and "+" if it was rescued.
 */
#include "base/memory.h"
#include "common/lines.h"

#include <ctype.h>
#include <errno.h>
#include <fsimg/rescue_map.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t"

struct mapfile {
	VECTOR(struct fsimg_range) unread;
	uint64_t end;         /* of the last block */
	uint64_t rescued_end; /* of the last that was rescued */
	size_t lines;         /* that are no comment */
};

static bool
add_unread_until(struct mapfile *map, uint64_t end, struct fsimg_error *err)
{
	struct fsimg_range range = {map->rescued_end, end - map->rescued_end};

	return vector_push(&map->unread, range, err);
}

static bool
is_mark(const char *word, const char *marks)
{
	return word != NULL && word[1] == '\0' && strchr(marks, word[0]) != NULL;
}

/* As in C, so a leading 0 means octal. */
static bool
parse_bytes(const char *word, uint64_t *bytes, struct fsimg_error *err)
{
	char *end;

	errno = 0;
	*bytes = strtoull(word, &end, 0);
	return (isdigit((unsigned char)*word) && *end == '\0' && errno == 0 &&
		   *bytes <= INT64_MAX) ||
	    fail(err, FSIMG_INVALID, "'%.40s' is not a number of bytes, such as 0x1000", word);
}

static bool
parse_line(struct mapfile *map, char *line, struct fsimg_error *err)
{
	line[strcspn(line, "#")] = '\0';

	char *rest, *first = strtok_r(line, BLANKS, &rest);

	if (first == NULL)
		return true;

	char *second = strtok_r(NULL, BLANKS, &rest), *mark = strtok_r(NULL, BLANKS, &rest);
	uint64_t position, size;

	if (map->lines++ == 0 && is_mark(second, "?*/-FGfg+"))
		return parse_bytes(first, &position, err);
	if (mark == NULL || strtok_r(NULL, BLANKS, &rest) != NULL)
		return fail(
		    err, FSIMG_INVALID, "expected POSITION SIZE STATUS, as in a ddrescue mapfile");
	if (!parse_bytes(first, &position, err) || !parse_bytes(second, &size, err))
		return false;
	if (!is_mark(mark, "?*/-+"))
		return fail(
		    err, FSIMG_INVALID, "the status '%.40s' is not one of + - / * and ?", mark);
	if (position < map->end)
		return fail(err, FSIMG_INVALID, "the block starts before the last one ends");
	map->end = position + size;
	if (*mark == '+') {
		if (!add_unread_until(map, position, err))
			return false;
		map->rescued_end = map->end;
	}
	return true;
}

static bool
parse(struct mapfile *map, char *text, struct fsimg_error *err)
{
	size_t number = 1;

	for (char *line; (line = next_line(&text)) != NULL; number++) {
		if (!parse_line(map, line, err))
			return fail_within(err, "line %zu", number);
	}
	return map->end > 0 || fail(err, FSIMG_INVALID, "the mapfile lists no blocks");
}

/* Reading stops at a NUL, so an image that is given by mistake is not read whole. */
static bool
load(struct mapfile *map, FILE *stream, struct fsimg_error *err)
{
	char *text = NULL;
	size_t capacity = 0;
	ssize_t length = getdelim(&text, &capacity, '\0', stream);
	bool ok;

	if (length > 0 && text[length - 1] == '\0')
		ok = fail(err, FSIMG_INVALID,
		    "it has a NUL byte; a ddrescue mapfile is text, in ASCII or UTF-8");
	else if (!feof(stream))
		ok = fail_errno(err, FSIMG_IO, "cannot read");
	else
		ok = parse(map, length > 0 ? text : (char[]){""}, err);
	free(text);
	return ok;
}

struct fsimg_range *
fsimg_rescue_map_read(const char *path, size_t *count, struct fsimg_error *err)
{
	FILE *stream = fopen(path, "re");
	struct mapfile map = {0};
	bool ok =
	    stream != NULL ? load(&map, stream, err) : fail_errno(err, FSIMG_IO, "cannot open");

	if (stream != NULL)
		fclose(stream);
	if (!ok || !add_unread_until(&map, UINT64_MAX, err)) {
		free(map.unread.items);
		return NULL;
	}
	*count = map.unread.count;
	return map.unread.items;
}
