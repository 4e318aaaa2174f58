#include "io/container/vm.h"

#include "base/arith.h"
#include "base/memory.h"
#include "codec/endian.h"
#include "io/container/pack.h"
#include "io/container/qemu.h"
#include "io/container/vm_survey.h"
#include "io/device/copy.h"
#include "io/host/scratch.h"
#include "os/path.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define NUMBER_BYTES 24
#define MAX_CHAIN 64
#define DESCRIPTOR_BYTES MIB
#define GRAIN_BYTES (64 * KIB) /* the least that a disk usually grows by */
#define QCOW_MAX_HEAD_BYTES (2 * MIB)
#define QCOW_DATA_FILE_TYPE 0x44415441

enum { QCOW_VERSION_AT = 4, QCOW_NAME_AT = 8, QCOW_NAME_BYTES_AT = 16, QCOW_SIZE_AT = 24 };
enum { QCOW_HEAD_BYTES_AT = 100, VMDK_SECTORS_AT = 12, VMDK_TEXT_SECTORS = 20 };

struct vm {
	struct device dev;
	struct qemu qemu;
	struct qemu_request request;
	struct vm_survey survey;
	char path[PATH_MAX];
};

static const char *
format_of(const struct container *kind)
{
	return strcmp(kind->name, "vhd") == 0 ? "vpc" : kind->name;
}

/* The first that ends after `offset`, or NULL. */
static const struct plain_run *
next_run(const struct vm_survey *survey, uint64_t offset)
{
	size_t low = 0, high = survey->runs.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (survey->runs.items[middle].offset + survey->runs.items[middle].length <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < survey->runs.count ? &survey->runs.items[low] : NULL;
}

/* What lies plain in the file is read from there, which spares two copies and a round trip. */
static bool
vm_read(struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct vm *vm = (struct vm *)dev;
	uint64_t end = offset + length;
	bool ok = gaps_avoided(&vm->survey.gaps, length, offset,
	    "is missing from the virtual disk, which is cut short or damaged", err);

	for (uint64_t at = offset, stop; ok && at < end; at = stop) {
		const struct plain_run *run = next_run(&vm->survey, at);
		uint8_t *to = (uint8_t *)buffer + (at - offset);

		if (run != NULL && run->offset <= at) {
			stop = min_u64(end, run->offset + run->length);
			ok = device_read(
			    dev->below, to, stop - at, run->file_offset + (at - run->offset), err);
		} else {
			stop = run == NULL ? end : min_u64(end, run->offset);
			ok = qemu_read(&vm->qemu, to, stop - at, at, err);
		}
	}
	return ok;
}

static bool
vm_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	return qemu_write(&((struct vm *)dev)->qemu, data, length, offset, err);
}

/* Only a qcow2 that stands alone is sure to keep zeros in no space. The others would swell. */
static bool
vm_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	struct vm *vm = (struct vm *)dev;
	uint64_t end = offset + length;

	if (strcmp(vm->request.format, "qcow2") == 0 && vm->survey.link == NULL)
		return qemu_write(&vm->qemu, NULL, length, offset, err);
	for (uint64_t at = offset, found, stop; at < end; at = stop) {
		if (!device_find_nonzero(dev, at, end, &found, err))
			return false;
		if (found == end)
			break;
		at = max_u64(at, found - found % GRAIN_BYTES);
		stop = min_u64(end, round_up(found + 1, GRAIN_BYTES));
		if (!qemu_write(&vm->qemu, NULL, stop - at, at, err))
			return false;
	}
	return true;
}

static bool
vm_barrier(struct device *dev, struct fsimg_error *err)
{
	return qemu_flush(&((struct vm *)dev)->qemu, err);
}

static uint64_t
vm_next_data(struct device *dev, uint64_t offset)
{
	struct vm *vm = (struct vm *)dev;
	const struct fsimg_range *gap = gaps_next(&vm->survey.gaps, offset);
	const struct plain_run *run = next_run(&vm->survey, offset);

	if (run != NULL && run->offset <= offset)
		return offset;
	return min_u64(qemu_next_data(&vm->qemu, offset),
	    gap == NULL ? UINT64_MAX : max_u64(offset, gap->offset));
}

