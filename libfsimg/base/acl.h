/* Access control lists, which the BSDs keep in system attributes. */
#ifndef BASE_ACL_H
#define BASE_ACL_H

#include <fsimg/file.h>

enum acl_kind { ACL_ACCESS, ACL_DEFAULT, ACL_NFS4, ACL_NONE };

enum { ACL_MOST_RULES = 254, ACL_MOST_BYTES = 24 + 16 * ACL_MOST_RULES };

enum {
	TAG_OWNER = 0x01,
	TAG_USER = 0x02,
	TAG_OWNING_GROUP = 0x04,
	TAG_GROUP = 0x08,
	TAG_MASK = 0x10,     /* POSIX.1e */
	TAG_OTHER = 0x20,    /* POSIX.1e */
	TAG_EVERYONE = 0x40, /* NFSv4 */
};

struct acl_rule {
	uint32_t tag, id, permissions;
	uint32_t type, flags; /* NFSv4 */
};

struct acl {
	enum acl_kind kind;
	size_t count;
	struct acl_rule rules[ACL_MOST_RULES];
	bool was_big_endian; /* when it was parsed */
};

/* By its name alone. */
enum acl_kind acl_kind_of(const struct fsimg_attribute *attribute);

/* How many rules it can be stored with. */
size_t acl_most_rules(enum acl_kind kind);

/*
 * For an attribute that is an ACL, in either byte order. Gives what a kernel would trip over, or
 * NULL.
 */
const char *acl_parse(const struct fsimg_attribute *attribute, struct acl *acl);

/* The attribute, with its value in `value`. FreeBSD has 16 bits for POSIX.1e's permissions. */
struct fsimg_attribute acl_encode(
    const struct acl *acl, bool big_endian, bool is_for_freebsd, uint8_t value[ACL_MOST_BYTES]);

/* Whether it is for a user or a group that its id names. */
static inline bool
acl_rule_is_named(const struct acl_rule *rule)
{
	return rule->tag == TAG_USER || rule->tag == TAG_GROUP;
}

/* By tag and id, as the kernels want POSIX.1e's rules. In NFSv4 their order has a meaning. */
void acl_sort(struct acl *acl);

/* Rewrites an access or NFSv4 ACL as chmod does. False if that takes too many rules. */
bool acl_set_mode(struct acl *acl, uint32_t mode);

/*
 * Turns a directory's default or NFSv4 ACL into that of a new file in it, and narrows the mode
 * that was asked for. It has no rules if there is nothing to inherit. False as above.
 */
bool acl_inherit(struct acl *acl, bool is_directory, uint32_t *mode);

#endif
