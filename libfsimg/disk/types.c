#include "disk/types.h"

#include "disk/layout.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define GUID_APPLE(first) GUID(first, 0x0000, 0x11aa, 0xaa11, 0x00306543ecac)
#define GUID_BASIC_DATA GUID(0xebd0a0a2, 0xb9e5, 0x4433, 0x87c0, 0x68b6b72699c7)

/* clang-format off */
static const struct part_type types[] = {
    {"netbsd", NULL, {0}, MBR_NETBSD, 0, USE_LABEL, FSIMG_OS_NETBSD},
    {"netbsd-ffs", "NetBSD FFS", GUID_NETBSD_FFS, MBR_NETBSD, BSD_FFS, USE_VOLUME, FSIMG_OS_NETBSD},
    {"netbsd-lfs", "NetBSD LFS", GUID_NETBSD_LFS, MBR_NETBSD, BSD_LFS, USE_VOLUME, FSIMG_OS_NETBSD},
    {"netbsd-swap", "NetBSD swap", GUID_NETBSD(0x49f48d32), 0, BSD_SWAP, USE_SWAP, FSIMG_OS_NETBSD},
    {"freebsd", "FreeBSD disklabel", GUID_FREEBSD(0x516e7cb4),
	MBR_FREEBSD, 0, USE_LABEL, FSIMG_OS_FREEBSD},
    {"freebsd-ufs", "FreeBSD UFS", GUID_FREEBSD(0x516e7cb6),
	MBR_FREEBSD, BSD_FFS, USE_VOLUME, FSIMG_OS_FREEBSD},
    {"freebsd-swap", "FreeBSD swap", GUID_FREEBSD(0x516e7cb5),
	0, BSD_SWAP, USE_SWAP, FSIMG_OS_FREEBSD},
    {"freebsd-zfs", "FreeBSD ZFS", GUID_FREEBSD(0x516e7cba),
	0, BSD_ZFS, USE_OTHER, FSIMG_OS_FREEBSD},
    {"freebsd-boot", "FreeBSD boot", GUID(0x83bd6b9d, 0x7f41, 0x11dc, 0xbe0b, 0x001560b84f0f),
	0, 0, USE_OTHER, FSIMG_OS_FREEBSD},
    {"openbsd", "OpenBSD disklabel", GUID_OPENBSD, MBR_OPENBSD, 0, USE_LABEL, FSIMG_OS_OPENBSD},
    {"dragonfly-label64", "DragonFly disklabel",
	GUID(0x3d48ce54, 0x1d16, 0x11dc, 0x8696, 0x01301bb8a9f5), 0x6c, 0, USE_LABEL, 0},
    {"dragonfly-ufs", "DragonFly UFS",
	GUID(0x9d94ce7c, 0x1ca5, 0x11dc, 0x8817, 0x01301bb8a9f5), 0, BSD_FFS, USE_VOLUME, 0},
    {"apple-ufs", "Apple UFS", GUID_APPLE(0x55465300), MBR_APPLE_UFS, BSD_APPLE_UFS, USE_VOLUME, 0},
    {"apple-boot", "Apple boot", GUID_APPLE(0x426f6f74), 0xab, 0, USE_OTHER, 0},
    {"efi", "EFI system", GUID(0xc12a7328, 0xf81f, 0x11d2, 0xba4b, 0x00a0c93ec93b),
	0xef, BSD_MSDOS, USE_OTHER, 0},
    {"bios-boot", "BIOS boot", GUID(0x21686148, 0x6449, 0x6e6f, 0x744e, 0x656564454649),
	0, 0, USE_OTHER, 0},
    {"prepboot", "PReP boot", GUID(0x9e1a2d38, 0xc612, 0x4316, 0xaa26, 0x8b49521e5a8b),
	0x41, 0, USE_OTHER, 0},
    {"linux-data", "Linux", GUID(0x0fc63daf, 0x8483, 0x4772, 0x8e79, 0x3d69d8477de4),
	0x83, BSD_EXT2, USE_OTHER, 0},
    {"linux-swap", "Linux swap", GUID(0x0657fd6d, 0xa4ab, 0x43c4, 0x84e5, 0x0933c84b4f4f),
	0x82, 0, USE_OTHER, 0},
    {"ms-basic-data", "basic data", GUID_BASIC_DATA, 0x07, 0, USE_OTHER, 0},
    {"ntfs", NULL, GUID_BASIC_DATA, 0x07, 0, USE_OTHER, 0},
    {"fat16b", NULL, GUID_BASIC_DATA, 0x06, BSD_MSDOS, USE_OTHER, 0},
    {"fat32", NULL, GUID_BASIC_DATA, 0x0b, BSD_MSDOS, USE_OTHER, 0},
    {"fat32lba", NULL, GUID_BASIC_DATA, 0x0c, BSD_MSDOS, USE_OTHER, 0},
};
/* clang-format on */

