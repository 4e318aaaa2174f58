/* The settings that decide what a crash leaves: soft updates, their journal, and WAPBL. */
#include "ffs/tune/tune.h"
#include "ffs/wapbl/place.h"
#include "ffs/write/update.h"
#include "ufs/change.h"

#define SOFTDEP_JOURNAL_NAME ".sujournal"
#define LEAST_SOFTDEP_JOURNAL_BYTES (4 * MIB)
#define MOST_USUAL_SOFTDEP_JOURNAL_BYTES (32 * MIB)

const char *
ffs_journal_name(const struct ffs *fs)
{
	if (ffs_has_wapbl(fs))
		return "wapbl";
	return ffs_has_softdep_journal(fs) ? "soft-updates" : "off";
}

/* `entry->ino` is 0 if there is none. Its name is not kept. */
static bool
find_softdep_journal(struct volume *vol, struct dir_entry *entry, struct fsimg_error *err)
{
	struct dir_cursor cursor;
	struct inode root;

	if (!inode_read_linked(vol, FSIMG_ROOT_INO, &root, err))
		return false;
	dir_cursor_open(&cursor, vol, &root);
	for (enum dir_event event; (event = dir_next(&cursor, entry)) != DIR_END;) {
		if (event == DIR_DAMAGE) {
			*err = cursor.why;
			return false;
		}
		if (dir_entry_is_child(entry) && strcmp(entry->name, SOFTDEP_JOURNAL_NAME) == 0) {
			entry->name = NULL;
			return true;
		}
	}
	*entry = (struct dir_entry){0};
	return true;
}

uint64_t
ffs_journal_bytes(struct ffs *fs)
{
	struct fsimg_error ignored;
	struct dir_entry entry;
	struct inode file;

	if (ffs_has_wapbl(fs))
		return wapbl_range(fs).length;
	return ffs_has_softdep_journal(fs) && find_softdep_journal(&fs->vol, &entry, &ignored) &&
		inode_read(&fs->vol, entry.ino, &file, &ignored)
	    ? file.size
	    : 0;
}

static bool
remove_softdep_journal(struct ffs *fs, struct fsimg_error *err)
{
	struct volume *vol = &fs->vol;
	struct dir_entry entry;

	fs->sb.flags &= ~(uint64_t)FS_SUJ;
	if (!find_softdep_journal(vol, &entry, err))
		return false;
	if (entry.ino == 0)
		return true;

	struct inode *root = stage_inode(vol, FSIMG_ROOT_INO, err);
	struct inode *file = root == NULL ? NULL : stage_inode(vol, entry.ino, err);

	if (file == NULL)
		return false;
	if (inode_type(file) != FSIMG_REGULAR || file->nlink != 1)
		return fail(err, FSIMG_UNSUPPORTED,
		    "/" SOFTDEP_JOURNAL_NAME " is not a journal as FreeBSD makes them");
	file_touch(vol, root, true);
	return dir_remove(vol, root, entry.offset, err) && file_destroy(vol, file, err) &&
	    stage_flush(vol, err);
}

static bool
make_softdep_journal(struct ffs *fs, uint64_t bytes, struct fsimg_error *err)
{
	static const uint8_t zeros[MAX_BLOCK_BYTES];
	struct volume *vol = &fs->vol;
	struct dir_entry entry;
	uint64_t offset = 0;

	if (!find_softdep_journal(vol, &entry, err))
		return false;
	if (entry.ino != 0)
		return fail(err, FSIMG_EXISTS,
		    "/" SOFTDEP_JOURNAL_NAME " is in the way of the journal; remove it first");
	if (bytes == 0)
		bytes = max_u64(LEAST_SOFTDEP_JOURNAL_BYTES,
		    min_u64(vol->size_bytes / KIB, MOST_USUAL_SOFTDEP_JOURNAL_BYTES));
	if (bytes < LEAST_SOFTDEP_JOURNAL_BYTES)
		return fail(err, FSIMG_INVALID, "FreeBSD's journal has at least 4 MiB");
	if (bytes / vol->block_bytes >= fs->sb.cstotal.nbfree)
		return fail(err, FSIMG_NO_SPACE,
		    "there is no room for a journal of %" PRIu64 " bytes", bytes);

	struct inode *root = stage_inode(vol, FSIMG_ROOT_INO, err);
	struct inode *file = root == NULL
	    ? NULL
	    : file_create(vol, FSIMG_ROOT_INO, inode_mode(FSIMG_REGULAR, 0400), err);

	if (file == NULL || !link_add(vol, root, SOFTDEP_JOURNAL_NAME, file, &offset, err))
		return false;
	file_touch(vol, root, true);
	file->flags = FSIMG_SF_IMMUTABLE | FSIMG_SF_NOUNLINK | FSIMG_UF_NODUMP;
	fs->sb.flags |= FS_SUJ | FS_DOSOFTDEP;
	while (file->size < bytes) {
		if (!content_write(vol, file, zeros, vol->block_bytes, file->size, err))
			return false;
	}
	return true;
}

