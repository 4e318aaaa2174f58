/*
 * FreeBSD keeps the journal of its soft updates in a file in the root, and does not mount a volume
 * that has lost it. Its own kernel lets no one change that file either.
 */
#include "edit/editor.h"

#define SUJOURNAL_PATH "/.sujournal"

bool
sujournal_find(struct fsimg_editor *editor, struct inode *inode, struct fsimg_error *err)
{
	if (names_resolve(&editor->names, SUJOURNAL_PATH, false, inode, err))
		return true;
	*inode = (struct inode){0};
	return err->code == FSIMG_NOT_FOUND;
}

bool
sujournal_is_intact(struct fsimg_editor *editor, struct fsimg_error *err)
{
	const struct inode *was = &editor->attempt.sujournal;
	struct inode now;

	if (was->inumber == 0)
		return true;
	if (!sujournal_find(editor, &now, err))
		return false;
	return (now.inumber == was->inumber && now.gen == was->gen && now.mode == was->mode &&
		   now.nlink == was->nlink && now.uid == was->uid && now.gid == was->gid &&
		   now.size == was->size && now.mtime == was->mtime) ||
	    fail(err, FSIMG_UNSUPPORTED,
		SUJOURNAL_PATH " is the volume's journal; only FreeBSD's tunefs may change it");
}
