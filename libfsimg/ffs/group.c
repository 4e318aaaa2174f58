#include "ffs/group.h"

bool
group_init(const struct ffs *fs, struct group *group, struct fsimg_error *err)
{
	*group = (struct group){.raw = allocate(fs->sb.cgsize, 1, err)};
	if (group->raw != NULL && bitmap_resize(&group->free_frags, fs->sb.fpg, err) &&
	    bitmap_resize(&group->used_inodes, fs->sb.ipg, err))
		return true;
	group_free(group);
	return false;
}

void
group_free(struct group *group)
{
	bitmap_free(&group->free_frags);
	bitmap_free(&group->used_inodes);
	free(group->raw);
	group->raw = NULL;
}

/* Makers disagree on the last group. These are the values that fsck_ffs expects. */
static uint64_t
cylinders_in(const struct ffs *fs, uint64_t index)
{
	const struct ffs_super *sb = &fs->sb;

	if (index < sb->ncg - 1 || sb->cpg == 0)
		return sb->cpg;
	if (fs->how.layout == FFS_OLD || ffs_dialects[fs->dialect].counts_last_cylinders)
		return sb->ncyl % sb->cpg;
	return div_up(group_frags(sb, index), max_u64(1, sb->fpg / sb->cpg));
}

static struct group_header
empty_header(const struct ffs *fs, uint64_t index)
{
	const struct ffs_super *sb = &fs->sb;
	struct group_header head = {
	    .magic = GROUP_MAGIC, .cgx = index, .ndblk = group_frags(sb, index)};

	if (fs->how.layout == FFS_UFS2) {
		head.niblk = sb->ipg;
	} else {
		head.old_niblk = (uint16_t)sb->ipg;
		head.old_ncyl = cylinders_in(fs, index);
	}
	if (fs->group_how.layout == GROUP_STATIC)
		return head;
	head.btotoff = fs->places.cylinders;
	head.boff = fs->places.positions;
	head.iusedoff = fs->places.inode_map;
	head.freeoff = fs->places.frag_map;
	head.clustersumoff = fs->places.cluster_sums;
	head.clusteroff = fs->places.cluster_map;
	head.nextfreeoff = fs->places.end;
	head.nclusterblks = sb->contigsumsize == 0 ? 0 : head.ndblk / sb->frag;
	return head;
}

void
group_reserve(const struct ffs *fs, struct group *group, struct frag_run run)
{
	uint64_t base = group_base(&fs->sb, group->index);
	uint64_t start = sub_capped(run.addr, base);
	uint64_t end = min_u64(sub_capped(run.addr + run.count, base), fs->sb.fpg);

	bitmap_fill(&group->free_frags, start, sub_capped(end, start), false);
}

void
group_reset(const struct ffs *fs, struct group *group, uint64_t index)
{
	const struct ffs_super *sb = &fs->sb;

	group->index = index;
	group->head = empty_header(fs, index);
	memset(group->raw, 0, sb->cgsize);
	bitmap_fill(&group->used_inodes, 0, sb->ipg, false);
	bitmap_fill(&group->used_inodes, 0, index == 0 ? FSIMG_ROOT_INO : 0, true);
	bitmap_fill(&group->free_frags, 0, group->head.ndblk, true);
	bitmap_fill(&group->free_frags, group->head.ndblk, sb->fpg - group->head.ndblk, false);
	group_reserve(fs, group, group_metadata(sb, index));
	group_reserve(fs, group, summary_area(sb));
}

void
group_fit(const struct ffs *fs, struct group *group)
{
	const struct group_header right = empty_header(fs, group->index);
	struct group_header *head = &group->head;

	bitmap_fill(&group->free_frags, head->ndblk, sub_capped(right.ndblk, head->ndblk), true);
	bitmap_fill(&group->free_frags, right.ndblk, fs->sb.fpg - right.ndblk, false);
	head->ndblk = right.ndblk;
	head->nclusterblks = right.nclusterblks;
	head->old_ncyl = right.old_ncyl;
	head->rotor = head->frotor = 0;
}

/* On the disk, bit i of a map is in byte i / 8, whatever the volume's byte order. */
static void
load_map(struct bitmap *map, const uint8_t *raw)
{
	uint64_t words = div_up(map->size, 64);

	map->words[words - 1] = 0;
	memcpy(map->words, raw, div_up(map->size, 8));
	for (uint64_t i = 0; HOST_ORDER == BIG && i < words; i++)
		map->words[i] = __builtin_bswap64(map->words[i]);
	bitmap_fill(map, map->size, words * 64 - map->size, false);
}

