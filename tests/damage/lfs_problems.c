/* Each problem that only LFS can have. */
#include "change/change.h"
#include "lfs/ifile.h"
#include "lfs/log/cursor.h"
#include "support/problem_case.h"
#include "support/suite.h"
#include "ufs/blockmap.h"
#include "ufs/change.h"
#include "ufs/stage.h"

#define WILD_ADDR 0x7ff00000
#define FS lfs_of(scene->vol)

static void
set_in_slot(struct scene *scene, size_t slot, const char *name, uint64_t value)
{
	field_set(scene->image, lfs_super_spot(scene->vol, slot), name, 0, value);
	reseal_lfs_super(scene->image, lfs_super_spot(scene->vol, slot));
}

static void
set_in_checkpoint(struct scene *scene, const char *name, uint64_t value)
{
	for (size_t slot = 0; slot < LFS_CHECKPOINT_SLOTS; slot++)
		set_in_slot(scene, slot, name, value);
}

static void
wipe_slot(struct scene *scene, size_t slot)
{
	scene_fill(scene, lfs_super_spot(scene->vol, slot).offset, LFS_SUPER_BYTES, 0);
}

static uint64_t
segment_of_large(struct scene *scene)
{
	return segment_of(FS, inode_at(scene->vol, "large").db[DIRECT_BLOCKS - 1]);
}

static void
wipe_first_summary(struct scene *scene, uint64_t segment)
{
	scene_fill(scene, addr_offset(scene->vol, segment_log_start(FS, segment)), SECTOR_BYTES, 0);
}

/* Writes an inode to the log again, and puts back superblocks from which the log leads there. */
static void
leave_a_tail(struct scene *scene)
{
	struct fsimg_change *change = change_open(scene->image, NULL, NULL, false, &error);

	ok(change != NULL && change_begin(change, &error));
	ok(stage_inode(change->handle.vol, FSIMG_ROOT_INO, &error) != NULL);
	ok(stage_checkpoint(change->handle.vol, &error) && fsimg_change_finish(change, &error));
	fsimg_change_close(change);
	for (size_t slot = 0; slot < LFS_CHECKPOINT_SLOTS; slot++)
		ok(device_write(scene->image, FS->origin.raw, LFS_SUPER_BYTES,
		    lfs_super_spot(scene->vol, slot).offset, &error));

	struct log_cursor cursor;
	struct fsimg_volume *volume = open_for_check(scene->image);

	ok(volume != NULL && log_cursor_open(&cursor, lfs_of(volume->vol), &error));
	ok(log_read(&cursor, FS->sb.offset));
	set_in_checkpoint(scene, "serial", cursor.partial.summary.serial - 1);
	log_cursor_close(&cursor);
	fsimg_close(volume);
}

/* As a kernel leaves it: a summary that is not marked as offline, under unclean superblocks. */
static void
leave_a_gap(struct scene *scene)
{
	struct spot summary = {&summary_record, FS->how, addr_offset(scene->vol, FS->sb.offset)};

	leave_a_tail(scene);
	field_set(scene->image, summary, "flags", 0, 0);
	field_set(scene->image, summary, "create", 0, (uint64_t)FS->sb.tstamp);
	reseal_summary(scene->image, scene->vol, summary.offset);
	set_in_checkpoint(scene, "pflags", 0);
	set_in_checkpoint(scene, "offset", 0);
	set_in_checkpoint(scene, "nextseg", FS->sb.curseg);
}

static void
swap_pointers(struct scene *scene)
{
	struct inode inode = inode_at(scene->vol, "medium");

	set_inode_field(scene, "medium", "db", 0, inode.db[1]);
	set_inode_field(scene, "medium", "db", 1, inode.db[0]);
}

