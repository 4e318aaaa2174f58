/*
 * Keeping a child process from all sockets, and from all files but one. This is a second line of
 * defence, which Linux has in seccomp and Landlock; where they are missing, it does nothing.
 */
#ifndef OS_CONFINE_H
#define OS_CONFINE_H

#include "base/error.h"

/* Rules that allow the image, and running the program. `rules` gets a descriptor, or -1. */
bool confine_rules(
    const char *program, int image_fd, bool may_write, int *rules, struct fsimg_error *err);

/* For the child, before exec. With -1 for the rules, it may open any file. */
bool confine_self(int rules);

/*
 * For the child too: it is killed when the last writer of this pipe has gone. Unlike a signal at
 * the parent's death, this lets the parent move to the background.
 */
bool confine_lifetime(int pipe_fd);

#endif
