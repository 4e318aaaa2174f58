#include "common/lines.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t"

size_t
mark_length(const void *text, size_t length)
{
	size_t mark = strlen(BYTE_ORDER_MARK);

	return length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0;
}

bool
is_utf16(const void *text, size_t length)
{
	return length >= 2 &&
	    (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0);
}

char *
next_line(char **text)
{
	char *line = *text, *end = line + strcspn(line, "\r\n");

	if (*line == '\0')
		return NULL;
	*text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
	line += mark_length(line, (size_t)(end - line));
	while (end > line && strchr(BLANKS, end[-1]) != NULL)
		end--;
	*end = '\0';
	return line + strspn(line, BLANKS);
}
