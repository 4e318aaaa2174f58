/* A file's metadata in the usual words. */
#ifndef COMMON_STAT_TEXT_H
#define COMMON_STAT_TEXT_H

#include <fsimg/file.h>

/* The words of mtree(5): "file", "dir", "link", "char", "block", "fifo" and "socket". */
const char *type_name(enum fsimg_type type);

static inline bool
type_is_device(enum fsimg_type type)
{
	return type == FSIMG_CHAR_DEVICE || type == FSIMG_BLOCK_DEVICE;
}

/* As st_mode: every Unix numbers the types alike. */
static inline uint32_t
stat_mode(const struct fsimg_stat *stat)
{
	return (uint32_t)stat->type << 12 | stat->permissions;
}

struct mode_text {
	char text[sizeof("drwxr-xr-x")];
};

/* "drwxr-xr-x". */
struct mode_text format_mode(const struct fsimg_stat *stat);

struct flags_text {
	char text[256];
};

/* "nodump,schg". Bits without a name follow as one hexadecimal number. */
struct flags_text format_flags(uint32_t flags);

struct attribute_text {
	char text[sizeof("namespace255.") + FSIMG_NAME_MAX];
};

/* "user.NAME" or "system.NAME". */
struct attribute_text attribute_name(const struct fsimg_attribute *attribute);

#endif
