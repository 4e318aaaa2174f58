/* Each of FFS's own problems is caused, found and repaired, and the tree comes through. */
#include "change/change.h"
#include "ffs/check/check.h"
#include "ffs/group.h"
#include "ffs/inodes.h"
#include "ffs/super.h"
#include "ffs/wapbl/wapbl.h"
#include "ffs/write/update.h"
#include "support/ffs_volume.h"
#include "support/memory_device.h"
#include "support/suite.h"
#include "support/tree.h"
#include "ufs/change.h"
#include "ufs/change_attributes.h"
#include "ufs/path.h"

#define UFS1 "ffs/ufs1-le.img"
#define OLD "ffs/ufs1-olddir.img"
#define UFS2 "ffs/ufs2-le.img"
#define SWAPPED "ffs/ufs2-be.img"
#define QUOTA "ffs/ufs2-quota.img"
#define WAPBL "crash/ffs-wapbl.img"
#define FREEBSD NULL /* made from SWAPPED */

static struct device *dev;
static struct ffs *fs;

static uint8_t *
at(uint64_t disk_offset)
{
	return memory_device_bytes(dev) + disk_offset;
}

static uint8_t *
header(uint64_t group)
{
	return at(group_header_offset(&fs->sb, group));
}

static struct inode
inode_named(const char *path)
{
	struct inode inode;

	ok(path_resolve(&fs->vol, path, false, &inode, &error));
	return inode;
}

static uint8_t *
quota_header(void)
{
	struct inode file;

	ok(inode_read(&fs->vol, fs->sb.quotafile[0], &file, &error));
	return at(addr_offset(&fs->vol, file.db[0]));
}

static uint8_t *
journal(void)
{
	return at(wapbl_locator(fs, JOURNAL_START) * SECTOR_BYTES);
}

static void
put_super(void)
{
	ok(ffs_super_write(fs, fs->primary_offset, &error));
}

static void
spoil_acl(void)
{
	struct new_attributes area;
	struct inode *root;

	ok(ffs_begin_changes(fs, FFS_EDIT, &error) &&
	    (root = stage_inode(&fs->vol, FSIMG_ROOT_INO, &error)) != NULL &&
	    new_attributes_start(&area, &fs->vol, &error) &&
	    new_attributes_add(
		&area, &(struct fsimg_attribute){FSIMG_SYSTEM, "nfs4.acl", "junk", 4}, &error) &&
	    new_attributes_end(&area, true, root, &error) && stage_checkpoint(&fs->vol, &error));
}

static void
end_in_hole(void)
{
	struct inode *root, *file;

	fs->sb.flags |= FS_DOSOFTDEP;
	fs->sb.clean = 0;
	ok(ffs_begin_changes(fs, FFS_EDIT, &error) &&
	    (root = stage_inode(&fs->vol, FSIMG_ROOT_INO, &error)) != NULL &&
	    (file = file_create(
		 &fs->vol, FSIMG_ROOT_INO, inode_mode(FSIMG_REGULAR, 0644), &error)) != NULL &&
	    link_add(&fs->vol, root, "short", file, &(uint64_t){0}, &error) &&
	    content_set_size(&fs->vol, file, 20 * fs->sb.bsize, &error) &&
	    stage_checkpoint(&fs->vol, &error));
}

