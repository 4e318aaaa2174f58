/* Reading every file of a volume, to find out which cannot be had. */
#ifndef COMPARE_READ_ALL_H
#define COMPARE_READ_ALL_H

#include <fsimg/file.h>

/* Each loss comes with its path. */
bool read_all_files(
    struct fsimg_volume *volume, const struct fsimg_losses *losses, struct fsimg_error *err);

/* Reads one file, and tells whether all of it can be had, and something speaks against it. */
bool is_only_suspect(const struct fsimg_file *file);

#endif
