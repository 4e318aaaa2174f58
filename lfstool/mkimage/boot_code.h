/* Reading the file of boot code that an option names. */
#ifndef MKIMAGE_BOOT_CODE_H
#define MKIMAGE_BOOT_CODE_H

#include "cli/command.h"

/* With no path, it sets nothing. The caller frees the code, after a failure too. */
enum status boot_code_read(const char *path, const void **code, size_t *length);

#endif
