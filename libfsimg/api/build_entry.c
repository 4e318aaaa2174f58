/* Feeding a builder. */
#include "api/builder.h"

bool
builder_step(struct fsimg_builder *builder, struct fsimg_error *err)
{
	if (builder->is_over)
		return fail(err, FSIMG_INVALID, "the image is already finished, or has failed");
	builder->is_over = true;
	return true;
}

static bool
end_step(struct fsimg_builder *builder, bool ok)
{
	builder->is_over = !ok;
	return ok;
}

static bool
take_entry(struct fsimg_builder *builder, struct fsimg_build_entry *entry,
    const struct fsimg_build_entry *given, struct fsimg_error *err)
{
	builder->next_offset = builder->end_offset = 0;
	if (!builder_step(builder, err) || !copy_options(entry, sizeof(*entry), given, err))
		return false;
	return entry->path != NULL || fail(err, FSIMG_INVALID, "an entry has no path");
}

static bool
fail_at(const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	struct shown_path shown;

	return fail_within(err, "%s", show_path(entry->path, &shown));
}

static bool
add(struct fsimg_builder *builder, const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	uint32_t receiver;

	if (!entry_add(&builder->tree, entry, &receiver, err))
		return fail_at(entry, err);
	if (receiver == NO_NODE)
		return true;
	builder->end_offset = entry->size_bytes;
	return intake_begin(&builder->intake, (struct owner){receiver, entry->size_bytes}, err);
}

bool
fsimg_build_add(
    struct fsimg_builder *builder, const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	struct fsimg_build_entry ours;

	return end_step(
	    builder, take_entry(builder, &ours, entry, err) && add(builder, &ours, err));
}

bool
fsimg_build_write(struct fsimg_builder *builder, const void *data, size_t length, uint64_t offset,
    struct fsimg_error *err)
{
	if (!builder_step(builder, err))
		return false;
	if (length == 0)
		return end_step(builder, true);
	if (offset < builder->next_offset || !fits_within(offset, length, builder->end_offset))
		return fail(err, FSIMG_INVALID,
		    "%zu bytes at %" PRIu64
		    " are out of order, or past the file's size of %" PRIu64,
		    length, offset, builder->end_offset);
	builder->next_offset = offset + length;
	return end_step(builder, intake_write(&builder->intake, data, length, offset, err));
}

static struct name *
find_file(struct fsimg_builder *builder, const char *path)
{
	struct name *name = tree_find(&builder->tree, path);

	return name != NULL && tree_follow(&builder->tree, name) ? name : NULL;
}

enum fsimg_type
fsimg_build_find(struct fsimg_builder *builder, const char *path)
{
	const struct name *name = builder->is_over ? NULL : find_file(builder, path);

	return name == NULL ? FSIMG_UNKNOWN : tree_node(&builder->tree, name->node)->type;
}

static bool
amend(struct fsimg_builder *builder, const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	const struct fsimg_build_options *options = &builder->plan.options;
	const struct name *name = find_file(builder, entry->path);
	struct shown_path shown;

	if (name == NULL && entry->type != FSIMG_UNKNOWN)
		return add(builder, entry, err);
	if (name == NULL)
		return fail(err, FSIMG_NOT_FOUND,
		    "%s: there is no such file, and no type to make it with",
		    show_path(entry->path, &shown));
	if (entry_amend(&builder->tree, &builder->amendments, name, entry, err))
		return true;
	if (err->code != FSIMG_AMBIGUOUS || options->strict)
		return fail_at(entry, err);
	note(&options->listener, "warning: %s: %s; the later is used",
	    show_path(entry->path, &shown), err->message);
	builder->summary.warnings++;
	return true;
}

bool
fsimg_build_amend(
    struct fsimg_builder *builder, const struct fsimg_build_entry *entry, struct fsimg_error *err)
{
	struct fsimg_build_entry ours;

	return end_step(
	    builder, take_entry(builder, &ours, entry, err) && amend(builder, &ours, err));
}

void
fsimg_build_next_layer(struct fsimg_builder *builder)
{
	tree_next_layer(&builder->tree);
}

static bool
hide(struct fsimg_builder *builder, const char *path, bool itself, struct fsimg_error *err)
{
	builder->next_offset = builder->end_offset = 0;
	if (!builder_step(builder, err))
		return false;

	struct name *name = tree_find(&builder->tree, path);

	return end_step(builder, name == NULL || tree_hide(&builder->tree, name, itself, err));
}

bool
fsimg_build_hide(struct fsimg_builder *builder, const char *path, struct fsimg_error *err)
{
	return hide(builder, path, true, err);
}

bool
fsimg_build_hide_content(struct fsimg_builder *builder, const char *path, struct fsimg_error *err)
{
	return hide(builder, path, false, err);
}

const struct fsimg_build_sight *
fsimg_build_look(struct fsimg_builder *builder, const char *path)
{
	const struct name *name = builder->is_over ? NULL : find_file(builder, path);

	if (name == NULL)
		return NULL;

	const struct node *node = tree_node(&builder->tree, name->node);

	builder->seen = (struct fsimg_build_entry){.size = sizeof(builder->seen),
	    .path = path,
	    .type = node->type,
	    .given = FSIMG_SET_PERMISSIONS | FSIMG_SET_UID | FSIMG_SET_GID | FSIMG_SET_FLAGS |
		FSIMG_SET_MTIME,
	    .permissions = node->permissions,
	    .uid = node->uid,
	    .gid = node->gid,
	    .flags = node->flags,
	    .mtime = {node->sec[MTIME], node->nsec[MTIME]}};
	builder->sight = (struct fsimg_build_sight){.is_implied = node->layer == 0,
	    .is_lower = node->layer != 0 && node->layer != builder->tree.layer,
	    .leads_to_directory = tree_directory(&builder->tree, name) != NO_NODE,
	    .file = &builder->seen};
	return &builder->sight;
}
