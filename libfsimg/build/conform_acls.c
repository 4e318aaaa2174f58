#include "build/conform_acls.h"

#include "ufs/acl.h"

/* How many files have ACLs of each family, and the first of them. */
struct families {
	uint64_t count[ACLS_NFS4 + 1];
	uint32_t first[ACLS_NFS4 + 1];
};

static struct families
count_families(const struct tree *tree)
{
	struct families found = {0};
	const struct map_entry *entry;

	for (size_t at = 0; (entry = map_next(&tree->attributes, &at)) != NULL;) {
		const struct attribute_set *set = entry->pointer;
		uint32_t id = (uint32_t)entry->key;
		bool seen[ACLS_NFS4 + 1] = {0};

		for (size_t i = 0; set != NULL && tree_node(tree, id)->nlink > 0 && i < set->count;
		     i++) {
			enum acl_family family = acl_family_of(acl_kind_of(&set->items[i]));

			if (!seen[family] &&
			    (found.count[family]++ == 0 || id < found.first[family]))
				found.first[family] = id;
			seen[family] = true;
		}
	}
	return found;
}

/* NetBSD does not mount a plain UFS2 that has either flag. */
bool
acls_can_be_on(const struct fsimg_build_options *options)
{
	return options->format == FSIMG_UFS2EA ||
	    (options->format == FSIMG_UFS2 && options->os == FSIMG_OS_FREEBSD);
}

enum acl_family
acls_in_force(const struct build_plan *plan)
{
	struct families found = count_families(plan->tree);

	if (!acls_can_be_on(&plan->options) ||
	    found.count[ACLS_POSIX] + found.count[ACLS_NFS4] == 0)
		return ACLS_OFF;
	return found.count[ACLS_NFS4] > found.count[ACLS_POSIX] ? ACLS_NFS4 : ACLS_POSIX;
}

bool
conform_acls(const struct tree *tree, const struct volume *vol, uint32_t id)
{
	struct attribute_set *set = map_pointer(&tree->attributes, id);
	size_t count = set == NULL ? 0 : set->count, kept = 0;
	struct acl acl;

	for (size_t i = 0; i < count; i++) {
		if (acl_kind_of(&set->items[i]) != ACL_NONE) {
			uint8_t value[ACL_MOST_BYTES];

			if (acl_parse(&set->items[i], &acl) != NULL)
				continue;
			memcpy((void *)set->items[i].value, value,
			    acl_format(vol, &acl, value).value_bytes);
		}
		set->items[kept++] = set->items[i];
	}
	if (kept < count)
		set->count = kept;
	return kept < count;
}

void
warn_of_wider_access(const struct build_plan *plan)
{
	struct families found = count_families(plan->tree);
	enum acl_family in_force = acls_in_force(plan);
	struct shown_path shown;

	for (enum acl_family family = ACLS_POSIX; family <= ACLS_NFS4; family++) {
		uint64_t count = found.count[family];

		if (count == 0 || family == in_force)
			continue;
		note_advising(&plan->options.listener,
		    ADVICE(in_force == ACLS_OFF ? FSIMG_ADVISE_HEED_ACLS : FSIMG_ADVISE_NOTHING),
		    "warning: no kernel will heed the %s ACLs of %" PRIu64
		    " %s %s, so access may widen%s",
		    family == ACLS_POSIX ? "POSIX.1e" : "NFSv4", count,
		    count == 1 ? "file," : "files, such as",
		    show_node(plan->tree, found.first[family], &shown),
		    in_force == ACLS_OFF ? "" : "; a volume has only one kind, so convert them");
	}
}
