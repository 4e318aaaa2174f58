/* File flags by the names that chflags(1), mtree files and pax archives give them. */
#ifndef ARCHIVE_METADATA_FLAG_NAMES_H
#define ARCHIVE_METADATA_FLAG_NAMES_H

#include <stdbool.h>
#include <stdint.h>

/* Names or hex numbers, with commas between. False if one is unknown; the others still count. */
bool parse_flag_names(const char *names, uint32_t *flags);

#endif
