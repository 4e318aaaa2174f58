/* The pass over every directory block, in disk order. */
#include "base/hash.h"
#include "check/guess.h"
#include "check/passes.h"

#define NAMES_IN_CACHE 32768

/* A directory's second name. Which of the two is right shows only once its ".." is known. */
struct rival {
	uint64_t child, parent, offset;
};

struct scan {
	struct check *check;
	uint64_t ino; /* the directory being read */
	struct check_node *node;

	/*
	 * A hash of directory and name -> the entry's offset. Few directories need the lasting map.
	 */
	struct map *names, names_of_block, lasting_names;

	VECTOR(struct rival) rivals;
	size_t blocks_done;
};

static struct finding
entry_finding(const struct scan *scan, enum shared_problem problem, const struct dir_entry *entry)
{
	return (struct finding){SHARED(problem), .ino = entry->ino, .other_ino = scan->ino,
	    .is_entry = true, .where = entry->offset};
}

static uint64_t
name_hash(const struct scan *scan, const struct dir_entry *entry)
{
	return hash_text(scan->ino * GOLDEN_RATIO, entry->name, entry->name_length);
}

/* The names of a huge directory outgrow the processor's cache. This overlaps the waits for them. */
static void
prefetch_names(const struct scan *scan, const uint8_t *chunk)
{
	const struct volume *vol = scan->check->vol;
	struct dir_entry entry;

	for (uint64_t at = 0; at < vol->dir_chunk_bytes; at += entry.reclen) {
		if (dir_entry_decode(vol, chunk, at, &entry) == NULL && entry.ino != 0)
			map_prefetch(scan->names, name_hash(scan, &entry));
	}
}

static bool
find_duplicate(
    struct scan *scan, const struct dir_entry *entry, bool *found, struct fsimg_error *err)
{
	size_t known = scan->names->count;
	struct map_entry *seen = map_add(scan->names, name_hash(scan, entry), err);
	uint8_t chunk[MAX_CHUNK_BYTES];
	struct dir_entry other;

	if (seen == NULL)
		return false;
	if (scan->names->count > known)
		seen->number = entry->offset;
	*found = seen->number != entry->offset &&
	    entry_read(scan->check->vol, scan->ino, seen->number, chunk, &other, err) &&
	    strcmp(other.name, entry->name) == 0;
	return true;
}

/* Either the entry or the inode is wrong; what the inode holds may tell which. */
static void
report_type_mismatch(struct scan *scan, const struct dir_entry *entry, struct check_node *child)
{
	struct check *check = scan->check;
	struct finding finding = entry_finding(scan, ENTRY_TYPE, entry);
	struct inode inode;
	struct fsimg_error ignored;

	if (inode_read(check->vol, entry->ino, &inode, &ignored) &&
	    guess_type(check->vol, &inode, entry->type) == entry->type &&
	    guess_type(check->vol, &inode, child->type) != child->type) {
		child->flags |= NODE_UNUSABLE;
		check_report(check, (struct finding){SHARED(INODE_TYPE), .ino = entry->ino},
		    "its mode %#" PRIo64
		    " makes it %s, but its entry and its content are those of %s",
		    inode.mode, type_words(child->type), type_words(entry->type));
		return;
	}

	/* It may be the entry's number that is wrong, so that the name leads to another file. */
	finding.lost = true;
	finding.value = child->type;
	check_report(check, finding, "its entry says that it is %s, but it is %s",
	    type_words(entry->type), type_words(child->type));
}

static bool
link_child(struct scan *scan, const struct dir_entry *entry, struct check_node *child,
    struct fsimg_error *err)
{
	bool is_directory = child->type == FSIMG_DIRECTORY;

	if (entry->type != child->type && entry->type != FSIMG_UNKNOWN &&
	    (child->flags & NODE_UNUSABLE) == 0)
		report_type_mismatch(scan, entry, child);
	scan->node->flags |= NODE_HAS_CHILDREN;
	if (is_directory && (child->parent != 0 || entry->ino == FSIMG_ROOT_INO))
		return vector_push(
		    &scan->rivals, ((struct rival){entry->ino, scan->ino, entry->offset}), err);
	if (child->parent == 0) {
		child->parent = scan->ino;
		child->name_offset = (uint32_t)entry->offset;
		child->entry_type = (uint8_t)entry->type;
	}
	(is_directory ? scan->node : child)->links++;
	return true;
}

static bool
check_child(struct scan *scan, const struct dir_entry *entry, struct fsimg_error *err)
{
	struct check *check = scan->check;
	struct check_node *child =
	    entry->ino < FSIMG_ROOT_INO ? NULL : check_node(check, entry->ino);
	bool is_whiteout = entry->type == FSIMG_WHITEOUT && entry->ino == WHITEOUT_INO,
	     is_duplicate;

	if (is_whiteout)
		return true;
	if (child == NULL || (child->flags & NODE_EXEMPT) != 0) {
		struct finding finding = entry_finding(scan, ENTRY_DANGLING, entry);

		finding.lost = true;
		check_report(check, finding, "the entry names an inode that %s",
		    entry->ino >= check->vol->inode_limit ? "does not exist" : "is no file in use");
		return true;
	}
	if (!find_duplicate(scan, entry, &is_duplicate, err))
		return false;
	if (is_duplicate) {
		struct finding finding = entry_finding(scan, ENTRY_DUPLICATE, entry);

		finding.lost = true;
		check_report(check, finding, "another entry has the same name");
	}
	return is_duplicate || link_child(scan, entry, child, err);
}