static void
store_map(const struct bitmap *map, uint8_t *raw)
{
	uint64_t bytes = div_up(map->size, 8), at = 0;

	for (; at + 8 <= bytes; at += 8)
		put64(raw + at, LITTLE, map->words[at / 8]);
	for (; at < bytes; at++)
		raw[at] = (uint8_t)(map->words[at / 8] >> at % 8 * 8);
}

bool
group_read(const struct ffs *fs, struct group *group, uint64_t index, struct fsimg_error *err)
{
	group->index = index;
	if (!device_read(fs->vol.uncached, group->raw, fs->sb.cgsize,
		group_header_offset(&fs->sb, index), err))
		return fail_within(err, "cylinder group %" PRIu64, index);
	record_decode(&group_header_record, fs->group_how, group->raw, &group->head);
	load_map(&group->free_frags, group->raw + fs->places.frag_map);
	load_map(&group->used_inodes, group->raw + fs->places.inode_map);
	return true;
}

const char *
group_header_fault(const struct ffs *fs, const struct group_header *head, uint64_t index)
{
	const struct group_header right = empty_header(fs, index);

	/* clang-format off */
#define COMPARE(member) if (head->member != right.member) return #member
	COMPARE(magic);   COMPARE(cgx);      COMPARE(ndblk);   COMPARE(btotoff);
	COMPARE(boff);    COMPARE(iusedoff); COMPARE(freeoff); COMPARE(nextfreeoff);
	COMPARE(clustersumoff); COMPARE(clusteroff); COMPARE(nclusterblks);
	/* clang-format on */
	if (head->rotor > fs->sb.fpg || head->frotor > fs->sb.fpg || head->irotor > fs->sb.ipg)
		return "rotor";
	if (fs->how.layout == FFS_UFS2)
		return head->niblk == right.niblk ? NULL : "niblk";
	return head->old_niblk == right.old_niblk ? NULL : "old_niblk";
}

bool
group_hash_holds(const struct ffs *fs, const struct group *group)
{
	return !ffs_has_hash(&fs->sb, CK_CYLGRP) ||
	    group->head.ckhash == ffs_check_hash(group->raw, fs->sb.cgsize, GROUP_HASH_AT);
}

bool
group_read_sound(const struct ffs *fs, struct group *group, uint64_t index, struct fsimg_error *err)
{
	if (!group_read(fs, group, index, err))
		return false;

	const char *field = group_header_fault(fs, &group->head, index);

	if (field == NULL && !group_hash_holds(fs, group))
		field = "ckhash";
	return field == NULL ||
	    fail(err, FSIMG_DAMAGED,
		"the header of cylinder group %" PRIu64 " is damaged: its field %s is wrong", index,
		field);
}

void
group_count_block(const struct ffs *fs, struct group_header *head, unsigned bits, int step)
{
	if (bits == (1U << fs->sb.frag) - 1) {
		head->cs.nbfree += (uint64_t)step;
		return;
	}
	while (bits != 0) {
		bits >>= __builtin_ctz(bits);

		int run = __builtin_ctz(~bits);

		head->frsum[run] += (uint64_t)step;
		head->cs.nffree += (uint64_t)(step * run);
		bits >>= run;
	}
}

static void
add_to(const struct ffs *fs, uint8_t *at, uint64_t width, uint64_t more)
{
	put_integer(at, width, fs->how.order, get_unsigned(at, width, fs->how.order) + more);
}

/* The tables count free blocks by cylinder, and by where they are as the platter turns. */
static void
count_rotation(const struct ffs *fs, uint8_t *raw, uint64_t first, uint64_t count)
{
	const struct ffs_super *sb = &fs->sb;
	bool fixed = fs->group_how.layout == GROUP_STATIC;
	uint64_t positions = group_rotations(fs);
	uint64_t track = fixed ? sb->nsect : sb->npsect;
	uint64_t skew = fixed ? 0 : sb->trackskew, interleave = fixed ? 1 : sb->interleave;

	if (positions == 0 || sb->cpg == 0 || sb->spc == 0 || sb->nsect == 0 || track == 0)
		return;
	if (positions == 1 && sb->cpg == 1) {
		add_to(fs, raw + fs->places.cylinders, 4, count);
		add_to(fs, raw + fs->places.positions, 2, count);
		return;
	}
	for (uint64_t block = first; block < first + count; block++) {
		uint64_t sector = block * sb->frag * sb->nspf;
		uint64_t cylinder = sector / sb->spc, within = sector % sb->spc;
		uint64_t angle =
		    (within / sb->nsect * skew + within % sb->nsect * interleave) % sb->nsect;
		uint64_t position = angle * positions / track % positions;

		if (cylinder >= sb->cpg)
			return;
		add_to(fs, raw + fs->places.cylinders + 4 * cylinder, 4, 1);
		add_to(
		    fs, raw + fs->places.positions + 2 * (cylinder * positions + position), 2, 1);
	}
}

