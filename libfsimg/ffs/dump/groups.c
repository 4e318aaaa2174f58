/* The summary area, and each cylinder group with its maps, as a dump shows them. */
#include "ffs/dump/dump.h"
#include "ffs/super.h"
#include "ffs/write/accounts.h"

#include <stdio.h>

#define LINE_CHARS 64
#define RUN_CHARS sizeof("18446744073709551615-18446744073709551615, ")
#define MAX_TABLE_WORDS (UINT8_MAX + 1)

static void
report_counts(
    const struct fsimg_dump *dump, uint64_t first, uint64_t last, const struct ffs_counts *counts)
{
	const struct fsimg_report *report = dump->report;

	fsimg_report_begin(report, FSIMG_RECORD, "group");
	dump_range(dump, "group", first, last);
	fsimg_report_number(
	    report, "addr", FSIMG_UNSIGNED, group_base(&ffs_of(dump->vol)->sb, first));
	fsimg_report_number(report, "ndir", FSIMG_UNSIGNED, counts->ndir);
	fsimg_report_number(report, "nbfree", FSIMG_UNSIGNED, counts->nbfree);
	fsimg_report_number(report, "nifree", FSIMG_UNSIGNED, counts->nifree);
	fsimg_report_number(report, "nffree", FSIMG_UNSIGNED, counts->nffree);
	fsimg_report_end(report);
}

bool
ffs_dump_summary(struct fsimg_dump *dump, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(dump->vol);
	struct ffs_counts *counts = ffs_summary_read(fs, err);

	if (counts == NULL)
		return dump_loss(dump, err);
	fsimg_report_begin(dump->report, FSIMG_TABLE, "summary");
	for (uint64_t first = 0, end; first < fs->sb.ncg; first = end) {
		end = first + 1;
		while (dump->for_people && end < fs->sb.ncg &&
		    memcmp(&counts[end], &counts[first], sizeof(*counts)) == 0)
			end++;
		report_counts(dump, first, end - 1, &counts[first]);
	}
	fsimg_report_end(dump->report);
	free(counts);
	return true;
}

/* The set bits of a map in the header. */
struct runs {
	const uint8_t *map;
	uint64_t size;
	uint64_t first, end;
};

static bool
next_run(struct runs *runs)
{
	uint64_t bit = runs->end;

	while (bit < runs->size && (runs->map[bit / 8] >> bit % 8 & 1) == 0)
		bit++;
	runs->first = bit;
	while (bit < runs->size && (runs->map[bit / 8] >> bit % 8 & 1) != 0)
		bit++;
	runs->end = bit;
	return runs->first < runs->end;
}

static void
report_runs_as_text(const struct fsimg_report *report, const char *name, struct runs runs)
{
	char line[LINE_CHARS + RUN_CHARS] = "";

	for (bool more = next_run(&runs); more;) {
		size_t used = strlen(line);

		used += (size_t)snprintf(
		    line + used, RUN_CHARS, "%s%" PRIu64, used > 0 ? ", " : "", runs.first);
		if (runs.end - runs.first > 1)
			snprintf(line + used, sizeof(line) - used, "-%" PRIu64, runs.end - 1);
		more = next_run(&runs);
		if (!more || strlen(line) >= LINE_CHARS) {
			fsimg_report_text(report, name, line);
			line[0] = '\0';
		}
	}
}

static void
report_map(const struct fsimg_dump *dump, const char *name, const uint8_t *map, uint64_t size)
{
	const struct fsimg_report *report = dump->report;
	struct runs runs = {.map = map, .size = size};

	if (dump->for_people) {
		report_runs_as_text(report, name, runs);
		return;
	}
	fsimg_report_begin(report, FSIMG_TABLE, name);
	while (next_run(&runs)) {
		fsimg_report_begin(report, FSIMG_RECORD, "run");
		fsimg_report_number(report, "first", FSIMG_UNSIGNED, runs.first);
		fsimg_report_number(report, "last", FSIMG_UNSIGNED, runs.end - 1);
		fsimg_report_end(report);
	}
	fsimg_report_end(report);
}

