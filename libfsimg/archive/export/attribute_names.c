#include "archive/export/attribute_names.h"

#include "archive/stream/ustar.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEYWORD "SCHILY.xattr."

enum { SIZE_AT = 124, SIZE_DIGITS = 11, CHECKSUM_AT = 148, CHECKSUM_DIGITS = 6, TYPE_AT = 156 };

static bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* BSD has two namespaces. Linux's other privileged ones keep their prefix in the name. */
struct attribute_text
archived_name(const struct fsimg_attribute *attribute)
{
	struct attribute_text name = attribute_name(attribute);

	if (attribute->space == FSIMG_SYSTEM &&
	    (starts_with(attribute->name, "security.") || starts_with(attribute->name, "trusted.")))
		snprintf(name.text, sizeof(name.text), "%s", attribute->name);
	return name;
}

bool
has_encoded_names(struct archive_entry *entry)
{
	const char *name;
	const void *value;
	size_t value_bytes;

	for (int left = archive_entry_xattr_reset(entry); left > 0; left--) {
		archive_entry_xattr_next(entry, &name, &value, &value_bytes);
		for (; *name != '\0'; name++) {
			if (*name <= ' ' || *name > '~' || *name == '%')
				return true;
		}
	}
	return false;
}

/* In place, up to the "=" that ends the name. Gives the bytes saved, which leave a gap there. */
static size_t
decode_name(char *name)
{
	char *to = name, *from = name;

	while (*from != '=') {
		bool stays = *from != '%' || starts_with(from, "%3D") ||
		    starts_with(from, "%253D") || starts_with(from, "%2525");

		if (stays)
			*to++ = *from;
		else
			*to++ = (char)strtoul((char[]){from[1], from[2], '\0'}, NULL, 16);
		from += stays ? 1 : 3;
	}
	return (size_t)(from - to);
}

/* A record is "LENGTH KEY=VALUE\n", and its length counts itself. Gives the end of the copy. */
static char *
move_record(char *to, char *key, const char *end)
{
	const char *value = strchr(key, '=');
	size_t key_bytes =
	    (size_t)(value - key) - (starts_with(key, KEYWORD) ? decode_name(key) : 0);
	size_t rest = 1 + key_bytes + (size_t)(end - value), digits = 1;
	char length[24];

	while ((size_t)snprintf(length, sizeof(length), "%zu ", digits + rest) != digits + 1)
		digits++;
	memcpy(to, length, digits + 1);
	to += digits + 1;
	memmove(to, key, key_bytes);
	memmove(to + key_bytes, value, (size_t)(end - value));
	return to + rest - 1;
}

/* Gives how much the sum of the field's bytes has grown, modulo its range. */
static unsigned long
put_octal(char *field, size_t digits, unsigned long value)
{
	unsigned long growth = 0;

	for (; digits-- > 0; value /= 8) {
		growth += '0' + value % 8 - (unsigned char)field[digits];
		field[digits] = (char)('0' + value % 8);
	}
	return growth;
}

size_t
restore_names(char *headers, size_t length)
{
	char *body = headers + TAR_BLOCK_BYTES, *to = body;

	if (length < PAX_HEADERS_BYTES || headers[TYPE_AT] != 'x')
		return length;

	size_t old_bytes = strtoul(headers + SIZE_AT, NULL, 8);
	const char *rest = body + old_bytes + tar_padding(old_bytes);

	for (char *record = body, *space, *end; record < body + old_bytes; record = end) {
		end = record + strtoul(record, &space, 10);
		to = move_record(to, space + 1, end);
	}

	size_t bytes = (size_t)(to - body), rest_bytes = (size_t)(headers + length - rest);

	put_octal(headers + CHECKSUM_AT, CHECKSUM_DIGITS,
	    strtoul(headers + CHECKSUM_AT, NULL, 8) +
		put_octal(headers + SIZE_AT, SIZE_DIGITS, bytes));
	memset(to, 0, tar_padding(bytes));
	to += tar_padding(bytes);
	memmove(to, rest, rest_bytes);
	return (size_t)(to - headers) + rest_bytes;
}
