/* Numbers, sizes and dates as people type them. Space around one is allowed. */
#ifndef COMMON_VALUES_H
#define COMMON_VALUES_H

#include <stdbool.h>
#include <stdint.h>

/* Decimal, or hexadecimal after 0x. */
bool parse_number(const char *text, uint64_t *number);

/* A number below 100, with or without "%". */
bool parse_percent(const char *text, uint32_t *percent);

/* A number, perhaps with a fraction, and k, m, g or t, with or without "iB" or "B": all of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

/*
 * YYYY-MM-DD, then perhaps HH:MM or HH:MM:SS after a T or a space, and Z, UTC, GMT or an offset
 * such as +01:00; or @SECONDS. Times are in UTC unless they say otherwise, as all that we print
 * are. What is left out counts as the end of that day or minute. A fraction of a second is dropped.
 */
bool parse_date(const char *text, int64_t *seconds);

/* The same, with the start of that day or minute. */
bool parse_moment(const char *text, int64_t *seconds);

#endif