static void
report_words(const struct fsimg_dump *dump, const char *name, const uint8_t *raw, uint64_t width,
    uint64_t count)
{
	uint64_t words[MAX_TABLE_WORDS];

	count = min_u64(count, MAX_TABLE_WORDS);
	for (uint64_t i = 0; i < count; i++)
		words[i] = get_unsigned(raw + i * width, width, dump->vol->order);
	fsimg_report_numbers(dump->report, name, FSIMG_UNSIGNED, words, count);
}

static void
report_cylinders(const struct fsimg_dump *dump, const struct group *group)
{
	const struct ffs *fs = ffs_of(dump->vol);
	uint64_t positions = group_rotations(fs);

	fsimg_report_begin(dump->report, FSIMG_TABLE, "cylinders");
	for (uint64_t i = 0; i < fs->sb.cpg; i++) {
		fsimg_report_begin(dump->report, FSIMG_RECORD, "cylinder");
		fsimg_report_number(dump->report, "cylinder", FSIMG_UNSIGNED, i);
		fsimg_report_number(dump->report, "free_blocks", FSIMG_UNSIGNED,
		    get32(group->raw + fs->places.cylinders + 4 * i, fs->how.order));
		report_words(dump, "by_position",
		    group->raw + fs->places.positions + 2 * i * positions, 2, positions);
		fsimg_report_end(dump->report);
	}
	fsimg_report_end(dump->report);
}

static void
report_header(const struct fsimg_dump *dump, const struct group *group)
{
	const struct ffs *fs = ffs_of(dump->vol);
	const struct group_places *at = &fs->places;

	record_report(&group_header_record, fs->group_how, group->raw,
	    group_header_offset(&fs->sb, group->index), dump->report);
	if (at->cluster_map != 0) {
		report_words(dump, "cluster_sums", group->raw + at->cluster_sums + 4, 4,
		    fs->sb.contigsumsize);
		report_map(
		    dump, "free_clusters", group->raw + at->cluster_map, fs->sb.fpg / fs->sb.frag);
	}
	report_map(dump, "used_inodes", group->raw + at->inode_map, fs->sb.ipg);
	report_map(dump, "free_fragments", group->raw + at->frag_map, fs->sb.fpg);
	if (at->cylinders != 0)
		report_cylinders(dump, group);
}

/* A damaged header is shown all the same. */
static bool
report_group(struct fsimg_dump *dump, struct group *group, uint64_t index, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(dump->vol);
	struct ffs_super_copy backup;

	fsimg_report_number(dump->report, "group", FSIMG_UNSIGNED, index);
	fsimg_report_number(dump->report, "addr", FSIMG_UNSIGNED,
	    group_header_offset(&fs->sb, index) / fs->sb.fsize);
	fsimg_report_number(dump->report, "backup_sector", FSIMG_UNSIGNED,
	    group_super_offset(&fs->sb, index) / SECTOR_BYTES);
	if (!ffs_backup_read(fs, index, &backup, err) && !dump_loss(dump, err))
		return false;

	bool sound = group_read_sound(fs, group, index, err);

	if (sound || err->code == FSIMG_DAMAGED)
		report_header(dump, group);
	return sound || dump_loss(dump, err);
}

bool
ffs_dump_group(struct fsimg_dump *dump, uint64_t index, struct fsimg_error *err)
{
	struct group group;

	if (!group_init(ffs_of(dump->vol), &group, err))
		return false;
	fsimg_report_begin(dump->report, FSIMG_RECORD, "group");

	bool ok = report_group(dump, &group, index, err);

	group_free(&group);
	if (ok)
		fsimg_report_end(dump->report);
	return ok;
}

bool
ffs_dump_groups(struct fsimg_dump *dump, struct fsimg_error *err)
{
	const struct ffs *fs = ffs_of(dump->vol);

	fsimg_report_begin(dump->report, FSIMG_LIST, "groups");
	for (uint64_t index = 0; index < fs->groups_present; index++) {
		if (!progress_count(
			&fs->vol.listener, "reading groups", index, fs->groups_present, err) ||
		    !ffs_dump_group(dump, index, err))
			return false;
	}
	fsimg_report_end(dump->report);
	if (fs->groups_present == fs->sb.ncg)
		return true;
	error_set(err, FSIMG_UNREADABLE,
	    "the image ends before cylinder group %" PRIu64 " of %" PRIu64, fs->groups_present,
	    fs->sb.ncg);
	return dump_loss(dump, err);
}
