#include "cli/outfile.h"

#include "base/error.h"
#include "cli/interrupt.h"
#include "cli/xalloc.h"
#include "os/disk.h"
#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* For when the program ends for lack of memory. A command has one output at a time. */
static const char *unfinished;

static void
remove_unfinished(void)
{
	if (unfinished != NULL)
		unlink(unfinished);
}

static bool
is_the_image(const struct stat *st, const char *image_path)
{
	struct stat image;

	return stat(image_path, &image) == 0 && host_is_same_file(st, &image);
}

/* The ends of x.001 and x.E01, and of the files that follow them. */
static bool
is_numbered(const char *dot)
{
	static const char *const patterns[] = {".[0-9][0-9][0-9]", ".[0-9][0-9][0-9][0-9]",
	    ".[Ee][0-9][0-9]", ".E[A-Z][A-Z]", ".[Ee]x[0-9][0-9]", NULL};

	for (const char *const *pattern = patterns; dot != NULL && *pattern != NULL; pattern++) {
		if (fnmatch(*pattern, dot, 0) == 0)
			return true;
	}
	return false;
}

static bool
is_of_the_set(const struct stat *st, const char *path, const char *image_path)
{
	const char *dot = strrchr(path, '.'), *image_dot = strrchr(image_path, '.');

	if (!is_numbered(dot) || !is_numbered(image_dot))
		return false;

	char *member = xformat("%.*s%s", (int)(image_dot - image_path), image_path, dot);
	bool is_member = is_the_image(st, member);

	free(member);
	return is_member;
}

static mode_t
default_permissions(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

/* `old` is what the path names already, or NULL. A symlink stays, and its target is replaced. */
static bool
open_beside(struct outfile *out, const char *path, const struct stat *old, struct fsimg_error *err)
{
	if (old != NULL && access(path, W_OK) != 0)
		return fail_errno(err, FSIMG_IO, "cannot replace %s", path);
	out->target = old == NULL ? xstrdup(path) : realpath(path, NULL);
	if (out->target == NULL)
		return fail_errno(err, FSIMG_IO, "cannot replace %s", path);

	const char *slash = strrchr(out->target, '/');
	int folder_length = slash == NULL ? 0 : (int)(slash + 1 - out->target);

	interrupts_defer();
	out->temporary = xformat("%.*s.lfstool-XXXXXX", folder_length, out->target);
	out->fd = mkstemp(out->temporary);
	if (out->fd < 0) {
		error_set_errno(err, FSIMG_IO, "cannot create %s", path);
		free(out->temporary);
		free(out->target);
		return false;
	}
	unfinished = out->temporary;
	atexit(remove_unfinished);

	/* This fails only on a file system without permissions. */
	(void)fchmod(out->fd, old == NULL ? default_permissions() : old->st_mode & 0777);
	return true;
}

bool
outfile_open(struct outfile *out, const char *path, const char *image_path, struct fsimg_error *err)
{
	bool standard = path == NULL || strcmp(path, "-") == 0;
	struct stat st;
	bool exists = (standard ? fstat(STDOUT_FILENO, &st) : stat(path, &st)) == 0;

	*out = (struct outfile){.name = standard ? "standard output" : path};
	if (exists && is_the_image(&st, image_path))
		return fail(
		    err, FSIMG_INVALID, "%s is the image itself; choose another output", out->name);
	if (exists && !standard && is_of_the_set(&st, path, image_path))
		return fail(
		    err, FSIMG_INVALID, "%s is a part of the image; choose another output", path);
	if (!standard && (!exists || S_ISREG(st.st_mode)))
		return open_beside(out, path, exists ? &st : NULL, err);
	if (!standard && host_is_disk(path, &st))
		return fail(err, FSIMG_INVALID,
		    "%s is a disk; to overwrite it, redirect standard output", path);
	out->fd = standard ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	return out->fd >= 0 || fail_errno(err, FSIMG_IO, "cannot write to %s", out->name);
}

static void
release(struct outfile *out, bool kept)
{
	if (!kept && out->temporary != NULL)
		unlink(out->temporary);
	unfinished = NULL;
	free(out->temporary);
	free(out->target);
}

bool
outfile_commit(struct outfile *out, struct fsimg_error *err)
{
	bool kept = (close(out->fd) == 0 &&
			(out->temporary == NULL || rename(out->temporary, out->target) == 0)) ||
	    fail_errno(err, FSIMG_IO, "cannot write to %s", out->name);

	release(out, kept);
	return kept;
}

void
outfile_discard(struct outfile *out)
{
	close(out->fd);
	release(out, false);
}

bool
outfile_write_whole(const char *path, const char *image_path, const char *text, size_t length,
    struct fsimg_error *err)
{
	struct outfile out;

	if (!outfile_open(&out, path, image_path, err))
		return false;
	if (host_write(out.fd, out.name, text, length, err))
		return outfile_commit(&out, err);
	outfile_discard(&out);
	return false;
}
