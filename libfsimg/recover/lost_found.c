#include "recover/lost_found.h"

#include "recover/reachable.h"
#include "ufs/change.h"
#include "ufs/content.h"
#include "ufs/format.h"

#include <stdio.h>

#define SHELTER_NAME "lost+found"
#define SHELTER_PERMISSIONS 0700
#define ROOT_PERMISSIONS 0755
#define ROOT_SEARCH_BYTES (4 * MIB)
#define NAME_BYTES 48

struct rescue {
	struct volume *vol;
	const struct fsimg_losses *losses;
	struct reach reach;
	struct bitmap claimed; /* directories whose own parent, unreached too, still lists them */

	struct inode *shelter;
	char shelter_name[NAME_BYTES];
	uint64_t shelter_offset;
};

static bool
lose(const struct rescue *rescue, uint64_t ino, const char *path, const char *reason,
    struct fsimg_error *err)
{
	error_set(err, FSIMG_DAMAGED, "%s", reason);
	return pass_loss(rescue->losses, (struct fsimg_loss){.ino = ino, .path = path}, err);
}

static struct inode *
stage_empty_directory(
    struct volume *vol, uint64_t ino, uint64_t permissions, struct fsimg_error *err)
{
	struct inode inode = {.inumber = ino,
	    .mode = inode_mode(FSIMG_DIRECTORY, permissions),
	    .nlink = 2,
	    .atime = vol->now};

	file_touch(vol, &inode, true);
	stage_forget(vol, ino);
	return stage_inode_as(vol, &inode, err);
}

/* FFS puts the root's entries soon after the first group's inodes. Returns 0 if they are gone. */
static uint64_t
find_root_block(struct volume *vol)
{
	uint8_t chunk[MAX_CHUNK_BYTES];
	struct fsimg_error ignored;
	uint64_t parent;

	for (uint64_t n = 0; vol->kind->writes_in_place && n < ROOT_SEARCH_BYTES / vol->addr_bytes;
	     n++) {
		if (device_read(vol->dev, chunk, vol->dir_chunk_bytes,
			addr_offset(vol, vol->first_addr + n), &ignored) &&
		    chunk_starts_directory(vol, chunk, &parent) == FSIMG_ROOT_INO &&
		    parent == FSIMG_ROOT_INO)
			return vol->first_addr + n;
	}
	return 0;
}

struct copying {
	struct volume *vol;
	struct inode *to;
	uint64_t offset;
};

static bool
copy_entry(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	struct copying *copying = context;

	return dir_add(
	    copying->vol, copying->to, entry->name, entry->ino, entry->type, &copying->offset, err);
}

/* Only the first fragment is certain to be the root's; what follows may be any directory's. */
static bool
make_root(struct rescue *rescue, struct fsimg_error *err)
{
	struct volume *vol = rescue->vol;
	struct inode found = {.mode = inode_mode(FSIMG_DIRECTORY, 0),
	    .size = vol->frag_bytes,
	    .db = {find_root_block(vol)}};
	struct copying copying = {
	    vol, stage_empty_directory(vol, FSIMG_ROOT_INO, ROOT_PERMISSIONS, err), 0};

	if (copying.to == NULL || !dir_init(vol, copying.to, FSIMG_ROOT_INO, err))
		return false;
	if (found.db[0] == 0)
		return lose(rescue, FSIMG_ROOT_INO, "/", "the root directory is gone", err);
	return dir_visit(vol, &found, copy_entry, &copying, &ignored_losses, err) &&
	    lose(rescue, FSIMG_ROOT_INO, "/",
		"the root's inode is gone; its names are taken from a block that looks like its "
		"first",
		err);
}

static bool
ensure_root(struct rescue *rescue, struct fsimg_error *err)
{
	struct inode root;

	if (!inode_read_linked(rescue->vol, FSIMG_ROOT_INO, &root, err))
		return fsimg_is_loss(err) && make_root(rescue, err);
	return (inode_is_directory(&root) && root.nlink > 0 && root.size > 0) ||
	    make_root(rescue, err);
}

static void
blame_root(void *context, const struct fsimg_loss *loss)
{
	const struct rescue *rescue = context;
	struct fsimg_loss named = *loss;

	named.path = "/";
	rescue->losses->lost(rescue->losses->context, &named);
}

