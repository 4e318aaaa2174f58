#include "build/conform.h"

#include "build/conform_acls.h"
#include "ufs/attributes.h"
#include "ufs/stat.h"
#include "ufs/system.h"

/* These would have a kernel treat an ordinary file as a snapshot or a journal. */
#define KERNEL_FLAGS ((uint32_t)(FSIMG_SF_SNAPSHOT | FSIMG_SF_LOG | FSIMG_SF_SNAPINVAL))

struct conformer {
	const struct build_plan *plan;
	const struct volume *vol;
};

/* Each of these changes a node if it must, and says whether that lost something. */

static bool
clamp_times(const struct conformer *conformer, uint32_t id)
{
	const struct build_plan *plan = conformer->plan;
	struct node *node = tree_node(plan->tree, id);
	bool is_narrow = conformer->vol->pointer_bytes == 4, lost = false;

	for (size_t i = 0; i < TIME_COUNT; i++) {
		if (plan->options.has_time && node->sec[i] >= plan->now) {
			node->sec[i] = plan->now;
			node->nsec[i] = 0;
		}
		if (is_narrow && i != BIRTHTIME &&
		    (node->sec[i] < INT32_MIN || node->sec[i] > INT32_MAX)) {
			node->sec[i] = node->sec[i] < 0 ? INT32_MIN : INT32_MAX;
			node->nsec[i] = 0;
			lost = true;
		}
	}
	return lost;
}

static bool
clamp_owner(const struct conformer *conformer, uint32_t id)
{
	const struct node *node = tree_node(conformer->plan->tree, id);

	return node->uid_clamped || node->gid_clamped;
}

static bool
drop_flags(const struct conformer *conformer, uint32_t id)
{
	struct node *node = tree_node(conformer->plan->tree, id);
	bool lost = (node->flags & KERNEL_FLAGS) != 0;

	node->flags &= ~KERNEL_FLAGS;
	return lost;
}

static bool
keep_attributes_within(const struct tree *tree, uint32_t id, uint64_t room_bytes)
{
	struct attribute_set *set = map_pointer(&tree->attributes, id);
	size_t count = set == NULL ? 0 : set->count, kept = 0;

	for (size_t i = 0; i < count; i++) {
		size_t name_length = strlen(set->items[i].name);
		uint64_t bytes = attribute_size(&set->items[i]);

		if (name_length > 0 && name_length <= UINT8_MAX && bytes <= room_bytes) {
			room_bytes -= bytes;
			set->items[kept++] = set->items[i];
		}
	}
	if (kept < count)
		set->count = kept;
	return kept < count;
}

static bool
drop_all_attributes(const struct conformer *conformer, uint32_t id)
{
	return !conformer->vol->has_attributes &&
	    keep_attributes_within(conformer->plan->tree, id, 0);
}

static bool
drop_large_attributes(const struct conformer *conformer, uint32_t id)
{
	return keep_attributes_within(
	    conformer->plan->tree, id, ATTRIBUTE_BLOCKS * conformer->vol->block_bytes);
}

/* Its checker would take their blocks for free space. */
static bool
drop_attributes_for_openbsd(const struct conformer *conformer, uint32_t id)
{
	return conformer->vol->os == FSIMG_OS_OPENBSD &&
	    keep_attributes_within(conformer->plan->tree, id, 0);
}

static bool
drop_malformed_acls(const struct conformer *conformer, uint32_t id)
{
	return conform_acls(conformer->plan->tree, conformer->vol, id);
}

