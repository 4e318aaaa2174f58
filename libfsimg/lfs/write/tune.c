#include "lfs/write/tune.h"

#include "lfs/super.h"

#include <stdio.h>

void
lfs_report_settings(struct volume *vol, const struct fsimg_report *report)
{
	char id[24];

	snprintf(id, sizeof(id), "%08" PRIx64, lfs_of(vol)->sb.ident);
	fsimg_report_text(report, "id", id);
	fsimg_report_number(report, "minfree", FSIMG_UNSIGNED, lfs_of(vol)->sb.minfree);
}

static const char *
setting_of_ffs(const struct fsimg_tuning *tuning)
{
	if (tuning->name != NULL && *tuning->name != '\0')
		return "volume name";
	if (tuning->soft_updates == FSIMG_SWITCH_ON)
		return "soft updates";
	if (tuning->journal == FSIMG_SWITCH_ON)
		return "journal but its log";
	if (tuning->ufs2ea != FSIMG_SWITCH_KEEP)
		return "way to become UFS2 in place";
	if (tuning->acls > FSIMG_ACLS_OFF)
		return "ACLs";
	if (tuning->optimization != FSIMG_OPTIMIZE_KEEP || tuning->average_file_bytes != 0 ||
	    tuning->files_per_directory != 0 || tuning->file_blocks_per_group != 0)
		return "hints to an allocator";
	return NULL;
}

/* Each copy keeps its own checkpoint, so the log is not touched, and a full volume will do. */
static bool
set_minfree(struct lfs *fs, uint64_t percent, struct fsimg_error *err)
{
	for (size_t i = 0; i < LFS_SUPERBLOCKS && (i == 0 || fs->sb.sboffs[i] != 0); i++) {
		struct lfs_super_copy copy;

		lfs_super_read_copy(fs, i, &copy);
		if (copy.fault != NULL || copy.sb.minfree == percent)
			continue;
		copy.sb.minfree = percent;
		lfs_super_encode(&copy.sb, copy.how, copy.raw);
		if (!device_write(fs->vol.dev, copy.raw, LFS_SUPER_BYTES, copy.disk_offset, err))
			return false;
	}
	return true;
}

bool
lfs_tune(struct volume *vol, const struct fsimg_tuning *tuning, struct fsimg_error *err)
{
	const char *missing = setting_of_ffs(tuning);

	if (missing != NULL)
		return fail(err, FSIMG_UNSUPPORTED, "LFS has no %s", missing);
	if (tuning->has_id && tuning->id != lfs_of(vol)->sb.ident)
		return fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_CONVERT,
		    "the id of an LFS volume is in every summary of its log, and cannot be "
		    "changed");
	return !tuning->has_minfree || set_minfree(lfs_of(vol), tuning->minfree_percent, err);
}
