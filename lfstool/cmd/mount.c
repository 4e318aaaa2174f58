#include "cli/image.h"
#include "cli/interrupt.h"
#include "cli/losses.h"
#include "cli/xalloc.h"
#include "mount/server.h"
#include "output/message.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const struct option_spec foreground_option = {
    .name = "foreground", .letter = 'f', .help = "stay in the foreground, and name each loss"};
static const struct option_spec others_option = {
    .name = "allow-other", .help = "let other users in, as far as the modes allow"};

#ifdef HAVE_FUSE

static struct fuse_session *
new_session(struct server *server, const struct invocation *inv)
{
	struct fuse_args args = FUSE_ARGS_INIT(0, NULL);
	char *source = xformat("fsname=%s", server->image->path), *options = NULL;
	struct fuse_session *session = NULL;

	if (fuse_opt_add_opt(&options, "ro,nosuid,nodev,subtype=lfstool") == 0 &&
	    fuse_opt_add_opt_escaped(&options, source) == 0 &&
	    (!given(inv, &others_option) ||
		fuse_opt_add_opt(&options, "allow_other,default_permissions") == 0) &&
	    fuse_opt_add_arg(&args, "lfstool") == 0 && fuse_opt_add_arg(&args, "-o") == 0 &&
	    fuse_opt_add_arg(&args, options) == 0)
		session = fuse_session_new(&args, &server_ops, sizeof(server_ops), server);
	fuse_opt_free_args(&args);
	free(options);
	free(source);
	return session;
}

/* Until the volume is unmounted, or a signal ends the session. */
static bool
answer_requests(struct fuse_session *session)
{
	struct fuse_buf request = {0};
	int got = -EINTR;

	while ((got > 0 || got == -EINTR) && !fuse_session_exited(session) && !interrupted()) {
		got = fuse_session_receive_buf(session, &request);
		if (got > 0)
			fuse_session_process_buf(session, &request);
		losses_flush();
	}
	free(request.mem);
	return got >= 0 || got == -EINTR;
}

static enum status
serve(struct image *image, const struct invocation *inv, const char *directory)
{
	struct server server = {.image = image};
	struct fuse_session *session = new_session(&server, inv);
	bool served = false;

	interrupts_defer();
	if (session != NULL && fuse_session_mount(session, directory) == 0) {
		served =
		    fuse_daemonize(given(inv, &foreground_option)) == 0 && answer_requests(session);
		fuse_session_unmount(session);
	} else {
		say("%s: cannot mount on %s; 'lfstool extract' and 'lfstool browse' need no FUSE",
		    image->path, inv->args[1]);
	}
	if (session != NULL)
		fuse_session_destroy(session);
	server_free(&server);
	return served ? STATUS_OK : STATUS_FAILED;
}

static enum status
mount_image(struct image *image, const struct invocation *inv)
{
	struct fsimg_error err;
	struct fsimg_file *root = fsimg_file_open(image->volume, "/", false, &err);
	enum status status = STATUS_FAILED;
	struct stat st;

	if (root == NULL)
		return image_failure(image, &err);
	fsimg_file_close(root);

	/* In the background, the current directory is another. */
	char *directory = realpath(inv->args[1], NULL);

	if (directory != NULL && stat(directory, &st) == 0 && S_ISDIR(st.st_mode))
		status = serve(image, inv, directory);
	else
		say("%s: cannot mount on %s: %s", image->path, inv->args[1],
		    strerror(directory == NULL ? errno : ENOTDIR));
	free(directory);
	return status;
}

static enum status
run(const struct invocation *inv)
{
	struct image image;
	enum status status = image_open_given(&image, inv);

	return image_close(&image, status == STATUS_OK ? mount_image(&image, inv) : status);
}

#else

static enum status
run(const struct invocation *inv)
{
	say("%s: this lfstool was built without libfuse3; 'lfstool extract' and 'lfstool browse' "
	    "need no FUSE",
	    inv->args[0]);
	return STATUS_FAILED;
}

#endif

const struct command mount_command = {
    .name = "mount",
    .group = GROUP_READ,
    .usage = "IMAGE DIR",
    .summary = "mount the volume read-only, through FUSE",
    .details = "It runs in the background until 'fusermount3 -u DIR' or 'umount DIR'.",
    .example = "lfstool mount disk.img /mnt",
    .options = OPTIONS(&foreground_option, &others_option, READING_OPTIONS),
    .min_args = 2,
    .max_args = 2,
    .run = run,
};
