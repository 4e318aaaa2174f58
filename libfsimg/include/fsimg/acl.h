/* libfsimg-archive: access control lists as text. */
#ifndef FSIMG_ACL_H
#define FSIMG_ACL_H

#include <fsimg/file.h>

/*
 * Gives the file's ACLs as rules with commas between, or "" if it has none; the caller frees that.
 * Each attribute that is no well-formed ACL goes to `visit`.
 */
FSIMG_API char *fsimg_acl_text(const struct fsimg_file *file, fsimg_attribute_visitor *visit,
    void *context, struct fsimg_error *err);

#endif
