/* The stretches of an image that its container has lost. */
#ifndef IO_CONTAINER_GAPS_H
#define IO_CONTAINER_GAPS_H

#include "base/memory.h"

#include <fsimg/volume.h>

typedef VECTOR(struct fsimg_range) gap_list;

/* They must come in ascending order. */
bool gaps_add(gap_list *gaps, uint64_t offset, uint64_t length, struct fsimg_error *err);

/* The first that ends after `offset`, or NULL. */
const struct fsimg_range *gaps_next(const gap_list *gaps, uint64_t offset);

/* Fails as a read does if the range touches one. `why` follows "byte N ". */
bool gaps_avoided(const gap_list *gaps, uint64_t length, uint64_t offset, const char *why,
    struct fsimg_error *err);

#endif
