/* How an ACL and a mode bear on each other. */
#include "base/acl.h"

/* NFSv4's permissions, types and flags. */
enum {
	MAY_EXECUTE = 0x0001,
	MAY_READ = 0x0008,
	MAY_WRITE = 0x0030,  /* and append */
	MAY_LOOK = 0x9240,   /* read the ACL and the attributes, and synchronise */
	MAY_MANAGE = 0x6480, /* write the ACL, the attributes and the owner */
};
enum { ALLOW = 0x100, DENY = 0x200 };
enum {
	TO_FILES = 0x01,
	TO_DIRECTORIES = 0x02,
	ONE_LEVEL = 0x04,
	ONLY_PASSED_ON = 0x08,
	INHERITED = 0x80
};
enum {
	PASSED_ON = TO_FILES | TO_DIRECTORIES,
	OWNER_SHIFT = 6,
	GROUP_SHIFT = 3,
	MOST_MODE_RULES = 6
};

/*
 * The mask stands for the group's bits, if there is one. -1 for a rule that the mode has no bits
 * for.
 */
static int
shift_of(const struct acl *acl, uint32_t tag)
{
	for (size_t i = 0; tag == TAG_OWNING_GROUP && i < acl->count; i++) {
		if (acl->rules[i].tag == TAG_MASK)
			return -1;
	}
	if (tag == TAG_MASK || tag == TAG_OWNING_GROUP)
		return GROUP_SHIFT;
	return tag == TAG_OWNER ? OWNER_SHIFT : tag == TAG_OTHER ? 0 : -1;
}

static uint32_t
nfs4_permissions(uint32_t bits)
{
	return (bits & 4 ? MAY_READ : 0) | (bits & 2 ? MAY_WRITE : 0) |
	    (bits & 1 ? MAY_EXECUTE : 0);
}

static void
add_rule(struct acl *acl, uint32_t tag, uint32_t type, uint32_t permissions)
{
	if (permissions != 0)
		acl->rules[acl->count++] = (struct acl_rule){tag, UINT32_MAX, permissions, type, 0};
}

/* The rules that spell the mode go around the others, which allow no more than the group has. */
static bool
set_nfs4_mode(struct acl *acl, uint32_t mode)
{
	uint32_t owner = nfs4_permissions(mode >> OWNER_SHIFT),
		 group = nfs4_permissions(mode >> GROUP_SHIFT), other = nfs4_permissions(mode);
	const struct acl old = *acl;

	acl->count = 0;
	add_rule(acl, TAG_OWNER, ALLOW, other & ~group & owner);
	add_rule(acl, TAG_OWNER, DENY, (group | other) & ~owner);
	add_rule(acl, TAG_OWNING_GROUP, DENY, other & ~group);
	for (size_t i = 0; i < old.count; i++) {
		struct acl_rule rule = old.rules[i];

		if (!acl_rule_is_named(&rule) && (rule.type == ALLOW || rule.type == DENY)) {
			if ((rule.flags & PASSED_ON) == 0)
				continue;
			rule.flags |= ONLY_PASSED_ON;
		}
		if (rule.type == ALLOW && (rule.flags & ONLY_PASSED_ON) == 0)
			rule.permissions &= ~(MAY_MANAGE | (nfs4_permissions(7) & ~group));
		if (acl->count + MOST_MODE_RULES > ACL_MOST_RULES)
			return false;
		acl->rules[acl->count++] = rule;
	}
	add_rule(acl, TAG_OWNER, ALLOW, owner | MAY_LOOK | MAY_MANAGE);
	add_rule(acl, TAG_OWNING_GROUP, ALLOW, group | MAY_LOOK);
	add_rule(acl, TAG_EVERYONE, ALLOW, other | MAY_LOOK);
	return true;
}

bool
acl_set_mode(struct acl *acl, uint32_t mode)
{
	if (acl->kind == ACL_NFS4)
		return set_nfs4_mode(acl, mode);
	for (size_t i = 0; i < acl->count; i++) {
		int shift = shift_of(acl, acl->rules[i].tag);

		if (shift >= 0)
			acl->rules[i].permissions = mode >> shift & 7;
	}
	return true;
}

static void
keep_inherited_rules(struct acl *acl, bool is_directory)
{
	size_t kept = 0;

	for (size_t i = 0; i < acl->count; i++) {
		struct acl_rule rule = acl->rules[i];
		bool applies = (rule.flags & (is_directory ? TO_DIRECTORIES : TO_FILES)) != 0;
		bool goes_on =
		    is_directory && (rule.flags & PASSED_ON) != 0 && (rule.flags & ONE_LEVEL) == 0;

		if (!acl_rule_is_named(&rule) || !(applies || goes_on))
			continue;
		rule.flags &= ~(uint32_t)(ONE_LEVEL | ONLY_PASSED_ON | (goes_on ? 0 : PASSED_ON));
		rule.flags |= INHERITED | (applies ? 0 : ONLY_PASSED_ON);
		acl->rules[kept++] = rule;
	}
	acl->count = kept;
}

bool
acl_inherit(struct acl *acl, bool is_directory, uint32_t *mode)
{
	if (acl->kind == ACL_NFS4) {
		keep_inherited_rules(acl, is_directory);
		return acl->count == 0 || acl_set_mode(acl, *mode);
	}
	acl->kind = ACL_ACCESS;
	for (size_t i = 0; i < acl->count; i++) {
		int shift = shift_of(acl, acl->rules[i].tag);

		if (shift >= 0)
			*mode &= ~((~acl->rules[i].permissions & 7) << shift);
	}
	return acl_set_mode(acl, *mode);
}
