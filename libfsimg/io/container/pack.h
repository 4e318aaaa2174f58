/* Writing an image in order, as it is or compressed. */
#ifndef IO_CONTAINER_PACK_H
#define IO_CONTAINER_PACK_H

#include "io/container/container.h"

bool pack_raw(struct device *from, const struct packing *how, struct fsimg_error *err);
bool gzip_pack(struct device *from, const struct packing *how, struct fsimg_error *err);
bool xz_pack(struct device *from, const struct packing *how, struct fsimg_error *err);
bool zstd_pack(struct device *from, const struct packing *how, struct fsimg_error *err);

#endif
