/*
 * The blocks of directories whose inode is gone. They lie in space that no file claims. A first
 * block gives its inode number in "."; a later one shows only by naming files that lack a name.
 */
#include "check/passes.h"
#include "ffs/check/check.h"
#include "ffs/inodes.h"
#include "recover/reachable.h"
#include "ufs/change.h"

#define FOUND_PERMISSIONS 0700
#define ROOT_PERMISSIONS 0755

/* Chunks that follow each other within one block. */
struct piece {
	uint64_t addr, size_bytes;
	uint64_t ino;   /* of its directory; 0 if nothing tells */
	uint64_t child; /* a file that it names */
	uint64_t names; /* how many files it gives a name that they lack */
	bool is_first;
	bool is_in_use;   /* as a sound map has it */
	bool fills_block; /* it may be taken to, as nothing else is there */
};

struct search {
	struct check *check;
	struct ffs *fs;
	struct map wanted; /* the root, and directories that an entry names, if they are gone */
	struct group on_disk, unclaimed;
	bool has_map;
	VECTOR(struct piece) pieces;
	struct map firsts; /* inode number -> index of its best first piece */
};

/* What the entries of one chunk are worth. */
struct tally {
	uint64_t names, clashes, child, parent_of_child;
	bool is_malformed;
};

static bool
is_gone(const struct check *check, uint64_t ino)
{
	const struct check_node *node = check_node(check, ino);

	return ino >= FSIMG_ROOT_INO && ino < check->vol->inode_limit &&
	    (node == NULL || node->type == FSIMG_UNKNOWN);
}

/* An entry for a file that has all its names shows that the chunk was given up long ago. */
static struct tally
tally_chunk(const struct check *check, const uint8_t *chunk)
{
	struct tally tally = {0};
	struct dir_entry entry;

	for (uint64_t at = 0; at < check->vol->dir_chunk_bytes; at += entry.reclen) {
		if (dir_entry_decode(check->vol, chunk, at, &entry) != NULL) {
			tally.is_malformed = true;
			continue;
		}
		if (!dir_entry_is_child(&entry) || is_gone(check, entry.ino))
			continue;

		const struct check_node *node = check_node(check, entry.ino);

		if (!lacks_name(check, entry.ino) ||
		    (entry.type != FSIMG_UNKNOWN && entry.type != node->type)) {
			tally.clashes++;
			continue;
		}
		tally.names++;
		tally.child = entry.ino;
		if (node->type == FSIMG_DIRECTORY)
			tally.parent_of_child = node->dotdot;
	}
	return tally;
}

/* Starts a piece with the chunk at a fragment's start, if that looks like one. */
static bool
start_piece(const struct search *search, const uint8_t *chunk, struct piece *piece)
{
	const struct check *check = search->check;
	uint64_t parent, ino = chunk_starts_directory(check->vol, chunk, &parent);
	struct dir_entry entry;

	if (ino == 0 && dir_entry_decode(check->vol, chunk, 0, &entry) != NULL)
		return false;

	struct tally tally = tally_chunk(check, chunk);

	piece->is_first = ino != 0;
	piece->ino = ino != 0 ? ino : tally.parent_of_child;
	if (tally.clashes > tally.names)
		return false;
	if (ino == 0)
		return tally.names > 0 && !tally.is_malformed &&
		    (piece->is_in_use || !search->has_map ||
			map_find(&search->wanted, piece->ino) != NULL);
	return is_gone(check, ino) && (ino != FSIMG_ROOT_INO || parent == ino) &&
	    (piece->is_in_use || map_find(&search->wanted, ino) != NULL ||
		(!search->has_map && tally.names > 0));
}

/* A damaged chunk belongs to the piece if a sound one follows it. */
static void
extend_piece(const struct check *check, const uint8_t *bytes, uint64_t length, struct piece *piece)
{
	const struct volume *vol = check->vol;
	uint64_t at = 0, parent;

	for (; at < length; at += vol->dir_chunk_bytes) {
		struct tally tally = tally_chunk(check, bytes + at);

		if (at > 0 &&
		    (tally.clashes > tally.names ||
			chunk_starts_directory(vol, bytes + at, &parent) != 0))
			break;
		if (at == 0 ||
		    (!tally.is_malformed && (tally.names > 0 || at == piece->size_bytes)))
			piece->size_bytes = at + vol->dir_chunk_bytes;
		piece->names += tally.names;
		piece->child = tally.names > 0 ? tally.child : piece->child;
	}
	piece->fills_block = at == vol->block_bytes;
}

static bool
keep_piece(struct search *search, struct piece piece, struct fsimg_error *err)
{
	if (!vector_push(&search->pieces, piece, err))
		return false;
	if (!piece.is_first)
		return true;

	size_t known = search->firsts.count;
	struct map_entry *best = map_add(&search->firsts, piece.ino, err);

	if (best == NULL)
		return false;

	/* A directory that grows leaves shorter copies of itself behind. */
	const struct piece *rival = &search->pieces.items[best->number];

	if (search->firsts.count > known || piece.is_in_use > rival->is_in_use ||
	    (piece.is_in_use == rival->is_in_use && piece.names > rival->names))
		best->number = search->pieces.count - 1;
	return true;
}

