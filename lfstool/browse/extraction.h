/* Extracting files from the browser. */
#ifndef BROWSE_EXTRACTION_H
#define BROWSE_EXTRACTION_H

#include "cli/image.h"

/* `image` has the volume, and names notes and losses on standard error. */
typedef enum status extractor(struct image *image, const char *directory, void *context);

/* Asks where to, and has `count` items extracted on the plain terminal. True if all went well. */
bool offer_extraction(struct fsimg_volume *volume, size_t count, extractor *extract, void *context);

/* The same for paths, as the command would extract them. */
bool offer_paths(struct fsimg_volume *volume, char *const *paths, size_t count);

#endif
