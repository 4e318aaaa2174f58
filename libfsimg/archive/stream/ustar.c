#include "archive/stream/ustar.h"

#include <string.h>

#define PERMISSION_BITS 07777
#define NANOSECOND_DIGITS 9

/* From these on, a value needs a pax record of its own. */
#define ID_LIMIT (UINT32_C(1) << 18)
#define SIZE_LIMIT (UINT64_C(1) << 33)
#define TIME_LIMIT INT32_MAX

struct header {
	char name[100];
	char mode[8], uid[8], gid[8];
	char size[12], mtime[12];
	char checksum[8];
	char type;
	char link[100];
	char magic[8];
	char user[32], group[32];
	char major[8], minor[8];
	char prefix[155]; /* GNU keeps further times and a map of holes here */
	char unused[12];
};

_Static_assert(sizeof(struct header) == TAR_BLOCK_BYTES, "a header is one block");

enum { TYPE_REGULAR = '0', TYPE_DIRECTORY = '5', TYPE_PAX = 'x' };

static const char posix_magic[8] = {'u', 's', 't', 'a', 'r', '\0', '0', '0'};
static const char gnu_magic[8] = "ustar  ";
static const char pax_folder[] = "PaxHeader/";

/* Returns the end. */
static char *
append(char *to, const char *text, size_t length)
{
	return (char *)memcpy(to, text, length) + length;
}

/* The checksum's own field counts as spaces. */
static unsigned
checksum_of(const struct header *header)
{
	const uint8_t *bytes = (const uint8_t *)header;
	unsigned sum = 0;

	for (size_t i = 0; i < sizeof(*header); i++)
		sum += bytes[i];
	for (size_t i = 0; i < sizeof(header->checksum); i++)
		sum = sum + ' ' - (uint8_t)header->checksum[i];
	return sum;
}

/* Digits from the start of the field, and after them only spaces and NULs. */
static bool
get_octal(const char *field, size_t width, uint64_t *value)
{
	uint64_t number = 0;
	size_t at = 0;

	for (; at < width && field[at] >= '0' && field[at] <= '7'; at++)
		number = number * 8 + (uint64_t)(field[at] - '0');
	*value = number;

	bool is_sound = at > 0;

	for (; at < width; at++)
		is_sound &= field[at] == ' ' || field[at] == '\0';
	return is_sound;
}

#define GET_OCTAL(field, value) get_octal((field), sizeof(field), (value))

static bool
has_plain_magic(const struct header *header)
{
	static const char nothing[sizeof(header->prefix)];

	return memcmp(header->magic, posix_magic, sizeof(posix_magic)) == 0 ||
	    (memcmp(header->magic, gnu_magic, sizeof(gnu_magic)) == 0 &&
		memcmp(header->prefix, nothing, sizeof(nothing)) == 0);
}

/* Returns its last character. */
static char
get_path(const struct header *header, struct ustar_path *path)
{
	size_t prefix = strnlen(header->prefix, sizeof(header->prefix));
	size_t name = strnlen(header->name, sizeof(header->name));
	char *end = append(path->text, header->prefix, prefix);

	if (prefix > 0 && end[-1] != '/')
		*end++ = '/';
	end = append(end, header->name, name);
	*end = '\0';
	return end[-1];
}

bool
ustar_decode(const uint8_t *block, struct fsimg_build_entry *file, struct ustar_path *path)
{
	const struct header *header = (const struct header *)block;
	bool is_directory = header->type == TYPE_DIRECTORY;
	uint64_t checksum, mode, mtime;

	if ((!is_directory && header->type != TYPE_REGULAR) || header->name[0] == '\0' ||
	    !has_plain_magic(header) || !GET_OCTAL(header->checksum, &checksum) ||
	    checksum != checksum_of(header))
		return false;
	*file = (struct fsimg_build_entry){.path = path->text,
	    .type = is_directory ? FSIMG_DIRECTORY : FSIMG_REGULAR,
	    .given = FSIMG_SET_PERMISSIONS | FSIMG_SET_UID | FSIMG_SET_GID | FSIMG_SET_MTIME};
	if (!GET_OCTAL(header->mode, &mode) || !GET_OCTAL(header->mtime, &mtime) ||
	    !GET_OCTAL(header->uid, &file->uid) || !GET_OCTAL(header->gid, &file->gid) ||
	    !GET_OCTAL(header->size, &file->size_bytes) || mode > UINT16_MAX)
		return false;
	file->permissions = mode & PERMISSION_BITS;
	file->mtime.sec = (int64_t)mtime;

	/* Old archives mark a directory by a slash alone. */
	bool ends_in_slash = get_path(header, path) == '/';

	return is_directory ? file->size_bytes == 0 : !ends_in_slash;
}

char
ustar_peek(const uint8_t *block, uint64_t *size_bytes)
{
	const struct header *header = (const struct header *)block;
	size_t blanks = 0;

	while (blanks < sizeof(header->size) && header->size[blanks] == ' ')
		blanks++;
	if (!get_octal(header->size + blanks, sizeof(header->size) - blanks, size_bytes))
		*size_bytes = 0;
	return header->type;
}