/* "." and ".." must be the first two entries of the first chunk, and appear nowhere else. */
static void
check_dot(struct scan *scan, const struct dir_entry *entry, size_t position)
{
	bool is_in_place =
	    entry->offset < scan->check->vol->dir_chunk_bytes && position == entry->name_length - 1;
	bool is_typed = entry->type == FSIMG_DIRECTORY || entry->type == FSIMG_UNKNOWN;

	if (!is_in_place)
		check_report(scan->check,
		    (struct finding){
			SHARED(DIRECTORY_MANGLED), .ino = scan->ino, .where = entry->offset},
		    "there is a stray '%s' at byte %" PRIu64, entry->name, entry->offset);
	else if (is_typed && position == 1)
		scan->node->dotdot = entry->ino;
	else if (is_typed && entry->ino == scan->ino)
		scan->node->flags |= NODE_HAS_DOT;
}

static bool
check_chunk(struct scan *scan, const uint8_t *chunk, uint64_t offset, struct fsimg_error *err)
{
	const struct volume *vol = scan->check->vol;
	struct dir_entry entry;

	if (scan->names->count > NAMES_IN_CACHE)
		prefetch_names(scan, chunk);
	for (uint64_t at = 0, position = 0; at < vol->dir_chunk_bytes;
	     at += entry.reclen, position++) {
		const char *fault = dir_entry_decode(vol, chunk, at, &entry);

		entry.offset = offset + at;
		if (fault != NULL) {
			struct finding finding = {SHARED(DIRECTORY_MANGLED), .ino = scan->ino,
			    .lost = true, .offset = entry.offset, .length = entry.reclen,
			    .where = entry.offset};

			check_report(scan->check, finding,
			    "at byte %" PRIu64 " of the directory, %s", entry.offset, fault);
		} else if (entry.ino != 0 && is_dot_name(entry.name)) {
			check_dot(scan, &entry, position);
		} else if (entry.ino != 0 && !check_child(scan, &entry, err)) {
			return false;
		}
	}
	return true;
}

/* A directory's blocks are listed together. */
static bool
is_only_block(const struct check *check, size_t index)
{
	const struct directory_block *place = &check->directory_blocks.items[index];

	return (index == 0 || place[-1].ino != place->ino) &&
	    (index + 1 == check->directory_blocks.count || place[1].ino != place->ino);
}

static bool
visit_block(
    void *context, const struct request *request, const uint8_t *data, struct fsimg_error *err)
{
	struct scan *scan = context;
	struct check *check = scan->check;
	const struct volume *vol = check->vol;
	const struct directory_block *place = &check->directory_blocks.items[request->tag];

	scan->ino = place->ino;
	scan->node = check_node(check, place->ino);
	if (data == NULL) {
		struct inode inode = {
		    .inumber = place->ino, .size = place->offset + request->length};
		int64_t lbn = (int64_t)(place->offset / vol->block_bytes);

		check_report(check, block_finding(vol, &inode, BLOCK_UNREADABLE, lbn, 1),
		    "block %" PRId64 " of the directory: %s", lbn, err->message);
		return true;
	}
	map_clear(&scan->names_of_block);
	scan->names =
	    is_only_block(check, request->tag) ? &scan->names_of_block : &scan->lasting_names;
	for (uint64_t at = 0; at < request->length; at += vol->dir_chunk_bytes) {
		if (!check_chunk(scan, data + at, place->offset + at, err))
			return false;
	}
	return progress_count(&vol->listener, "checking directories", ++scan->blocks_done,
	    check->directory_reads.count, err);
}

/* The name that stays is the one in the directory that ".." names. */
static void
settle_rival(struct check *check, struct rival rival)
{
	struct check_node *child = check_node(check, rival.child);

	if (rival.child != FSIMG_ROOT_INO && rival.parent != child->parent &&
	    (rival.parent == child->dotdot || child->parent == rival.child)) {
		struct rival loser = {rival.child, child->parent, child->name_offset};

		check_node(check, loser.parent)->links--;
		check_node(check, rival.parent)->links++;
		child->parent = rival.parent;
		child->name_offset = (uint32_t)rival.offset;
		rival = loser;
	}
	check_report(check,
	    (struct finding){SHARED(ENTRY_EXTRA_LINK), .ino = rival.child,
		.other_ino = rival.parent, .is_entry = true, .lost = true, .where = rival.offset},
	    "a second name for directory inode %" PRIu64, rival.child);
}

/* Takes their requests off the list. */
static bool
visit_staged_blocks(struct scan *scan, struct fsimg_error *err)
{
	request_list *reads = &scan->check->directory_reads;
	size_t kept = 0;

	for (size_t i = 0; i < reads->count; i++) {
		const uint8_t *staged =
		    scan->check->directory_blocks.items[reads->items[i].tag].staged;

		if (staged == NULL)
			reads->items[kept++] = reads->items[i];
		else if (!visit_block(scan, &reads->items[i], staged, err))
			return false;
	}
	reads->count = kept;
	return true;
}

bool
check_directories(struct check *check, struct fsimg_error *err)
{
	struct scan scan = {.check = check};
	bool ok = visit_staged_blocks(&scan, err) &&
	    batch_read(check->vol->uncached, &check->directory_reads, visit_block, &scan, err);

	for (size_t i = 0; ok && i < scan.rivals.count; i++)
		settle_rival(check, scan.rivals.items[i]);
	map_free(&scan.names_of_block);
	map_free(&scan.lasting_names);
	free(scan.rivals.items);
	return ok;
}
