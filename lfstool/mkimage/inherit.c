#include "mkimage/inherit.h"

#include "base/memory.h"
#include "cli/xalloc.h"
#include "output/message.h"

#include <fsimg/dump.h>
#include <string.h>

#define BOOT_AREA_BYTES 8192
#define SECTOR_BYTES 512
#define LABEL_STEP_BYTES 4
#define SECOND_MAGIC_AT 132

enum { SOFT_UPDATES = 0x2, SOFT_UPDATES_JOURNAL = 0x8 };

struct flags {
	bool is_found;
	uint64_t number;
};

static void
on_begin(void *context, enum fsimg_shape shape, const char *name)
{
	(void)context;
	(void)shape;
	(void)name;
}

static void
on_end(void *context)
{
	(void)context;
}

static void
on_value(void *context, const struct fsimg_value *value)
{
	struct flags *flags = context;

	if (!flags->is_found && strcmp(value->name, "flags") == 0)
		*flags = (struct flags){true, value->number};
}

static bool
read_flags(struct fsimg_volume *volume, struct flags *flags, struct fsimg_error *err)
{
	struct fsimg_report report = {flags, on_begin, on_value, on_end};
	struct fsimg_dump *dump = fsimg_dump_open(volume, NULL, err);
	bool ok = dump != NULL && fsimg_dump_section(dump, FSIMG_DUMP_SUPER, 0, &report, err);

	fsimg_dump_close(dump);
	return ok;
}

/* It describes the old disk, and would cut a new volume short. */
static void
erase_disklabel(uint8_t *area)
{
	for (size_t at = 0; at + SECOND_MAGIC_AT + 4 <= BOOT_AREA_BYTES; at += LABEL_STEP_BYTES) {
		bool has_magic = memcmp(area + at, "\x57\x45\x56\x82", 4) == 0 ||
		    memcmp(area + at, "\x82\x56\x45\x57", 4) == 0;

		if (has_magic && memcmp(area + at, area + at + SECOND_MAGIC_AT, 4) == 0)
			memset(area + at, 0, SECTOR_BYTES - at % SECTOR_BYTES);
	}
}

static bool
inherit_boot_area(
    struct fsimg_build_options *build, struct fsimg_volume *old, struct fsimg_error *err)
{
	uint8_t *area = xcalloc(1, BOOT_AREA_BYTES);
	bool ok = fsimg_read_disk(old, area, BOOT_AREA_BYTES, 0, err) ||
	    fail_within(err, "its boot area, which --no-inherit leaves out");

	erase_disklabel(area);
	if (!ok || all_zero(area, BOOT_AREA_BYTES)) {
		free(area);
		return ok;
	}
	build->bootstrap = area;
	build->bootstrap_bytes = BOOT_AREA_BYTES;
	return true;
}

/* A volume for no one system is already in NetBSD's dialect. */
static bool
can_follow(const struct fsimg_build_options *build, enum fsimg_os os)
{
	return build->os == FSIMG_OS_ANY && build->format != FSIMG_UFS2EA &&
	    (os == FSIMG_OS_FREEBSD || (os == FSIMG_OS_OPENBSD && !build->soft_updates));
}

bool
inherit(struct fsimg_build_options *build, struct fsimg_volume *old, const char *path,
    struct fsimg_error *err)
{
	const struct fsimg_info *info = fsimg_info(old);
	struct flags flags = {0};

	if (fsimg_is_lfs(info->format) != fsimg_is_lfs(build->format))
		return true;
	if (build->bootstrap == NULL && build->big_endian == info->big_endian &&
	    !inherit_boot_area(build, old, err))
		return false;
	if (fsimg_is_lfs(info->format))
		return true;
	if (!read_flags(old, &flags, err))
		return false;
	if (build->name == NULL && info->name != NULL && info->name[0] != '\0')
		build->name = info->name;
	if (info->os == FSIMG_OS_ANY) {
		say("%s: the new volume is not in its dialect, %s", path, info->dialect);
		return true;
	}
	if (can_follow(build, info->os))
		build->os = info->os;
	if (build->os == info->os || (build->os == FSIMG_OS_ANY && info->os == FSIMG_OS_NETBSD))
		build->kept_flags = flags.number;
	if (build->os != FSIMG_OS_OPENBSD)
		build->soft_updates |= (flags.number & SOFT_UPDATES) != 0;
	if (info->os == FSIMG_OS_FREEBSD && (flags.number & SOFT_UPDATES_JOURNAL) != 0)
		say("%s: not kept: the journalling of its soft updates", path);
	return true;
}
