/*
 * FreeBSD keeps the journal of its soft updates in a file in the root, and does not mount a volume
 * that has lost it. Its own kernel lets no one change that file either.
 */
#include "edit/editor.h"

#define SOFTDEP_JOURNAL_PATH "/.sujournal"

bool
softdep_journal_find(struct fsimg_editor *editor, struct inode *inode, struct fsimg_error *err)
{
	if (names_resolve(&editor->names, SOFTDEP_JOURNAL_PATH, false, inode, err))
		return true;
	*inode = (struct inode){0};
	return err->code == FSIMG_NOT_FOUND;
}

bool
softdep_journal_is_intact(struct fsimg_editor *editor, struct fsimg_error *err)
{
	const struct inode *was = &editor->attempt.softdep_journal;
	struct inode now;

	if (was->inumber == 0)
		return true;
	if (!softdep_journal_find(editor, &now, err))
		return false;
	return (now.inumber == was->inumber && now.gen == was->gen && now.mode == was->mode &&
		   now.nlink == was->nlink && now.uid == was->uid && now.gid == was->gid &&
		   now.size == was->size && now.mtime == was->mtime) ||
	    fail(err, FSIMG_UNSUPPORTED,
		SOFTDEP_JOURNAL_PATH " is the volume's journal; only FreeBSD may change it");
}
