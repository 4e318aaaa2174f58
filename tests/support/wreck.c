#include "support/wreck.h"

#include "change/change.h"
#include "lfs/ifile.h"
#include "lfs/log/cursor.h"
#include "lfs/super.h"
#include "support/new_volume.h"
#include "support/suite.h"
#include "ufs/blockmap.h"
#include "ufs/path.h"

#include <stdio.h>

#define SAMPLE_BYTES (32 * MIB)
#define WIDE_ENTRIES 180
#define WIDE_NAME_BYTES 200
#define LONG_LINK_BYTES 300

static void
add(struct new_volume *volume, struct fsimg_build_entry entry)
{
	entry.size = sizeof(entry);
	ok(fsimg_build_add(volume->builder, &entry, &error));
}

struct device *
sample_volume(int variant)
{
	static const struct fsimg_attribute attributes[] = {
	    {FSIMG_USER, "one", "1", 1}, {FSIMG_USER, "two", "22", 2}};
	struct fsimg_build_options options = variant_options(variant, SAMPLE_BYTES);

	options.block_bytes = 8 * KIB;
	options.fragment_bytes = KIB;

	struct new_volume volume = new_volume_begin(&options);
	char text[LONG_LINK_BYTES + 1];

	new_volume_file(&volume, "small", 3000, 1);
	new_volume_file(&volume, "medium", 40000, 2);
	new_volume_file(&volume, "large", 700000, 3);
	new_volume_file(&volume, "dir/a", 100, 4);
	new_volume_file(&volume, "dir/b", 9000, 5);
	new_volume_file(&volume, "dir/sub/c", 5000, 6);
	new_volume_file(&volume, "other/d", 1, 7);
	add(&volume, (struct fsimg_build_entry){.path = "other/twin", .hard_link = "dir/b"});
	add(&volume, (struct fsimg_build_entry){.path = "fifo", .type = FSIMG_FIFO});
	add(&volume,
	    (struct fsimg_build_entry){.path = "device",
		.type = FSIMG_CHAR_DEVICE,
		.given = FSIMG_SET_DEVICE,
		.major = 3,
		.minor = 7});
	add(&volume,
	    (struct fsimg_build_entry){
		.path = "link", .type = FSIMG_SYMLINK, .symlink_target = "dir/sub/c"});
	snprintf(text, sizeof(text), "%0*d", LONG_LINK_BYTES, 0);
	add(&volume,
	    (struct fsimg_build_entry){
		.path = "long-link", .type = FSIMG_SYMLINK, .symlink_target = text});
	add(&volume,
	    (struct fsimg_build_entry){.path = "tagged",
		.type = FSIMG_REGULAR,
		.attributes = attributes,
		.attribute_count = COUNT_OF(attributes)});
	for (int i = 0; i < WIDE_ENTRIES; i++) {
		snprintf(text, sizeof(text), "wide/%0*d", WIDE_NAME_BYTES, i);
		new_volume_file(&volume, text, (uint64_t)i * 7, (uint64_t)i);
	}
	return new_volume_end(&volume);
}

static const struct fsimg_open_options as_it_stands = {
    .size = sizeof(as_it_stands), .state = FSIMG_CHECKPOINT, .tolerant = true};

struct fsimg_volume *
open_for_check(struct device *image)
{
	return handle_open(image, &as_it_stands, &error);
}

struct inode
inode_at(struct volume *vol, const char *path)
{
	struct inode inode;

	ok(path_resolve(vol, path, false, &inode, &error));
	return inode;
}

struct spot
inode_spot(const struct volume *vol, const struct inode *inode)
{
	return (struct spot){&inode_record, inode_encoding(vol), inode->disk_offset};
}

uint64_t
block_offset(struct volume *vol, const struct inode *inode, int64_t lbn)
{
	struct block block;

	ok(block_find(vol, inode, lbn, &block, &error));
	ok(block.addr != 0);
	return addr_offset(vol, block.addr);
}

struct spot
lfs_super_spot(struct volume *vol, size_t index)
{
	return (struct spot){
	    &lfs_super_record, lfs_of(vol)->how, addr_offset(vol, lfs_of(vol)->sb.sboffs[index])};
}

static struct spot
ifile_spot(struct volume *vol, const struct record *record, struct ifile_place place)
{
	return (struct spot){record, lfs_of(vol)->how,
	    block_offset(vol, &lfs_of(vol)->ifile, place.lbn) + place.offset};
}

struct spot
seguse_spot(struct volume *vol, uint64_t segment)
{
	return ifile_spot(vol, &seguse_record, seguse_place(lfs_of(vol), segment));
}

struct spot
map_entry_spot(struct volume *vol, uint64_t ino)
{
	return ifile_spot(vol, &ifile_entry_record, ifile_entry_place(lfs_of(vol), ino));
}

struct spot
cleaner_info_spot(struct volume *vol)
{
	return ifile_spot(vol, &cleaner_info_record, (struct ifile_place){0, 0});
}

