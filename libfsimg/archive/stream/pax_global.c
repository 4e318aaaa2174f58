#include "archive/stream/pax_global.h"

#include "archive/stream/ustar.h"
#include "common/values.h"
#include "os/compat.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define NANOSECONDS 1000000000
#define XATTR_PREFIX "SCHILY.xattr."

static bool
starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static uint32_t
bit_of(const char *key)
{
	static const struct {
		const char *key;
		uint32_t bit;
	} bits[] = {{"uid", FSIMG_SET_UID}, {"gid", FSIMG_SET_GID}, {"mtime", FSIMG_SET_MTIME},
	    {"atime", FSIMG_SET_ATIME}, {"ctime", FSIMG_SET_CTIME}};

	for (size_t i = 0; i < sizeof(bits) / sizeof(bits[0]); i++) {
		if (strcmp(key, bits[i].key) == 0)
			return bits[i].bit;
	}
	return 0;
}

static bool
parse_time(const char *text, struct fsimg_time *time)
{
	char *end;

	errno = 0;
	*time = (struct fsimg_time){strtoll(text, &end, 10), 0};
	if (end == text || errno != 0 || time->sec == INT64_MIN)
		return false;
	end += *end == '.';
	for (int64_t unit = NANOSECONDS / 10; *end >= '0' && *end <= '9'; unit /= 10)
		time->nsec += (*end++ - '0') * unit;
	if (*text == '-' && time->nsec > 0)
		*time = (struct fsimg_time){time->sec - 1, NANOSECONDS - time->nsec};
	return *end == '\0';
}

static bool
parse_value(struct fsimg_build_entry *values, uint32_t bit, const char *text)
{
	if (bit == FSIMG_SET_UID || bit == FSIMG_SET_GID)
		return parse_number(text, bit == FSIMG_SET_UID ? &values->uid : &values->gid);
	if (bit == FSIMG_SET_MTIME)
		return parse_time(text, &values->mtime);
	return parse_time(text, bit == FSIMG_SET_ATIME ? &values->atime : &values->ctime);
}

/* An empty value takes a record back. */
static bool
take_global(struct pax_globals *globals, const char *key, const char *value, size_t value_bytes,
    struct fsimg_error *err)
{
	uint32_t bit = bit_of(key);

	if (starts_with(key, XATTR_PREFIX) &&
	    attribute_list_put_named(
		&globals->attributes, key + strlen(XATTR_PREFIX), value, value_bytes)) {
		*err = globals->attributes.failure;
		return err->code == FSIMG_OK;
	}
	globals->values.given &= ~bit;
	if (value_bytes == 0)
		return true;
	globals->values.given |= bit;
	if (bit != 0)
		return parse_value(&globals->values, bit, value) ||
		    fail(err, FSIMG_INVALID, "a global pax header has %s=%.40s", key, value);
	if (strcmp(key, "path") == 0 || strcmp(key, "linkpath") == 0 || strcmp(key, "size") == 0)
		return fail(
		    err, FSIMG_UNSUPPORTED, "a global pax header gives every member one %s", key);
	if (starts_with(key, "SCHILY.acl.") || starts_with(key, XATTR_PREFIX) ||
	    starts_with(key, "LIBARCHIVE.") || strcmp(key, "SCHILY.fflags") == 0)
		snprintf(globals->unapplied, sizeof(globals->unapplied), "%s", key);
	return true;
}

static void
take_own(struct pax_globals *globals, uint32_t bit, const char *value)
{
	globals->overridden |= bit;
	if (HOST_TIME_IS_NARROW && bit != 0 && parse_value(&globals->own, bit, value))
		globals->own.given |= bit;
}

static void
take_header_time(struct pax_globals *globals, const uint8_t *header)
{
	if (HOST_TIME_IS_NARROW &&
	    ((globals->overridden | globals->values.given) & FSIMG_SET_MTIME) == 0 &&
	    ustar_time(header, &globals->own.mtime))
		globals->own.given |= FSIMG_SET_MTIME;
}

/* Each is "LENGTH KEY=VALUE\n". libarchive is the judge of those that are not global. */
static bool
read_records(
    struct pax_globals *globals, char *text, size_t left, bool is_global, struct fsimg_error *err)
{
	for (size_t length; left > 0 && *text != '\0'; text += length, left -= length) {
		char *key;

		length = strtoul(text, &key, 10);

		bool is_framed = *key++ == ' ' && length <= left && length > (size_t)(key - text) &&
		    text[length - 1] == '\n';
		char *value = is_framed ? memchr(key, '=', (size_t)(text + length - key)) : NULL;

		if (value == NULL)
			return !is_global ||
			    fail(err, FSIMG_INVALID, "a global pax header is damaged");
		*value++ = text[length - 1] = '\0';
		if (!is_global)
			take_own(globals, bit_of(key), value);
		else if (!take_global(
			     globals, key, value, (size_t)(text + length - 1 - value), err))
			return false;
	}
	return true;
}

bool
pax_globals_read(
    struct pax_globals *globals, const uint8_t *headers, size_t length, struct fsimg_error *err)
{
	globals->overridden = globals->own.given = 0;
	for (uint64_t at = 0, size; at + TAR_BLOCK_BYTES <= length;
	     at += size + tar_padding(size)) {
		char type = ustar_peek(headers + at, &size);

		at += TAR_BLOCK_BYTES;
		globals->stored_bytes = at + size;
		if (type == '\0' || strchr("gxXAKLV", type) == NULL || size > length - at) {
			take_header_time(globals, headers + at - TAR_BLOCK_BYTES);
			break;
		}

		bool wants_own = HOST_TIME_IS_NARROW || globals->values.given != 0;

		if (type != 'g' && (!wants_own || (type != 'x' && type != 'X')))
			continue;

		char *text = copy_text((const char *)headers + at, (size_t)size, err);
		bool ok =
		    text != NULL && read_records(globals, text, (size_t)size, type == 'g', err);

		free(text);
		if (!ok)
			return false;
	}
	return true;
}

void
pax_globals_give_attributes(const struct pax_globals *globals, struct attribute_list *list)
{
	for (size_t i = 0; i < globals->attributes.count; i++)
		attribute_list_put(list, &globals->attributes.items[i]);
}

void
pax_values_apply(
    const struct fsimg_build_entry *values, uint32_t overridden, struct fsimg_build_entry *file)
{
	uint32_t bits = values->given & ~overridden;

	file->given |= bits;
	if ((bits & FSIMG_SET_UID) != 0)
		file->uid = values->uid;
	if ((bits & FSIMG_SET_GID) != 0)
		file->gid = values->gid;
	if ((bits & FSIMG_SET_MTIME) != 0)
		file->mtime = values->mtime;
	if ((bits & FSIMG_SET_ATIME) != 0)
		file->atime = values->atime;
	if ((bits & FSIMG_SET_CTIME) != 0)
		file->ctime = values->ctime;
}
