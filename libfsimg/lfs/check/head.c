/* The head of the log, as the checkpoint records it, and what lies past it. */
#include "lfs/check/check.h"
#include "lfs/log/tail.h"

static bool
check_next_segment(struct check *check, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(check->vol);
	struct finding finding = {.problem = LFS_PROBLEM(LFS_NEXT_SEGMENT)};
	uint64_t next = segment_of(fs, fs->sb.nextseg);
	struct seguse use;

	if (next >= fs->segment_count || fs->sb.nextseg != segment_start(fs, next)) {
		check_report(check, finding, "nextseg is %" PRId64 ", where no segment starts",
		    (int64_t)fs->sb.nextseg);
		return true;
	}
	if (!seguse_get(fs, next, &use, err))
		return false;
	if ((use.flags & SEGUSE_DIRTY) != 0 || next == segment_of(fs, fs->sb.offset))
		check_report(
		    check, finding, "nextseg names segment %" PRIu64 ", which is in use", next);
	return true;
}

bool
lfs_check_log(struct check *check, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(check->vol);
	const struct lfs_super *sb = &fs->sb;
	uint64_t segment = segment_of(fs, sb->offset);
	struct log_tail tail;

	if (segment >= fs->segment_count || sb->offset < segment_log_start(fs, segment) ||
	    sb->curseg != segment_start(fs, segment))
		check_report(check, (struct finding){.problem = LFS_PROBLEM(LFS_LOG_HEAD)},
		    "offset %" PRId64 " is not in the log of the segment at curseg, %" PRId64,
		    (int64_t)sb->offset, (int64_t)sb->curseg);
	else if (sb->serial >= SERIAL_LIMIT)
		check_report(check, (struct finding){.problem = LFS_PROBLEM(LFS_LOG_HEAD)},
		    "the checkpoint has the impossible serial %" PRIu64, sb->serial);
	if (!check_next_segment(check, err) || !lfs_find_tail(fs, WHOLE_LOG, &tail, err))
		return false;
	if (tail.ends_unread)
		check_report(check, (struct finding){LFS_PROBLEM(LFS_LOG_GAP), .lost = true},
		    "the log may go on past serial %" PRIu64 ", where it cannot be read",
		    tail.final_serial);
	else if (!tail_is_whole(&tail, err))
		check_report(check, (struct finding){.problem = LFS_PROBLEM(LFS_LOG_GAP)}, "%s",
		    err->message);
	else if (tail.committed > 0)
		check_report(check, (struct finding){.problem = LFS_PROBLEM(LFS_LOG_UNREPLAYED)},
		    "the log goes on for %" PRIu64
		    " committed partial segment%s past serial %" PRIu64,
		    tail.committed, tail.committed == 1 ? "" : "s", sb->serial);
	return true;
}
