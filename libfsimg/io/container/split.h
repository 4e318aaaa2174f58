/* An image that is cut into files of one size, named NAME.001, NAME.002 and so on. */
#ifndef IO_CONTAINER_SPLIT_H
#define IO_CONTAINER_SPLIT_H

#include "io/container/container.h"

/* Leaves `dev` NULL unless the path is the first of several such files. */
bool split_open(struct unpacking *how, struct device **dev, struct fsimg_error *err);

#endif
