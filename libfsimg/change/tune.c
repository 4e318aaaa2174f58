/* Changing a volume's settings: the part that both formats share. */
#include "base/hash.h"
#include "change/sound.h"
#include "disk/boot_area.h"
#include "disk/layout.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define MAX_MINFREE 99

bool
fsimg_settings(
    struct fsimg_volume *volume, const struct fsimg_report *report, struct fsimg_error *err)
{
	struct volume *vol = volume->vol;
	char area[BOOT_AREA_BYTES], text[32] = "empty";

	if (!device_read(vol->uncached, area, sizeof(area), 0, err))
		return fail_within(err, "the boot area");
	if (!all_zero(area, sizeof(area)))
		snprintf(text, sizeof(text), "checksum %016" PRIx64,
		    hash_text(FNV_BASIS, area, sizeof(area)));
	fsimg_report_text(report, "type", fsimg_format_name(vol->format));
	vol->kind->report_settings(vol, report);
	fsimg_report_text(report, "boot_area", text);
	return true;
}

static bool
check_tuning(const struct fsimg_tuning *tuning, struct fsimg_error *err)
{
	if ((unsigned)tuning->soft_updates > FSIMG_SWITCH_ON ||
	    (unsigned)tuning->journal > FSIMG_SWITCH_ON ||
	    (unsigned)tuning->ufs2ea > FSIMG_SWITCH_ON ||
	    (unsigned)tuning->acls > FSIMG_ACLS_NFS4 ||
	    (unsigned)tuning->optimization > FSIMG_OPTIMIZE_SPACE)
		return fail(err, FSIMG_INVALID, "a setting has no such value");
	if (tuning->has_minfree && tuning->minfree_percent > MAX_MINFREE)
		return fail(
		    err, FSIMG_INVALID, "at most %d%% of a volume can be kept free", MAX_MINFREE);
	if (tuning->journal_bytes != 0 && tuning->journal != FSIMG_SWITCH_ON)
		return fail(err, FSIMG_INVALID, "only a journal that is switched on has a size");
	return tuning->bootstrap_bytes <= BOOT_AREA_BYTES ||
	    fail(err, FSIMG_INVALID, "the boot code has %zu bytes, and the boot area holds %d",
		tuning->bootstrap_bytes, (int)BOOT_AREA_BYTES);
}

/* As newfs makes them: the time, and a random word. */
static uint64_t
new_id(const struct volume *vol)
{
	struct timespec now = {0};

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)vol->now << 32 |
	    split_mix((uint64_t)getpid() << 32 | (uint64_t)now.tv_nsec) >> 33 | 1;
}

static bool
write_boot_area(
    struct fsimg_change *change, const struct fsimg_tuning *tuning, struct fsimg_error *err)
{
	uint8_t code[BOOT_AREA_BYTES] = {0}, old[BOOT_AREA_BYTES], new[BOOT_AREA_BYTES];
	struct device *dev = change->handle.vol->dev;

	memcpy(code, tuning->bootstrap, tuning->bootstrap_bytes);
	return boot_area_merge(
		   change->image, change->handle.info.offset_bytes, code, sizeof(code), new, err) &&
	    device_read(dev, old, sizeof(old), 0, err) &&
	    (memcmp(old, new, sizeof(new)) == 0 || device_write(dev, new, sizeof(new), 0, err));
}

static void
warn_of_minfree(struct fsimg_change *change, uint64_t percent)
{
	const struct fsimg_info *info = &change->handle.info;

	if (percent > 0 && info->free_bytes <= info->data_bytes / 100 * percent)
		note(&change->handle.vol->listener,
		    "warning: less than %" PRIu64 "%% is free, so only root will be able to write",
		    percent);
}

/* No field names a volume's system, so a setting may take away the last sign of it. */
static bool
tune(struct fsimg_change *change, const struct fsimg_tuning *tuning, struct fsimg_error *err)
{
	const char *dialect = change->handle.vol->dialect;

	if (!change->handle.vol->kind->tune(change->handle.vol, tuning, err) ||
	    (tuning->bootstrap != NULL && !write_boot_area(change, tuning, err)) ||
	    !change_reopen(change, err))
		return false;
	if (strcmp(change->handle.vol->dialect, dialect) != 0)
		return fail(err, FSIMG_UNSUPPORTED,
		    "that would make a volume of %s pass for one of %s", dialect,
		    change->handle.vol->dialect);
	if (tuning->has_minfree)
		warn_of_minfree(change, tuning->minfree_percent);
	return change_is_possible(change, err);
}

bool
fsimg_tune(struct fsimg_change *change, const struct fsimg_tuning *tuning, struct fsimg_error *err)
{
	struct fsimg_tuning ours = {0};
	struct fsimg_error ignored;

	if (!copy_options(&ours, sizeof(ours), tuning, err) || !check_tuning(&ours, err) ||
	    !change_is_possible(change, err) || !fsimg_change_commit(change, err))
		return false;
	if (ours.has_id && ours.id == 0)
		ours.id = new_id(change->handle.vol);
	if (change_roll_forward(change, err) && change_require_sound(change, err) &&
	    tune(change, &ours, err))
		return true;
	change->broken |= !change_discard(change, &ignored);
	return false;
}