/* clang-format off */
static void nothing(void) {}
static void wipe_primary(void) { memset(at(fs->primary_offset), 0, FFS_SUPER_ROOM); }
static void wipe_start(void) { memset(at(0), 0, addr_offset(&fs->vol, fs->sb.iblkno)); }
static void shift_inodes(void) { fs->sb.iblkno--; put_super(); }
static void shrink_size(void) { fs->sb.size -= fs->sb.frag; put_super(); }
static void huge_geometry(void) { fs->sb.ncg = fs->sb.ipg = UINT32_MAX; put_super(); }
static void zero_geometry(void) { fs->sb.fpg = fs->sb.fsize = 0; put_super(); }
static void wrong_shift(void) { fs->sb.bshift++; put_super(); }
static void wrong_minfree(void) { fs->sb.minfree = 1000; put_super(); }
static void spoil_super_hash(void) { *at(fs->primary_offset + SUPER_HASH_AT) ^= 1; }
static void leave_mark(void) { strcpy(fs->sb.fsmnt, "(half written) /"); fs->sb.clean = 0; put_super(); }
static void wipe_backup(void) { memset(at(group_super_offset(&fs->sb, 2)), 0, SECTOR_BYTES); }
static void false_snapshot(void) { fs->sb.snapinum[0] = FSIMG_ROOT_INO; put_super(); }
static void wipe_journal(void) { memset(journal(), 0, 2 * SECTOR_BYTES); }
static void move_journal(void) { fs->sb.flags = 0; fs->sb.journallocs[0] += 2; put_super(); }
static void forget_journal(void) { fs->sb.journal_location = 0; put_super(); }
static void forget_empty_journal(void) { wipe_journal(); forget_journal(); }
static void spoil_free_inode(void) { *at(ffs_inode_offset(fs, fs->sb.ipg - 1) + 8) = 1; }
static void count_free_inode(void) { *at(ffs_inode_offset(fs, fs->sb.ipg - 1) + 104) = 8; }
static void wipe_mode(void) { memset(at(inode_named("/sizes").disk_offset), 0, 2); }
static void wipe_directory(void) { memset(at(inode_named("/src").disk_offset), 0, fs->vol.inode_bytes); }
static void spoil_inode_hash(void) { *at(inode_named("/sizes").disk_offset + INODE_HASH_AT) ^= 1; }
static void wipe_header(void) { memset(header(0), 0, fs->sb.cgsize); }
static void hide_inodes(void) { put32(header(0) + 120, fs->how.order, fs->sb.inopb); }
static void spoil_group_hash(void) { header(1)[GROUP_HASH_AT] ^= 1; }
static void free_metadata(void) { header(0)[fs->places.frag_map] = 1; }
static void leak_fragments(void) { memset(header(3) + fs->places.frag_map, 0, fs->sb.fpg / 8); }
static void free_root(void) { header(0)[fs->places.inode_map] &= 3; }
static void wrong_frsum(void) { header(1)[56] ^= 1; }
static void wrong_clusters(void) { header(1)[fs->places.cluster_map] ^= 1; }
static void wrong_rotation(void) { header(1)[fs->places.positions] ^= 1; }
static void wrong_summary(void) { *at(addr_offset(&fs->vol, fs->sb.csaddr) + 20) ^= 1; }
static void wrong_totals(void) { fs->sb.cstotal.nbfree++; put_super(); }
static void unlinked_list(void) { fs->sb.sujfree = 9; put_super(); }
static void misname_quota(void) { fs->sb.quotafile[0] = inode_named("/sizes/196609").inumber; put_super(); }
static void wipe_quota_inode(void) { memset(at(ffs_inode_offset(fs, fs->sb.quotafile[0])), 0, MAX_INODE_BYTES); }
static void wipe_quota_header(void) { memset(quota_header(), 0, SECTOR_BYTES); }
static void loop_quota_list(void) { memcpy(quota_header() + 104, quota_header() + 112, 8); }
static void wrong_usage(void) { quota_header()[get64(quota_header() + 112, LITTLE) + 16] ^= 1; }