static bool
takes_journal(const struct ffs *fs, struct fsimg_error *err)
{
	const struct dialect *dialect = &ffs_dialects[fs->dialect];

	if (!dialect->has_wapbl && !dialect->has_softdep_journal)
		return fail(err, FSIMG_UNSUPPORTED, "%s has no journal", ffs_system_title(fs));
	if (fs->how.layout == FFS_OLD)
		return fail(
		    err, FSIMG_UNSUPPORTED, "a superblock this old has no room for a journal");
	return !dialect->has_softdep_journal || fs->how.layout == FFS_UFS2 ||
	    fail(err, FSIMG_UNSUPPORTED, "FreeBSD's journal needs UFS2");
}

/* A journal gets another size by being made anew. */
static bool
set_journal(struct ffs *fs, bool on, uint64_t bytes, struct fsimg_error *err)
{
	bool is_wapbl = ffs_dialects[fs->dialect].has_wapbl;
	bool was_on = ffs_has_wapbl(fs) || ffs_has_softdep_journal(fs);

	if (bytes > fs->vol.size_bytes)
		return fail(err, FSIMG_NO_SPACE, "the journal would be larger than the volume");
	bytes = round_up(bytes, fs->sb.bsize);
	if (on == was_on && (bytes == 0 || bytes == ffs_journal_bytes(fs))) {
		fs->sb.journal_flags = 0; /* what tunefs has asked of the next mount */
		return true;
	}
	if ((on && !takes_journal(fs, err)) || !ffs_begin_changes(fs, FFS_EDIT, err) ||
	    (was_on && !(is_wapbl ? wapbl_remove(fs, err) : remove_softdep_journal(fs, err))))
		return false;
	if (!on)
		return true;
	return is_wapbl ? wapbl_make(fs, bytes, fs->how.order, err)
			: make_softdep_journal(fs, bytes, err);
}

static bool
set_soft_updates(struct ffs *fs, bool on, struct fsimg_error *err)
{
	if (on == ((fs->sb.flags & FS_DOSOFTDEP) != 0))
		return true;
	if (!on && ffs_has_softdep_journal(fs))
		return fail(err, FSIMG_UNSUPPORTED,
		    "FreeBSD's journal needs soft updates, so both must be switched off");
	if (on && fs->dialect != DIALECT_FREEBSD && fs->dialect != DIALECT_NETBSD)
		return fail(err, FSIMG_UNSUPPORTED,
		    "%s keeps no setting for soft updates in a volume", ffs_system_title(fs));
	if (on && fs->dialect == DIALECT_NETBSD)
		note(&fs->vol.listener, "NetBSD ignores soft updates; only FreeBSD will use them");
	fs->sb.flags ^= FS_DOSOFTDEP;
	return true;
}

bool
ffs_tune_journals(struct ffs *fs, const struct fsimg_tuning *tuning, struct fsimg_error *err)
{
	if (fs->dialect == DIALECT_FREEBSD && (fs->sb.flags & FS_GJOURNAL) != 0 &&
	    (tuning->journal == FSIMG_SWITCH_ON || tuning->soft_updates == FSIMG_SWITCH_ON))
		return fail(err, FSIMG_UNSUPPORTED,
		    "the volume uses gjournal, which excludes soft updates and their journal");
	return (tuning->journal == FSIMG_SWITCH_KEEP ||
		   set_journal(
		       fs, tuning->journal == FSIMG_SWITCH_ON, tuning->journal_bytes, err)) &&
	    (tuning->soft_updates == FSIMG_SWITCH_KEEP ||
		set_soft_updates(fs, tuning->soft_updates == FSIMG_SWITCH_ON, err));
}