/* The protocol has no request for it, so the server makes way for qemu-img. */
static bool
vm_resize(struct device *dev, uint64_t size_bytes, struct fsimg_error *err)
{
	struct vm *vm = (struct vm *)dev;
	const char *path = vm->request.path;
	char size[NUMBER_BYTES];
	const char *arguments[] = {"qemu-img", "resize", "-q", "--shrink", "-f", vm->request.format,
	    path != NULL ? path : CHILD_IMAGE_PATH, size, NULL};
	struct fsimg_error later;

	if (size_bytes % SECTOR_BYTES != 0)
		return fail(err, FSIMG_INVALID, "a virtual disk holds only whole sectors");
	if (size_bytes == dev->size_bytes)
		return true;
	if (!qemu_flush(&vm->qemu, err))
		return false;
	snprintf(size, sizeof(size), "%" PRIu64, size_bytes);
	qemu_stop(&vm->qemu);

	bool ok = child_run(&(struct child_request){arguments, "qemu-utils", vm->request.fd, -1,
				path != NULL, true},
	    err);

	ok = qemu_start(&vm->qemu, &vm->request, ok ? err : &later) && ok;
	dev->size_bytes = vm->qemu.size_bytes;
	return ok;
}

static void
vm_close(struct device *dev)
{
	struct vm *vm = (struct vm *)dev;

	qemu_stop(&vm->qemu);
	vm_survey_free(&vm->survey);
}

bool
vm_can_resize(const struct container *kind)
{
	return strcmp(kind->name, "qcow2") == 0;
}

const char *
vm_keeper_of_past(const struct device *top)
{
	while (top != NULL && top->ops->read != vm_read)
		top = top->below;
	return top == NULL ? NULL : ((const struct vm *)top)->survey.keeper_of_past;
}

static const struct device_ops *
ops_for(const struct unpacking *how)
{
	static const struct device_ops reading = {
	    .read = vm_read, .next_data = vm_next_data, .close = vm_close};
	static const struct device_ops fixed = {
	    vm_read, vm_write, vm_zero, vm_barrier, vm_next_data, vm_close, NULL};
	static const struct device_ops resizable = {
	    vm_read, vm_write, vm_zero, vm_barrier, vm_next_data, vm_close, vm_resize};

	if (!how->writable)
		return &reading;
	return vm_can_resize(how->kind) ? &resizable : &fixed;
}

static bool
admit(struct vm *vm, const struct unpacking *how, struct fsimg_error *err)
{
	if (vm->request.fd < 0)
		return fail(err, FSIMG_UNSUPPORTED, "this is %s in several files; join them first",
		    how->kind->what);
	if (!vm_survey(how->file, how->kind->name, &vm->survey, err))
		return false;
	if (how->writable && vm->survey.gaps.count > 0)
		return fail_advising(err, FSIMG_DAMAGED, FSIMG_ADVISE_FETCH_AGAIN,
		    "the virtual disk is cut short or damaged, so it cannot be changed");
	if (how->writable && vm->survey.is_streamed)
		return fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_CHANGE_COPY,
		    "the VMDK is compressed for streaming, so it is read-only");
	if (vm->survey.link == NULL)
		return true;
	if (!how->follow_backing)
		return fail_advising(err, FSIMG_UNSUPPORTED, FSIMG_ADVISE_FOLLOW_BACKING,
		    "this is %s that leads to %s", how->kind->what, vm->survey.link);
	vm->request.path = realpath(how->path, vm->path);
	return vm->request.path != NULL || fail_errno(err, FSIMG_IO, "cannot open");
}

static bool
start(struct vm *vm, struct unpacking *how, struct fsimg_error *err)
{
	if (qemu_start(&vm->qemu, &vm->request, err))
		return true;
	if (err->code != FSIMG_BUSY || how->writable)
		return false;
	how->is_in_use = vm->request.is_shared = true;
	return qemu_start(&vm->qemu, &vm->request, err);
}

/* A look at the files that a disk leads to. qemu reads as zeros whatever one of them lacks. */
struct chain {
	struct unpacking *how;
	uint64_t disk_bytes;
	unsigned depth;
};

static bool check_links(struct chain *chain, struct device *file, const char *kind,
    const char *path, struct fsimg_error *err);

/* `flat_bytes` is the least size of a flat extent, or 0 for a file that is known by its content. */
static bool
check_link(struct chain *chain, const char *from, const char *name, uint64_t flat_bytes,
    struct fsimg_error *err)
{
	char folder[PATH_MAX], path[PATH_MAX];
	struct vm_survey survey = {0};
	struct device *file;

	host_path_split(from, folder);
	if (!host_path_format(
		path, err, "%s/%s", *name == '/' ? "" : folder, name + (*name == '/')))
		return false;

	/* qemu has opened it, so this may be a name that only qemu understands. */
	if ((file = file_device_open(path, false, err)) == NULL)
		return err->code != FSIMG_NO_MEMORY;

