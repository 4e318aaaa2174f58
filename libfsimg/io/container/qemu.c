#include "io/container/qemu.h"

#include "base/arith.h"
#include "base/memory.h"
#include "io/container/container.h"

#ifdef HAVE_NBD

#include "os/path.h"

#include <errno.h>
#include <fcntl.h>
#include <libnbd.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define REQUEST_BYTES (2 * MIB)
#define SPAN_BYTES GIB
#define DESCRIPTION_BYTES (2 * PATH_MAX + 128)

/* qemu-nbd must be given a socket that listens. Ours has lost its name before that starts. */
static bool
connect_privately(int listener, int client, struct fsimg_error *err)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	const char *parent = getenv("TMPDIR");
	char folder[sizeof(address.sun_path) - 2];

	if (parent == NULL || *parent == '\0' ||
	    strlen(parent) > sizeof(folder) - sizeof("/fsimg.XXXXXX"))
		parent = "/tmp";
	snprintf(folder, sizeof(folder), "%s/fsimg.XXXXXX", parent);
	if (listener < 0 || client < 0 || mkdtemp(folder) == NULL)
		return fail_errno(err, FSIMG_IO, "cannot make a socket in %s (set TMPDIR)", parent);
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/s", folder);

	bool ok = (bind(listener, (struct sockaddr *)&address, sizeof(address)) == 0 &&
		      listen(listener, 1) == 0 &&
		      connect(client, (struct sockaddr *)&address, sizeof(address)) == 0) ||
	    fail_errno(err, FSIMG_IO, "cannot make a socket in %s (set TMPDIR)", parent);

	unlink(address.sun_path);
	rmdir(folder);
	return ok;
}

/* The format and the protocol are both named, so that qemu guesses neither. */
static void
describe_alone(const struct qemu_request *request, char *text, size_t bytes)
{
	snprintf(text, bytes,
	    "json:{\"backing\":null,\"force-share\":%s,"
	    "\"file\":{\"driver\":\"file\",\"filename\":\"" CHILD_IMAGE_PATH "\"}}",
	    request->is_shared ? "true" : "false");
}

/* A path may be any bytes, which JSON cannot hold. Here only a comma must be doubled. */
static void
describe_by_path(const struct qemu_request *request, char *text, size_t bytes)
{
	size_t used = (size_t)snprintf(text, bytes,
	    "driver=%s%s,file.driver=file,file.filename=", request->format,
	    request->is_shared ? ",force-share=on" : "");

	for (const char *at = request->path; *at != '\0' && used + 3 < bytes; at++) {
		text[used++] = *at;
		if (*at == ',')
			text[used++] = ',';
	}
	text[used] = '\0';
}

static void
describe(const struct qemu_request *request, char *text)
{
	(request->path != NULL ? describe_by_path : describe_alone)(
	    request, text, DESCRIPTION_BYTES);
}

/* Gives our end of the connection, or -1. */
static int
launch(struct qemu *qemu, const struct qemu_request *request, struct fsimg_error *err)
{
	char disk[DESCRIPTION_BYTES], format[32];
	const char *arguments[] = {"qemu-nbd", request->path != NULL ? "--image-opts" : format,
	    disk, request->writable ? "--discard=unmap" : "--read-only", NULL};
	int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	int client = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(format, sizeof(format), "--format=%s", request->format);
	describe(request, disk);

	bool ok = connect_privately(listener, client, err) &&
	    child_start(&qemu->child,
		&(struct child_request){arguments, "qemu-utils", request->fd, listener,
		    request->path != NULL, request->writable},
		err);

	if (listener >= 0)
		close(listener);
	if (!ok && client >= 0)
		close(client);
	return ok ? client : -1;
}

