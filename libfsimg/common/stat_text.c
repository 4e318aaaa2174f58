#include "common/stat_text.h"

#include <inttypes.h>
#include <stdio.h>

const char *
type_name(enum fsimg_type type)
{
	static const char *const names[FSIMG_WHITEOUT + 1] = {
	    [FSIMG_FIFO] = "fifo",
	    [FSIMG_CHAR_DEVICE] = "char",
	    [FSIMG_DIRECTORY] = "dir",
	    [FSIMG_BLOCK_DEVICE] = "block",
	    [FSIMG_REGULAR] = "file",
	    [FSIMG_SYMLINK] = "link",
	    [FSIMG_SOCKET] = "socket",
	};

	return type <= FSIMG_WHITEOUT && names[type] != NULL ? names[type] : "unknown";
}

struct mode_text
format_mode(const struct fsimg_stat *stat)
{
	struct mode_text mode = {"?rwxrwxrwx"};

	mode.text[0] = "?pc?d?b?-?l?s?w?"[stat->type & 15];
	for (unsigned bit = 0; bit < 9; bit++) {
		if ((stat->permissions & 0400U >> bit) == 0)
			mode.text[1 + bit] = '-';
	}
	for (unsigned who = 0; who < 3; who++) {
		char *execute = &mode.text[3 + 3 * who];

		if ((stat->permissions & 04000U >> who) != 0)
			*execute = (*execute == 'x' ? "sst" : "SST")[who];
	}
	return mode;
}

struct flags_text
format_flags(uint32_t flags)
{
	struct flags_text names;
	size_t used = 0;

	names.text[0] = '\0';
	for (uint32_t bit = 1; bit != 0 && bit <= flags; bit <<= 1) {
		const char *name = (flags & bit) == 0 ? NULL : fsimg_flag_name(bit);

		if (name == NULL)
			continue;
		used += (size_t)snprintf(names.text + used, sizeof(names.text) - used, "%s%s",
		    used > 0 ? "," : "", name);
		flags &= ~bit;
	}
	if (flags != 0)
		snprintf(names.text + used, sizeof(names.text) - used, "%s%#" PRIx32,
		    used > 0 ? "," : "", flags);
	return names;
}

struct attribute_text
attribute_name(const struct fsimg_attribute *attribute)
{
	struct attribute_text name;

	if (attribute->space != FSIMG_USER && attribute->space != FSIMG_SYSTEM)
		snprintf(name.text, sizeof(name.text), "namespace%d.%s", (int)attribute->space,
		    attribute->name);
	else
		snprintf(name.text, sizeof(name.text), "%s.%s",
		    attribute->space == FSIMG_USER ? "user" : "system", attribute->name);
	return name;
}