typedef VECTOR(struct fsimg_dirent) entry_list;

static bool
keep_entry(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	entry_list *entries = context;
	char *name = vector_reserve(entries, 1, err)
	    ? copy_text(entry->name, strlen(entry->name), err)
	    : NULL;

	if (name != NULL)
		entries->items[entries->count++] =
		    (struct fsimg_dirent){name, entry->ino, entry->type};
	return name != NULL;
}

/* A damaged directory may not take another entry, so the root is staged anew from what is left. */
static struct inode *
renew_root(struct rescue *rescue, struct fsimg_error *err)
{
	struct volume *vol = rescue->vol;
	struct fsimg_losses named = {rescue, blame_root};
	struct copying copying = {.vol = vol};
	entry_list entries = {0};
	struct inode root;
	bool ok = inode_read(vol, FSIMG_ROOT_INO, &root, err) &&
	    dir_visit(
		vol, &root, keep_entry, &entries, rescue->losses == NULL ? NULL : &named, err);

	if (ok) {
		root.size = 0;
		memset(root.db, 0, sizeof(root.db));
		memset(root.ib, 0, sizeof(root.ib));
		stage_forget(vol, FSIMG_ROOT_INO);
		copying.to = stage_inode_as(vol, &root, err);
		ok = copying.to != NULL && dir_init(vol, copying.to, FSIMG_ROOT_INO, err);
	}
	for (size_t i = 0; i < entries.count; i++) {
		ok = ok && copy_entry(&copying, &entries.items[i], err);
		free((char *)entries.items[i].name);
	}
	free(entries.items);
	return ok ? copying.to : NULL;
}

static bool
refuse_entry(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	(void)context;
	return fail(err, FSIMG_NOT_EMPTY, "it holds %s", entry->name);
}

static bool
is_empty_directory(struct volume *vol, uint64_t ino)
{
	struct fsimg_error ignored;
	struct inode inode;

	return inode_read_linked(vol, ino, &inode, &ignored) &&
	    dir_visit(vol, &inode, refuse_entry, NULL, NULL, &ignored);
}

/* A lost+found that is in use keeps its name and its content. */
static bool
open_shelter(struct rescue *rescue, struct fsimg_error *err)
{
	struct volume *vol = rescue->vol;
	struct inode *root = renew_root(rescue, err);
	char *name = rescue->shelter_name;
	uint64_t ino, offset = 0;

	if (root == NULL)
		return false;
	snprintf(name, NAME_BYTES, SHELTER_NAME);
	for (unsigned n = 1; dir_lookup(vol, root, name, strlen(name), &ino, err); n++) {
		if (is_empty_directory(vol, ino)) {
			rescue->shelter = stage_inode(vol, ino, err);
			return rescue->shelter != NULL;
		}
		snprintf(name, NAME_BYTES, SHELTER_NAME ".%u", n);
	}

	/* An entry holds 32 bits, and no directory names the last numbers of so large a volume. */
	ino = min_u64(vol->inode_limit++, UINT32_MAX);
	rescue->shelter = stage_empty_directory(vol, ino, SHELTER_PERMISSIONS, err);
	root->nlink++;
	return rescue->shelter != NULL && dir_init(vol, rescue->shelter, FSIMG_ROOT_INO, err) &&
	    dir_add(vol, root, name, ino, FSIMG_DIRECTORY, &offset, err);
}

/* A directory whose ".." cannot be read may be anyone's. */
static bool
may_be_child_of(struct volume *vol, uint64_t ino, uint64_t parent_ino)
{
	uint8_t chunk[MAX_CHUNK_BYTES];
	struct fsimg_error ignored;
	struct inode inode;
	uint64_t parent;

	return !inode_read(vol, ino, &inode, &ignored) ||
	    !content_read(vol, &inode, chunk, vol->dir_chunk_bytes, 0, NULL, &ignored) ||
	    chunk_starts_directory(vol, chunk, &parent) != ino || parent == parent_ino;
}

/* A stray directory may be a deleted one, whose entries have numbers that others hold by now. */
static bool
is_stale(const struct rescue *rescue, uint64_t directory, uint64_t ino)
{
	bool is_reached = bitmap_test(&rescue->reach.reached, ino);
	struct fsimg_error ignored;
	struct inode inode;

	if (bitmap_test(&rescue->reach.directories, ino))
		return is_reached || !may_be_child_of(rescue->vol, ino, directory);
	return is_reached && inode_read(rescue->vol, ino, &inode, &ignored) && inode.nlink == 1;
}

