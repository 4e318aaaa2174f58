#include "lfs/recover/overwritten.h"

#include "lfs/log/cursor.h"

bool
lfs_start_is_intact(struct lfs *fs, struct fsimg_error *err)
{
	struct log_cursor cursor;

	if (!fs->vol.from_backup || lfs_probe(fs->vol.dev))
		return true;
	if (!log_cursor_open(&cursor, fs, err))
		return false;

	bool found = log_read(&cursor, segment_log_start(fs, 0));

	log_cursor_close(&cursor);
	return found ||
	    fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_REPAIR,
		"the start of the volume has been overwritten, so it was not changed");
}