static const struct rule {
	bool (*apply)(const struct conformer *conformer, uint32_t id);
	const char *what;
	const char *outcome;
	const char *advice;
} rules[] = {
    {clamp_times, "times outside 1901 to 2038", "clamped", "; lfs64 and ufs2 can"},
    {clamp_owner, "a uid or gid above 4294967295", "clamped to 4294967294", ""},
    {drop_flags, "snapshot or log flags on a copy", "dropped", ""},
    {drop_attributes_for_openbsd, "extended attributes or ACLs for OpenBSD", "dropped", ""},
    {drop_all_attributes, "extended attributes or ACLs", "dropped", "; ufs2 and ufs2ea can"},
    {drop_malformed_acls, "malformed ACLs", "dropped", ""},
    {drop_large_attributes, "extended attributes beyond two blocks or with names over 255 bytes",
	"dropped", "; a larger block size holds more"},
};

struct tally {
	uint64_t count;
	uint32_t first;
};

static bool
report_unkept(const struct build_plan *plan, const struct rule *rule, struct tally tally,
    struct fsimg_error *err)
{
	const char *format = fsimg_format_name(plan->options.format);
	struct shown_path shown;
	const char *path = show_node(plan->tree, tally.first, &shown);

	if (plan->options.strict)
		return fail(err, FSIMG_LIMIT, "%s: %s cannot keep %s%s", path, format, rule->what,
		    rule->advice);
	note(&plan->options.listener, "warning: %s cannot keep %s: %s for %" PRIu64 " %s %s%s",
	    format, rule->what, rule->outcome, tally.count,
	    tally.count == 1 ? "file," : "files, such as", path, rule->advice);
	return true;
}

/* Nothing is lost here, and FreeBSD wants them just so: `strict` has no quarrel with it. */
static void
note_attributes_on_ufs2(const struct build_plan *plan)
{
	const struct map_entry *entry;

	if (plan->options.format != FSIMG_UFS2 || plan->options.os == FSIMG_OS_FREEBSD)
		return;
	for (size_t at = 0; (entry = map_next(&plan->tree->attributes, &at)) != NULL;) {
		const struct attribute_set *set = entry->pointer;

		if (set != NULL && set->count > 0 &&
		    tree_node(plan->tree, (uint32_t)entry->key)->nlink > 0) {
			note_advising(&plan->options.listener, ADVICE(FSIMG_ADVISE_UFS2EA),
			    "extended attributes or ACLs are stored, which on ufs2 suits FreeBSD; "
			    "NetBSD's checker takes them for damage");
			return;
		}
	}
}

/* A device with another number would be another device. */
static bool
check_device(
    const struct build_plan *plan, const struct volume *vol, uint32_t id, struct fsimg_error *err)
{
	const struct node *node = tree_node(plan->tree, id);
	struct shown_path shown;

	if ((node->type != FSIMG_CHAR_DEVICE && node->type != FSIMG_BLOCK_DEVICE) ||
	    inode_set_device(vol, &(struct inode){0}, node->major, node->minor))
		return true;
	return fail(err, FSIMG_LIMIT,
	    "%s: %s cannot hold the device number %" PRIu32 ",%" PRIu32 " on %s",
	    show_node(plan->tree, id, &shown), system_of(vol->os)->title, node->major, node->minor,
	    fsimg_format_name(vol->format));
}

bool
tree_conform(const struct build_plan *plan, const struct volume *vol, uint64_t *warnings,
    struct fsimg_error *err)
{
	const struct conformer conformer = {plan, vol};
	struct tally tallies[COUNT_OF(rules)] = {0};

	warn_of_wider_access(plan);
	for (uint32_t id = 0; id < plan->tree->nodes.count; id++) {
		if (tree_node(plan->tree, id)->nlink == 0)
			continue;
		if (!check_device(plan, vol, id, err))
			return false;
		for (size_t i = 0; i < COUNT_OF(rules); i++) {
			if (rules[i].apply(&conformer, id) && tallies[i].count++ == 0)
				tallies[i].first = id;
		}
	}
	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		if (tallies[i].count > 0 && !report_unkept(plan, &rules[i], tallies[i], err))
			return false;
		*warnings += tallies[i].count > 0;
	}
	note_attributes_on_ufs2(plan);
	return true;
}
