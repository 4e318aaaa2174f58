#include "ufs/path.h"

#include "ufs/content.h"
#include "ufs/directory.h"

#define MAX_SYMLINKS 32 /* in one lookup, as in NetBSD */

struct resolver {
	struct volume *vol;
	const struct name_finder *finder;
	unsigned links_left;
	const struct fsimg_losses *doubts; /* NULL: nothing is judged */
};

static bool resolve_from(struct resolver *resolver, struct inode *at, const char *path, bool follow,
    struct fsimg_error *err);

/* Moves `at` from a directory to the target of a link in it. */
static bool
follow_link(
    struct resolver *resolver, struct inode *at, const struct inode *link, struct fsimg_error *err)
{
	if (resolver->links_left-- == 0)
		return fail(err, FSIMG_LIMIT, "too many levels of symbolic links");

	char *target = content_link(resolver->vol, link, err);
	bool ok = target != NULL &&
	    (resolver->doubts == NULL ||
		verdict_on_file(resolver->vol, link, resolver->doubts, err)) &&
	    resolve_from(resolver, at, target, true, err);

	free(target);
	return ok;
}

static bool
resolve_from(struct resolver *resolver, struct inode *at, const char *path, bool follow,
    struct fsimg_error *err)
{
	struct volume *vol = resolver->vol;
	const struct name_finder *finder = resolver->finder;

	if (*path == '/' && !inode_read_linked(vol, FSIMG_ROOT_INO, at, err))
		return false;
	for (path += strspn(path, "/"); *path != '\0'; path += strspn(path, "/")) {
		size_t length = strcspn(path, "/");
		bool must_be_directory = path[length] == '/';
		struct inode next;
		uint64_t ino = at->inumber;

		if ((length != 1 || *path != '.') &&
		    !finder->find(finder->context, at, path, length, &ino, err))
			return false;
		if (resolver->doubts != NULL && !verdict_on_blocks(vol, at, resolver->doubts, err))
			return false;
		if (!inode_read_linked(vol, ino, &next, err))
			return false;
		if (inode_type(&next) != FSIMG_SYMLINK || !(follow || must_be_directory))
			*at = next;
		else if (!follow_link(resolver, at, &next, err))
			return false;
		if (must_be_directory && !inode_is_directory(at))
			return fail(err, FSIMG_NOT_DIRECTORY, "not a directory");
		path += length;
	}
	return true;
}

static bool
resolve(struct resolver resolver, const char *path, bool follow, struct inode *inode,
    struct fsimg_error *err)
{
	if (!inode_read_linked(resolver.vol, FSIMG_ROOT_INO, inode, err))
		return fail_within(err, "the root directory");
	if (!inode_is_directory(inode))
		return fail(err, FSIMG_DAMAGED, "the root is not a directory");
	return resolve_from(&resolver, inode, path, follow, err);
}

bool
path_resolve_with(struct volume *vol, const struct name_finder *finder, const char *path,
    bool follow, struct inode *inode, struct fsimg_error *err)
{
	return resolve(
	    (struct resolver){vol, finder, MAX_SYMLINKS, NULL}, path, follow, inode, err);
}

static bool
search_directory(void *vol, const struct inode *directory, const char *name, size_t name_length,
    uint64_t *ino, struct fsimg_error *err)
{
	return dir_lookup(vol, directory, name, name_length, ino, err);
}

bool
path_resolve_judging(struct volume *vol, const char *path, bool follow, struct inode *inode,
    const struct fsimg_losses *doubts, struct fsimg_error *err)
{
	const struct name_finder finder = {vol, search_directory};

	return resolve(
	    (struct resolver){vol, &finder, MAX_SYMLINKS, doubts}, path, follow, inode, err);
}

bool
path_resolve(
    struct volume *vol, const char *path, bool follow, struct inode *inode, struct fsimg_error *err)
{
	return path_resolve_judging(vol, path, follow, inode, NULL, err);
}

/* In a walk, what is beneath a directory comes before any longer name. */
static unsigned
rank_of(char c)
{
	if (c == '\0')
		return 0;
	return c == '/' ? 1 : (unsigned char)c + 1U;
}

int
path_order(const char *a, const char *b)
{
	/* Two walks mostly agree, and the paths of a deep tree are long. */
	if (strcmp(a, b) == 0)
		return 0;
	for (; *a != '\0' && *a == *b; a++)
		b++;
	return compare_u64(rank_of(*a), rank_of(*b));
}

bool
path_is_within(const char *path, const char *top)
{
	size_t length = strlen(top);

	return strncmp(path, top, length) == 0 &&
	    (length == 1 || path[length] == '\0' || path[length] == '/');
}
