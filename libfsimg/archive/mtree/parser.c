#include "archive/mtree/parser.h"

#include "archive/mtree/keywords.h"
#include "base/error.h"
#include "base/memory.h"
#include "common/lines.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#define MAX_LINE_BYTES ((size_t)1 << 20)
#define MAX_DEPTH 4096 /* of nested names: the work grows as its square */
#define SPACE " \t\r"

struct mtree_parser {
	mtree_visitor *visit;
	void *context;
	uint64_t lines_ended, line_number; /* the second is where the current entry began */
	char *text;                        /* of the current entry, so far */
	size_t length;
	bool after_return;
	char *directory; /* where nested names are; "" at the top */
	size_t depth;
	struct {
		bool is_set;
		char *value;
	} defaults[MTREE_KEYWORDS];
};

static bool
starts_mtree(int first)
{
	return first == '#' || first == '.' || first == '/';
}

bool
mtree_recognises(const uint8_t *bytes, size_t length, bool *found, struct fsimg_error *err)
{
	/* The parser will say what is wrong with UTF-16. */
	if (memchr(bytes, '\0', length) != NULL) {
		*found =
		    length >= 4 && is_utf16(bytes, length) && starts_mtree(bytes[2] | bytes[3]);
		return true;
	}

	char *copy = copy_text((const char *)bytes, length, err);

	if (copy == NULL)
		return false;

	char *rest = copy, *line = next_line(&rest);

	*found = line != NULL && strncasecmp(line, "#mtree", strlen("#mtree")) == 0;

	while (line != NULL && (line[0] == '\0' || line[0] == '#'))
		line = next_line(&rest);
	*found |= line != NULL &&
	    (line[0] == '.' || strncasecmp(line, "/set", strlen("/set")) == 0 ||
		strcasestr(line, "type=") != NULL);
	free(copy);
	return true;
}

struct mtree_parser *
mtree_open(mtree_visitor *visit, void *context, struct fsimg_error *err)
{
	struct mtree_parser *parser = allocate(1, sizeof(*parser), err);

	if (parser == NULL)
		return NULL;
	*parser = (struct mtree_parser){visit, context, .line_number = 1,
	    .text = allocate(1, MAX_LINE_BYTES + 1, err), .directory = allocate(1, 1, err)};
	if (parser->text != NULL && parser->directory != NULL)
		return parser;
	mtree_close(parser);
	return NULL;
}

/* Takes the value, which may be NULL. */
static void
set_default(struct mtree_parser *parser, size_t keyword, bool is_set, char *value)
{
	free(parser->defaults[keyword].value);
	parser->defaults[keyword].is_set = is_set;
	parser->defaults[keyword].value = value;
}

static void
unset_all(struct mtree_parser *parser)
{
	for (size_t keyword = 0; keyword < MTREE_KEYWORDS; keyword++)
		set_default(parser, keyword, false, NULL);
}

void
mtree_close(struct mtree_parser *parser)
{
	if (parser == NULL)
		return;
	unset_all(parser);
	free(parser->directory);
	free(parser->text);
	free(parser);
}

/* NULL at the end of the line, or at a comment. */
static char *
next_word(char **rest)
{
	char *word = *rest + strspn(*rest, SPACE);

	if (*word == '\0' || *word == '#')
		return NULL;
	*rest = word + strcspn(word, SPACE);
	if (**rest != '\0')
		*(*rest)++ = '\0';
	return word;
}

static bool
parse_keywords(struct mtree_parser *parser, char *rest, struct mtree_line *line, bool as_defaults,
    struct fsimg_error *err)
{
	for (char *word; (word = next_word(&rest)) != NULL;) {
		char *value = strchr(word, '=');
		size_t keyword;

		if (value != NULL)
			*value++ = '\0';
		if (!mtree_find_keyword(word, &keyword, err) ||
		    (value != NULL && !mtree_unescape(value, err)) ||
		    !mtree_apply(line, keyword, value, err))
			return false;
		if (as_defaults && value != NULL &&
		    (value = copy_text(value, strlen(value), err)) == NULL)
			return false;
		if (as_defaults)
			set_default(parser, keyword, true, value);
	}
	return true;
}

static bool
parse_unset(struct mtree_parser *parser, char *rest, struct fsimg_error *err)
{
	size_t keyword;

	for (char *word; (word = next_word(&rest)) != NULL;) {
		if (strcasecmp(word, "all") == 0)
			unset_all(parser);
		else if (mtree_find_keyword(word, &keyword, err))
			set_default(parser, keyword, false, NULL);
		else
			return false;
	}
	return true;
}

