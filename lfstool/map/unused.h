/* export --unused: the space that no file owns, with a map back to offsets. */
#ifndef MAP_UNUSED_H
#define MAP_UNUSED_H

#include "cli/command.h"

/* --map FILE. */
extern const struct option_spec offsets_option;

enum status export_unused(const struct invocation *inv);

#endif
