/* The problems of LFS, and where its checks fit between the shared passes. */
#include "lfs/check/check.h"

#include "lfs/accounts.h"
#include "lfs/log/tail.h"

/* clang-format off */
static const struct problem rows[LFS_PROBLEM_COUNT] = {
	[LFS_SUPER_UNUSABLE] = {{"lfs-superblock-unusable", FSIMG_DAMAGE,
		"A copy of the superblock is damaged, or describes another volume.",
		"write it again from the copy in use"}, PHASE_SUPER, lfs_fix_superblock},
	[LFS_SUPER_OUTVOTED] = {{"lfs-superblock-outvoted", FSIMG_DAMAGE,
		"Two other copies agree against the geometry in the superblock in use.",
		"replace it with the other checkpoint"}, PHASE_SUPER, lfs_fix_outvoted},
	[LFS_SUPER_FIELD] = {{"lfs-superblock-field", FSIMG_DAMAGE,
		"A field of the superblock does not follow from the geometry.",
		"set the field"}, PHASE_ACCOUNTS, lfs_fix_fields},
	[LFS_SUPER_COUNTER] = {{"lfs-superblock-counter", FSIMG_UNCLEAN,
		"The superblock's nclean, dmeta or bfree does not follow from the segment table.",
		"count again"}, PHASE_ACCOUNTS, fix_by_checkpoint},
	[LFS_AVAIL] = {{"lfs-avail", FSIMG_NOTE,
		"The superblock's avail is off. Kernels let it drift, and work it out when they mount.",
		NULL}, PHASE_ACCOUNTS, NULL},
	[LFS_CHECKPOINTS_DIFFER] = {{"lfs-checkpoints-differ", FSIMG_UNCLEAN,
		"The first two superblocks describe different checkpoints.",
		"write a checkpoint to both"}, PHASE_ACCOUNTS, fix_by_checkpoint},
	[LFS_CHECKPOINTS_LOST] = {{"lfs-checkpoints-lost", FSIMG_DAMAGE,
		"Only a backup superblock is in use, which may describe an old state of the volume.",
		"take the last checkpoint in the log"}, PHASE_SUPER, lfs_fix_checkpoints},
	[LFS_LOG_HEAD] = {{"lfs-log-head", FSIMG_DAMAGE,
		"The checkpoint's offset, curseg or serial is not a safe place to continue the log.",
		"continue the log at a safe place"}, PHASE_ACCOUNTS, fix_by_checkpoint},
	[LFS_NEXT_SEGMENT] = {{"lfs-next-segment", FSIMG_DAMAGE,
		"The checkpoint's nextseg is not a clean segment. A kernel would overwrite it.",
		"choose a clean segment"}, PHASE_ACCOUNTS, fix_by_checkpoint},
	[LFS_LOG_UNREPLAYED] = {{"lfs-log-unreplayed", FSIMG_UNCLEAN,
		"The log holds committed changes past the checkpoint.",
		"roll forward"}, PHASE_REPLAY, lfs_fix_by_replay},
	[LFS_LOG_GAP] = {{"lfs-log-gap", FSIMG_DAMAGE,
		"The log past the checkpoint goes on behind damage, or ends where it cannot be read.",
		"take what the log holds on both sides of the gap"}, PHASE_SUPER, lfs_fix_ifile},

	[LFS_IFILE_LOST] = {{"lfs-ifile-lost", FSIMG_DAMAGE,
		"The Ifile, or a block of it, cannot be found.",
		"rebuild the Ifile from the log"}, PHASE_SUPER, lfs_fix_ifile},
	[LFS_MAP_WIPED] = {{"lfs-inode-map-wiped", FSIMG_DAMAGE,
		"Entries of the Ifile's inode map are all zeros, or have been overwritten.",
		"rebuild the Ifile from the log"}, PHASE_SUPER, lfs_fix_ifile},
	[LFS_MAP_VERSION] = {{"lfs-inode-version", FSIMG_DAMAGE,
		"An inode's generation differs from its version in the Ifile, or that version is 0.",
		"make the two agree"}, PHASE_INODES, lfs_fix_version},
	[LFS_MAP_ORPHAN_MARK] = {{"lfs-orphan-mark", FSIMG_DAMAGE,
		"The Ifile marks a file that has a name as deleted. A kernel would free it.",
		"clear the mark"}, PHASE_INODES, lfs_fix_orphan_mark},
	[LFS_FREE_LIST] = {{"lfs-free-list", FSIMG_UNCLEAN,
		"The list of free inodes is empty, loops, leaves one out, holds one in use, or has its "
		"ends recorded wrongly.",
		"link the free inodes again"}, PHASE_ACCOUNTS, fix_by_checkpoint},
	[LFS_STALE_LINK] = {{"lfs-stale-nextfree", FSIMG_NOTE,
		"Inodes in use still have their links from the free list. Older kernels leave them, "
		"and a current one may panic when such a file is removed.",
		"clear the links"}, PHASE_LAST, NULL},

	[LFS_SEGMENT_BYTES] = {{"lfs-segment-bytes", FSIMG_UNCLEAN,
		"The segment table's count of live bytes is wrong for a segment.",
		"count again"}, PHASE_ACCOUNTS, fix_by_checkpoint},
	[LFS_SEGMENT_CLEAN] = {{"lfs-segment-clean", FSIMG_DAMAGE,
		"A segment that holds live data is marked clean. A kernel would overwrite it.",
		"mark it dirty"}, PHASE_ACCOUNTS, fix_by_checkpoint},
	[LFS_SEGMENT_FLAGS] = {{"lfs-segment-flags", FSIMG_DAMAGE,
		"The segment table is wrong about whether a segment holds a superblock.",
		"set the flag"}, PHASE_ACCOUNTS, fix_by_checkpoint},
	[LFS_SEGMENT_COUNTS] = {{"lfs-segment-counts", FSIMG_DAMAGE,
		"The segment table's count of summaries or inode blocks is impossible for a segment.",
		"count again"}, PHASE_ACCOUNTS, fix_by_checkpoint},

	[LFS_BLOCKS_ADRIFT] = {{"lfs-blocks-adrift", FSIMG_DAMAGE,
		"The log holds live blocks of a file, to which its pointers no longer lead.",
		"set the pointers from the summaries"}, PHASE_INODES, lfs_fix_pointers},
	[LFS_BLOCK_UNLISTED] = {{"lfs-block-unlisted", FSIMG_DAMAGE,
		"No sound summary lists a live block, so nothing vouches for its content. The cleaner "
		"would drop it.",
		"write it to the log again"}, PHASE_CONTENT, lfs_fix_by_rewriting},
	[LFS_BLOCK_FOREIGN] = {{"lfs-block-foreign", FSIMG_DAMAGE,
		"A pointer leads to what the summary says is something else, so its content is suspect.",
		"write it to the log again, as it is"}, PHASE_CONTENT, lfs_fix_by_rewriting},
	[LFS_INODE_UNLISTED] = {{"lfs-inode-unlisted", FSIMG_DAMAGE,
		"No sound summary lists the block of a live inode. The cleaner would drop it.",
		"write it to the log again"}, PHASE_CONTENT, lfs_fix_by_rewriting},
	[LFS_DATA_CHECKSUM] = {{"lfs-data-checksum", FSIMG_DAMAGE,
		"A partial segment with live data fails its checksum: one or more of its blocks have "
		"changed. Only verify tests this.",
		NULL}, PHASE_CONTENT, NULL},
};
/* clang-format on */

