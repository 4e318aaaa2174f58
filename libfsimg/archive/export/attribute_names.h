/*
 * The names of attributes in a pax archive. libarchive writes a space or a byte past ASCII as %XX,
 * which no reader of SCHILY.xattr records turns back. GNU tar knows only %3D and %25.
 */
#ifndef ARCHIVE_EXPORT_ATTRIBUTE_NAMES_H
#define ARCHIVE_EXPORT_ATTRIBUTE_NAMES_H

#include "common/stat_text.h"

#include <archive_entry.h>

/* As Linux and archives have it. */
struct attribute_text archived_name(const struct fsimg_attribute *attribute);

/* Whether libarchive would change the name of one of the entry's attributes. */
bool has_encoded_names(struct archive_entry *entry);

/* Undoes that in the headers that it has written for one member. Gives their new length. */
size_t restore_names(char *headers, size_t length);

#endif
