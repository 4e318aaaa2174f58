/* From lives and old names to the list of deleted files. */
#include "ffs/history/deleted.h"

#include "base/hash.h"
#include "ffs/history/names.h"
#include "ffs/inodes.h"
#include "recover/past_tree.h"

#define NO_CASUALTY SIZE_MAX
#define SEVERAL (SIZE_MAX - 1)

/* What is listed: a name, a life, or both; with neither, a freed inode. */
struct casualty {
	const char *text;
	size_t folder;
	uint64_t ino;
	uint32_t life, moment;
	enum fsimg_type type;
	bool is_guess; /* only the inode's number joins the name to the life */
};

struct roll {
	struct ffs_past past;
	struct old_names names;
	VECTOR(struct casualty) casualties;
	size_t *last_names;                /* for each life, a casualty */
	struct map directory_names;        /* a hash of its number and its parent's -> casualty */
	VECTOR(struct past_entry) entries; /* the folders, and then the casualties */
	struct map listed;                 /* a set of hashes of path and inode number */
	deleted_visitor *visit;
	void *context;
};

/* Of the sightings of one name, those that say more come first. */
static int
by_name(const void *left, const void *right)
{
	const struct casualty *a = left, *b = right;
	int order =
	    a->folder != b->folder ? compare_u64(a->folder, b->folder) : strcmp(a->text, b->text);

	if (order == 0)
		order = compare_u64(b->ino, a->ino);
	return order != 0 ? order : compare_u64(a->life, b->life);
}

static bool
adds_nothing_to(const struct casualty *name, const struct casualty *before)
{
	return name->life == NO_LIFE && name->folder == before->folder &&
	    (name->ino == 0 || name->ino == before->ino) && strcmp(name->text, before->text) == 0;
}

static bool
list_names(struct roll *roll, struct fsimg_error *err)
{
	const struct old_names *names = &roll->names;
	size_t kept = 0;

	for (size_t i = 0; i < names->all.count; i++) {
		const struct old_name *name = &names->all.items[i];
		struct casualty casualty = {names->texts.items + name->text_at, name->folder,
		    name->ino, name->life, name->moment, name->type, false};

		if (!vector_push(&roll->casualties, casualty, err))
			return false;
	}
	vector_sort(&roll->casualties, by_name);

	struct casualty *all = roll->casualties.items;

	for (size_t i = 0; i < roll->casualties.count; i++) {
		if (kept == 0 || !adds_nothing_to(&all[i], &all[kept - 1]))
			all[kept++] = all[i];
	}
	roll->casualties.count = kept;
	return true;
}

/* A file that never had two links keeps its last name only: the others are from before a rename. */
static void
keep_last_names(struct roll *roll)
{
	struct casualty *all = roll->casualties.items;

	for (size_t i = 0; i < roll->casualties.count; i++) {
		size_t *last = all[i].life == NO_LIFE ? NULL : &roll->last_names[all[i].life];

		if (last != NULL && (*last == NO_CASUALTY || all[i].moment > all[*last].moment))
			*last = i;
	}
	for (size_t i = 0; i < roll->casualties.count; i++) {
		if (all[i].life == NO_LIFE)
			continue;

		const struct life *life = &roll->past.lives.items[all[i].life];

		if ((!life->had_links || life->type == FSIMG_DIRECTORY) &&
		    (life->ended == NEVER || roll->last_names[all[i].life] != i))
			all[i].life = NO_LIFE;
	}
}

/* The last file of an inode takes the one name that is left with its number and type. */
static void
guess_names(struct roll *roll)
{
	struct casualty *all = roll->casualties.items;

	for (size_t i = 0; i < roll->casualties.count; i++) {
		uint32_t at =
		    all[i].life == NO_LIFE ? past_newest(&roll->past, all[i].ino) : NO_LIFE;
		const struct life *life = at == NO_LIFE ? NULL : &roll->past.lives.items[at];

		if (life == NULL || life->ended == NEVER ||
		    (all[i].type != FSIMG_UNKNOWN && all[i].type != life->type))
			continue;

		size_t *last = &roll->last_names[at];

		if (*last == NO_CASUALTY) {
			all[ *last = i].life = at;
			all[i].is_guess = true;
		} else if (*last != SEVERAL && all[*last].is_guess) {
			all[*last].life = NO_LIFE;
			*last = SEVERAL;
		}
	}
}

static bool
list_the_nameless(struct roll *roll, struct fsimg_error *err)
{
	struct ffs_past *past = &roll->past;
	struct bitmap *freed = &past->freed;

	for (uint32_t at = 0; at < past->lives.count; at++) {
		const struct life *life = &past->lives.items[at];
		struct casualty casualty = {.ino = life->ino, .life = at, .type = life->type};

		if (life->ended != NEVER && roll->last_names[at] >= SEVERAL &&
		    !vector_push(&roll->casualties, casualty, err))
			return false;
	}
	for (size_t i = 0; i < roll->casualties.count; i++) {
		if (bitmap_test(freed, roll->casualties.items[i].ino))
			bitmap_clear(freed, roll->casualties.items[i].ino);
	}
	for (uint64_t ino = 0; (ino = bitmap_find(freed, ino, freed->size, true)) < freed->size;
	     ino++) {
		if (!vector_push(
			&roll->casualties, ((struct casualty){.ino = ino, .life = NO_LIFE}), err))
			return false;
	}
	return true;
}

