/* A connection to a qemu-nbd of our own, which serves one virtual machine's disk. */
#ifndef IO_CONTAINER_QEMU_H
#define IO_CONTAINER_QEMU_H

#include "io/host/child.h"

struct qemu_request {
	const char *format; /* as qemu names it */
	int fd;
	const char *path; /* NULL: it may open no file but `fd` */
	bool writable;
	bool is_shared; /* read it even though another qemu is writing it */
};

struct qemu {
	struct child child;
	struct nbd_handle *nbd; /* NULL unless it is running */
	uint64_t size_bytes;
	bool writable;
};

/* FSIMG_BUSY if another qemu has the disk, and FSIMG_DAMAGED if qemu refuses it. */
bool qemu_start(struct qemu *qemu, const struct qemu_request *request, struct fsimg_error *err);
void qemu_stop(struct qemu *qemu);

bool qemu_read(
    struct qemu *qemu, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err);
/* With NULL for the data, it writes zeros, and gives back their space. */
bool qemu_write(
    struct qemu *qemu, const void *data, uint64_t length, uint64_t offset, struct fsimg_error *err);
bool qemu_flush(struct qemu *qemu, struct fsimg_error *err);
uint64_t qemu_next_data(struct qemu *qemu, uint64_t offset);

#endif