	const struct container *kind = flat_bytes == 0 ? container_identify(file) : NULL;
	bool ok = true;

	if (kind != NULL && kind->open == vm_open)
		ok = (vm_survey(file, kind->name, &survey, err) || fail_within(err, "%s", path)) &&
		    (survey.link == NULL || check_links(chain, file, kind->name, path, err));
	else if (flat_bytes == 0 && file->size_bytes < chain->disk_bytes)
		note(&chain->how->listener,
		    "%s is shorter than the disk; if it was cut short, what it lost is read as "
		    "zeros",
		    path);
	if (survey.gaps.count > 0 || file->size_bytes < flat_bytes)
		error_set_advising(&chain->how->damage, FSIMG_DAMAGED, FSIMG_ADVISE_FETCH_AGAIN,
		    "%s is cut short or damaged, and what it lost is read as zeros", path);
	vm_survey_free(&survey);
	device_close(file);
	return ok;
}

static bool
check_name_at(struct chain *chain, struct device *file, const char *path, struct fsimg_range where,
    uint64_t flat_bytes, struct fsimg_error *err)
{
	char name[PATH_MAX] = "";

	return where.offset == 0 || where.length == 0 ||
	    (device_read(file, name, min_u64(where.length, sizeof(name) - 1), where.offset, err) &&
		check_link(chain, path, name, flat_bytes, err));
}

/* The header names the backing file. Typed records follow it, and one may name a data file. */
static bool
check_qcow(struct chain *chain, struct device *file, const char *path, struct fsimg_error *err)
{
	uint8_t head[QCOW_HEAD_BYTES_AT + 4], record[8];

	if (!device_read(file, head, sizeof(head), 0, err))
		return false;

	struct fsimg_range name = {.offset = get64(head + QCOW_NAME_AT, BIG),
	    .length = get32(head + QCOW_NAME_BYTES_AT, BIG)};
	uint64_t end =
	    min_u64(name.offset == 0 ? file->size_bytes : name.offset, QCOW_MAX_HEAD_BYTES);

	if (!check_name_at(chain, file, path, name, 0, err))
		return false;
	if (get32(head + QCOW_VERSION_AT, BIG) < 3)
		return true;
	for (uint64_t at = get32(head + QCOW_HEAD_BYTES_AT, BIG); at + sizeof(record) <= end;
	     at = name.offset + round_up(name.length, sizeof(record))) {
		if (!device_read(file, record, sizeof(record), at, err))
			return false;
		if (get32(record, BIG) == 0)
			break;
		name = (struct fsimg_range){
		    .offset = at + sizeof(record), .length = get32(record + 4, BIG)};
		if (get32(record, BIG) == QCOW_DATA_FILE_TYPE)
			return check_name_at(
			    chain, file, path, name, get64(head + QCOW_SIZE_AT, BIG), err);
	}
	return true;
}

/* The lines that matter are `parentFileNameHint="NAME"` and `RW SECTORS TYPE "NAME" OFFSET`. */
static bool
check_line(
    struct chain *chain, char *line, bool has_extents, const char *path, struct fsimg_error *err)
{
	char *start = strsep(&line, "\""), *name = strsep(&line, "\"");

	if (line == NULL || *name == '\0')
		return true;
	start += strspn(start, " \t");
	if (strncmp(start, "parentFileNameHint", strlen("parentFileNameHint")) == 0)
		return check_link(chain, path, name, 0, err);
	if (!has_extents || strncmp(start, "RW ", 3) != 0)
		return true;

	uint64_t sectors = add_capped(strtoull(start + 3, NULL, 10), strtoull(line, NULL, 10));

	return check_link(chain, path, name,
	    strstr(start, "SPARSE") != NULL ? 0 : mul_capped(sectors, SECTOR_BYTES), err);
}

static bool
check_descriptor(
    struct chain *chain, struct device *file, const char *path, struct fsimg_error *err)
{
	char *text = allocate(1, DESCRIPTOR_BYTES + 1, err), *rest = text;
	bool ok = text != NULL &&
	    device_read(file, text, min_u64(DESCRIPTOR_BYTES, file->size_bytes), 0, err);
	bool has_extents = true;

	if (ok && memcmp(text, "KDMV", 4) == 0) {
		has_extents = get64((uint8_t *)text + VMDK_SECTORS_AT, LITTLE) == 0;
		rest += SECTOR_BYTES;
		rest[VMDK_TEXT_SECTORS * SECTOR_BYTES] = '\0';
	}
	while (ok && rest != NULL)
		ok = check_line(chain, strsep(&rest, "\r\n"), has_extents, path, err);
	free(text);
	return ok;
}

