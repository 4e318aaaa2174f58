#include "archive/metadata/flag_names.h"

#include "common/values.h"

#include <fsimg/file.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
	const char *name;
	uint32_t bit;
} other_spellings[] = {
    {"none", 0},
    {"uchange", FSIMG_UF_IMMUTABLE},
    {"uimmutable", FSIMG_UF_IMMUTABLE},
    {"uappend", FSIMG_UF_APPEND},
    {"uunlink", FSIMG_UF_NOUNLINK},

    {"archived", FSIMG_SF_ARCHIVED},
    {"schange", FSIMG_SF_IMMUTABLE},
    {"simmutable", FSIMG_SF_IMMUTABLE},
    {"sappend", FSIMG_SF_APPEND},
    {"sunlink", FSIMG_SF_NOUNLINK},
    {"snap", FSIMG_SF_SNAPSHOT},
    {"system", 0x80},
    {"sparse", 0x100},
    {"offline", 0x200},
    {"reparse", 0x400},
    {"uarchive", 0x800},
    {"rdonly", 0x1000},
    {"readonly", 0x1000},
    {"hidden", 0x8000},
};

static bool
find_bits(const char *name, uint64_t *bits)
{
	for (*bits = 1; *bits <= UINT32_MAX; *bits <<= 1) {
		const char *known = fsimg_flag_name((uint32_t)*bits);

		if (known != NULL && strcasecmp(known, name) == 0)
			return true;
	}
	for (size_t i = 0; i < sizeof(other_spellings) / sizeof(other_spellings[0]); i++) {
		*bits = other_spellings[i].bit;
		if (strcasecmp(other_spellings[i].name, name) == 0)
			return true;
	}
	return strncasecmp(name, "0x", 2) == 0 && parse_number(name, bits) && *bits <= UINT32_MAX;
}

bool
parse_flag_names(const char *names, uint32_t *flags)
{
	char name[32];
	bool all_known = true;
	uint64_t bits;

	*flags = 0;
	for (size_t length; *(names += strspn(names, ", \t")) != '\0'; names += length) {
		length = strcspn(names, ", \t");
		snprintf(name, sizeof(name), "%.*s", (int)length, names);
		if (length < sizeof(name) && find_bits(name, &bits))
			*flags |= (uint32_t)bits;
		else
			all_known = false;
	}
	return all_known;
}
