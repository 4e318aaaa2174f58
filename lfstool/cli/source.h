/* Opening a source that the user has named. */
#ifndef CLI_SOURCE_H
#define CLI_SOURCE_H

#include <fsimg/source.h>

/* As fsimg_source_open. Notes and progress go to standard error, and a signal stops it. */
struct fsimg_source *source_open(
    const char *path, struct fsimg_source_options options, struct fsimg_error *err);

/* A source's path as messages give it. */
const char *source_name(const char *path);

/* From now on, a mapped source that shrinks ends the program with a message. */
void exit_on_lost_page(void);

#endif
