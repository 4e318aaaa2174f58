#include "api/handles.h"
#include "ufs/attributes.h"
#include "ufs/content.h"
#include "ufs/directory.h"
#include "ufs/path.h"
#include "ufs/stat.h"
#include "ufs/walk.h"

const char *
fsimg_flag_name(uint32_t flag)
{
	const struct flag_name *known = inode_flag_names;

	while (known->name != NULL && known->bit != flag)
		known++;
	return known->name;
}

void
file_init(struct fsimg_file *file, struct volume *vol, const struct inode *inode)
{
	file->vol = vol;
	file->inode = *inode;
	file->path_doubt = NULL;
	atomic_init(&file->was_judged, false);
	inode_stat(vol, inode, &file->stat);
}

static struct fsimg_file *
file_new(struct volume *vol, const struct inode *inode, struct fsimg_error *err)
{
	struct fsimg_file *file = allocate(1, sizeof(*file), err);

	if (file != NULL)
		file_init(file, vol, inode);
	return file;
}

static void
keep_first_doubt(void *context, const struct fsimg_loss *loss)
{
	struct fsimg_error *first = context;

	if (first->code == FSIMG_OK)
		error_set(first, FSIMG_DAMAGED,
		    "its path leads through inode %" PRIu64 ", which is suspect: %.800s", loss->ino,
		    loss->reason);
}

struct fsimg_file *
fsimg_file_open(struct fsimg_volume *volume, const char *path, bool follow, struct fsimg_error *err)
{
	struct fsimg_error doubt = {0};
	struct inode inode;

	if (!path_resolve_judging(volume->vol, path, follow, &inode,
		&(struct fsimg_losses){&doubt, keep_first_doubt}, err)) {
		error_prefix(err, "%s", path);
		return NULL;
	}

	struct fsimg_file *file = file_new(volume->vol, &inode, err);

	if (file == NULL || doubt.code == FSIMG_OK ||
	    (file->path_doubt = format_text(err, "%s", doubt.message)) != NULL)
		return file;
	fsimg_file_close(file);
	return NULL;
}

static bool
judge_path(const struct fsimg_file *file, const char *path, const struct fsimg_losses *losses,
    struct fsimg_error *err)
{
	if (file->path_doubt == NULL)
		return true;
	error_set(err, FSIMG_DAMAGED, "%s", file->path_doubt);
	return pass_loss(losses,
	    (struct fsimg_loss){.ino = file->inode.inumber, .path = path, .suspect = true}, err);
}

struct fsimg_file *
fsimg_file_open_inode(struct fsimg_volume *volume, uint64_t ino, struct fsimg_error *err)
{
	struct inode inode;

	return inode_read(volume->vol, ino, &inode, err) ? file_new(volume->vol, &inode, err)
							 : NULL;
}

void
fsimg_file_close(struct fsimg_file *file)
{
	if (file != NULL)
		free(file->path_doubt);
	free(file);
}

const struct fsimg_stat *
fsimg_stat(const struct fsimg_file *file)
{
	return &file->stat;
}

bool
fsimg_is_snapshot(const struct fsimg_file *file)
{
	return inode_is_snapshot(file->vol, &file->inode);
}

bool
fsimg_judge(
    const struct fsimg_file *file, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	if (!judge_path(file, NULL, losses, err) ||
	    !verdict_on_file(file->vol, &file->inode, losses, err))
		return false;
	((struct fsimg_file *)file)->was_judged = true;
	return true;
}

bool
fsimg_read(const struct fsimg_file *file, void *buffer, size_t length, uint64_t offset,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	return content_read(file->vol, &file->inode, buffer, length, offset, losses, err) &&
	    (file->was_judged ||
		(judge_path(file, NULL, losses, err) &&
		    verdict_on_range(
			file->vol, &file->inode, offset, offset + length, losses, err)));
}

char *
fsimg_readlink(const struct fsimg_file *file, struct fsimg_error *err)
{
	return content_link(file->vol, &file->inode, err);
}

bool
fsimg_span_why(const struct fsimg_file *file, uint64_t offset, struct fsimg_span *span,
    struct fsimg_error *why)
{
	if (offset >= file->stat.size_bytes)
		return false;
	content_span(file->vol, &file->inode, offset, file->stat.size_bytes, span, why);
	return true;
}

bool
fsimg_span_at(const struct fsimg_file *file, uint64_t offset, struct fsimg_span *span)
{
	struct fsimg_error why;

	return fsimg_span_why(file, offset, span, &why);
}

bool
fsimg_attributes(const struct fsimg_file *file, fsimg_attribute_visitor *visit, void *context,
    struct fsimg_error *err)
{
	return attributes_visit(file->vol, &file->inode, visit, context, err);
}

bool
fsimg_readdir(const struct fsimg_file *directory, fsimg_dirent_visitor *visit, void *context,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	return dir_visit(directory->vol, &directory->inode, visit, context, losses, err);
}

bool
fsimg_lookup(
    const struct fsimg_file *directory, const char *name, uint64_t *ino, struct fsimg_error *err)
{
	return dir_lookup(directory->vol, &directory->inode, name, strlen(name), ino, err);
}

struct public_walk {
	struct volume *vol;
	fsimg_walk_visitor *visit;
	void *context;
};

static bool
visit_file(void *context, struct walk_step *step, struct fsimg_error *err)
{
	const struct public_walk *walk = context;
	struct fsimg_file file;
	struct fsimg_walk_entry entry = {step->path, step->name, step->depth, &file, false};

	file_init(&file, walk->vol, step->inode);
	if (!walk->visit(walk->context, &entry, err))
		return false;
	step->skip = entry.skip;
	return true;
}

bool
fsimg_walk(const struct fsimg_file *top, const char *path, fsimg_walk_visitor *visit, void *context,
    const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct public_walk walk = {top->vol, visit, context};

	return judge_path(top, path, losses, err) &&
	    walk_tree(top->vol, &top->inode, path, visit_file, &walk, losses, err);
}
