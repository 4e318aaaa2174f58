#include "ffs/mark.h"

#include "ffs/super.h"
#include "io/undo/transaction.h"

#define WORDS "(half written) "
#define WORDS_BYTES (sizeof(WORDS) - 1)

static bool
has_words(const struct ffs_super *sb)
{
	return memcmp(sb->fsmnt, WORDS, WORDS_BYTES) == 0;
}

/* The fsck of a BSD leaves the words. */
bool
ffs_is_marked(const struct ffs_super *sb)
{
	return has_words(sb) && (sb->clean & FS_ISCLEAN) == 0;
}

void
ffs_notice_mark(struct ffs *fs)
{
	char *name = fs->sb.fsmnt;
	size_t rest = sizeof(fs->sb.fsmnt) - WORDS_BYTES;

	if (ffs_is_marked(&fs->sb)) {
		fs->vol.outdated = fs->vol.half_written = true;
		note(&fs->vol.listener, HALF_WRITTEN "; only its undo journal can put that right");
	}
	if (has_words(&fs->sb)) {
		memmove(name, name + WORDS_BYTES, rest);
		memset(name + rest, 0, WORDS_BYTES);
	}
}

/* No system may take a short cut: neither WAPBL nor soft updates know of these writes. */
static void
set_mark(struct ffs_super *sb, enum ffs_dialect dialect)
{
	sb->clean = 0;
	if (ffs_dialects[dialect].has_wapbl)
		sb->flags &= ~(uint64_t)FS_DOWAPBL;
	if (ffs_dialects[dialect].has_softdep_journal)
		sb->flags |= FS_NEEDSFSCK;
	if (has_words(sb))
		return;
	memmove(sb->fsmnt + WORDS_BYTES, sb->fsmnt, sizeof(sb->fsmnt) - WORDS_BYTES - 2);
	memcpy(sb->fsmnt, WORDS, WORDS_BYTES);
}

/*
 * Fills in `marked`, unless `dev` has no usable superblock there. A log that awaits replay must not
 * be forgotten by a superblock that has no mark yet.
 */
static bool
mark_copy(struct device *dev, struct mark *mark, const uint8_t *plain, uint8_t *marked)
{
	struct ffs_super_copy copy;

	ffs_super_read(dev, mark->range.offset, &copy);
	if (copy.fault != NULL)
		return false;
	memcpy(marked, plain, MAX_MARK_BYTES);
	mark->leads |= ffs_dialects[copy.dialect].has_wapbl && (copy.sb.flags & FS_DOWAPBL) != 0;
	set_mark(&copy.sb, copy.dialect);
	record_encode(&ffs_super_record, copy.how, &copy.sb, marked);
	record_encode(ffs_dialects[copy.dialect].fields, copy.how, &copy.sb, marked);
	if (ffs_has_hash(&copy.sb, CK_SUPERBLOCK))
		put32(marked + SUPER_HASH_AT, copy.how.order,
		    ffs_check_hash(marked, copy.sb.sbsize, SUPER_HASH_AT));
	return true;
}

/* A primary that is being restored is marked as it will be. */
bool
ffs_make_mark(struct volume *vol, struct device *before, struct mark *mark, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(vol);
	uint64_t at = fs->primary_offset, length = round_up(fs->sb.sbsize, SECTOR_BYTES);

	*mark = (struct mark){.range = {at, length}};
	if (!device_read(before, mark->old, length, at, err) ||
	    !device_read(vol->uncached, mark->new, length, at, err))
		return false;
	if (!mark_copy(vol->uncached, mark, mark->new, mark->marked_new))
		return fail_advising(
		    err, FSIMG_DAMAGED, FSIMG_ADVISE_REPAIR, "the primary superblock is unusable");
	if (fs->vol.from_backup || !mark_copy(before, mark, mark->old, mark->marked_old))
		memcpy(mark->marked_old, mark->marked_new, length);
	return true;
}
