/*
 * Images in containers. Whatever opens an image by its path looks inside qcow2, VMDK, VHD, VHDX and
 * VDI disks, EWF evidence, split files, and gzip, xz, zstd and uzip files. For a virtual machine's
 * disk it runs qemu-nbd as a child process, which ends when the image is closed.
 *
 * Whatever makes an image writes the container that `container` in its options names, or else the
 * one that its path ends in: "qcow2", "vmdk", "vhd", "vhdx", "vdi", "gz", "xz", "zst" or "raw". A
 * `stream_fd` above 0 there takes the place of the path, and is written in order at the end.
 */
#ifndef FSIMG_CONTAINER_H
#define FSIMG_CONTAINER_H

#include <fsimg/volume.h>

/*
 * A compressed image without an index is decompressed whole when it is opened. One of these in the
 * open options keeps the last such result for the next open. It serves one open at a time.
 */
FSIMG_API struct fsimg_unpacked *fsimg_unpacked_new(struct fsimg_error *err);
FSIMG_API void fsimg_unpacked_close(struct fsimg_unpacked *unpacked);

/*
 * Reads all of an evidence file, and fails with FSIMG_DAMAGED unless it has the hashes that it
 * stores. `hashes` gets their names, such as "MD5": "" if it has none, NULL if it is not evidence.
 */
FSIMG_API bool fsimg_verify_evidence(const char *path, const struct fsimg_open_options *options,
    const char **hashes, struct fsimg_error *err);

#endif
