/* Telling UTF-8 from other bytes, in any locale. */
#ifndef COMMON_UTF8_H
#define COMMON_UTF8_H

#include <stddef.h>

/* The length of the well-formed UTF-8 character at `bytes`, or 0. */
static inline size_t
utf8_length(const char *bytes, size_t available)
{
	static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
	unsigned first = (unsigned char)*bytes;

	if (first < 0x80)
		return 1;

	size_t length = first >= 0xf0 ? 4 : 2 + (first >= 0xe0);
	unsigned c = first & 0x7fU >> length;

	if (first < 0xc0 || first > 0xf4 || length > available)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		c = c << 6 | (bytes[i] & 0x3f);
	}
	return c >= least[length] && c <= 0x10ffff && (c < 0xd800 || c > 0xdfff) ? length : 0;
}

#endif