bool
lfs_index_log(struct check *check, struct fsimg_error *err)
{
	struct lfs_check *state = lfs_check_of(check);

	if (!state->is_indexed)
		state->is_indexed = log_index_build(&state->index, lfs_of(check->vol), false, err);
	return state->is_indexed;
}

static bool
before(struct check *check, struct fsimg_error *err)
{
	lfs_check_superblocks(check);
	if (!check->stopped && !lfs_check_ifile(check, err))
		return false;
	return check->stopped || lfs_check_log(check, err) || lfs_blame_ifile(check, err);
}

static bool
note_home(struct check *check, const struct inode *inode, struct fsimg_error *err)
{
	struct lfs *fs = lfs_of(check->vol);
	struct ifile_entry entry = {.daddr = lfs_addrs(fs, inode->disk_offset)};

	/* An inode block of several fragments is aligned to none but the fragment. */
	if (inode->inumber == IFILE_INO)
		entry.daddr = fs->sb.idaddr;
	else if (fs->inode_block_bytes > fs->vol.addr_bytes &&
	    !ifile_entry_get(fs, inode->inumber, &entry, err))
		return false;
	return vector_push(
	    &lfs_check_of(check)->homes, ((struct inode_home){entry.daddr, inode->inumber}), err);
}

static const char *
block_fault(const struct check *check, const struct block *block)
{
	return lfs_addr_fault(lfs_of(check->vol), block);
}

