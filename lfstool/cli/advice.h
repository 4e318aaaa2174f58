/*
 * Command lines that are suggested to the user, and must work as they stand once they are shown:
 * that is, after one pass through escape(), such as `say` makes.
 */
#ifndef CLI_ADVICE_H
#define CLI_ADVICE_H

#include "cli/command.h"

/* A file name or a number as one word for a shell, and never as an option. The caller frees it. */
char *shell_word(const char *text);

/*
 * A line that runs `command` on the image at `path`, repeating the options that chose what to read
 * as far as `command` has them. `before` and `after` go around those, and start with a space
 * unless they are empty. The caller frees it.
 */
char *advice_line(const struct invocation *inv, const char *path, const struct command *command,
    const char *before, const char *after);

#endif
