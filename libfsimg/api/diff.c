#include "api/handles.h"
#include "ufs/compare.h"

#include <fsimg/compare.h>

const char *
fsimg_difference_name(enum fsimg_difference_kind kind)
{
	static const char *const names[] = {"added", "removed", "changed"};

	return (size_t)kind < COUNT_OF(names) ? names[kind] : "unknown";
}

const char *
fsimg_diff_bit_name(uint32_t bit)
{
	static const char *const names[] = {"type", "content", "size", "mode", "owner", "flags",
	    "mtime", "links", "inode", "unknown", "attributes"};

	return is_power_of_two(bit) && log2_u64(bit) < COUNT_OF(names) ? names[log2_u64(bit)]
								       : NULL;
}

struct public_diff {
	fsimg_difference_visitor *visit;
	void *context;
};

static bool
visit_difference(void *context, const char *path, struct file_state before, struct file_state after,
    uint32_t how, struct fsimg_error *err)
{
	const struct public_diff *diff = context;
	struct fsimg_difference difference = {.path = path, .kind = FSIMG_ADDED, .how = how};
	struct fsimg_file old, new;

	if (after.inode != NULL) {
		file_init(&new, after.vol, after.inode);
		difference.after = &new;
	}
	if (before.inode != NULL) {
		file_init(&old, before.vol, before.inode);
		difference.before = &old;
		difference.kind = after.inode == NULL ? FSIMG_REMOVED : FSIMG_CHANGED;
	}
	return diff->visit(diff->context, &difference, err);
}

bool
fsimg_diff(struct fsimg_volume *before, struct fsimg_volume *after, fsimg_difference_visitor *visit,
    void *context, const struct fsimg_losses *losses, struct fsimg_error *err)
{
	struct public_diff diff = {visit, context};

	return diff_trees(before->vol, after->vol, visit_difference, &diff, losses, err);
}

bool
fsimg_compare(struct fsimg_volume *before, struct fsimg_volume *after,
    fsimg_difference_visitor *visit, void *context, const struct fsimg_losses *before_losses,
    const struct fsimg_losses *after_losses, struct fsimg_error *err)
{
	struct public_diff diff = {visit, context};

	return diff_volumes(
	    before->vol, after->vol, visit_difference, &diff, before_losses, after_losses, err);
}
