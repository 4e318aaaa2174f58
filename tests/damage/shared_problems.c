/* Each problem that both formats can have. */
#include "ffs/ffs.h"
#include "io/device/overlay.h"
#include "support/new_volume.h"
#include "support/problem_case.h"
#include "support/suite.h"
#include "ufs/blockmap.h"
#include "ufs/directory.h"

#define WILD_ADDR 0x7ff00000

/* A directory entry, with the chunk that its name points into. */
struct found_entry {
	uint64_t disk_offset;
	struct dir_entry entry;
	uint8_t chunk[MAX_CHUNK_BYTES];
};

static void
find_entry(struct scene *scene, const char *path, const char *name, struct found_entry *found)
{
	struct volume *vol = scene->vol;
	struct inode directory = inode_at(vol, path);
	uint64_t start = block_offset(vol, &directory, 0), at = 0;

	ok(device_read(vol->dev, found->chunk, vol->dir_chunk_bytes, start, &error));
	for (;; at += found->entry.reclen) {
		ok(dir_entry_decode(vol, found->chunk, at, &found->entry) == NULL);
		if (strcmp(found->entry.name, name) == 0)
			break;
	}
	found->disk_offset = start + at;
}

/* Overwrites the members of an entry that are not 0 in `with`; an `ino` of -1 stands for 0. */
static void
change_entry(struct scene *scene, const char *path, const char *name, struct dir_entry with)
{
	struct found_entry found;
	uint8_t raw[MAX_CHUNK_BYTES];

	find_entry(scene, path, name, &found);
	if (with.ino != 0)
		found.entry.ino = with.ino == UINT64_MAX ? 0 : with.ino;
	if (with.reclen != 0)
		found.entry.reclen = with.reclen;
	if (with.type != FSIMG_UNKNOWN)
		found.entry.type = with.type;
	if (with.name != NULL)
		found.entry.name = with.name;
	dir_entry_encode(scene->vol, &found.entry, raw);
	ok(device_write(scene->image, raw, dir_entry_size(scene->vol, found.entry.name_length),
	    found.disk_offset, &error));
}

static void
unlink_entry(struct scene *scene, const char *path, const char *name)
{
	change_entry(scene, path, name, (struct dir_entry){.ino = UINT64_MAX});
}

static uint64_t
ino_of(struct scene *scene, const char *path)
{
	return inode_at(scene->vol, path).inumber;
}

static uint64_t
offset_of(struct scene *scene, const char *path, int64_t lbn)
{
	struct inode inode = inode_at(scene->vol, path);

	return block_offset(scene->vol, &inode, lbn);
}

static void
cut_short(struct scene *scene)
{
	scene->image->size_bytes /= 2;
}

static void
clear_clean_flag(struct scene *scene)
{
	if (!fsimg_is_lfs(scene->vol->format)) {
		const struct ffs *fs = ffs_of(scene->vol);

		field_set(scene->image,
		    (struct spot){&ffs_super_record, fs->how, fs->primary_offset}, "clean", 0, 0);
		return;
	}
	for (size_t i = 0; i < 2; i++) {
		field_set(scene->image, lfs_super_spot(scene->vol, i), "pflags", 0, 0);
		reseal_lfs_super(scene->image, lfs_super_spot(scene->vol, i));
	}
}

static void
spoil_inode(struct scene *scene, const char *path)
{
	struct inode inode = inode_at(scene->vol, path);

	scene_fill(scene, inode.disk_offset, scene->vol->inode_bytes, 0x7f);
	if (fsimg_is_lfs(scene->vol->format))
		field_set(
		    scene->image, inode_spot(scene->vol, &inode), "inumber", 0, inode.inumber);
}

static void
free_root(struct scene *scene)
{
	scene_fill(scene, inode_at(scene->vol, "/").disk_offset, scene->vol->inode_bytes, 0);
	if (fsimg_is_lfs(scene->vol->format))
		field_set(scene->image, map_entry_spot(scene->vol, FSIMG_ROOT_INO), "daddr", 0, 0);
}

