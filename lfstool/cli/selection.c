#include "cli/selection.h"

#include "cli/losses.h"
#include "cli/xalloc.h"

#include <fsimg/extract.h>
#include <string.h>

char *
tidy_path(const char *path)
{
	char *tidy = xcalloc(strlen(path) + 2, 1);
	size_t used = 0;

	for (size_t length; *(path += strspn(path, "/")) != '\0'; path += length) {
		length = strcspn(path, "/");
		if (length == 2 && strncmp(path, "..", 2) == 0) {
			while (used > 0 && tidy[--used] != '/')
				continue;
		} else if (length != 1 || *path != '.') {
			tidy[used++] = '/';
			memcpy(tidy + used, path, length);
			used += length;
		}
	}
	tidy[0] = '/';
	tidy[used > 0 ? used : 1] = '\0';
	return tidy;
}

const char *
path_beneath(const char *path, const char *top)
{
	char *tidy = tidy_path(top);
	size_t length = tidy[1] == '\0' ? 0 : strlen(tidy);
	bool is_within =
	    strncmp(path, tidy, length) == 0 && (path[length] == '\0' || path[length] == '/');

	free(tidy);
	return is_within ? path + length + (path[length] == '/') : NULL;
}

bool
past_paths_cover(const struct past_paths *tops, const char *path)
{
	for (size_t i = 0; i < tops->count; i++) {
		if (path_beneath(path, tops->items[i]) != NULL)
			return true;
	}
	return tops->count == 0;
}

/* A slash sorts before every other byte, so what lies beneath a directory comes right after it. */
static int
rank(char c)
{
	return c == '/' ? 1 : 2 * (unsigned char)c;
}

static int
in_walk_order(const void *left, const void *right)
{
	const char *a = ((const struct selected *)left)->path,
		   *b = ((const struct selected *)right)->path;

	for (; *a != '\0' && *a == *b; a++)
		b++;
	return rank(*a) - rank(*b);
}

static bool
covers(const struct selected *top, const char *path)
{
	size_t length = strlen(top->path);

	if (fsimg_stat(top->file)->type != FSIMG_DIRECTORY)
		return strcmp(top->path, path) == 0;
	return length == 1 ||
	    (strncmp(top->path, path, length) == 0 &&
		(path[length] == '/' || path[length] == '\0'));
}

static void
release(struct selected *item)
{
	fsimg_file_close(item->file);
	free(item->path);
}

static void
drop_covered(struct selection *selection)
{
	size_t kept = 0;

	qsort(selection->items, selection->count, sizeof(*selection->items), in_walk_order);
	for (size_t i = 0; i < selection->count; i++) {
		if (kept > 0 && covers(&selection->items[kept - 1], selection->items[i].path))
			release(&selection->items[i]);
		else
			selection->items[kept++] = selection->items[i];
	}
	selection->count = kept;
}

enum status
path_failure(struct image *image, const char *path, const struct fsimg_error *err)
{
	size_t length = strlen(path);

	if (!fsimg_is_loss(err))
		return image_failure(image, err);

	bool is_prefixed = strncmp(err->message, path, length) == 0 &&
	    strncmp(err->message + length, ": ", 2) == 0;
	char *tidy = tidy_path(path);

	image->losses.lost(image->losses.context,
	    &(struct fsimg_loss){.path = tidy,
		.reason = err->message + (is_prefixed ? length + 2 : 0),
		.advice = fsimg_error_advice(err)});
	free(tidy);
	return STATUS_DAMAGED;
}

static enum status
select_one(struct selection *selection, struct image *image, const char *path)
{
	struct fsimg_error err;
	struct fsimg_file *file = fsimg_file_open(image->volume, path, false, &err);

	if (file == NULL)
		return path_failure(image, path, &err);
	selection->items[selection->count++] = (struct selected){tidy_path(path), file};
	return STATUS_OK;
}

enum status
selection_open(struct selection *selection, struct image *image, char *const *paths, size_t count)
{
	*selection = (struct selection){xcalloc(count + 1, sizeof(*selection->items)), 0};

	enum status worst = count == 0 ? select_one(selection, image, "/") : STATUS_OK;

	for (size_t i = 0; i < count; i++) {
		enum status status = select_one(selection, image, paths[i]);

		if (status > worst)
			worst = status;
	}
	drop_covered(selection);
	return worst;
}

void
selection_close(struct selection *selection)
{
	for (size_t i = 0; i < selection->count; i++)
		release(&selection->items[i]);
	free(selection->items);
}

enum status
selection_extract(
    const struct selection *selection, const struct image *image, const char *directory)
{
	struct fsimg_extract_options options = {sizeof(options), image->options.listener,
	    &image->losses, image->path, wanted_threads()};
	struct fsimg_tree *trees = xcalloc(selection->count, sizeof(*trees));
	struct fsimg_error err;

	for (size_t i = 0; i < selection->count; i++)
		trees[i] = (struct fsimg_tree){selection->items[i].path, selection->items[i].file};

	bool ok = fsimg_extract(image->volume, trees, selection->count, directory, &options, &err);

	losses_flush();
	free(trees);
	return ok ? STATUS_OK : status_of(&err);
}
