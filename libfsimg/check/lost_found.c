/* Giving a name to a file that has none: "#" and its inode number, in /lost+found. */
#include "check/fixes.h"

#include <stdio.h>

#define LOST_FOUND "lost+found"
#define LOST_FOUND_PERMISSIONS 01700
#define NAME_BYTES 64

/* A name gets a suffix only if it is taken. */
static void
add_suffix(char name[NAME_BYTES], uint64_t suffix)
{
	size_t length = strlen(name);

	if (suffix > 0)
		snprintf(name + length, NAME_BYTES - length, ".%" PRIu64, suffix);
}

static bool
note_taken(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	struct lost_found *place = context;
	char *rest;

	if (entry->name[0] != '#')
		return true;

	struct map_entry *taken = map_add(&place->taken, strtoull(entry->name + 1, &rest, 10), err);

	if (taken != NULL)
		taken->number =
		    max_u64(taken->number, 1 + (*rest == '.' ? strtoull(rest + 1, NULL, 10) : 0));
	return taken != NULL;
}

static bool
make_lost_found(struct check *check, const char *name, struct fsimg_error *err)
{
	struct inode *root = stage_inode(check->vol, FSIMG_ROOT_INO, err);
	uint64_t offset = 0, permissions = check->vol->lost_found_permissions;

	if (root == NULL)
		return false;

	/* Link counts are put right later, and a wild one must not pass for a full directory. */
	if (root->nlink >= MAX_LINKS)
		root->nlink = min_u64(check_node(check, FSIMG_ROOT_INO)->links, MAX_LINKS);

	const struct inode *made = dir_create(check->vol, root, name,
	    permissions != 0 ? permissions : LOST_FOUND_PERMISSIONS, &offset, err);

	if (made != NULL)
		check->lost_found.ino = made->inumber;
	return made != NULL;
}

static bool
open_lost_found(struct check *check, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	struct inode root, found = {0};

	if (!inode_read(vol, FSIMG_ROOT_INO, &root, err))
		return false;
	for (uint64_t suffix = 0; !inode_is_directory(&found); suffix++) {
		char name[NAME_BYTES] = LOST_FOUND;
		uint64_t ino;

		add_suffix(name, suffix);
		if (!dir_lookup(vol, &root, name, strlen(name), &ino, err))
			return err->code == FSIMG_NOT_FOUND && make_lost_found(check, name, err);
		if (!inode_read(vol, ino, &found, err))
			return false;
	}
	check->lost_found.ino = found.inumber;
	return dir_visit(vol, &found, note_taken, &check->lost_found, NULL, err);
}

bool
fix_unnamed(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct volume *vol = check->vol;
	struct lost_found *place = &check->lost_found;

	if (place->ino == 0 && !open_lost_found(check, err))
		return false;

	struct inode *directory = stage_inode(vol, place->ino, err);
	struct inode *file = directory == NULL ? NULL : stage_inode(vol, finding->ino, err);
	const struct map_entry *taken = map_find(&place->taken, finding->ino);
	char name[NAME_BYTES];

	if (file == NULL)
		return false;
	snprintf(name, sizeof(name), "#%" PRIu64, finding->ino);
	add_suffix(name, taken == NULL ? 0 : taken->number);
	if (inode_is_directory(file)) {
		if (!set_parent(vol, file, place->ino, err))
			return false;
		directory->nlink++;
	} else {
		file->nlink = 1;
	}
	return dir_add(vol, directory, name, finding->ino, inode_type(file), &place->offset, err);
}