static void
make_ring(struct scene *scene)
{
	unlink_entry(scene, "/", "dir");
	change_entry(scene, "dir/sub", "c",
	    (struct dir_entry){.ino = ino_of(scene, "dir"), .type = FSIMG_DIRECTORY});
}

static void
delete_while_open(struct scene *scene)
{
	unlink_entry(scene, "/", "large");
	set_inode_field(scene, "large", "nlink", 0, 0);
}

/* Most causes are one statement. */
#define CAUSE(name, statement)                \
	static void name(struct scene *scene) \
	{                                     \
		statement;                    \
	}
#define SET(path, field, index, value) set_inode_field(scene, path, #field, index, value)
#define ENTRY(path, name, ...) change_entry(scene, path, name, (struct dir_entry){__VA_ARGS__})

/* clang-format off */
CAUSE(lose_inode_number,	SET("small", inumber, 0, 0))
CAUSE(spoil_file,		spoil_inode(scene, "small"))
CAUSE(spoil_directory,		spoil_inode(scene, "dir"))
CAUSE(unknown_type,		SET("large", mode, 0, 0176644))
CAUSE(file_as_fifo,		SET("large", mode, 0, 010644))
CAUSE(file_as_directory,	SET("medium", mode, 0, 040644))
CAUSE(directory_as_file,	SET("dir", mode, 0, 0100755))
CAUSE(link_as_file,		SET("link", mode, 0, 0100755))
CAUSE(root_as_socket,		SET("/", mode, 0, 0140755))
CAUSE(huge_size,		SET("medium", size, 0, INT64_MAX))
CAUSE(no_size,			SET("large", size, 0, 0))
CAUSE(no_directory_size,	SET("wide", size, 0, 0))
CAUSE(long_short_link,		SET("link", size, 0, 5000))
CAUSE(fifo_with_pointer,	SET("fifo", db, 3, 5000))
CAUSE(wrong_block_count,	SET("large", blocks, 0, 1))
CAUSE(wild_pointer,		SET("medium", db, 1, WILD_ADDR))
CAUSE(wild_last_pointer,	SET("small", db, 0, WILD_ADDR))
CAUSE(junk_indirect_block,	scene_fill(scene, offset_of(scene, "large", -DIRECT_BLOCKS), SECTOR_BYTES, 0x55))
CAUSE(pointer_past_end,		SET("small", db, 5, WILD_ADDR))
CAUSE(unwritten_pointer,	SET("medium", db, 1, ADDR_UNWRITTEN))
CAUSE(bad_indirect_sector,	scene->bad_offset = offset_of(scene, "large", -DIRECT_BLOCKS))
CAUSE(bad_directory_sector,	scene->bad_offset = offset_of(scene, "dir", 0))
CAUSE(bad_data_sector,		scene->bad_offset = offset_of(scene, "large", 20) + SECTOR_BYTES)
CAUSE(wiped_pointer,		SET("medium", db, 2, 0))
CAUSE(wild_pointer_and_count,	wild_pointer(scene); SET("medium", blocks, 0, 1))
CAUSE(share_data,		SET("medium", db, 0, inode_at(scene->vol, "large").db[3]))
CAUSE(data_as_indirect,		SET("large", ib, 0, inode_at(scene->vol, "medium").db[0]))
CAUSE(nul_in_target,		scene_fill(scene, offset_of(scene, "long-link", 0) + 20, 1, 0))
CAUSE(junk_attribute,		scene_fill(scene, offset_of(scene, "tagged", attribute_lbn(0)) + 24, 4, 0x55))
CAUSE(odd_directory_size,	SET("dir", size, 0, 500))
CAUSE(directory_with_hole,	SET("wide", db, 1, 0))
CAUSE(bad_entry_length,		ENTRY("dir", "a", .reclen = 3))
CAUSE(wiped_chunk,		scene_fill(scene, offset_of(scene, "dir", 0), SECTOR_BYTES, 0))
CAUSE(wrong_dot,		ENTRY("dir", ".", .ino = FSIMG_ROOT_INO))
CAUSE(renamed_dotdot,		ENTRY("dir/sub", "..", .name = "xy"))
CAUSE(entry_out_of_range,	ENTRY("dir", "a", .ino = WILD_ADDR))
CAUSE(wrong_entry_type,		ENTRY("dir", "b", .type = FSIMG_DIRECTORY))
CAUSE(same_name,		ENTRY("dir", "b", .name = "a"))
CAUSE(second_directory_name,	ENTRY("other", "d", .ino = ino_of(scene, "dir/sub"), .type = FSIMG_DIRECTORY))
CAUSE(wrong_parent,		ENTRY("dir/sub", "..", .ino = FSIMG_ROOT_INO))
CAUSE(unlink_file,		unlink_entry(scene, "/", "large"))
CAUSE(unlink_directory,		unlink_entry(scene, "/", "dir"))
CAUSE(too_many_links,		SET("dir", nlink, 0, 9))
CAUSE(no_links,			SET("dir/b", nlink, 0, 0))

