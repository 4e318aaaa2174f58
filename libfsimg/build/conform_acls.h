/* The ACLs of a new volume. */
#ifndef BUILD_CONFORM_ACLS_H
#define BUILD_CONFORM_ACLS_H

#include "build/target.h"

bool acls_can_be_on(const struct fsimg_build_options *options);

/*
 * The family that the superblock is to switch on: the commoner in the tree, if its system allows
 * any.
 */
enum acl_family acls_in_force(const struct build_plan *plan);

/*
 * Gives a node's ACLs the volume's form. Says whether it dropped one that a kernel would trip over.
 */
bool conform_acls(const struct tree *tree, const struct volume *vol, uint32_t id);

/* Says so if any ACL will not be heeded. Ask before any is dropped. */
void warn_of_wider_access(const struct build_plan *plan);

#endif
