/*
 * The rarer decompressors, through libarchive. Run by themselves, they leave the tar archive inside
 * as open to view as any other.
 */
#ifndef STREAM_FILTER_H
#define STREAM_FILTER_H

#include "archive/stream/decoder.h"

#include <fsimg/error.h>

struct filter;

/* Makes `flow` hold more input, or none at the end. */
typedef bool filter_supplier(void *context, struct fsimg_error *err);

bool filter_recognises(const uint8_t magic[DECODER_MAGIC_BYTES]);

struct filter *filter_open(
    struct flow *flow, filter_supplier *supply, void *context, struct fsimg_error *err);
void filter_close(struct filter *filter);

/* Fills the output of the flow, unless the data ends first. */
bool filter_run(struct filter *filter, struct fsimg_error *err);

#endif