static void
set_bits(uint8_t *map, uint64_t first, uint64_t count)
{
	uint64_t end = first + count;

	for (; first < end && first % 8 != 0; first++)
		map[first / 8] |= (uint8_t)(1U << first % 8);
	memset(map + first / 8, UINT8_MAX, (end - first) / 8);
	for (first += (end - first) / 8 * 8; first < end; first++)
		map[first / 8] |= (uint8_t)(1U << first % 8);
}

/* Accounts for a run of wholly free blocks that is as long as it can be. */
static void
count_cluster(const struct ffs *fs, struct group *group, uint64_t first, uint64_t count)
{
	const struct group_places *at = &fs->places;

	group->head.cs.nbfree += count;
	if (at->cylinders != 0)
		count_rotation(fs, group->raw, first, count);
	if (at->cluster_map != 0) {
		set_bits(group->raw + at->cluster_map, first, count);
		add_to(fs, group->raw + at->cluster_sums + 4 * min_u64(count, fs->sb.contigsumsize),
		    4, 1);
	}
}

static void
count_fragments(struct group_header *head, uint64_t count)
{
	head->frsum[count] += count != 0;
	head->cs.nffree += count;
}

/* A free run is the end of one block, then whole blocks, then the start of another. */
static void
count_free_run(const struct ffs *fs, struct group *group, uint64_t start, uint64_t end)
{
	uint64_t shift = fs->sb.fragshift;
	uint64_t first = (start + fs->sb.frag - 1) >> shift, last = end >> shift;

	if (first > last) {
		count_fragments(&group->head, end - start);
		return;
	}
	count_fragments(&group->head, (first << shift) - start);
	count_fragments(&group->head, end - (last << shift));
	if (first < last)
		count_cluster(fs, group, first, last - first);
}

static void
clear_accounts(const struct ffs *fs, struct group *group)
{
	const struct group_places *at = &fs->places;

	group->head.cs = (struct ffs_counts){.ndir = group->head.cs.ndir, .nifree = fs->sb.ipg};
	memset(group->head.frsum, 0, sizeof(group->head.frsum));
	if (at->cylinders != 0)
		memset(group->raw + at->cylinders, 0, at->inode_map - at->cylinders);
	if (at->cluster_map != 0)
		memset(group->raw + at->cluster_sums + 4, 0, at->end - at->cluster_sums - 4);
}

void
group_seal(const struct ffs *fs, struct group *group)
{
	const struct bitmap *frags = &group->free_frags;
	uint64_t limit = group_frags(&fs->sb, group->index);

	clear_accounts(fs, group);
	for (uint64_t start, end = 0; (start = bitmap_find(frags, end, limit, true)) < limit;) {
		end = bitmap_find(frags, start, limit, false);
		count_free_run(fs, group, start, end);
	}
	for (uint64_t i = 0; i < div_up(fs->sb.ipg, 64); i++)
		group->head.cs.nifree -=
		    (uint64_t)__builtin_popcountll(group->used_inodes.words[i]);
	store_map(frags, group->raw + fs->places.frag_map);
	store_map(&group->used_inodes, group->raw + fs->places.inode_map);
	record_encode(&group_header_record, fs->group_how, &group->head, group->raw);
	if (ffs_has_hash(&fs->sb, CK_CYLGRP)) {
		group->head.ckhash = ffs_check_hash(group->raw, fs->sb.cgsize, GROUP_HASH_AT);
		put32(group->raw + GROUP_HASH_AT, fs->how.order, group->head.ckhash);
	}
}

bool
group_write(const struct ffs *fs, const struct group *group, struct fsimg_error *err)
{
	return device_write(fs->vol.dev, group->raw, fs->sb.cgsize,
	    group_header_offset(&fs->sb, group->index), err);
}
