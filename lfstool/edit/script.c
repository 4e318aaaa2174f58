#include "edit/script.h"

#include "base/error.h"
#include "cli/xalloc.h"
#include "common/lines.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

static const struct {
	const char *name, *flags, *usage;
	size_t least_args, most_args;
} verbs[VERB_COUNT] = {
    [VERB_PUT] = {"put", "", "HOSTFILE PATH", 2, 2},
    [VERB_UNTAR] = {"untar", "", "ARCHIVE DIR", 2, 2},
    [VERB_RM] = {"rm", "frR", "[-fr] PATH...", 1, SIZE_MAX},
    [VERB_MV] = {"mv", "f", "FROM TO", 2, 2},
    [VERB_MKDIR] = {"mkdir", "p", "[-p] PATH...", 1, SIZE_MAX},
    [VERB_LN] = {"ln", "fs", "[-fs] TARGET PATH", 2, 2},
    [VERB_CHMOD] = {"chmod", "R", "[-R] MODE PATH...", 2, SIZE_MAX},
    [VERB_CHOWN] = {"chown", "R", "[-R] USER[:GROUP] PATH...", 2, SIZE_MAX},
    [VERB_RESTORE] = {"restore", "", "STATE PATH...", 2, SIZE_MAX},
    [VERB_APPEND] = {"append", "", "HOSTFILE PATH", 2, 2},
    [VERB_TRUNCATE] = {"truncate", "", "SIZE PATH...", 2, SIZE_MAX},
    [VERB_TOUCH] = {"touch", "d", "[-d DATE] PATH...", 1, SIZE_MAX},
    [VERB_CHFLAGS] = {"chflags", "R", "[-R] FLAGS PATH...", 2, SIZE_MAX},
    [VERB_MKNOD] = {"mknod", "", "PATH b|c|p|s [MAJOR MINOR]", 2, 4},
    [VERB_SETATTR] = {"setattr", "", "NAME VALUE PATH...", 3, SIZE_MAX},
    [VERB_RMATTR] = {"rmattr", "", "NAME PATH...", 2, SIZE_MAX},
    [VERB_APPLY] = {"apply", "", "SPEC", 1, 1},
    [VERB_DROP_SNAPSHOTS] = {"drop-snapshots", "", "", 0, 0},
};

bool
operation_failure(const struct operation *operation, struct fsimg_error *err)
{
	if (operation->line == 0)
		return fail_within(err, "%s", verbs[operation->verb].name);
	return fail_within(
	    err, "line %" PRIu64 ": %s", operation->line, verbs[operation->verb].name);
}

static bool
take_flags(struct operation *operation, const char *letters)
{
	if (letters[strspn(letters, verbs[operation->verb].flags)] != '\0')
		return false;
	operation->recursive |= strpbrk(letters, "rR") != NULL;
	operation->force |= strchr(letters, 'f') != NULL;
	operation->symbolic |= strchr(letters, 's') != NULL;
	operation->parents |= strchr(letters, 'p') != NULL;
	operation->has_time |= strchr(letters, 'd') != NULL;
	return true;
}

static bool
take_words(struct operation *operation, char *const *words, size_t count, struct fsimg_error *err)
{
	const char *name = verbs[operation->verb].name, *usage = verbs[operation->verb].usage;
	bool flags_ended = false;

	for (size_t i = 0; i < count; i++) {
		bool is_flags = !flags_ended && words[i][0] == '-' && words[i][1] != '\0';
		bool may_be_mode = operation->verb == VERB_CHMOD && operation->arg_count == 0;
		bool may_be_empty = operation->verb == VERB_SETATTR && operation->arg_count == 1;

		if (is_flags && strcmp(words[i], "--") == 0)
			flags_ended = true;
		else if (is_flags && take_flags(operation, words[i] + 1))
			continue;
		else if (is_flags && !may_be_mode)
			return fail(err, FSIMG_INVALID, "there is no option %s; use '%s %s'",
			    words[i], name, usage);
		else if (words[i][0] == '\0' && !may_be_empty)
			return fail(err, FSIMG_INVALID, "an argument is empty");
		else
			operation->args[operation->arg_count++] = xstrdup(words[i]);
	}
	if (operation->arg_count < verbs[operation->verb].least_args + operation->has_time ||
	    operation->arg_count > verbs[operation->verb].most_args)
		return fail(err, FSIMG_INVALID, "wrong number of arguments; use '%s%s%s'", name,
		    *usage == '\0' ? "" : " ", usage);
	return parse_values(operation, err);
}

size_t
first_path(const struct operation *operation)
{
	return verbs[operation->verb].least_args + operation->has_time - 1;
}

bool
reads_from_host(const struct operation *operation)
{
	return operation->verb == VERB_PUT || operation->verb == VERB_UNTAR ||
	    operation->verb == VERB_APPEND || operation->verb == VERB_APPLY;
}

