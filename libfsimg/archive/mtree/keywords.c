#include "archive/mtree/keywords.h"

#include "archive/metadata/flag_names.h"
#include "base/error.h"
#include "common/stat_text.h"
#include "common/values.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define NANOSECOND_DIGITS 9

/* The digests come first, under their own numbers. */
enum keyword {
	KEY_TYPE = FSIMG_DIGEST_KINDS,
	KEY_MODE,
	KEY_UID,
	KEY_GID,
	KEY_UNAME,
	KEY_GNAME,
	KEY_FLAGS,
	KEY_TIME,
	KEY_SIZE,
	KEY_NLINK,
	KEY_LINK,
	KEY_DEVICE,
	KEY_CONTENTS,
	KEY_OPTIONAL,
	KEY_IGNORE,
	KEY_NOCHANGE,
	KEY_CKSUM,
	KEY_UNUSED,
	KEY_COUNT
};

_Static_assert(KEY_COUNT == MTREE_KEYWORDS, "the header has the count");

static const struct {
	const char *spellings; /* each followed by a space */
	const char *expected;
	size_t hex_digits;
} keywords[KEY_COUNT] = {
    [FSIMG_DIGEST_MD5] = {"md5 md5digest ", "32 hex digits", 32},
    [FSIMG_DIGEST_RMD160] = {"rmd160 rmd160digest ripemd160digest ", "40 hex digits", 40},
    [FSIMG_DIGEST_SHA1] = {"sha1 sha1digest ", "40 hex digits", 40},
    [FSIMG_DIGEST_SHA256] = {"sha256 sha256digest ", "64 hex digits", 64},
    [FSIMG_DIGEST_SHA384] = {"sha384 sha384digest ", "96 hex digits", 96},
    [FSIMG_DIGEST_SHA512] = {"sha512 sha512digest ", "128 hex digits", 128},
    [KEY_TYPE] = {"type ", "file, dir, link, char, block, fifo or socket", 0},
    [KEY_MODE] = {"mode ", "an octal number, such as 0644", 0},
    [KEY_UID] = {"uid ", "a number", 0},
    [KEY_GID] = {"gid ", "a number", 0},
    [KEY_UNAME] = {"uname ", "a name", 0},
    [KEY_GNAME] = {"gname ", "a name", 0},
    [KEY_FLAGS] = {"flags ", "none, or names such as schg,nodump", 0},
    [KEY_TIME] = {"time ", "SECONDS or SECONDS.NANOSECONDS", 0},
    [KEY_SIZE] = {"size ", "a number", 0},
    [KEY_NLINK] = {"nlink ", "a number", 0},
    [KEY_LINK] = {"link ", "a path", 0},
    [KEY_DEVICE] = {"device ", "FORMAT,MAJOR,MINOR or a number", 0},
    [KEY_CONTENTS] = {"contents content ", "a path", 0},
    [KEY_OPTIONAL] = {"optional ", "no value", 0},
    [KEY_IGNORE] = {"ignore ", "no value", 0},
    [KEY_NOCHANGE] = {"nochange ", "no value", 0},
    [KEY_CKSUM] = {"cksum ", "a number", 0},
    [KEY_UNUSED] = {"tags inode resdevice ", "a value", 0},
};

bool
mtree_find_keyword(const char *name, size_t *keyword, struct fsimg_error *err)
{
	size_t length = strlen(name);

	for (*keyword = 0; *keyword < KEY_COUNT; ++*keyword) {
		for (const char *at = keywords[*keyword].spellings; *at != '\0';
		     at = strchr(at, ' ') + 1) {
			if (strncasecmp(at, name, length) == 0 && at[length] == ' ')
				return true;
		}
	}
	return fail(err, FSIMG_INVALID,
	    "there is no keyword '%s'; in a name, write a space as \\040", name);
}

static bool
parse_type(const char *value, enum fsimg_type *type)
{
	for (*type = FSIMG_FIFO; *type <= FSIMG_SOCKET; ++*type) {
		if (strcasecmp(type_name(*type), value) == 0)
			return strcmp(type_name(*type), type_name(FSIMG_UNKNOWN)) != 0;
	}
	return false;
}

static bool
parse_mode(const char *value, uint32_t *permissions)
{
	char *end;
	unsigned long mode = strtoul(value, &end, 8);

	*permissions = (uint32_t)mode;
	return isdigit((unsigned char)value[0]) && *end == '\0' && mode <= ALLPERMS;
}

/* What follows the point is a count of nanoseconds, not a fraction: mtree(8) did not pad it. */
static bool
parse_time(const char *value, struct fsimg_time *time)
{
	char *end;

	errno = 0;
	*time = (struct fsimg_time){strtoll(value, &end, 10), 0};
	if (end == value || errno != 0 || (*end != '.' && *end != '\0'))
		return false;
	if (*end++ == '\0')
		return true;

	size_t digits = strspn(end, "0123456789");

	time->nsec = strtoll(end, NULL, 10);
	return digits <= NANOSECOND_DIGITS && end[digits] == '\0';
}