static uint64_t
directory_key(uint64_t ino, uint64_t parent_ino)
{
	return split_mix(ino) + parent_ino;
}

static bool
index_directory_names(struct roll *roll, struct fsimg_error *err)
{
	for (size_t i = 0; i < roll->casualties.count; i++) {
		const struct casualty *name = &roll->casualties.items[i];

		if (name->type != FSIMG_DIRECTORY && name->type != FSIMG_UNKNOWN)
			continue;

		struct map_entry *entry = map_add(&roll->directory_names,
		    directory_key(name->ino, roll->names.folders.items[name->folder].ino), err);

		if (entry == NULL)
			return false;
		entry->number = i;
	}
	return true;
}

/* The inode as it is now, whether free or not; zeros if there is none to read. */
static void
read_slot(const struct ffs_past *past, uint64_t ino, struct inode *inode)
{
	if (ino < FSIMG_ROOT_INO || !ffs_read_any_inode(&past->present->vol, ino, inode))
		*inode = (struct inode){.inumber = ino};
}

static struct past_entry
entry_for(const struct roll *roll, const struct casualty *casualty)
{
	struct past_entry entry = {.name = casualty->text,
	    .parent = casualty->folder,
	    .ino = casualty->ino,
	    .is_directory = casualty->type == FSIMG_DIRECTORY};
	struct inode inode;

	if (casualty->life != NO_LIFE) {
		entry.gen = roll->past.lives.items[casualty->life].gen;
		entry.rank = 1 + (uint64_t)roll->past.lives.items[casualty->life].last;
	} else if (entry.name == NULL) {
		read_slot(&roll->past, entry.ino, &inode);
		entry.gen = inode.gen;
	}
	return entry;
}

static struct past_entry
entry_for_folder(const struct roll *roll, const struct folder *folder)
{
	const struct map_entry *named =
	    map_find(&roll->directory_names, directory_key(folder->ino, folder->parent_ino));
	struct casualty own = {.ino = folder->ino, .life = folder->life};
	size_t at = folder->life != NO_LIFE ? roll->last_names[folder->life] : NO_CASUALTY;

	if (folder->is_present && folder->text_at != NO_TEXT) {
		own.text = roll->names.texts.items + folder->text_at;
		own.folder = folder->parent;
	}
	if (!folder->is_present && folder->life == NO_LIFE && folder->ino != 0 && named != NULL)
		at = (size_t)named->number;
	return entry_for(roll, at < SEVERAL ? &roll->casualties.items[at] : &own);
}

static bool
list_entries(struct roll *roll, struct fsimg_error *err)
{
	size_t lives = roll->past.lives.count, folders = roll->names.folders.count;

	if (!list_names(roll, err) ||
	    (roll->last_names = allocate(lives + 1, sizeof(*roll->last_names), err)) == NULL)
		return false;
	for (size_t i = 0; i < lives; i++)
		roll->last_names[i] = NO_CASUALTY;
	keep_last_names(roll);
	guess_names(roll);
	if (!index_directory_names(roll, err) || !list_the_nameless(roll, err) ||
	    !vector_reserve(&roll->entries, folders + roll->casualties.count, err))
		return false;
	for (size_t i = 0; i < folders; i++)
		roll->entries.items[roll->entries.count++] =
		    entry_for_folder(roll, &roll->names.folders.items[i]);
	for (size_t i = 0; i < roll->casualties.count; i++) {
		struct past_entry entry = entry_for(roll, &roll->casualties.items[i]);

		entry.item = i;
		entry.is_deleted = true;
		roll->entries.items[roll->entries.count++] = entry;
	}
	return true;
}

static void
describe_name(struct ffs_past *past, const struct casualty *casualty, const struct inode *now,
    struct fsimg_deleted *deleted, struct inode *inode)
{
	*inode = *now;
	inode->mode = inode_mode(casualty->type, 0);
	inode->size = inode->blocks = inode->extsize = inode->nlink = inode->flags = 0;
	memset(inode->db, 0, sizeof(inode->db));
	memset(inode->ib, 0, sizeof(inode->ib));
	memset(inode->extb, 0, sizeof(inode->extb));
	past->in_hand = NO_LIFE;
	deleted->name_only = true;
	deleted->survival = FSIMG_GONE;
	deleted->time = deleted->inode_reused ? 0 : now->ctime;
	deleted->reason =
	    casualty->text == NULL ? "only its times are left" : "only its name is left";
}