static bool
failure_on_line(uint64_t line, struct fsimg_error *err)
{
	return line != 0 && fail_within(err, "line %" PRIu64, line);
}

/* A no-break space, as pasted from a web page, cannot be seen in the message. */
static bool
is_ascii(const char *text)
{
	while (*text != '\0' && (unsigned char)*text < 0x80)
		text++;
	return *text == '\0';
}

bool
script_add(
    struct script *script, uint64_t line, char *const *words, size_t count, struct fsimg_error *err)
{
	unsigned verb = 0;

	while (verb < VERB_COUNT && strcasecmp(words[0], verbs[verb].name) != 0)
		verb++;
	if (verb == VERB_COUNT) {
		error_set(err, FSIMG_INVALID, "'%.80s' is not one of", words[0]);
		for (verb = 0; verb < VERB_COUNT; verb++)
			error_append(err, "%s %s", verb == 0 ? "" : ",", verbs[verb].name);
		if (!is_ascii(words[0]))
			error_append(err, "; it holds a character that is not ASCII");
		return failure_on_line(line, err);
	}
	script->operations = xgrow(script->operations, script->count, sizeof(*script->operations));

	struct operation *operation = &script->operations[script->count++];

	*operation =
	    (struct operation){.line = line, .verb = verb, .args = xcalloc(count, sizeof(char *))};
	return take_words(operation, words + 1, count - 1, err) ||
	    operation_failure(operation, err);
}

static bool
is_blank(char c)
{
	return c == ' ' || c == '\t';
}

/* Takes what follows a backslash: three octal digits, as `ls` shows a byte, or one character. */
static bool
take_escape(char **from, char *to, struct fsimg_error *err)
{
	const char *at = *from;
	bool octal = *at >= '0' && *at <= '3' && at[1] >= '0' && at[1] <= '7' && at[2] >= '0' &&
	    at[2] <= '7';

	if (*at == '\0')
		return fail(err, FSIMG_INVALID, "a line cannot end with a backslash");
	*to = (char)(octal ? (at[0] - '0') << 6 | (at[1] - '0') << 3 | (at[2] - '0') : *at);
	*from += octal ? 3 : 1;
	return *to != '\0' || fail(err, FSIMG_INVALID, "a name cannot hold a NUL");
}

/* Undoes the quoting of the word at `*from`, in place, and moves past it. */
static bool
take_word(char **from, struct fsimg_error *err)
{
	char *to = *from, quote = 0;

	while (**from != '\0' && (quote != 0 || !is_blank(**from))) {
		char c = *(*from)++;

		if (c == quote)
			quote = 0;
		else if (quote == 0 && (c == '\'' || c == '"'))
			quote = c;
		else if (c != '\\' || quote == '\'')
			*to++ = c;
		else if (!take_escape(from, to++, err))
			return false;
	}
	*from += **from != '\0';
	*to = '\0';
	return quote == 0 || fail(err, FSIMG_INVALID, "a %c is not closed", quote);
}

static bool
parse_line(struct script *script, uint64_t line, char *text, struct fsimg_error *err)
{
	char **words = NULL;
	size_t count = 0;
	bool ok = true;

	/* On any line, since a script may have been joined from several files. */
	text += mark_length(text, strlen(text));
	while (ok && *(text += strspn(text, " \t")) != '\0' && *text != '#') {
		words = xgrow(words, count, sizeof(*words));
		words[count++] = text;
		ok = take_word(&text, err) || failure_on_line(line, err);
	}
	ok = ok && (count == 0 || script_add(script, line, words, count, err));
	free(words);
	return ok;
}

bool
script_parse(struct script *script, const char *text, size_t length, struct fsimg_error *err)
{
	size_t at = 0;
	bool ok = true;

	for (uint64_t line = 1; ok && at < length; line++) {
		size_t end = at;

		while (end < length && text[end] != '\n' && text[end] != '\r' && text[end] != '\0')
			end++;
		if (end < length && text[end] == '\0') {
			error_set(err, FSIMG_INVALID, "a NUL byte: this is not text, or is UTF-16");
			return failure_on_line(line, err);
		}

		char *copy = xcheck(strndup(text + at, end - at));

		ok = parse_line(script, line, copy, err);
		free(copy);
		at = end + 1 + (end + 1 < length && text[end] == '\r' && text[end + 1] == '\n');
	}
	return ok;
}

void
script_free(struct script *script)
{
	for (size_t i = 0; i < script->count; i++) {
		for (size_t arg = 0; arg < script->operations[i].arg_count; arg++)
			free(script->operations[i].args[arg]);
		free(script->operations[i].args);
	}
	free(script->operations);
	*script = (struct script){0};
}
