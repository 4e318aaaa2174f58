/* Names from an image are any bytes. These keep them from acting on a terminal. */
#ifndef OUTPUT_ESCAPE_H
#define OUTPUT_ESCAPE_H

#include "common/utf8.h"

#include <stdbool.h>
#include <stddef.h>

/* Turns a backslash, and what the locale cannot print, into \\ and \ooo. The caller frees it. */
char *escape(const char *bytes, size_t length);

/* The columns that escaped text takes. */
size_t text_width(const char *text);

/* To standard output: escaped on a terminal, and as it is for another program. */
void print_name(const char *name);

/* Whether to use colour on this descriptor: a capable terminal, and no NO_COLOR. */
bool wants_colour(int fd);

#endif
