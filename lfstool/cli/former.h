/* Telling of a volume that another was made over. */
#ifndef CLI_FORMER_H
#define CLI_FORMER_H

#include "cli/image.h"

#define FORMER_REASON "a former volume shows through"
#define FORMER_OUTPUT " -o former.tar"

extern const struct option_spec former_option;

/* False too if it cannot be told. */
bool has_former(const char *path, const struct fsimg_open_options *options);

/* Gives the command that recovers it, if there is one and it was not asked for. */
void suggest_former(const struct image *image);

#endif