void
reseal_lfs_super(struct device *image, struct spot spot)
{
	uint8_t raw[LFS_SUPER_BYTES];
	struct lfs_super sb;

	ok(device_read(image, raw, sizeof(raw), spot.offset, &error));
	record_decode(&lfs_super_record, spot.how, raw, &sb);
	lfs_super_encode(&sb, spot.how, raw);
	ok(device_write(image, raw, sizeof(raw), spot.offset, &error));
}

static struct place
place_of(struct spot spot, const char *name, size_t index)
{
	size_t i = 0;

	while (i < spot.record->field_count && strcmp(spot.record->fields[i].name, name) != 0)
		i++;
	ok(i < spot.record->field_count);

	struct place at = spot.record->fields[i].at[spot.how.layout];

	ok(at.width > 0 && at.width <= sizeof(uint64_t));
	at.offset = (uint16_t)(at.offset + index * at.width);
	return at;
}

uint64_t
field_get(struct device *image, struct spot spot, const char *name, size_t index)
{
	struct place at = place_of(spot, name, index);
	uint8_t raw[sizeof(uint64_t)];

	ok(device_read(image, raw, at.width, spot.offset + at.offset, &error));
	return get_unsigned(raw, at.width, spot.how.order);
}

void
field_set(struct device *image, struct spot spot, const char *name, size_t index, uint64_t value)
{
	struct place at = place_of(spot, name, index);
	uint8_t raw[sizeof(uint64_t)];

	put_integer(raw, at.width, spot.how.order, value);
	ok(device_write(image, raw, at.width, spot.offset + at.offset, &error));
}

void
reseal_summary(struct device *image, struct volume *vol, uint64_t offset)
{
	const struct lfs *fs = lfs_of(vol);
	uint8_t raw[MAX_BLOCK_BYTES];
	struct summary summary;

	ok(device_read(image, raw, fs->summary_bytes, offset, &error));
	record_decode(&summary_record, fs->how, raw, &summary);
	summary_seal(fs, raw, (uint16_t)summary.datasum);
	ok(device_write(image, raw, fs->summary_bytes, offset, &error));
}

bool
has_problem(const struct outcome *outcome, const char *id)
{
	char word[128];

	snprintf(word, sizeof(word), " %s ", id);
	return strstr(outcome->ids, word) != NULL;
}

static void
on_found(void *context, const struct fsimg_problem *problem)
{
	struct outcome *outcome = context;
	size_t used = strlen(outcome->ids);

	bool is_change =
	    problem->lost && strncmp(problem->kind->id, "repair-", strlen("repair-")) == 0;

	outcome->faults += problem->kind->severity != FSIMG_NOTE;
	outcome->changes += is_change;
	if (problem->lost && !is_change && outcome->lossy < LISTED_LOSSES) {
		outcome->losses[outcome->lossy].ino = problem->ino;
		outcome->losses[outcome->lossy].range = (struct fsimg_range){
		    problem->offset, problem->length > 0 ? problem->length : UINT64_MAX};
	}
	outcome->lossy += problem->lost && !is_change;
	if (!has_problem(outcome, problem->kind->id))
		snprintf(
		    outcome->ids + used, sizeof(outcome->ids) - used, "%s ", problem->kind->id);
}

static void
on_counted(void *context, const struct fsimg_census *census)
{
	((struct outcome *)context)->census = *census;
}

static struct fsimg_check_options
listen_for(struct outcome *outcome, bool read_data)
{
	*outcome = (struct outcome){.ids = " "};
	return (struct fsimg_check_options){
	    sizeof(struct fsimg_check_options), outcome, on_found, on_counted, read_data};
}

bool
check_device(struct device *image, bool read_data, struct outcome *outcome)
{
	struct fsimg_check_options options = listen_for(outcome, read_data);
	struct fsimg_volume *volume = open_for_check(image);
	bool checked = volume != NULL && fsimg_check(volume, &options, &error);

	fsimg_close(volume);
	return checked;
}

bool
repair_rescued(struct device *image, struct device *journal, struct fsimg_range unread,
    enum fsimg_severity gravest, struct outcome *outcome)
{
	struct fsimg_open_options opening = as_it_stands;

	opening.unread = &unread;
	opening.unread_count = unread.length > 0;

	struct fsimg_check_options options = listen_for(outcome, false);
	struct fsimg_change *change = change_open(image, journal, &opening, false, &error);
	bool repaired = change != NULL && fsimg_repair(change, gravest, &options, &error) &&
	    fsimg_change_finish(change, &error);

	fsimg_change_close(change);
	return repaired;
}

bool
repair_device(struct device *image, struct device *journal, enum fsimg_severity gravest,
    struct outcome *outcome)
{
	return repair_rescued(image, journal, (struct fsimg_range){0}, gravest, outcome);
}

void
assert_clean(struct device *image)
{
	struct outcome outcome;

	ok(check_device(image, false, &outcome));
	if (outcome.faults > 0)
		ck_abort_msg("not clean:%s", outcome.ids);
}