static bool
is_in_use(const struct search *search, uint64_t frag)
{
	return search->has_map && !bitmap_test(&search->on_disk.free_frags, frag);
}

/* `count` unclaimed fragments of one block, from `frag` of the group. */
static bool
search_run(struct search *search, uint64_t frag, uint64_t count, struct fsimg_error *err)
{
	struct volume *vol = search->check->vol;
	uint64_t addr = group_base(&search->fs->sb, search->unclaimed.index) + frag;
	uint8_t bytes[MAX_BLOCK_BYTES];

	if (!device_read(
		vol->uncached, bytes, count * vol->frag_bytes, addr_offset(vol, addr), err))
		return fsimg_is_loss(err);
	for (uint64_t i = 0; i < count;) {
		struct piece piece = {.addr = addr + i, .is_in_use = is_in_use(search, frag + i)};
		const uint8_t *start = bytes + i * vol->frag_bytes;

		if (!start_piece(search, start, &piece)) {
			i++;
			continue;
		}
		extend_piece(search->check, start, (count - i) * vol->frag_bytes, &piece);
		if (!keep_piece(search, piece, err))
			return false;
		i += div_up(piece.size_bytes, vol->frag_bytes);
	}
	return true;
}

/* Unless `is_thorough`, a sound map is trusted to show where the lost blocks are. */
static bool
search_group(struct search *search, uint64_t index, bool is_thorough, struct fsimg_error *err)
{
	const struct ffs *fs = search->fs;
	const struct bitmap *unclaimed = &search->unclaimed.free_frags;
	uint64_t base = group_base(&fs->sb, index), limit = unclaimed->size, next_data = 0;

	search->has_map = group_read_sound(fs, &search->on_disk, index, err);
	group_reset(fs, &search->unclaimed, index);
	ffs_mark_claims(search->check, &search->unclaimed);
	for (uint64_t frag = 0, end; (frag = bitmap_find(unclaimed, frag, limit, true)) < limit;
	     frag = end) {
		end = bitmap_find(
		    unclaimed, frag, min_u64(round_up(frag + 1, fs->sb.frag), limit), false);
		if (search->has_map && !is_thorough &&
		    bitmap_find(&search->on_disk.free_frags, frag, end, false) == end)
			continue;
		if (next_data < addr_offset(&fs->vol, base + frag))
			next_data =
			    device_next_data(fs->vol.uncached, addr_offset(&fs->vol, base + frag));
		if (next_data < addr_offset(&fs->vol, base + end) &&
		    !search_run(search, frag, end - frag, err))
			return false;
	}
	return true;
}

/* The maps of a crashed volume lag, so the home of a directory that is missed is read in full. */
static bool
search_groups(struct search *search, struct fsimg_error *err)
{
	const struct ffs *fs = search->fs;
	const struct map_entry *wanted;
	struct bitmap homes = {0};
	bool ok = group_init(fs, &search->on_disk, err) &&
	    group_init(fs, &search->unclaimed, err) &&
	    bitmap_resize(&homes, fs->groups_present, err);

	for (size_t at = 0; ok && (wanted = map_next(&search->wanted, &at)) != NULL;) {
		if (wanted->key / fs->sb.ipg < fs->groups_present)
			bitmap_set(&homes, wanted->key / fs->sb.ipg);
	}
	for (uint64_t index = 0; ok && index < min_u64(fs->groups_present, fs->sb.ncg); index++)
		ok = progress_count(&fs->vol.listener, "looking for lost directories", index,
			 fs->groups_present, err) &&
		    search_group(search, index, bitmap_test(&homes, index), err);
	bitmap_free(&homes);
	return ok;
}

static bool
may_name_directory(struct check *check, uint64_t directory, uint64_t offset)
{
	uint8_t chunk[MAX_CHUNK_BYTES];
	struct fsimg_error ignored;
	struct dir_entry entry;

	return entry_read(check->vol, directory, offset, chunk, &entry, &ignored) &&
	    (entry.type == FSIMG_DIRECTORY || entry.type == FSIMG_UNKNOWN);
}

/* A crash leaves files without a name too, but then their directory was being removed. */
static bool
find_cause(struct search *search, bool *has_cause, struct fsimg_error *err)
{
	struct check *check = search->check;
	bool has_damage = false, has_unnamed = false;

	for (size_t i = 0; i < check->findings.count; i++) {
		const struct finding *finding = &check->findings.items[i];
		const struct check_node *node = check_node(check, finding->ino);
		bool is_named = finding->problem == SHARED(ENTRY_DANGLING)
		    ? may_name_directory(check, finding->other_ino, finding->where)
		    : node != NULL && node->entry_type == FSIMG_DIRECTORY;

		has_damage |= finding->problem->kind.severity == FSIMG_DAMAGE;
		has_unnamed |= finding->problem == SHARED(INODE_UNNAMED);
		if ((is_named || finding->ino == FSIMG_ROOT_INO) && is_gone(check, finding->ino) &&
		    map_add(&search->wanted, finding->ino, err) == NULL)
			return false;
	}
	*has_cause = search->wanted.count > 0 || (has_damage && has_unnamed);
	return true;
}