/* A name with no slash is in the current directory, and becomes it if it is a directory. */
static bool
visit_nested(struct mtree_parser *parser, struct fsimg_source_entry *entry, struct fsimg_error *err)
{
	bool enters = entry->file.type == FSIMG_DIRECTORY && strcmp(entry->file.path, ".") != 0;

	if (enters && parser->depth == MAX_DEPTH)
		return fail(err, FSIMG_INVALID,
		    "it is nested more than %d deep; is a '..' missing?", MAX_DEPTH);

	char *path = format_text(err, "%s/%s", parser->directory, entry->file.path);

	if (path == NULL)
		return false;
	entry->file.path = path;

	bool ok = parser->visit(parser->context, entry, err);

	free(enters ? parser->directory : path);
	if (enters) {
		parser->directory = path;
		parser->depth++;
	}
	return ok;
}

static bool
parse_entry(struct mtree_parser *parser, char *name, char *rest, struct fsimg_error *err)
{
	struct mtree_line line = {
	    .entry = {.file.path = name, .keys = &line.keys}, .keys.line = parser->line_number};

	for (size_t keyword = 0; keyword < MTREE_KEYWORDS; keyword++) {
		if (parser->defaults[keyword].is_set &&
		    !mtree_apply(&line, keyword, parser->defaults[keyword].value, err))
			return false;
	}

	/* An owner on the line beats a default, also when one is a name and the other a number. */
	const struct mtree_line defaults = line;

	line.entry.file.given &= ~(uint32_t)(FSIMG_SET_UID | FSIMG_SET_GID);
	if (!mtree_unescape(name, err) || !parse_keywords(parser, rest, &line, false, err))
		return false;
	if (line.keys.uname == defaults.keys.uname)
		line.entry.file.given |= defaults.entry.file.given & FSIMG_SET_UID;
	if (line.keys.gname == defaults.keys.gname)
		line.entry.file.given |= defaults.entry.file.given & FSIMG_SET_GID;
	if (strchr(name, '/') == NULL)
		return visit_nested(parser, &line.entry, err);
	if (name[0] != '.' && name[0] != '/' && parser->directory[0] != '\0')
		return fail(err, FSIMG_INVALID,
		    "it is unclear whether '%s' is within '%s'; start every full path with ./",
		    name, parser->directory + 1);
	return parser->visit(parser->context, &line.entry, err);
}

static bool
parse_line(struct mtree_parser *parser, char *rest, struct fsimg_error *err)
{
	char *first = next_word(&rest);

	if (first == NULL)
		return true;
	if (strcasecmp(first, "/set") == 0)
		return parse_keywords(parser, rest, &(struct mtree_line){0}, true, err);
	if (strcasecmp(first, "/unset") == 0)
		return parse_unset(parser, rest, err);
	if (strcmp(first, "..") != 0)
		return parse_entry(parser, first, rest, err);

	char *slash = strrchr(parser->directory, '/');

	if (slash != NULL) {
		*slash = '\0';
		parser->depth--;
	}
	return true;
}

/* A backslash that is not itself escaped joins the next line to this one, except in a comment. */
static bool
continues(struct mtree_parser *parser)
{
	size_t backslashes = 0;

	while (parser->length > 0 && strchr(SPACE, parser->text[parser->length - 1]) != NULL)
		parser->length--;
	parser->text[parser->length] = '\0';
	while (
	    backslashes < parser->length && parser->text[parser->length - 1 - backslashes] == '\\')
		backslashes++;
	if (backslashes % 2 == 0 || parser->text[strspn(parser->text, SPACE)] == '#')
		return false;
	parser->text[parser->length - 1] = ' ';
	return true;
}

static bool
end_line(struct mtree_parser *parser, bool is_last, struct fsimg_error *err)
{
	/* Files that were joined have a mark at the start of each. */
	memset(parser->text, ' ', mark_length(parser->text, parser->length));
	parser->lines_ended++;
	if (continues(parser) && !is_last)
		return true;
	if (!parse_line(parser, parser->text, err))
		return false;
	parser->length = 0;
	parser->line_number = parser->lines_ended + 1;
	return true;
}

static bool
take_byte(struct mtree_parser *parser, char byte, struct fsimg_error *err)
{
	bool after_return = parser->after_return;

	parser->after_return = byte == '\r';
	if (byte == '\r' || byte == '\n')
		return (byte == '\n' && after_return) || end_line(parser, false, err);
	if (byte == '\0')
		return fail(err, FSIMG_INVALID,
		    "it has a NUL byte; an mtree file is text, in ASCII or UTF-8");
	if (parser->length == MAX_LINE_BYTES)
		return fail(err, FSIMG_INVALID, "it is longer than %zu bytes", MAX_LINE_BYTES);
	parser->text[parser->length++] = byte;
	return true;
}

bool
mtree_parse(struct mtree_parser *parser, const void *text, size_t length, struct fsimg_error *err)
{
	bool ok = length > 0 || end_line(parser, true, err);

	for (size_t i = 0; ok && i < length; i++)
		ok = take_byte(parser, ((const char *)text)[i], err);
	return ok || fail_within(err, "line %" PRIu64, parser->line_number);
}
