#include "ffs/tune/tune.h"

#include "disk/layout.h"
#include "ffs/super.h"
#include "ffs/write/update.h"
#include "ufs/stage.h"
#include "ufs/system.h"

#include <stdio.h>

#define FREEBSD_NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

const char *
ffs_system_title(const struct ffs *fs)
{
	return fs->vol.os == FSIMG_OS_ANY ? fs->vol.dialect : system_of(fs->vol.os)->title;
}

void
ffs_report_settings(struct volume *vol, const struct fsimg_report *report)
{
	static const char *const acls[] = {
	    [ACLS_OFF] = "off", [ACLS_POSIX] = "posix", [ACLS_NFS4] = "nfs4"};
	struct ffs *fs = ffs_of(vol);
	const struct ffs_super *sb = &fs->sb;
	char id[40];

	snprintf(id, sizeof(id), "%08" PRIx64 "%08" PRIx64, sb->id[0], sb->id[1]);
	fsimg_report_text(report, "volume_name", sb->volname);
	fsimg_report_text(report, "id", id);
	fsimg_report_number(report, "minfree", FSIMG_UNSIGNED, sb->minfree);
	fsimg_report_text(report, "optimization", sb->optim == OPTIMISE_SPACE ? "space" : "time");
	fsimg_report_number(report, "avgfilesize", FSIMG_BYTES, sb->avgfilesize);
	fsimg_report_number(report, "avgfpdir", FSIMG_UNSIGNED, sb->avgfpdir);
	fsimg_report_number(report, "maxbpg", FSIMG_UNSIGNED, sb->maxbpg);
	fsimg_report_text(report, "soft_updates", (sb->flags & FS_DOSOFTDEP) != 0 ? "on" : "off");
	fsimg_report_text(report, "journal", ffs_journal_name(fs));
	fsimg_report_number(report, "journal_size", FSIMG_BYTES, ffs_journal_bytes(fs));
	fsimg_report_text(report, "acls", acls[vol->acls]);
}

static bool
set_name(struct ffs *fs, const char *name, struct fsimg_error *err)
{
	size_t length = strlen(name), most = sizeof(fs->sb.volname) - 2;

	if (strcmp(name, fs->sb.volname) == 0)
		return true;
	if (fs->dialect == DIALECT_APPLE)
		return fail(err, FSIMG_UNSUPPORTED,
		    "an Apple volume has its name in a label of its own, which is not changed");
	if (fs->how.layout == FFS_OLD)
		return fail(err, FSIMG_UNSUPPORTED, "a superblock this old has no room for a name");
	if (length > most)
		return fail(err, FSIMG_INVALID, "a volume's name has at most %zu bytes", most);
	for (size_t i = 0; i < length; i++) {
		if ((uint8_t)name[i] < ' ' || name[i] == '\177')
			return fail(err, FSIMG_INVALID,
			    "byte %zu of the name is a control character, such as a line's end",
			    i + 1);
	}
	if (fs->dialect == DIALECT_FREEBSD && strspn(name, FREEBSD_NAME_BYTES) < length)
		return fail(err, FSIMG_UNSUPPORTED,
		    "FreeBSD wants only letters, digits, '_' and '-' in a volume's name");
	memset(fs->sb.volname, 0, sizeof(fs->sb.volname));
	memcpy(fs->sb.volname, name, length);
	return true;
}

/* A kernel divides by the product of the averages, which it holds in 32 bits. */
static bool
set_hints(struct ffs_super *sb, const struct fsimg_tuning *tuning, struct fsimg_error *err)
{
	if (tuning->optimization != FSIMG_OPTIMIZE_KEEP)
		sb->optim =
		    tuning->optimization == FSIMG_OPTIMIZE_SPACE ? OPTIMISE_SPACE : OPTIMISE_TIME;
	if (tuning->file_blocks_per_group > INT32_MAX)
		return fail(err, FSIMG_INVALID, "a file's blocks in one group are fewer than 2^31");
	if (tuning->file_blocks_per_group != 0)
		sb->maxbpg = tuning->file_blocks_per_group;
	if (tuning->average_file_bytes == 0 && tuning->files_per_directory == 0)
		return true;
	if (tuning->average_file_bytes != 0)
		sb->avgfilesize = tuning->average_file_bytes;
	if (tuning->files_per_directory != 0)
		sb->avgfpdir = tuning->files_per_directory;
	return mul_capped(sb->avgfilesize != 0 ? sb->avgfilesize : USUAL_FILE_BYTES,
		   sb->avgfpdir != 0 ? sb->avgfpdir : USUAL_FILES_PER_DIRECTORY) <= INT32_MAX ||
	    fail(err, FSIMG_INVALID,
		"the files of an average directory must come to less than 2 GiB");
}

static bool
boot_area_is_spare(const struct ffs *fs, struct fsimg_error *err)
{
	if (fs->dialect == DIALECT_APPLE)
		return fail(
		    err, FSIMG_UNSUPPORTED, "an Apple volume has its label in the boot area");
	return fs->primary_offset >= BOOT_AREA_BYTES ||
	    fail(err, FSIMG_UNSUPPORTED, "the superblock lies where the boot area would be");
}

static bool
set_all(struct ffs *fs, const struct fsimg_tuning *tuning, struct fsimg_error *err)
{
	struct ffs_super *sb = &fs->sb;

	if (tuning->has_id) {
		sb->id[0] = tuning->id >> 32;
		sb->id[1] = (uint32_t)tuning->id;
	}
	if (tuning->has_minfree)
		sb->minfree = tuning->minfree_percent;
	return (tuning->bootstrap == NULL || boot_area_is_spare(fs, err)) &&
	    (tuning->name == NULL || set_name(fs, tuning->name, err)) &&
	    set_hints(sb, tuning, err) && ffs_tune_attributes(fs, tuning, err) &&
	    ffs_tune_journals(fs, tuning, err);
}

bool
ffs_tune(struct volume *vol, const struct fsimg_tuning *tuning, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(vol);
	uint8_t before[FFS_SUPER_ROOM] = {0}, after[FFS_SUPER_ROOM] = {0};
	uint64_t old_flags = fs->sb.flags;

	ffs_super_encode(fs, fs->primary_offset, before);
	if (!set_all(fs, tuning, err))
		return false;
	ffs_super_encode(fs, fs->primary_offset, after);
	if (vol->write == NULL && memcmp(before, after, sizeof(after)) == 0)
		return true;

	/* NetBSD gives these flags other meanings, so the volume must show whose it is. */
	if (fs->dialect == DIALECT_FREEBSD &&
	    (fs->sb.flags & ~old_flags & ~(uint64_t)FS_DOSOFTDEP) != 0)
		fs->sb.sblockactualloc = fs->primary_offset;
	return (vol->write != NULL ? stage_checkpoint(vol, err) : ffs_primary_write(fs, err)) &&
	    ffs_backups_write(fs, err);
}
