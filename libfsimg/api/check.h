/* What checking and repairing share. */
#ifndef API_CHECK_H
#define API_CHECK_H

#include "api/handles.h"
#include "check/check.h"

/* check_run, on a handle's volume and with what its rescue map says. */
bool check_handle(
    struct check *check, struct fsimg_volume *handle, bool read_data, struct fsimg_error *err);

/* Hands over every finding, with its paths, and then the census. */
bool check_deliver(
    struct check *check, const struct fsimg_check_options *options, struct fsimg_error *err);

#endif
