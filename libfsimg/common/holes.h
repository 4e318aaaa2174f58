/*
 * Holes take no room in an image, so a tiny one can have petabytes of them. Whatever has to go
 * through them byte by byte keeps to a limit. Lost stretches count as holes.
 */
#ifndef COMMON_HOLES_H
#define COMMON_HOLES_H

#include <fsimg/file.h>

/* How many bytes of holes one command may turn into zeros. */
uint64_t zeros_limit_bytes(const struct fsimg_volume *volume);

/*
 * The first hole that takes the file's, with the `*spent_bytes` of earlier files, past the limit.
 * If there is none, its length is 0, and the file's holes are added to those spent.
 */
struct fsimg_span hole_past_limit(
    const struct fsimg_file *file, uint64_t limit_bytes, uint64_t *spent_bytes);

#endif