static const struct row {
	enum ffs_problem problem;
	const char *fixture;
	void (*cause)(void);
	bool changes_tree;
} rows[] = {
	{FFS_SUPER_PRIMARY,   UFS1,    wipe_primary,      false},
	{FFS_SUPER_PRIMARY,   OLD,     wipe_start,        false},
	{FFS_SUPER_PRIMARY,   FREEBSD, wipe_start,        false},
	{FFS_SUPER_PRIMARY,   QUOTA,   wipe_primary,      false},
	{FFS_SUPER_PRIMARY,   UFS2,    shift_inodes,      false},
	{FFS_SUPER_PRIMARY,   UFS2,    shrink_size,       false},
	{FFS_SUPER_PRIMARY,   SWAPPED, huge_geometry,     false},
	{FFS_SUPER_PRIMARY,   WAPBL,   zero_geometry,     false},
	{FFS_SUPER_FIELD,     UFS1,    wrong_shift,       false},
	{FFS_SUPER_FIELD,     UFS2,    wrong_minfree,     false},
	{FFS_SUPER_HASH,      FREEBSD, spoil_super_hash,  false},
	{FFS_HALF_WRITTEN,    UFS2,    leave_mark,        false},
	{FFS_SUPER_BACKUP,    FREEBSD, wipe_backup,       false},
	{FFS_SNAPSHOT_LIST,   UFS2,    false_snapshot,    false},
	{FFS_JOURNAL_PENDING, WAPBL,   nothing,           false},
	{FFS_JOURNAL_DAMAGED, WAPBL,   wipe_journal,      true},
	{FFS_JOURNAL_FILE,    WAPBL,   move_journal,      true},
	{FFS_JOURNAL_FILE,    WAPBL,   forget_empty_journal, true},
	{FFS_JOURNAL_FORGOTTEN, WAPBL, forget_journal,    false},
	{FFS_JOURNAL_FORGOTTEN, WAPBL, wipe_primary,      false},
	{FFS_JOURNAL_FORGOTTEN, "small/ufs2-wapbl.img", wipe_primary, false},
	{FFS_INODE_MODELESS,  UFS1,    spoil_free_inode,  false},
	{FFS_INODE_MODELESS,  UFS1,    count_free_inode,  false},
	{FFS_DIRECTORY_ADRIFT, UFS1,   wipe_directory,    true},
	{FFS_INODE_MODELESS,  UFS2,    wipe_mode,         false},
	{FFS_INODE_HASH,      FREEBSD, spoil_inode_hash,  false},
	{FFS_ACL,             UFS2,    spoil_acl,         true},
	{FFS_FILE_END,        UFS2,    end_in_hole,       true},
	{FFS_GROUP_HEADER,    OLD,     wipe_header,       false},
	{FFS_GROUP_HEADER,    FREEBSD, wipe_header,       false},
	{FFS_GROUP_HEADER,    UFS2,    hide_inodes,       false},
	{FFS_GROUP_HASH,      FREEBSD, spoil_group_hash,  false},
	{FFS_FRAGMENT_MAP,    UFS1,    free_metadata,     false},
	{FFS_FRAGMENT_MAP,    SWAPPED, leak_fragments,    false},
	{FFS_INODE_MAP,       UFS2,    free_root,         false},
	{FFS_GROUP_COUNTS,    UFS2,    wrong_frsum,       false},
	{FFS_GROUP_COUNTS,    UFS1,    wrong_clusters,    false},
	{FFS_GROUP_COUNTS,    OLD,     wrong_rotation,    false},
	{FFS_SUMMARY,         UFS2,    wrong_summary,     false},
	{FFS_TOTALS,          UFS1,    wrong_totals,      false},
	{FFS_TOTALS,          FREEBSD, unlinked_list,     false},
	{FFS_QUOTA_MISSING,   QUOTA,   misname_quota,     false},
	{FFS_QUOTA_MISSING,   QUOTA,   wipe_quota_inode,  false},
	{FFS_QUOTA_DAMAGED,   QUOTA,   wipe_quota_header, false},
	{FFS_QUOTA_DAMAGED,   QUOTA,   loop_quota_list,   false},
	{FFS_QUOTA_USAGE,     QUOTA,   wrong_usage,       false},
};
/* clang-format on */

static void
repair(void)
{
	struct fsimg_change *change = change_open(dev, NULL,
	    &(struct fsimg_open_options){
		.size = sizeof(struct fsimg_open_options), .tolerant = true},
	    false, &error);

	ok(change != NULL && fsimg_repair(change, FSIMG_DAMAGE, NULL, &error) &&
	    fsimg_change_finish(change, &error));
	fsimg_change_close(change);
}

static void
start(const char *fixture)
{
	dev = fixture_device(fixture == FREEBSD ? SWAPPED : fixture);
	if (fixture == FREEBSD)
		make_freebsd(dev);
	fs = open_ffs(dev);
}

