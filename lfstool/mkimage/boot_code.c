#include "mkimage/boot_code.h"

#include "base/arith.h"
#include "cli/xalloc.h"
#include "output/message.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#define MAX_BOOT_CODE_BYTES MIB

enum status
boot_code_read(const char *path, const void **code, size_t *length)
{
	if (path == NULL)
		return STATUS_OK;

	void *bytes = xcalloc(MAX_BOOT_CODE_BYTES + 1, 1);
	FILE *file = fopen(path, "rbe");
	const char *trouble = NULL;

	*code = bytes;
	*length = file == NULL ? 0 : fread(bytes, 1, MAX_BOOT_CODE_BYTES + 1, file);
	if (file == NULL || ferror(file))
		trouble = strerror(errno);
	else if (*length == 0)
		trouble = "the file is empty";
	else if (*length > MAX_BOOT_CODE_BYTES)
		trouble = "it has more than 1 MiB";
	if (trouble != NULL)
		say("%s: cannot read boot code: %s", path, trouble);
	if (file != NULL)
		fclose(file);
	return trouble == NULL ? STATUS_OK : STATUS_FAILED;
}