static uint64_t
distance(uint64_t a, uint64_t b)
{
	return max_u64(a, b) - min_u64(a, b);
}

/*
 * The files of a directory have numbers near each other. Only one with a full first block has more.
 */
static uint64_t
likely_directory(const struct search *search, const struct piece *later)
{
	const struct piece *best = NULL;
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(&search->firsts, &at)) != NULL;) {
		const struct piece *first = &search->pieces.items[entry->number];

		if (first->size_bytes == search->fs->vol.block_bytes &&
		    (best == NULL ||
			distance(first->child, later->child) < distance(best->child, later->child)))
			best = first;
	}
	return best == NULL ? 0 : best->ino;
}

/* By directory; then the first piece, those that can fill a block, and the rest. */
static int
by_place_in_directory(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	if (a->ino != b->ino)
		return compare_u64(a->ino, b->ino);
	if (a->is_first != b->is_first)
		return b->is_first - a->is_first;
	return a->fills_block != b->fills_block ? b->fills_block - a->fills_block
						: compare_u64(a->addr, b->addr);
}

/* Gives each piece its directory, or 0 if it is not to be used. */
static void
assign_pieces(struct search *search)
{
	for (size_t i = 0; i < search->pieces.count; i++) {
		struct piece *piece = &search->pieces.items[i];

		if (piece->is_first)
			piece->ino =
			    map_find(&search->firsts, piece->ino)->number == i ? piece->ino : 0;
		else if (piece->ino == 0)
			piece->ino = likely_directory(search, piece);
	}
	vector_sort(&search->pieces, by_place_in_directory);
}

/* No block may be allocated yet, so it gets direct blocks only. A missing first one is a hole. */
static struct inode
make_inode(const struct ffs *fs, const struct piece *pieces, size_t count)
{
	const struct volume *vol = &fs->vol;
	struct inode inode = {.inumber = pieces->ino,
	    .mode = inode_mode(FSIMG_DIRECTORY,
		pieces->ino == FSIMG_ROOT_INO ? ROOT_PERMISSIONS : FOUND_PERMISSIONS),
	    .nlink = 2,
	    .gen = ffs_first_generation(fs, pieces->ino),
	    .atime = vol->now,
	    .birthtime = vol->now};
	uint64_t start = pieces->is_first ? 0 : 1;

	file_touch(vol, &inode, true);
	for (uint64_t i = 0;
	     i < count && start + i < DIRECT_BLOCKS && (i == 0 || pieces[i - 1].fills_block); i++) {
		inode.db[start + i] = pieces[i].addr;
		inode.size = (start + i) * vol->block_bytes + pieces[i].size_bytes;
	}
	inode.blocks =
	    (round_up(inode.size, vol->frag_bytes) - start * vol->block_bytes) / vol->count_bytes;
	return inode;
}

static bool
report_directories(struct search *search, struct fsimg_error *err)
{
	struct ffs_check *state = ffs_check_of(search->check);
	const struct piece *pieces = search->pieces.items;

	for (size_t i = 0, end = 0; i < search->pieces.count; i = end) {
		while (end < search->pieces.count && pieces[end].ino == pieces[i].ino)
			end++;
		if (!is_gone(search->check, pieces[i].ino))
			continue;
		check_report(search->check,
		    (struct finding){FFS_PROBLEM(FFS_DIRECTORY_ADRIFT), .ino = pieces[i].ino,
			.lost = true, .value = state->found_directories.count},
		    "the directory's inode is gone, with its owner, mode and times; its entries "
		    "are at address %" PRIu64,
		    pieces[i].addr);
		if (map_add(&state->found_numbers, pieces[i].ino, err) == NULL ||
		    !vector_push(&state->found_directories,
			make_inode(search->fs, &pieces[i], end - i), err))
			return false;
	}
	return true;
}

bool
ffs_find_directories(struct check *check, struct fsimg_error *err)
{
	struct search search = {.check = check, .fs = ffs_of(check->vol)};
	bool has_cause = false;
	bool ok =
	    find_cause(&search, &has_cause, err) && (!has_cause || search_groups(&search, err));

	if (ok)
		assign_pieces(&search);
	ok = ok && report_directories(&search, err);
	group_free(&search.on_disk);
	group_free(&search.unclaimed);
	map_free(&search.wanted);
	map_free(&search.firsts);
	free(search.pieces.items);
	return ok;
}

/* Readying a slot past a group's last inode takes a sound header. */
bool
ffs_fix_directory_adrift(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(check->vol);
	struct finding group = {.where = finding->ino / fs->sb.ipg};
	uint64_t ready;

	if (fs->update != NULL &&
	    (!group_inodes_ready(fs, group.where, &ready, err) ||
		(finding->ino % fs->sb.ipg >= ready && !ffs_fix_group(check, &group, err))))
		return false;
	return stage_inode_as(check->vol,
		   &ffs_check_of(check)->found_directories.items[finding->value], err) != NULL;
}