bool
ustar_time(const uint8_t *block, struct fsimg_time *time)
{
	uint64_t seconds;
	bool is_octal = GET_OCTAL(((const struct header *)block)->mtime, &seconds);

	*time = (struct fsimg_time){(int64_t)seconds, 0};
	return is_octal;
}

/* With leading zeros, and then a space. */
static void
put_octal(char *field, size_t digits, uint64_t value)
{
	field[digits] = ' ';
	for (; digits > 0; value /= 8)
		field[--digits] = (char)('0' + value % 8);
}

/* With leading zeros, to make up `least` digits. Returns the end. */
static char *
put_decimal(char *to, size_t least, uint64_t value)
{
	char digits[sizeof("18446744073709551615")], *end = digits + sizeof(digits), *start = end;

	for (; value > 0 || (size_t)(end - start) < least; value /= 10)
		*--start = (char)('0' + value % 10);
	return append(to, start, (size_t)(end - start));
}

/* "30 atime=1700000000.123456789\n". The length counts itself, and has two digits for any time. */
static char *
put_time_record(char *record, const char *keyword, struct fsimg_time time)
{
	char *end = put_decimal(stpcpy(record + 2, keyword), 1, (uint64_t)time.sec);

	if (time.nsec != 0) {
		*end++ = '.';
		end = put_decimal(end, NANOSECOND_DIGITS, (uint64_t)time.nsec);
		while (end[-1] == '0')
			*--end = '\0';
	}
	*end++ = '\n';
	put_decimal(record, 2, (uint64_t)(end - record));
	return end;
}

/* Fills in all but the name. */
static void
complete(struct header *header, char type, uint32_t mode, uint64_t size_bytes,
    const struct fsimg_stat *stat)
{
	put_octal(header->mode, 6, mode);
	put_octal(header->uid, 6, stat->uid);
	put_octal(header->gid, 6, stat->gid);
	put_octal(header->size, 11, size_bytes);
	put_octal(header->mtime, 11, (uint64_t)stat->mtime.sec);
	put_octal(header->major, 6, 0);
	put_octal(header->minor, 6, 0);
	header->type = type;
	memcpy(header->magic, posix_magic, sizeof(posix_magic));
	put_octal(header->checksum, 6, checksum_of(header));
	memcpy(header->checksum + 6, "\0 ", 2);
}

static bool
is_plain_time(struct fsimg_time time)
{
	return time.sec > 0 && time.sec < TIME_LIMIT && time.nsec >= 0 && time.nsec < 1000000000;
}

static bool
is_plain_file(const struct fsimg_stat *stat)
{
	return (stat->type == FSIMG_REGULAR || stat->type == FSIMG_DIRECTORY) && stat->flags == 0 &&
	    stat->attribute_bytes == 0 && stat->uid < ID_LIMIT && stat->gid < ID_LIMIT &&
	    stat->size_bytes < SIZE_LIMIT && is_plain_time(stat->mtime) &&
	    is_plain_time(stat->atime) && is_plain_time(stat->ctime);
}

/* ASCII, and short enough for the pax header's name to be made from it. */
static bool
is_plain_name(const char *name, size_t length, size_t room)
{
	uint8_t bits = 0;

	for (size_t i = 0; i < length; i++)
		bits |= (uint8_t)name[i];
	return bits < 0x80 && length > 0 && length + sizeof(pax_folder) + 2 <= room &&
	    name[length - 1] != '/' && name[length - 1] != '.';
}

bool
pax_encode(const char *name, const struct fsimg_stat *stat, uint8_t *headers)
{
	struct header *pax = (struct header *)headers, *own = pax + 2;
	char *records = (char *)(pax + 1), *end = records;
	size_t length = strlen(name);

	if (!is_plain_file(stat) || !is_plain_name(name, length, sizeof(pax->name)))
		return false;
	memset(headers, 0, PAX_HEADERS_BYTES);
	end = put_time_record(end, " ctime=", stat->ctime);
	end = put_time_record(end, " atime=", stat->atime);
	if (stat->mtime.nsec != 0)
		end = put_time_record(end, " mtime=", stat->mtime);

	const char *slash = strrchr(name, '/'), *base = slash == NULL ? name : slash + 1;

	stpcpy(stpcpy(append(pax->name, name, (size_t)(base - name)), pax_folder), base);
	complete(pax, TYPE_PAX, stat->permissions & 0777, (uint64_t)(end - records), stat);
	memcpy(own->name, name, length);
	if (stat->type == FSIMG_DIRECTORY) {
		own->name[length] = '/';
		complete(own, TYPE_DIRECTORY, stat->permissions, 0, stat);
	} else {
		complete(own, TYPE_REGULAR, stat->permissions, stat->size_bytes, stat);
	}
	return true;
}
