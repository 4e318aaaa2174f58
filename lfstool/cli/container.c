#include "cli/container.h"

#include "cli/image.h"
#include "output/advice.h"
#include "output/message.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

const struct option_spec follow_backing_option = {
    .name = "follow-backing", .help = "let a virtual disk open the files that it names"};
const struct option_spec container_option = {.name = "container",
    .type = OPTION_CHOICE,
    .value_name = "NAME",
    .help = "raw, qcow2, vmdk, vhd, vhdx, vdi, gz, xz or zst",
    .choices =
	CHOICES("raw", "qcow2", "vmdk", "vhd", "vhdx", "vdi", "gz", "xz", "zst", "gzip", "zstd")};

/* For lack of memory it is NULL, which only costs time. */
struct fsimg_unpacked *
unpacked_image(void)
{
	static struct fsimg_unpacked *kept;
	struct fsimg_error ignored;

	if (kept == NULL)
		kept = fsimg_unpacked_new(&ignored);
	return kept;
}

enum status
container_choose(
    const struct invocation *inv, const char *path, const char **container, int *stream_fd)
{
	*container = option_text(inv, &container_option);
	*stream_fd = 0;
	if (path == NULL && *container != NULL)
		return usage_error(inv->command, "--container is for the copy that -o makes");
	if (path == NULL || strcmp(path, "-") != 0)
		return STATUS_OK;
	if (isatty(STDOUT_FILENO))
		return usage_error(inv->command,
		    "an image does not belong on a terminal: name a file, or give a pipe");
	*stream_fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (*stream_fd >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)
		return STATUS_OK;
	say("cannot write to standard output: %s", strerror(errno));
	return STATUS_FAILED;
}

enum status
container_verify(const char *path, const struct fsimg_open_options *options, enum status status)
{
	struct fsimg_error err;
	const char *hashes;

	if (status > STATUS_DAMAGED)
		return status;
	if (fsimg_verify_evidence(path, options, &hashes, &err)) {
		if (hashes != NULL && *hashes == '\0')
			say("%s: the evidence stores no hash to test", path);
		else if (hashes != NULL)
			say("%s: the evidence has the %s that it stores", path, hashes);
		return status;
	}

	/* One that does not open has been reported already. */
	if (hashes != NULL || status_of(&err) > status)
		say("%s: %s", path, error_text(&err).text);
	return status_of(&err);
}