static bool
drop_if_stale(void *context, const struct inode *directory, const struct dir_entry *entry,
    bool *follow, struct fsimg_error *err)
{
	const struct rescue *rescue = context;

	*follow = !is_stale(rescue, directory->inumber, entry->ino);
	if (*follow)
		return true;

	struct inode *staged = stage_inode(rescue->vol, directory->inumber, err);

	return (staged != NULL && dir_remove(rescue->vol, staged, entry->offset, err)) ||
	    fsimg_is_loss(err);
}

static bool
adopt(struct rescue *rescue, uint64_t ino, struct fsimg_error *err)
{
	char name[NAME_BYTES], path[2 * NAME_BYTES + 2];
	struct inode inode;

	if (!inode_read(rescue->vol, ino, &inode, err))
		return fsimg_is_loss(err);
	if ((inode.flags & (FSIMG_SF_LOG | FSIMG_SF_SNAPSHOT)) != 0)
		return true;
	if (rescue->shelter == NULL && !open_shelter(rescue, err))
		return false;
	snprintf(name, sizeof(name), "#%" PRIu64, ino);
	snprintf(path, sizeof(path), "/%s/%s", rescue->shelter_name, name);
	rescue->shelter->nlink += inode_is_directory(&inode);
	return dir_add(rescue->vol, rescue->shelter, name, ino, inode_type(&inode),
		   &rescue->shelter_offset, err) &&
	    reach_from(&rescue->reach, ino, drop_if_stale, rescue, err) &&
	    lose(rescue, ino, path, "its name and place in the tree, but not the file itself", err);
}

struct claiming {
	struct rescue *rescue;
	uint64_t parent;
};

static bool
claim_child(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	const struct claiming *claiming = context;
	struct rescue *rescue = claiming->rescue;

	(void)err;
	if (bitmap_test(&rescue->reach.directories, entry->ino) &&
	    may_be_child_of(rescue->vol, entry->ino, claiming->parent))
		bitmap_set(&rescue->claimed, entry->ino);
	return true;
}

static bool
find_claims(struct rescue *rescue, struct fsimg_error *err)
{
	const struct reach *reach = &rescue->reach;

	if (!bitmap_resize(&rescue->claimed, reach->linked.size, err))
		return false;
	for (uint64_t ino = 0; (ino = next_unreached(reach, ino + 1)) != 0;) {
		struct claiming claiming = {rescue, ino};
		struct inode directory;

		if (bitmap_test(&reach->directories, ino) &&
		    !(inode_read(rescue->vol, ino, &directory, err) &&
			dir_visit(rescue->vol, &directory, claim_child, &claiming, &ignored_losses,
			    err)) &&
		    !fsimg_is_loss(err))
			return false;
	}
	return true;
}

/* Each round leaves the next only what it has not reached. */
enum round { TOPS, LOOPS, FILES };

static bool
adopt_in_rounds(struct rescue *rescue, struct fsimg_error *err)
{
	for (enum round round = TOPS; round <= FILES; round++) {
		for (uint64_t ino = 0; (ino = next_unreached(&rescue->reach, ino + 1)) != 0;) {
			enum round its_round = bitmap_test(&rescue->claimed, ino) ? LOOPS : TOPS;

			if (!bitmap_test(&rescue->reach.directories, ino))
				its_round = FILES;
			if (its_round == round && !adopt(rescue, ino, err))
				return false;
		}
	}
	return true;
}

bool
name_unreachable(struct volume *vol, const uint64_t *unnamed, const struct fsimg_losses *losses,
    struct fsimg_error *err)
{
	struct rescue rescue = {.vol = vol, .losses = losses};
	bool ok = ensure_root(&rescue, err) && reach_open(&rescue.reach, vol, err);

	for (; ok && *unnamed != 0; unnamed++)
		ok = reach_from(&rescue.reach, *unnamed, NULL, NULL, err);
	ok = ok && find_claims(&rescue, err) && adopt_in_rounds(&rescue, err);
	reach_close(&rescue.reach);
	bitmap_free(&rescue.claimed);
	return ok;
}