const struct part_type *
type_of_guid(const uint8_t *guid)
{
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		if (types[i].title != NULL && memcmp(types[i].gpt, guid, GUID_BYTES) == 0)
			return &types[i];
	}
	return NULL;
}

const struct part_type *
type_named(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		if (strcasecmp(types[i].name, name) == 0)
			return &types[i];
	}
	return NULL;
}

struct part_type
type_for_label(const struct system *system)
{
	struct part_type type = {.name = "disklabel", .mbr = system->mbr_type, .use = USE_LABEL};

	memcpy(type.gpt, system->gpt_label, GUID_BYTES);
	return type;
}

struct part_type
type_for_system(const struct system *system, uint8_t label_type)
{
	struct part_type type = {
	    .name = "ufs", .mbr = system->mbr_type, .label = label_type, .use = USE_VOLUME};
	const uint8_t *guid = system->gpt_ffs;

	if (label_type == BSD_LFS) {
		type.name = "lfs";
		guid = system->gpt_lfs;
	} else if (label_type == BSD_SWAP) {
		type = (struct part_type){.name = "swap", .label = BSD_SWAP, .use = USE_SWAP};
		guid = system->gpt_swap;
	}
	memcpy(type.gpt, guid, GUID_BYTES);
	return type;
}

static bool
parse_guid(const char *text, uint8_t *guid)
{
	/* Where the two digits of each byte are printed. */
	static const uint8_t places[GUID_BYTES] = {
	    6, 4, 2, 0, 11, 9, 16, 14, 19, 21, 24, 26, 28, 30, 32, 34};
	static const char shape[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

	for (size_t i = 0; i < sizeof(shape); i++) {
		if (shape[i] == 'x' ? !isxdigit((unsigned char)text[i]) : text[i] != shape[i])
			return false;
	}
	for (size_t i = 0; i < GUID_BYTES; i++) {
		char digits[] = {text[places[i]], text[places[i] + 1], '\0'};

		guid[i] = (uint8_t)strtoul(digits, NULL, 16);
	}
	return true;
}

static bool
parse_mark(const char *text, uint8_t *mark)
{
	char *end;
	unsigned long number = strtoul(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);

	*mark = (uint8_t)number;
	return isdigit((unsigned char)text[0]) && *end == '\0' && number > 0 && number <= UINT8_MAX;
}

bool
type_parse(
    const char *text, const struct system *system, struct part_type *type, struct fsimg_error *err)
{
	const char *bare = text + (text[0] == '!');

	*type = (struct part_type){.name = text};
	if (type_named(text) != NULL)
		*type = *type_named(text);
	else if (strcasecmp(text, "ufs") == 0 || strcasecmp(text, "ffs") == 0)
		*type = type_for_system(system, BSD_FFS);
	else if (strcasecmp(text, "lfs") == 0)
		*type = type_for_system(system, BSD_LFS);
	else if (strcasecmp(text, "swap") == 0)
		*type = type_for_system(system, BSD_SWAP);
	else if (parse_mark(bare, &type->mbr))
		type->label = type->mbr;
	else if (!parse_guid(bare, type->gpt))
		return fail(err, FSIMG_INVALID, "there is no type '%s'", text);
	return type->use != USE_VOLUME || type->label != BSD_LFS || system->gpt_lfs[0] != 0 ||
	    fail(err, FSIMG_INVALID, "%s has no LFS", system->title);
}