/* With its first file a fragment shorter, the summary puts every other block in the wrong place. */
static void
shift_summary(struct scene *scene)
{
	struct inode small = inode_at(scene->vol, "small");
	uint64_t offset =
	    addr_offset(scene->vol, segment_log_start(FS, segment_of(FS, small.db[0])));
	struct spot first = {
	    &finfo_record, FS->how, offset + summary_record.size_bytes[FS->how.layout]};

	field_set(scene->image, first, "lastlength", 0,
	    block_size_at(scene->vol, &small, 0) - scene->vol->frag_bytes);
	reseal_summary(scene->image, scene->vol, offset);
}

static void
renumber(struct scene *scene, const char *path, int step)
{
	set_inode_field(scene, path, "inumber", 0, inode_at(scene->vol, path).inumber + step);
}

static void
wipe_ifile(struct scene *scene)
{
	struct block_cursor cursor;
	struct block block;

	block_cursor_all(&cursor, scene->vol, &FS->ifile);
	while (block_next(&cursor, &block) == BLOCK_FOUND)
		scene_fill(scene, addr_offset(scene->vol, block.addr), block.size_bytes, 0);
	scene_fill(scene, FS->ifile.disk_offset, scene->vol->inode_bytes, 0);
}

static void
change_data(struct scene *scene)
{
	struct inode inode = inode_at(scene->vol, "medium");

	scene_fill(scene, block_offset(scene->vol, &inode, 1), 1, 0x5a);
}

/* Most causes are one statement. */
#define CAUSE(name, statement)                \
	static void name(struct scene *scene) \
	{                                     \
		statement;                    \
	}
