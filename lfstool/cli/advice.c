#include "cli/advice.h"

#include "cli/former.h"
#include "cli/image.h"
#include "cli/xalloc.h"
#include "output/escape.h"

#include <string.h>

#define PLAIN "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789%+,-./:@_"

static bool
needs_escapes(const char *text)
{
	char *shown = escape(text, strlen(text));
	bool differs = strcmp(shown, text) != 0;

	free(shown);
	return differs;
}

/* What escape() writes is just what a shell reads between $' and '. */
char *
shell_word(const char *text)
{
	const char *lead = *text == '-' ? "./" : "";

	if (*text != '\0' && text[strspn(text, PLAIN)] == '\0')
		return xformat("%s%s", lead, text);

	const char *opening = needs_escapes(text) ? "$'" : "'";
	char *word = xcalloc(strlen(text) + 1, sizeof("'\"'\"$'")),
	     *to = stpcpy(stpcpy(word, opening), lead);

	for (; *text != '\0'; text++) {
		if (*text == '\'')
			to = stpcpy(stpcpy(to, "'\"'\""), opening);
		else
			*to++ = *text;
	}
	*to = '\'';
	return word;
}

static bool
has_option(const struct command *command, const struct option_spec *spec)
{
	const struct option_spec *const *option = command->options;

	while (*option != NULL && *option != spec)
		option++;
	return *option != NULL;
}

/* Frees `line`. A flag has NULL for its value. */
static char *
add_option(char *line, const char *name, const char *value)
{
	char *word = value == NULL ? NULL : shell_word(value);
	char *longer =
	    word == NULL ? xformat("%s --%s", line, name) : xformat("%s --%s %s", line, name, word);

	free(word);
	free(line);
	return longer;
}

char *
advice_line(const struct invocation *inv, const char *path, const struct command *command,
    const char *before, const char *after)
{
	static const struct option_spec *const specs[] = {VOLUME_OPTIONS};
	char *words = shell_word(path);

	for (size_t i = 0; i < sizeof(specs) / sizeof(specs[0]); i++) {
		/* The next command must not replace this one's report. */
		if (specs[i] != &report_option && given(inv, specs[i]) &&
		    has_option(command, specs[i]))
			words = add_option(words, specs[i]->name, option_text(inv, specs[i]));
	}

	const char *former =
	    given(inv, &former_option) && has_option(command, &former_option) ? " --former" : "";
	char *line = xformat("lfstool %s%s%s %s%s", command->name, former, before, words, after);

	free(words);
	return line;
}