static bool
after(struct check *check, struct fsimg_error *err)
{
	return (lfs_check_inode_map(check, err) && lfs_check_segments(check, err) &&
		   lfs_check_pointers(check, err)) ||
	    lfs_blame_ifile(check, err);
}

static void
release(struct check *check)
{
	struct lfs_check *state = lfs_check_of(check);

	free(state->homes.items);
	map_free(&state->disputes);
	map_free(&state->upheld);
	map_free(&state->overfull);
	map_free(&state->underfull);
	lfs_suspects_free(&state->suspects);
	map_free(&state->data_versions);
	log_index_free(&state->index);
	map_free(&state->newest);
	map_free(&state->fuller);
	map_free(&state->loose_directories);
	map_free(&state->revived);
}

/* The cleaner recounts, and needs no summary; and it is the cure for a lack of segments. */
static enum hindrance
hindrance(const struct problem *problem)
{
	static const unsigned harmless[] = {LFS_NEXT_SEGMENT, LFS_SUPER_COUNTER, LFS_SEGMENT_COUNTS,
	    LFS_BLOCK_UNLISTED, LFS_INODE_UNLISTED};

	for (size_t i = 0; i < COUNT_OF(harmless); i++) {
		if (problem == &rows[harmless[i]])
			return ALLOWS_CLEANING;
	}
	return problem == &rows[LFS_DATA_CHECKSUM] ? DOUBTS_DATA : STOPS_CLEANING;
}

static bool
needs_tidying(struct volume *vol, uint64_t *addr)
{
	struct lfs *fs = lfs_of(vol);
	struct fsimg_error ignored;
	struct log_tail tail;
	bool will_rebuild = !fs->has_ifile || !lfs_find_tail(fs, WHOLE_LOG, &tail, &ignored) ||
	    tail.has_gap || tail.ends_unread;

	*addr = will_rebuild && !vol->outdated ? fs->sb.idaddr : 0;
	return will_rebuild || lfs_has_stale_links(fs);
}

static bool
tidy(struct volume *vol, uint64_t addr, struct fsimg_error *err)
{
	return lfs_clear_stale_links(lfs_of(vol), err) &&
	    (addr == 0 || lfs_leave_torn_segments(lfs_of(vol), addr, err));
}

const struct check_ops lfs_check_ops = {
    .problems = {rows, COUNT_OF(rows)},
    .state_bytes = sizeof(struct lfs_check),
    .before = before,
    .inode = note_home,
    .block_fault = block_fault,
    .after = after,
    .release = release,
    .begin_repair = lfs_begin_repair,
    .end_repair = lfs_end_repair,
    .revive_inode = lfs_revive_inode,
    .needs_tidying = needs_tidying,
    .tidy = tidy,
    .hindrance = hindrance,
};