static const struct problem_case cases[] = {
	{"image-truncated",	cut_short,		NO_REPAIR,	NULL, NULL},
	{"volume-unclean",	clear_clean_flag,	SAME_TREE,	NULL, NULL},
	{"inode-unreadable",	lose_inode_number,	SAME_TREE | ONLY_LFS, NULL, NULL},
	{"inode-garbage",	spoil_file,		LOSSY,		"medium", "medium"},
	{"inode-garbage",	spoil_directory,	LOSSY,		"dir/a", "dir/a"},
	{"inode-type",		unknown_type,		SAME_TREE,	NULL, NULL},
	{"inode-type",		file_as_fifo,		SAME_TREE,	NULL, NULL},
	{"inode-type",		file_as_directory,	SAME_TREE,	NULL, NULL},
	{"inode-type",		directory_as_file,	SAME_TREE,	NULL, NULL},
	{"inode-type",		link_as_file,		SAME_TREE,	NULL, NULL},
	{"inode-type",		root_as_socket,		SAME_TREE,	NULL, NULL},
	{"inode-size",		huge_size,		LOSSY,		"medium", "medium"},
	{"inode-size",		no_size,		LOSSY,		"large", "large"},
	{"inode-size",		no_directory_size,	SAME_TREE,	NULL, NULL},
	{"inode-size",		long_short_link,	SAME_TREE,	NULL, NULL},
	{"inode-stray-pointer",	fifo_with_pointer,	SAME_TREE,	NULL, NULL},
	{"inode-block-count",	wrong_block_count,	SAME_TREE,	NULL, NULL},
	{"block-bad-address",	wild_pointer,		LOG_HAS_IT,	"large", "large"},
	{"block-bad-address",	wild_last_pointer,	LOG_HAS_IT,	"large", "large"},
	{"block-bad-address",	junk_indirect_block,	LOG_HAS_IT,	"medium", "medium"},
	{"block-bad-address",	wild_pointer_and_count,	LOSSY,		"large", "large"},
	{"block-past-end",	pointer_past_end,	SAME_TREE,	NULL, NULL},
	{"block-unwritten",	unwritten_pointer,	SAME_TREE | ONLY_LFS, NULL, NULL},
	{"block-unreadable",	bad_indirect_sector,	LOG_HAS_IT,	"medium", "medium"},
	{"block-unreadable",	bad_directory_sector,	LOSSY,		"dir/a", "#"},
	{"block-unreadable",	bad_data_sector,	BY_VERIFY | LOSSY, NULL, NULL},
	{"block-missing",	wiped_pointer,		LOG_HAS_IT,	"large", "large"},
	{"block-shared",	share_data,		LOG_HAS_IT,	"large", "large"},
	{"block-shared",	data_as_indirect,	LOG_HAS_IT,	"medium", "medium"},
	{"symlink-target",	nul_in_target,		LOSSY,		NULL, NULL},
	{"attributes-mangled",	junk_attribute,		ONLY_ATTRIBUTES, NULL, NULL},
	{"directory-size",	odd_directory_size,	SAME_TREE,	NULL, NULL},
	{"directory-hole",	directory_with_hole,	LOG_HAS_IT,	NULL, NULL},
	{"directory-mangled",	bad_entry_length,	LOSSY | SAME_TREE, NULL, NULL},
	{"directory-mangled",	wiped_chunk,		LOSSY,		"dir/sub", "#"},
	{"directory-dots",	wrong_dot,		SAME_TREE,	NULL, NULL},
	{"directory-dots",	renamed_dotdot,		LOSSY | SAME_TREE,	NULL, NULL},
	{"entry-dangling",	entry_out_of_range,	LOSSY,		"dir/a", "#"},
	{"entry-type",		wrong_entry_type,	LOSSY | SAME_TREE,	NULL, NULL},
	{"entry-duplicate",	same_name,		LOSSY,		"dir/b", "other/twin"},
	{"entry-extra-link",	second_directory_name,	LOSSY,		"dir/sub/c", "dir/sub/c"},
	{"root-missing",	free_root,		LOSSY | ONLY_LFS, "large", "#"},
	{"root-missing",	free_root,		LOSSY | ONLY_FFS, "large", "large"},
	{"directory-cycle",	make_ring,		0,		"dir/sub/c", "#"},
	{"directory-parent",	wrong_parent,		SAME_TREE,	NULL, NULL},
	{"inode-orphan",	delete_while_open,	0,		"medium", "medium"},
	{"inode-unnamed",	unlink_file,		0,		"large", "#"},
	{"inode-unnamed",	unlink_directory,	0,		"dir", "#"},
	{"link-count-high",	too_many_links,		SAME_TREE,	NULL, NULL},
	{"link-count-low",	no_links,		SAME_TREE,	NULL, NULL},
};
/* clang-format on */