/* qemu claims a disk by locking bytes of it. */
static bool
is_claimed(int fd)
{
	struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

	return fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

/* A complaint that quotes our description of the disk is about the disk. */
static bool
explain_refusal(struct qemu *qemu, const struct qemu_request *request, struct fsimg_error *err)
{
	char said[2 * DESCRIPTION_BYTES], disk[DESCRIPTION_BYTES];

	child_finish(&qemu->child, true, said, sizeof(said));
	describe(request, disk);

	const char *quoted = strstr(said, disk);

	if (*said == '\0')
		return fail(err, FSIMG_IO, "qemu-nbd has ended without serving it");
	if (!request->is_shared && is_claimed(request->fd))
		return fail(
		    err, FSIMG_BUSY, "the image is locked: a virtual machine may be using it");
	if (quoted == NULL)
		return fail(err, FSIMG_IO, "qemu-nbd cannot open it: %s", said);
	quoted += strlen(disk);
	return fail(
	    err, FSIMG_DAMAGED, "qemu-nbd cannot open it: %s", quoted + strspn(quoted, "': "));
}

bool
qemu_start(struct qemu *qemu, const struct qemu_request *request, struct fsimg_error *err)
{
	struct nbd_handle *nbd = allocated(nbd_create(), err);
	int fd = nbd == NULL ? -1 : launch(qemu, request, err);

	if (fd < 0) {
		nbd_close(nbd);
		return false;
	}
	(void)nbd_add_meta_context(nbd, LIBNBD_CONTEXT_BASE_ALLOCATION);

	/* qemu takes any range of bytes from a client that does not ask for its block size. */
	(void)nbd_set_request_block_size(nbd, false);
	(void)nbd_set_strict_mode(nbd, nbd_get_strict_mode(nbd) & ~(uint32_t)LIBNBD_STRICT_ALIGN);

	int64_t size_bytes = nbd_connect_socket(nbd, fd) == 0 ? nbd_get_size(nbd) : -1;

	if (size_bytes < 0) {
		nbd_close(nbd);
		return explain_refusal(qemu, request, err);
	}
	qemu->nbd = nbd;
	qemu->size_bytes = (uint64_t)size_bytes;
	qemu->writable = request->writable;
	return true;
}

/* One that writes gets the time to close the disk in good order. */
void
qemu_stop(struct qemu *qemu)
{
	char said[1];

	if (qemu->nbd == NULL)
		return;
	(void)nbd_shutdown(qemu->nbd, 0);
	nbd_close(qemu->nbd);
	qemu->nbd = NULL;
	child_finish(&qemu->child, !qemu->writable, said, sizeof(said));
}

static bool
is_running(const struct qemu *qemu, struct fsimg_error *err)
{
	return (qemu->nbd != NULL && !nbd_aio_is_dead(qemu->nbd) &&
		   !nbd_aio_is_closed(qemu->nbd)) ||
	    fail(err, FSIMG_IO, "qemu-nbd has ended");
}

static bool
fail_to(const struct qemu *qemu, const char *action, struct fsimg_error *err)
{
	errno = nbd_get_errno();
	error_set_errno(err, FSIMG_IO, "qemu-nbd cannot %s", action);
	(void)is_running(qemu, err);
	return false;
}

static int
// NOLINTNEXTLINE(readability-non-const-parameter): libnbd's type
accept_chunk(void *unused, const void *data, size_t length, uint64_t at, unsigned kind, int *error)
{
	(void)unused;
	(void)data;
	(void)length;
	(void)at;
	(void)kind;
	(void)error;
	return 0;
}

/* Unless it is told to answer in one piece, qemu-nbd hangs up when a read fails. */
bool
qemu_read(struct qemu *qemu, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	for (size_t done = 0, step; done < length; done += step) {
		step = min_u64(REQUEST_BYTES, length - done);
		if (!is_running(qemu, err))
			return false;

		if (nbd_pread_structured(qemu->nbd, (uint8_t *)buffer + done, step, offset + done,
			(nbd_chunk_callback){.callback = accept_chunk},
			nbd_can_df(qemu->nbd) == 1 ? LIBNBD_CMD_FLAG_DF : 0) != 0)
			return is_running(qemu, err) &&
			    fail_container(err,
				"the virtual disk is damaged in the %zu bytes at %" PRIu64, step,
				offset + done);
	}
	return true;
}

bool
qemu_write(
    struct qemu *qemu, const void *data, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	for (uint64_t done = 0, step; done < length; done += step) {
		step = min_u64(data != NULL ? REQUEST_BYTES : SPAN_BYTES, length - done);
		if (!is_running(qemu, err))
			return false;
		if ((data != NULL ? nbd_pwrite(qemu->nbd, (const uint8_t *)data + done, step,
					offset + done, 0)
				  : nbd_zero(qemu->nbd, step, offset + done, 0)) != 0)
			return fail_to(qemu, "write", err);
	}
	return true;
}

bool
qemu_flush(struct qemu *qemu, struct fsimg_error *err)
{
	return is_running(qemu, err) &&
	    (nbd_flush(qemu->nbd, 0) == 0 || fail_to(qemu, "flush", err));
}

/* The entries are pairs of a length and flags. */
static int
// NOLINTNEXTLINE(readability-non-const-parameter): libnbd's type
count_zeros(
    void *zeros, const char *context, uint64_t offset, uint32_t *entries, size_t count, int *error)
{
	(void)context;
	(void)offset;
	(void)error;
	if (count >= 2 && (entries[1] & LIBNBD_STATE_ZERO) != 0)
		*(uint64_t *)zeros = entries[0];
	return 0;
}

uint64_t
qemu_next_data(struct qemu *qemu, uint64_t offset)
{
	for (uint64_t zeros = 1; qemu->nbd != NULL && zeros > 0 && offset < qemu->size_bytes;
	     offset += zeros) {
		zeros = 0;
		if (nbd_block_status(qemu->nbd, min_u64(SPAN_BYTES, qemu->size_bytes - offset),
			offset, (nbd_extent_callback){.callback = count_zeros, .user_data = &zeros},
			LIBNBD_CMD_FLAG_REQ_ONE) != 0)
			break;
	}
	return offset;
}

#else

bool
qemu_flush(struct qemu *qemu, struct fsimg_error *err)
{
	(void)qemu;
	return container_unsupported("virtual machines' disks", "libnbd-dev", err);
}

bool
qemu_start(struct qemu *qemu, const struct qemu_request *request, struct fsimg_error *err)
{
	(void)request;
	return qemu_flush(qemu, err);
}

void
qemu_stop(struct qemu *qemu)
{
	(void)qemu;
}

bool
qemu_read(struct qemu *qemu, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return qemu_write(qemu, buffer, length, offset, err);
}

bool
qemu_write(
    struct qemu *qemu, const void *data, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	(void)data;
	(void)length;
	(void)offset;
	return qemu_flush(qemu, err);
}

uint64_t
qemu_next_data(struct qemu *qemu, uint64_t offset)
{
	(void)qemu;
	return offset;
}

#endif
