/*
 * After comments and one status line, a mapfile has a line for each block, in rising order:
 * position, size, and "+" if it was rescued.
 */
#include "archive/rescue_map.h"

#include "cli/fail.h"
#include "cli/xalloc.h"
#include "common/lines.h"
#include "output/message.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t"

struct map {
	struct fsimg_range *unread;
	size_t count;
	uint64_t end;         /* of the last block */
	uint64_t rescued_end; /* of the last that was rescued */
	size_t lines;         /* that are no comment */
};

static void
add_unread_until(struct map *map, uint64_t end)
{
	map->unread = xgrow(map->unread, map->count, sizeof(*map->unread));
	map->unread[map->count++] = (struct fsimg_range){map->rescued_end, end - map->rescued_end};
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
	    failure(err, FSIMG_INVALID, "'%.40s' is not a number of bytes, such as 0x1000", word);
}

static bool
parse_line(struct map *map, char *line, struct fsimg_error *err)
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
		return failure(
		    err, FSIMG_INVALID, "expected POSITION SIZE STATUS, as in a ddrescue mapfile");
	if (!parse_bytes(first, &position, err) || !parse_bytes(second, &size, err))
		return false;
	if (!is_mark(mark, "?*/-+"))
		return failure(
		    err, FSIMG_INVALID, "the status '%.40s' is not one of + - / * and ?", mark);
	if (position < map->end)
		return failure(err, FSIMG_INVALID, "the block starts before the last one ends");
	map->end = position + size;
	if (*mark == '+') {
		add_unread_until(map, position);
		map->rescued_end = map->end;
	}
	return true;
}

static bool
parse(struct map *map, char *text, struct fsimg_error *err)
{
	size_t number = 1;

	for (char *line; (line = next_line(&text)) != NULL; number++) {
		if (!parse_line(map, line, err))
			return failure_within(err, "line %zu", number);
	}
	return map->end > 0 || failure(err, FSIMG_INVALID, "the mapfile lists no blocks");
}

/* Reading stops at a NUL, so an image that is given by mistake is not read whole. */
static bool
load(struct map *map, FILE *stream, struct fsimg_error *err)
{
	char *text = NULL;
	size_t capacity = 0;
	ssize_t length = getdelim(&text, &capacity, '\0', stream);
	bool ok;

	if (length > 0 && text[length - 1] == '\0')
		ok = failure(err, FSIMG_INVALID,
		    "it has a NUL byte; a ddrescue mapfile is text, in ASCII or UTF-8");
	else if (!feof(stream))
		ok = failure_errno(err, "cannot read");
	else
		ok = parse(map, length > 0 ? text : (char[]){""}, err);
	free(text);
	return ok;
}

struct fsimg_range *
rescue_map_read(const char *path, size_t *count)
{
	FILE *stream = fopen(path, "r");
	struct map map = {0};
	struct fsimg_error err;
	bool ok = stream != NULL ? load(&map, stream, &err) : failure_errno(&err, "cannot open");

	if (stream != NULL)
		fclose(stream);
	if (!ok) {
		say("%s: %s", path, err.message);
		free(map.unread);
		return NULL;
	}
	add_unread_until(&map, UINT64_MAX);
	*count = map.count;
	return map.unread;
}
