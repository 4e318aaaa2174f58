/* Text as editors save it: a line ends in LF, CRLF or CR, and may start with a byte order mark. */
#ifndef COMMON_LINES_H
#define COMMON_LINES_H

#include <stdbool.h>
#include <stddef.h>

/* Of UTF-8's byte order mark, if the text starts with one; else 0. */
size_t mark_length(const void *text, size_t length);

/* Going by its byte order mark. */
bool is_utf16(const void *text, size_t length);

/*
 * Cuts the next line off `*text`, in place, and gives it without its mark and the blanks around
 * it. NULL at the end. Files that were joined have a mark at the start of each.
 */
char *next_line(char **text);

#endif
