/* What happens around each call, and the content of the file that one call leaves to the next. */
#include "edit/editor.h"

#define STEPS_PER_PROGRESS 64

static bool
may_step(const struct fsimg_editor *editor, struct fsimg_error *err)
{
	if (!editor->attempt.active)
		return fail(err, FSIMG_INVALID, "a volume is edited only within a transaction");
	if (editor->attempt.failure.code == FSIMG_OK)
		return true;
	*err = editor->attempt.failure;
	return false;
}

bool
receive_content(
    struct fsimg_editor *editor, struct inode *file, uint64_t size_bytes, struct fsimg_error *err)
{
	struct volume *vol = editor->names.vol;

	editor->attempt.receiver = file->inumber;
	editor->attempt.receiver_start = 0;
	editor->attempt.takes_space |= size_bytes > 0;
	editor->attempt.frees_space |= file->size > 0;
	return content_set_size(vol, file, 0, err) && content_set_size(vol, file, size_bytes, err);
}

static bool
end_content(struct fsimg_editor *editor, struct fsimg_error *err)
{
	struct volume *vol = editor->names.vol;

	if (editor->attempt.receiver == 0)
		return true;

	struct inode *file = stage_inode(vol, editor->attempt.receiver, err);

	editor->attempt.receiver = 0;
	return file != NULL && content_resize(vol, file, file->size, err);
}

static bool
count_step(struct fsimg_editor *editor, struct fsimg_error *err)
{
	return editor->attempt.steps++ % STEPS_PER_PROGRESS != 0 ||
	    progress_count(&editor->names.vol->listener, "editing", editor->attempt.steps, 0, err);
}

bool
step_yield(struct fsimg_editor *editor, struct fsimg_error *err)
{
	return count_step(editor, err) && stage_relieve(editor->names.vol, err);
}

bool
step_begin(struct fsimg_editor *editor, struct fsimg_error *err)
{
	return may_step(editor, err) && end_content(editor, err) && step_yield(editor, err);
}

bool
step_end(struct fsimg_editor *editor, bool ok, const char *path, struct fsimg_error *err)
{
	if (ok || !editor->attempt.active || editor->attempt.failure.code != FSIMG_OK)
		return ok;
	if (path != NULL && *path != '\0')
		error_prefix(err, "%s", path);
	editor->attempt.failure = *err;
	return false;
}

static bool
write_content(struct fsimg_editor *editor, const void *data, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	struct volume *vol = editor->names.vol;

	if (editor->attempt.receiver == 0)
		return fail(
		    err, FSIMG_INVALID, "content must follow the regular file that it is for");

	struct inode *file = stage_inode(vol, editor->attempt.receiver, err);

	offset = add_capped(offset, editor->attempt.receiver_start);
	if (file != NULL && !fits_within(offset, length, file->size))
		return fail(err, FSIMG_INVALID, "there is more content than the file's size");
	return file != NULL && count_step(editor, err) &&
	    content_write(vol, file, data, length, offset, err);
}

bool
fsimg_edit_write(struct fsimg_editor *editor, const void *data, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	return step_end(editor,
	    may_step(editor, err) && write_content(editor, data, length, offset, err), NULL, err);
}

bool
fsimg_edit_end_entries(struct fsimg_editor *editor, struct fsimg_error *err)
{
	bool ok = step_begin(editor, err) && make_early_links(editor, err);

	map_free(&editor->attempt.dated);
	return step_end(editor, ok, NULL, err);
}

void
attempt_free(struct attempt *attempt)
{
	for (size_t i = 0; i < attempt->early_links.count; i++) {
		free(attempt->early_links.items[i].target);
		free(attempt->early_links.items[i].path);
	}
	for (size_t kind = 0; kind < UNKEPT_KINDS; kind++)
		free(attempt->unkept[kind].first_path);
	free(attempt->early_links.items);
	map_free(&attempt->dated);
	volume_close(attempt->past);
	*attempt = (struct attempt){0};
}