START_TEST(is_found_and_repaired)
{
	const struct row *row = &rows[_i];

	start(row->fixture);

	char *before = tree_of_device(dev);

	row->cause();
	volume_close(&fs->vol);
	ck_assert(ffs_check_finds(dev, FFS_PROBLEM(row->problem)));
	repair();
	assert_ffs_sound(dev);

	char *after = tree_of_device(dev);

	if (row->cause == wipe_mode)
		assert_same_tree(tree_without(before, "mode"), tree_without(after, "mode"));
	else if (!row->changes_tree)
		assert_same_tree(before, after);
	free(before);
	free(after);
	device_close(dev);
}
END_TEST

START_TEST(every_problem_has_a_row)
{
	size_t row = 0;

	while (row < COUNT_OF(rows) && (int)rows[row].problem != _i)
		row++;
	ck_assert_msg(row < COUNT_OF(rows), "%s is not tested", ffs_problems[_i].kind.id);
}
END_TEST

#define HEADER_BYTES 168
#define WORD_CASES 80 /* FFS_WORD_CASES asks for more */

/* None of these words belongs to a file. */
START_TEST(one_bad_word_in_a_superblock_or_header_loses_nothing)
{
	static const char *const fixtures[] = {OLD, UFS1, QUOTA, FREEBSD};
	uint64_t seed = _i;

	start(fixtures[_i % COUNT_OF(fixtures)]);

	char *before = tree_of_device(dev);
	uint8_t *word = random_below(&seed, 3) == 0
	    ? header(random_below(&seed, 2)) + 4 * random_below(&seed, HEADER_BYTES / 4)
	    : at(fs->primary_offset +
		  4 * random_below(&seed, random_below(&seed, 2) ? 50 : FFS_SUPER_BYTES / 4));
	uint64_t was = get32(word, fs->how.order);
	const uint64_t values[] = {0, UINT32_MAX, was + 1, was - 1, was * 2, was + fs->sb.frag,
	    random_below(&seed, UINT32_MAX)};

	put32(word, fs->how.order, values[random_below(&seed, COUNT_OF(values))]);
	volume_close(&fs->vol);
	repair();
	assert_ffs_sound(dev);

	char *after = tree_of_device(dev);

	assert_same_tree(before, after);
	free(before);
	free(after);
	device_close(dev);
}
END_TEST

/* What a disk held before UFS2 was made on it must not come back as files. */
START_TEST(junk_past_the_last_inode_stays_free_without_a_header)
{
	uint64_t seed = _i, ready;

	start(UFS2);

	char *before = tree_of_device(dev);

	ok(group_inodes_ready(fs, 0, &ready, &error) && ready < fs->sb.ipg);
	random_fill(
	    &seed, at(ffs_inode_offset(fs, ready)), (fs->sb.ipg - ready) * fs->vol.inode_bytes);
	assert_ffs_sound(dev);
	wipe_header();
	volume_close(&fs->vol);
	repair();

	char *after = tree_of_device(dev);

	assert_same_tree(before, after);
	free(before);
	free(after);
	device_close(dev);
}
END_TEST

START_TEST(a_repair_outdates_the_soft_updates_journal)
{
	start(FREEBSD);

	int64_t mounted = fs->sb.mtime;

	fs->sb.flags |= FS_SUJ;
	put_super();
	assert_ffs_sound(dev);
	wrong_summary();
	volume_close(&fs->vol);
	repair();
	fs = open_ffs(dev);
	ck_assert(fs->sb.mtime != mounted && (fs->sb.flags & FS_SUJ) != 0);
	volume_close(&fs->vol);
	device_close(dev);
}
END_TEST

SUITE(cases)
{
	const char *asked = getenv("FFS_WORD_CASES");

	tcase_add_loop_test(cases, one_bad_word_in_a_superblock_or_header_loses_nothing, 0,
	    asked == NULL ? WORD_CASES : (int)strtol(asked, NULL, 10));
	tcase_add_loop_test(cases, is_found_and_repaired, 0, COUNT_OF(rows));
	tcase_add_loop_test(cases, every_problem_has_a_row, 0, FFS_PROBLEM_COUNT);
	tcase_add_test(cases, junk_past_the_last_inode_stays_free_without_a_header);
	tcase_add_test(cases, a_repair_outdates_the_soft_updates_journal);
}