/* A plain number is NetBSD's dev_t, whose major number lies amid the bits of the minor. */
static bool
parse_device(const char *value, struct fsimg_build_entry *file)
{
	const char *first = strchr(value, ','), *second = strrchr(value, ',');
	uint64_t packed;

	if (first == NULL) {
		if (!parse_number(value, &packed) || packed > UINT32_MAX)
			return false;
		file->major = (packed >> 8) & 0xfff;
		file->minor = ((packed >> 12) & 0xfff00) | (packed & 0xff);
		return true;
	}

	char *major = first < second ? strndup(first + 1, (size_t)(second - first - 1)) : NULL;
	bool ok = major != NULL && parse_number(major, &file->major) &&
	    parse_number(second + 1, &file->minor);

	free(major);
	return ok;
}

static bool
parse_metadata(struct fsimg_build_entry *file, size_t keyword, const char *value)
{
	switch (keyword) {
	case KEY_TYPE:
		return parse_type(value, &file->type);
	case KEY_MODE:
		file->given |= FSIMG_SET_PERMISSIONS;
		return parse_mode(value, &file->permissions);
	case KEY_UID:
		file->given |= FSIMG_SET_UID;
		return parse_number(value, &file->uid);
	case KEY_GID:
		file->given |= FSIMG_SET_GID;
		return parse_number(value, &file->gid);
	case KEY_FLAGS:
		file->given |= FSIMG_SET_FLAGS;
		return parse_flag_names(value, &file->flags);
	case KEY_TIME:
		file->given |= FSIMG_SET_MTIME;
		return parse_time(value, &file->mtime);
	case KEY_DEVICE:
		file->given |= FSIMG_SET_DEVICE;
		return parse_device(value, file);
	case KEY_LINK:
		file->symlink_target = value;
		return true;
	default:
		return keyword == KEY_UNUSED;
	}
}

static bool
parse_value(struct mtree_line *line, size_t keyword, const char *value)
{
	struct fsimg_mtree_keys *keys = &line->keys;

	if (keyword < FSIMG_DIGEST_KINDS) {
		size_t digits = strspn(value, "0123456789abcdefABCDEF");

		keys->digests[keyword] = value;
		return digits == keywords[keyword].hex_digits && value[digits] == '\0';
	}
	switch (keyword) {
	case KEY_UNAME:
		keys->uname = value;
		return *value != '\0';
	case KEY_GNAME:
		keys->gname = value;
		return *value != '\0';
	case KEY_CONTENTS:
		keys->contents = value;
		return *value != '\0';
	case KEY_SIZE:
		keys->has_size = true;
		return parse_number(value, &line->entry.file.size_bytes);
	case KEY_NLINK:
		return parse_number(value, &keys->nlink);
	case KEY_CKSUM:
		keys->has_cksum = true;
		return parse_number(value, &keys->cksum);
	default:
		return parse_metadata(&line->entry.file, keyword, value);
	}
}

bool
mtree_apply(struct mtree_line *line, size_t keyword, const char *value, struct fsimg_error *err)
{
	const char *name = keywords[keyword].spellings;

	line->keys.optional |= keyword == KEY_OPTIONAL;
	line->keys.ignore |= keyword == KEY_IGNORE;
	line->keys.nochange |= keyword == KEY_NOCHANGE;
	if (value != NULL ? parse_value(line, keyword, value)
			  : keyword >= KEY_OPTIONAL && keyword <= KEY_NOCHANGE)
		return true;
	return fail(err, FSIMG_INVALID, "%.*s= takes %s, not '%s'", (int)strcspn(name, " "), name,
	    keywords[keyword].expected, value != NULL ? value : "");
}

static unsigned
control(char letter)
{
	return letter == '?' ? 0x7f : (unsigned)letter & 0x1f;
}

/* Decodes what follows a backslash, and gives its length. A byte of 0 is a mistake. */
static size_t
decode_escape(const char *text, unsigned *byte)
{
	static const char letters[] = "abfnrstvE", meanings[] = "\a\b\f\n\r \t\v\033";
	const char *letter = text[0] == '\0' ? NULL : strchr(letters, text[0]);
	size_t digits = 0;

	for (*byte = 0; digits < 3 && text[digits] >= '0' && text[digits] <= '7'; digits++)
		*byte = *byte * 8 + (unsigned)(text[digits] - '0');
	if (digits > 0)
		return digits;
	if (text[0] == 'M' && (text[1] == '-' || text[1] == '^') && text[2] != '\0') {
		*byte = 0x80 | (text[1] == '^' ? control(text[2]) : (unsigned char)text[2]);
		return 3;
	}
	if (text[0] == '^' && text[1] != '\0') {
		*byte = control(text[1]);
		return 2;
	}
	if (letter != NULL)
		*byte = (unsigned char)meanings[letter - letters];
	else if (!isalnum((unsigned char)text[0]))
		*byte = (unsigned char)text[0];
	return 1;
}

bool
mtree_unescape(char *text, struct fsimg_error *err)
{
	char *out = text;

	while (*text != '\0') {
		unsigned byte = (unsigned char)*text++;
		size_t length = byte == '\\' ? decode_escape(text, &byte) : 0;

		if (byte == 0 || byte > UINT8_MAX)
			return fail(err, FSIMG_INVALID,
			    "'%.*s' cannot follow a backslash; write a backslash itself twice",
			    (int)length, text);
		*out++ = (char)byte;
		text += length;
	}
	*out = '\0';
	return true;
}
