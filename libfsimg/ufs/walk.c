#include "ufs/walk.h"

#include "base/descent.h"
#include "ufs/content.h"
#include "ufs/directory.h"

/* Whoever goes by a link count of 1 reads the file again for each of its names. */
#define MAX_UNCOUNTED_NAMES 8

struct child {
	union {
		size_t name_at; /* while the names may still move */
		const char *name;
	};
	uint64_t ino;
};

/* A directory being walked. */
struct frame {
	VECTOR(struct child) children;
	VECTOR(char) names;
	size_t next;
	size_t path_length;
};

struct walk {
	struct volume *vol;
	const struct fsimg_losses *losses;
	VECTOR(struct frame) frames;
	VECTOR(char) path; /* ended by a NUL that is not counted */
	struct map met;    /* directories that were entered; and large files -> names so far */
	struct inode inode;
	struct walk_step step;
	bool has_started;
};

static bool
collect(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	struct frame *frame = context;
	struct child child = {.name_at = frame->names.count, .ino = entry->ino};
	size_t bytes = strlen(entry->name) + 1;

	if (!vector_reserve(&frame->names, bytes, err))
		return false;
	memcpy(frame->names.items + frame->names.count, entry->name, bytes);
	frame->names.count += bytes;
	return vector_push(&frame->children, child, err);
}

static int
by_name(const void *left, const void *right)
{
	const struct child *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order != 0 ? order : compare_u64(a->ino, b->ino);
}

static void
add_path_to_loss(void *context, const struct fsimg_loss *loss)
{
	const struct walk *walk = context;
	struct fsimg_loss named = *loss;

	named.path = walk->path.items;
	walk->losses->lost(walk->losses->context, &named);
}

static bool
enter(struct walk *walk, const struct inode *directory, struct fsimg_error *err)
{
	struct fsimg_losses named = {walk, add_path_to_loss};

	if (map_add(&walk->met, directory->inumber, err) == NULL ||
	    !vector_push(&walk->frames, (struct frame){.path_length = walk->path.count}, err))
		return false;

	struct frame *frame = &walk->frames.items[walk->frames.count - 1];

	if (!dir_visit(
		walk->vol, directory, collect, frame, walk->losses == NULL ? NULL : &named, err))
		return fail_within(err, "%s", walk->path.items);
	for (size_t i = 0; i < frame->children.count; i++)
		frame->children.items[i].name =
		    frame->names.items + frame->children.items[i].name_at;
	vector_sort(&frame->children, by_name);
	return true;
}

static void
leave(struct walk *walk)
{
	struct frame *frame = &walk->frames.items[--walk->frames.count];

	free(frame->children.items);
	free(frame->names.items);
}

static bool
set_path(struct walk *walk, size_t parent_length, const char *name, struct fsimg_error *err)
{
	size_t length = strlen(name);

	walk->path.count = parent_length;
	if (!vector_reserve(&walk->path, length + 2, err))
		return false;
	if (parent_length > 0 && walk->path.items[parent_length - 1] != '/')
		walk->path.items[walk->path.count++] = '/';
	memcpy(walk->path.items + walk->path.count, name, length + 1);
	walk->path.count += length;
	return true;
}

static bool
count_name(struct walk *walk, const struct inode *file, struct fsimg_error *err)
{
	if (file->nlink > 1 || file->size <= SMALL_FILE_BYTES)
		return true;

	struct map_entry *names = map_add(&walk->met, file->inumber, err);

	return names != NULL &&
	    (++names->number <= MAX_UNCOUNTED_NAMES ||
		fail(err, FSIMG_DAMAGED,
		    "yet another name for inode %" PRIu64 ", whose link count is %" PRIu64,
		    file->inumber, file->nlink));
}

static bool
read_child(struct walk *walk, const struct frame *frame, const struct child *child,
    struct inode *inode, struct fsimg_error *err)
{
	if (child > frame->children.items && strcmp(child[-1].name, child->name) == 0)
		return fail(err, FSIMG_DAMAGED, "a second entry of this name, for inode %" PRIu64,
		    child->ino);
	if (!inode_read_linked(walk->vol, child->ino, inode, err))
		return false;
	return inode_is_directory(inode)
	    ? may_descend(
		  &walk->met, child->ino, walk->path.count - walk->frames.items[0].path_length, err)
	    : count_name(walk, inode, err);
}

struct walk *
walk_open(struct volume *vol, const struct inode *top, const char *path,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct walk *walk = allocate(1, sizeof(*walk), err);

	if (walk == NULL)
		return NULL;
	*walk = (struct walk){.vol = vol, .losses = losses, .inode = *top};
	if (!set_path(walk, 0, path, err)) {
		free(walk);
		return NULL;
	}

	const char *copy = walk->path.items, *slash = strrchr(copy, '/');

	walk->step =
	    (struct walk_step){copy, slash == NULL ? copy : slash + 1, 0, &walk->inode, false};
	return walk;
}

void
walk_close(struct walk *walk)
{
	if (walk == NULL)
		return;
	while (walk->frames.count > 0)
		leave(walk);
	free(walk->frames.items);
	free(walk->path.items);
	map_free(&walk->met);
	free(walk);
}

/* Leaves `step` alone if the child is lost. */
static bool
step_on_next_child(
    struct walk *walk, struct frame *frame, struct walk_step **step, struct fsimg_error *err)
{
	const struct child *child = &frame->children.items[frame->next++];

	if (!set_path(walk, frame->path_length, child->name, err))
		return false;
	if (!read_child(walk, frame, child, &walk->inode, err))
		return pass_loss(walk->losses,
			   (struct fsimg_loss){.ino = child->ino, .path = walk->path.items}, err) ||
		    fail_within(err, "%s", walk->path.items);
	walk->step = (struct walk_step){
	    walk->path.items, child->name, walk->frames.count, &walk->inode, false};
	*step = &walk->step;
	return true;
}

bool
walk_next(struct walk *walk, struct walk_step **step, struct fsimg_error *err)
{
	if (!walk->has_started) {
		walk->has_started = true;
		*step = &walk->step;
		return true;
	}
	if (!walk->step.skip && inode_is_directory(&walk->inode) && !enter(walk, &walk->inode, err))
		return false;
	walk->step.skip = true;
	for (*step = NULL; *step == NULL && walk->frames.count > 0;) {
		struct frame *frame = &walk->frames.items[walk->frames.count - 1];

		if (frame->next == frame->children.count)
			leave(walk);
		else if (!step_on_next_child(walk, frame, step, err))
			return false;
	}
	return true;
}

bool
walk_tree(struct volume *vol, const struct inode *top, const char *path, walk_visitor *visit,
    void *context, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct walk *walk = walk_open(vol, top, path, losses, err);
	struct walk_step *step;
	bool ok = walk != NULL;

	while (ok && (ok = walk_next(walk, &step, err)) && step != NULL)
		ok = visit(context, step, err);
	walk_close(walk);
	return ok;
}