#define SUPER(field, value) set_in_checkpoint(scene, #field, value)
#define SEGUSE(segment, field, value) \
	field_set(scene->image, seguse_spot(scene->vol, segment), #field, 0, value)
#define MAP(path, field, value)                                                                 \
	field_set(scene->image, map_entry_spot(scene->vol, inode_at(scene->vol, path).inumber), \
	    #field, 0, value)
#define IFILE(field, index, value) \
	field_set(scene->image, inode_spot(scene->vol, &FS->ifile), #field, index, value)

/* clang-format off */
CAUSE(wipe_primary,		wipe_slot(scene, 0))
CAUSE(wipe_second,		wipe_slot(scene, 1))
CAUSE(wipe_backup,		wipe_slot(scene, 2))
CAUSE(wipe_both,		wipe_slot(scene, 0); wipe_slot(scene, 1))
CAUSE(inflated_size,		set_in_slot(scene, 0, "size", 100 * FS->sb.size))
CAUSE(fewer_segments,		set_in_slot(scene, 0, "nseg", FS->sb.nseg - 1))
CAUSE(other_ident,		set_in_slot(scene, 0, "ident", FS->sb.ident ^ 1))
CAUSE(wrong_mask,		SUPER(bmask, 1))
CAUSE(wrong_bfree,		SUPER(bfree, 1))
CAUSE(wrong_nclean,		SUPER(nclean, 1))
CAUSE(wrong_dmeta,		SUPER(dmeta, 1))
CAUSE(wrong_avail,		SUPER(avail, 1))
CAUSE(newer_second,		set_in_slot(scene, 1, "serial", FS->sb.serial + 5))
CAUSE(wild_head,		SUPER(offset, WILD_ADDR))
CAUSE(head_before_data,		SUPER(offset, FS->sb.idaddr))
CAUSE(head_after_gap,		SUPER(offset, FS->sb.offset + 1))
CAUSE(next_in_use,		SUPER(nextseg, segment_start(FS, segment_of_large(scene))))
CAUSE(wild_ifile_addr,		SUPER(idaddr, WILD_ADDR))
CAUSE(hole_in_ifile,		IFILE(db, FS->entries_lbn, 0))
CAUSE(wipe_map,			scene_fill(scene, map_entry_spot(scene->vol, 0).offset, scene->vol->block_bytes, 0))
CAUSE(wild_inode_addr,		MAP("dir", daddr, WILD_ADDR))
CAUSE(no_inode_addr,		MAP("dir", daddr, 0))
CAUSE(wrong_version,		MAP("large", version, 77))
CAUSE(wrong_generation,		set_inode_field(scene, "large", "gen", 0, 77))
CAUSE(marked_as_orphan,		MAP("large", nextfree, UINT64_MAX))
CAUSE(stale_link,		MAP("large", nextfree, 77))
CAUSE(free_list_loops,		field_set(scene->image, map_entry_spot(scene->vol, FS->sb.freehd), "nextfree", 0, FS->sb.freehd))
CAUSE(wrong_free_tail,		field_set(scene->image, cleaner_info_spot(scene->vol), "free_tail", 0, 3))
CAUSE(too_few_bytes,		SEGUSE(segment_of_large(scene), nbytes, 0))
CAUSE(marked_clean,		SEGUSE(0, flags, SEGUSE_SUPERBLOCK))
CAUSE(superblock_unmarked,	SEGUSE(0, flags, SEGUSE_DIRTY))
CAUSE(no_summaries,		SEGUSE(segment_of_large(scene), nsums, 0))
CAUSE(wipe_data_summary,	wipe_first_summary(scene, segment_of_large(scene)))
CAUSE(wipe_last_summary,	wipe_first_summary(scene, segment_of(FS, FS->sb.idaddr)))
CAUSE(wipe_root_and_summary,	wipe_first_summary(scene, segment_of(FS, inode_at(scene->vol, "/").db[0])); scene_fill(scene, inode_at(scene->vol, "/").disk_offset, scene->vol->inode_bytes, 0))
CAUSE(miscount,			set_inode_field(scene, "medium", "blocks", 0, 1))
CAUSE(miscount_stranger,	set_inode_field(scene, "medium", "db", 1, inode_at(scene->vol, "large").db[9]); miscount(scene))
CAUSE(point_at_nothing,		set_inode_field(scene, "medium", "db", 1, FS->sb.nextseg + 17))
CAUSE(miscount_nothing,		point_at_nothing(scene); miscount(scene))
CAUSE(take_next_number,		renumber(scene, "dir/a", +1))
CAUSE(take_last_number,		renumber(scene, "dir/b", -1))
CAUSE(lose_two_inode_addrs,	MAP("dir", daddr, WILD_ADDR); MAP("dir/a", daddr, WILD_ADDR))

#define KEPT (ONLY_LFS | SAME_TREE), NULL, NULL

static const struct problem_case cases[] = {
	{"lfs-superblock-unusable",	wipe_primary,		KEPT},
	{"lfs-superblock-unusable",	wipe_second,		KEPT},
	{"lfs-superblock-unusable",	wipe_backup,		KEPT},
	{"lfs-superblock-unusable",	inflated_size,		KEPT},
	{"lfs-superblock-outvoted",	fewer_segments,		KEPT},
	{"lfs-superblock-outvoted",	other_ident,		KEPT},
	{"lfs-superblock-field",	wrong_mask,		KEPT},
	{"lfs-superblock-counter",	wrong_bfree,		KEPT},
	{"lfs-superblock-counter",	wrong_nclean,		KEPT},
	{"lfs-superblock-counter",	wrong_dmeta,		KEPT},
	{"lfs-avail",			wrong_avail,		ONLY_LFS | NO_REPAIR, NULL, NULL},
	{"lfs-checkpoints-differ",	newer_second,		KEPT},
	{"lfs-checkpoints-lost",	wipe_both,		KEPT},
	{"lfs-log-head",		wild_head,		KEPT},
	{"lfs-log-head",		head_before_data,	KEPT},
	{"lfs-log-head",		head_after_gap,		KEPT},
	{"lfs-next-segment",		next_in_use,		KEPT},
	{"lfs-log-unreplayed",		leave_a_tail,		KEPT},
	{"lfs-log-gap",			leave_a_gap,		KEPT},
	{"lfs-ifile-lost",		wild_ifile_addr,	KEPT},
	{"lfs-ifile-lost",		hole_in_ifile,		KEPT},
	{"lfs-ifile-lost",		wipe_ifile,		KEPT},
	{"lfs-inode-map-wiped",		wipe_map,		KEPT},
	{"lfs-inode-map-wiped",		lose_two_inode_addrs,	KEPT},
	{"inode-unreadable",		wild_inode_addr,	KEPT},
	{"inode-unreadable",		take_next_number,	KEPT},
	{"inode-unreadable",		take_last_number,	KEPT},
	{"entry-dangling",		no_inode_addr,		KEPT},
	{"inode-unreadable",		wipe_root_and_summary,	ONLY_LFS | LOSSY, "dir/sub/c", "dir/sub/c"},
	{"lfs-inode-version",		wrong_version,		KEPT},
	{"lfs-inode-version",		wrong_generation,	KEPT},
	{"lfs-orphan-mark",		marked_as_orphan,	KEPT},
	{"lfs-free-list",		free_list_loops,	KEPT},
	{"lfs-free-list",		wrong_free_tail,	KEPT},
	{"lfs-stale-nextfree",		stale_link,		KEPT},
	{"lfs-segment-bytes",		too_few_bytes,		KEPT},
	{"lfs-segment-clean",		marked_clean,		KEPT},
	{"lfs-segment-flags",		superblock_unmarked,	KEPT},
	{"lfs-segment-counts",		no_summaries,		KEPT},
	{"lfs-block-unlisted",		wipe_data_summary,	LOSSY | KEPT},
	{"lfs-inode-unlisted",		wipe_last_summary,	LOSSY | KEPT},
	{"lfs-block-foreign",		swap_pointers,		KEPT},
	{"lfs-block-foreign",		miscount_stranger,	ONLY_LFS | LOSSY, "small", "small"},
	{"lfs-block-foreign",		shift_summary,		LOSSY | KEPT},
	{"lfs-blocks-adrift",		point_at_nothing,	KEPT},
	{"lfs-block-unlisted",		miscount_nothing,	ONLY_LFS | LOSSY, "large", "large"},
	{"lfs-data-checksum",		change_data,		ONLY_LFS | BY_VERIFY | NO_REPAIR, NULL, NULL},
};
/* clang-format on */

START_TEST(caused_found_and_repaired)
{
	run_problem_case(&cases[_i]);
}

/* Gives the place of the copy of the inode that it writes. */
static uint64_t
write_again(struct device *image, const char *path, bool is_emptied)
{
	struct fsimg_change *change = change_open(image, NULL, NULL, false, &error);

	ok(change != NULL && change_begin(change, &error));

	struct volume *vol = change->handle.vol;
	struct inode *inode = stage_inode(vol, inode_at(vol, path).inumber, &error);

	ok(inode != NULL && (!is_emptied || content_set_size(vol, inode, 0, &error)));
	ok(stage_checkpoint(vol, &error));

	uint64_t disk_offset = inode_at(vol, path).disk_offset;

	ok(fsimg_change_finish(change, &error));
	fsimg_change_close(change);
	return disk_offset;
}

static void
lose_all_but_an_empty_copy(struct scene *scene)
{
	write_again(scene->image, "medium", true);
	scene_fill(scene, write_again(scene->image, "medium", false), scene->vol->inode_bytes, 0);
}

static void
lose_the_ifile_too(struct scene *scene)
{
	lose_all_but_an_empty_copy(scene);
	set_in_checkpoint(scene, "idaddr", WILD_ADDR);
}

START_TEST(an_older_whole_copy_beats_an_empty_one)
{
	static const struct problem_case lost[] = {
	    {"inode-unreadable", lose_all_but_an_empty_copy, ONLY_LFS | LOSSY, "medium", "medium"},
	    {"lfs-ifile-lost", lose_the_ifile_too, ONLY_LFS | LOSSY, "medium", "medium"}};

	run_problem_case(&lost[_i]);
}

START_TEST(every_id_has_a_case)
{
	assert_cases_cover(cases, COUNT_OF(cases), "lfs-");
}

SUITE(tests)
{
	tcase_add_loop_test(tests, caused_found_and_repaired, 0, COUNT_OF(cases));
	tcase_add_loop_test(tests, an_older_whole_copy_beats_an_empty_one, 0, 2);
	tcase_add_test(tests, every_id_has_a_case);
}
