/* What there is to say about the selected file. */
#ifndef BROWSE_DETAILS_H
#define BROWSE_DETAILS_H

#include "browse/screen.h"

#include <fsimg/file.h>

/* On the line that has been started, as `ls -l` would. */
void put_details(const struct fsimg_file *file);

/* A column of a list, with as much of the time as leaves room for a name. NULL is unknown. */
void put_list_time(const int64_t *seconds);

/* As a pane, with the file's extents and its first lines. */
void draw_details(struct area area, const struct fsimg_file *file, const struct fsimg_info *info);

#endif