static bool
describe_life(struct ffs_past *past, const struct casualty *casualty, struct fsimg_deleted *deleted,
    struct inode *inode, struct fsimg_error *err)
{
	const struct life *life = &past->lives.items[casualty->life];
	struct volume *vol = &past->reader->vol;

	if (!past_revive(past, casualty->life, inode, err))
		return false;
	deleted->time = life->deleted;
	if (life->deleted > inode->ctime) {
		inode->ctime = life->deleted;
		inode->ctimensec = 0;
	}
	deleted->surviving_bytes = inode->size;
	if (inode_is_directory(inode))
		return true;
	deleted->surviving_bytes = surviving_bytes(vol, inode);
	deleted->survival = survival_of(deleted->surviving_bytes, inode->size);
	if (deleted->survival == FSIMG_WHOLE && counts_more_blocks(vol, inode)) {
		deleted->survival = FSIMG_PARTIAL;
		deleted->reason = "some of its blocks cannot be found";
	} else if (deleted->survival != FSIMG_WHOLE) {
		deleted->reason = image_is_complete(vol)
		    ? "its blocks have been used again"
		    : "its blocks have been used again, or are missing from the image";
	}
	if (deleted->survival == FSIMG_GONE)
		return true;
	past->doubt = life->doubt;
	if (casualty->is_guess)
		doubt_raise(
		    &past->doubt, FSIMG_LIKELY, "only its inode number ties it to this name");
	if (past->is_disordered)
		doubt_raise(&past->doubt, FSIMG_LIKELY, "the order of the journal is unclear");
	deleted->certainty = past->doubt.certainty;
	if (deleted->certainty != FSIMG_SURE)
		deleted->reason = past->doubt.reason;
	if (deleted->certainty != FSIMG_SURE && deleted->survival == FSIMG_WHOLE)
		deleted->survival = FSIMG_SUSPECT;
	return true;
}

static bool
visit_entry(void *context, const struct past_entry *entry, struct fsimg_deleted *deleted,
    struct fsimg_error *err)
{
	struct roll *roll = context;
	struct ffs_past *past = &roll->past;
	const struct casualty *casualty = &roll->casualties.items[entry->item];
	struct inode now, inode;
	struct file_state state = {&past->reader->vol, &inode};

	uint64_t key = split_mix(hash_text(FNV_BASIS, deleted->path, strlen(deleted->path)));

	/* One directory may have been met as two folders. Bare names come last. */
	if (casualty->life == NO_LIFE && map_find(&roll->listed, key + casualty->ino) != NULL)
		return true;
	if (map_add(&roll->listed, key + casualty->ino, err) == NULL ||
	    map_add(&roll->listed, key, err) == NULL)
		return false;
	read_slot(past, casualty->ino, &now);
	deleted->inode_reused = now.mode != 0;
	past->doubt = (struct doubt){0};
	if (casualty->life == NO_LIFE) {
		describe_name(past, casualty, &now, deleted, &inode);
	} else if (past->lives.items[casualty->life].ended == NEVER) {
		state = (struct file_state){&past->present->vol, &now};
		deleted->still_linked = true;
		deleted->surviving_bytes = surviving_bytes(state.vol, &now);
		deleted->survival = survival_of(deleted->surviving_bytes, now.size);
	} else if (!describe_life(past, casualty, deleted, &inode, err)) {
		return false;
	}
	return roll->visit(roll->context, deleted, state, err);
}

static void
past_free(struct ffs_past *past)
{
	if (past->reader != NULL)
		volume_close(&past->reader->vol);
	wapbl_remains_free(&past->remains);
	free(past->times);
	free(past->lives.items);
	free(past->claims.items);
	free(past->by_place.items);
	map_free(&past->newest);
	bitmap_free(&past->freed);
	bitmap_free(&past->unseen);
	bitmap_free(&past->used);
}

bool
ffs_deleted_files(
    struct volume *present, deleted_visitor *visit, void *context, struct fsimg_error *err)
{
	struct roll roll = {.past.present = ffs_of(present),
	    .names.past = &roll.past,
	    .visit = visit,
	    .context = context};
	bool ok = past_find_lives(&roll.past, err) && past_open_reader(&roll.past, err) &&
	    past_settle_claims(&roll.past, err) && past_weigh_writing(&roll.past, err) &&
	    old_names_find(&roll.names, err) && list_entries(&roll, err) &&
	    past_tree_visit(roll.entries.items, roll.entries.count, visit_entry, &roll, err);

	if (ok && present->snapshot == 0 && ffs_of(present)->sb.snapinum[0] != 0)
		note_advising(&present->listener, ADVICE(FSIMG_ADVISE_LIST_CHECKPOINTS),
		    "the volume has snapshots, which may still hold files that are called gone");
	free(roll.entries.items);
	free(roll.casualties.items);
	free(roll.last_names);
	map_free(&roll.directory_names);
	map_free(&roll.listed);
	old_names_free(&roll.names);
	past_free(&roll.past);
	return ok;
}