START_TEST(caused_found_and_repaired)
{
	run_problem_case(&cases[_i]);
}

/* What only the comparison of the trees shows. */
static const struct {
	const char *id;
	void (*cause)(struct scene *scene);
} changes[] = {{"repair-changes-file", file_as_fifo}, {"repair-changes-file", long_short_link},
    {"repair-moves-file", second_directory_name}, {"repair-moves-file", unlink_file}};

START_TEST(what_a_repair_does_to_a_file_is_a_loss)
{
	struct device *sample = sample_volume(_i % VARIANT_COUNT);
	struct fsimg_volume *before = open_for_check(sample);
	struct scene scene = {overlay_open(sample, &error), before->vol, 0};
	struct outcome outcome;

	changes[_i / VARIANT_COUNT].cause(&scene);
	ok(repair_device(scene.image, NULL, FSIMG_DAMAGE, &outcome));
	ck_assert_msg(has_problem(&outcome, changes[_i / VARIANT_COUNT].id) && outcome.changes > 0,
	    "%s", outcome.ids);
	fsimg_close(before);
	device_close_down_to(scene.image, NULL);
}

START_TEST(every_id_has_a_case)
{
	assert_cases_cover(cases, COUNT_OF(cases), "");
}

SUITE(tests)
{
	tcase_add_loop_test(tests, caused_found_and_repaired, 0, COUNT_OF(cases));
	tcase_add_test(tests, every_id_has_a_case);
	tcase_add_loop_test(
	    tests, what_a_repair_does_to_a_file_is_a_loss, 0, VARIANT_COUNT * COUNT_OF(changes));
}
