/* Evidence in the Expert Witness format (NAME.E01, NAME.E02 and so on), through libewf. */
#ifndef IO_CONTAINER_EWF_H
#define IO_CONTAINER_EWF_H

#include "io/container/container.h"

struct device *ewf_open(struct unpacking *how, struct fsimg_error *err);

/* As fsimg_verify_evidence, of a device from ewf_open. */
bool ewf_verify(struct device *dev, const struct fsimg_listener *listener, const char **hashes,
    struct fsimg_error *err);

#endif