static bool
check_links(struct chain *chain, struct device *file, const char *kind, const char *path,
    struct fsimg_error *err)
{
	if (chain->depth == MAX_CHAIN)
		return fail(err, FSIMG_LIMIT, "it rests on more than %d other disks", MAX_CHAIN);
	chain->depth++;

	bool ok =
	    (strcmp(kind, "qcow2") == 0 ? check_qcow : check_descriptor)(chain, file, path, err);

	chain->depth--;
	return ok;
}

struct device *
vm_open(struct unpacking *how, struct fsimg_error *err)
{
	struct vm *vm = device_new(sizeof(*vm), ops_for(how), how->file, err);

	if (vm == NULL)
		return NULL;
	vm->request = (struct qemu_request){.format = format_of(how->kind),
	    .fd = file_device_fd(how->file),
	    .writable = how->writable};
	if (!admit(vm, how, err) || !start(vm, how, err) ||
	    (vm->request.path != NULL &&
		!check_links(&(struct chain){how, vm->qemu.size_bytes, 0}, how->file,
		    how->kind->name, vm->request.path, err))) {
		device_close(&vm->dev);
		return NULL;
	}

	/* Writes move things. */
	if (how->writable || how->is_in_use)
		vm->survey.runs.count = 0;
	if (vm->survey.gaps.count > 0)
		error_set_advising(&how->damage, FSIMG_DAMAGED, FSIMG_ADVISE_FETCH_AGAIN,
		    "the virtual disk is cut short or damaged: its tables lead past its end");
	vm->dev.size_bytes = vm->qemu.size_bytes;
	return &vm->dev;
}

/* A VHD would round its size to a geometry, and a VHDX would store far more than is in use. */
static const char *
settings_for(const struct container *kind)
{
	if (strcmp(kind->name, "vhd") == 0)
		return ",force_size=on";
	return strcmp(kind->name, "vhdx") == 0 ? ",block_size=1M" : "";
}

/* A VMDK holds its own name, which the file does not have yet. A link lends it for a moment. */
static bool
create(const struct packing *how, int fd, uint64_t size_bytes, struct fsimg_error *err)
{
	char folder[PATH_MAX], link[PATH_MAX], options[NUMBER_BYTES + 32];
	const char *name = host_path_split(how->name, folder);
	const char *arguments[] = {
	    "qemu-img", "create", "-q", "-f", format_of(how->kind), "-o", options, link, NULL};

	snprintf(options, sizeof(options), "size=%" PRIu64 "%s", round_up(size_bytes, SECTOR_BYTES),
	    settings_for(how->kind));
	if (!host_path_format(folder, err, "%s%s/fsimg.XXXXXX",
		*scratch_folder() == '/' ? "" : "./", scratch_folder()))
		return false;
	if (mkdtemp(folder) == NULL)
		return fail_errno(
		    err, FSIMG_IO, "cannot make a folder in %s (set TMPDIR)", scratch_folder());

	bool is_linked = host_path_format(link, err, "%s/%s", folder, name) &&
	    (symlink(CHILD_IMAGE_PATH, link) == 0 ||
		fail_errno(err, FSIMG_IO, "cannot make %s", link));
	bool ok = is_linked &&
	    child_run(&(struct child_request){arguments, "qemu-utils", fd, -1, true, true}, err);

	if (is_linked)
		unlink(link);
	rmdir(folder);
	return ok;
}

static bool
fill(struct device *from, const struct packing *how, int fd, struct fsimg_error *err)
{
	struct unpacking opening = {.kind = how->kind, .writable = true};
	struct device *disk = NULL;
	bool ok = create(how, fd, from->size_bytes, err) &&
	    (opening.file = file_device_of(fd, err)) != NULL &&
	    (disk = vm_open(&opening, err)) != NULL &&
	    device_copy(from, disk, &how->listener, err) && device_barrier(disk, err);

	device_close(disk);
	device_close(opening.file);
	return ok;
}

bool
vm_pack(struct device *from, const struct packing *how, struct fsimg_error *err)
{
	if (!how->is_stream)
		return fill(from, how, how->fd, err);

	int fd = scratch_create(NULL, err);
	struct device *made = NULL;
	bool ok = fd >= 0 && fill(from, how, fd, err) && (made = file_device_of(fd, err)) != NULL &&
	    pack_raw(made, how, err);

	device_close(made);
	if (fd >= 0)
		close(fd);
	return ok;
}
