#include "output/escape.h"

#include "cli/xalloc.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>

/* These count as printable, yet reorder or break the text around them. */
static bool
moves_text(wchar_t c)
{
	return c == 0x61c || c == 0x200e || c == 0x200f || (c >= 0x2028 && c <= 0x202e) ||
	    (c >= 0x2066 && c <= 0x2069);
}

/* The length of the printable character at `bytes`, or 0. */
static size_t
printable_length(const char *bytes, size_t available)
{
	mbstate_t state = {0};
	wchar_t c;

	if (*bytes >= ' ' && *bytes <= '~')
		return 1;

	size_t length = mbrtowc(&c, bytes, available, &state);

	return length <= available && length > 0 && iswprint((wint_t)c) && !moves_text(c) ? length
											  : 0;
}

char *
escape(const char *bytes, size_t length)
{
	char *text = xcalloc(length + 1, sizeof("\\ooo") - 1), *to = text;

	for (size_t at = 0, step; at < length; at += step) {
		step = printable_length(bytes + at, length - at);
		if (step == 0) {
			to += snprintf(to, sizeof("\\ooo"), "\\%03o", (unsigned char)bytes[at]);
			step = 1;
			continue;
		}
		if (bytes[at] == '\\')
			*to++ = '\\';
		memcpy(to, bytes + at, step);
		to += step;
	}
	return text;
}

size_t
text_width(const char *text)
{
	size_t width = 0;

	while (*text != '\0') {
		mbstate_t state = {0};
		wchar_t c;
		size_t left = strnlen(text, MB_CUR_MAX);
		size_t length = (*text & 0x80) == 0 ? 0 : mbrtowc(&c, text, left, &state);
		bool wide = length > 0 && length <= left && wcwidth(c) >= 0;

		width += wide ? (size_t)wcwidth(c) : 1;
		text += wide ? length : 1;
	}
	return width;
}

void
print_name(const char *name)
{
	static int on_terminal = -1;

	if (on_terminal < 0)
		on_terminal = isatty(STDOUT_FILENO);

	char *text = on_terminal ? escape(name, strlen(name)) : NULL;

	fputs(text != NULL ? text : name, stdout);
	free(text);
}

bool
wants_colour(int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

	return isatty(fd) && (no_colour == NULL || *no_colour == '\0') && terminal != NULL &&
	    strcmp(terminal, "dumb") != 0;
}
