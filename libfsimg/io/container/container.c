#include "io/container/container.h"

#include "base/arith.h"
#include "codec/endian.h"
#include "io/container/compressed.h"
#include "io/container/ewf.h"
#include "io/container/pack.h"
#include "io/container/vm.h"

#include <string.h>
#include <strings.h>

enum { RAW, QCOW2, VMDK, VHD, VHDX, VDI, GZIP, XZ, ZSTD, UZIP, EWF, FIXED_VHD };
enum { VHD_SIZE_AT = 48, VHD_TYPE_AT = 60, VHD_FIXED = 2 };

/* Such a disk is a raw one and a footer. */
static struct device *
fixed_vhd_open(struct unpacking *how, struct fsimg_error *err)
{
	return window_open(how->file, 0, how->file->size_bytes - SECTOR_BYTES, err);
}

static const struct container kinds[] = {
    [RAW] = {"raw", "raw", "a raw image", CONTAINER_RAW, NULL, pack_raw},
    [QCOW2] = {"qcow2", "qcow2", "a qcow2 disk image", CONTAINER_VM, vm_open, vm_pack},
    [VMDK] = {"vmdk", "vmdk", "a VMDK disk image", CONTAINER_VM, vm_open, vm_pack},
    [VHD] = {"vhd", "vhd", "a VHD disk image", CONTAINER_VM, vm_open, vm_pack},
    [VHDX] = {"vhdx", "vhdx", "a VHDX disk image", CONTAINER_VM, vm_open, vm_pack},
    [VDI] = {"vdi", "vdi", "a VDI disk image", CONTAINER_VM, vm_open, vm_pack},
    [GZIP] = {"gzip", "gz", "compressed with gzip", CONTAINER_COMPRESSED, gzip_open, gzip_pack},
    [XZ] = {"xz", "xz", "compressed with xz", CONTAINER_COMPRESSED, xz_open, xz_pack},
    [ZSTD] = {"zstd", "zst", "compressed with zstd", CONTAINER_COMPRESSED, zstd_open, zstd_pack},
    [UZIP] = {"uzip", "uzip", "compressed with mkuzip", CONTAINER_COMPRESSED, uzip_open, NULL},
    [EWF] = {"ewf", "E01", "an EWF evidence file", CONTAINER_EVIDENCE, ewf_open, NULL},
    [FIXED_VHD] = {"vhd", "vhd", "a VHD disk image", CONTAINER_VM, fixed_vhd_open, NULL},
};

#define AT(offset, magic) (offset), (magic), sizeof(magic) - 1

static const struct {
	size_t offset;
	const char *magic;
	size_t length;
	int kind;
} signatures[] = {
    {AT(0, "QFI\xfb"), QCOW2},
    {AT(0, "KDMV"), VMDK},
    {AT(0, "# Disk DescriptorFile"), VMDK},
    {AT(0, "conectix"), VHD},
    {AT(0, "vhdxfile"), VHDX},
    {AT(64, "\x7f\x10\xda\xbe"), VDI},
    {AT(0, "\x1f\x8b\x08"), GZIP},
    {AT(0, "\3757zXZ\0"), XZ},
    {AT(0, "\x28\xb5\x2f\xfd"), ZSTD},
    {AT(0, "\x50\x2a\x4d\x18"), ZSTD},
    {AT(0, "EVF\x09\x0d\x0a\xff"), EWF},
    {AT(0, "EVF2\x0d\x0a\x81"), EWF},
};

/* A second try, so that one failed read cannot make a container pass for a raw image. */
static bool
read_sector(struct device *file, uint8_t *sector, uint64_t offset)
{
	size_t length = min_u64(CONTAINER_HEAD_BYTES, file->size_bytes);
	struct fsimg_error ignored;

	for (int attempt = 0; attempt < 2; attempt++) {
		if (device_read(file, sector, length, offset, &ignored))
			return true;
	}
	return false;
}

static bool
has_vhd_footer(struct device *file)
{
	uint64_t start = sub_capped(file->size_bytes, SECTOR_BYTES);
	uint8_t footer[CONTAINER_HEAD_BYTES];

	return start > 0 && read_sector(file, footer, start) &&
	    memcmp(footer, "conectix", 8) == 0 && get32(footer + VHD_TYPE_AT, BIG) == VHD_FIXED &&
	    get64(footer + VHD_SIZE_AT, BIG) == start;
}

const struct container *
container_identify(struct device *file)
{
	uint8_t head[CONTAINER_HEAD_BYTES] = {0};

	if (!read_sector(file, head, 0))
		return NULL;
	for (size_t i = 0; i < COUNT_OF(signatures); i++) {
		if (memcmp(head + signatures[i].offset, signatures[i].magic,
			signatures[i].length) == 0)
			return &kinds[signatures[i].kind];
	}
	if (uzip_recognises(head))
		return &kinds[UZIP];
	return has_vhd_footer(file) ? &kinds[FIXED_VHD] : NULL;
}

const struct container *
container_to_write(const char *name, const char *path, struct fsimg_error *err)
{
	const char *dot = path == NULL ? NULL : strrchr(path, '.');
	const char *wanted = name != NULL ? name : dot != NULL ? dot + 1 : "";

	for (const struct container *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
		if (strcasecmp(wanted, kind->suffix) != 0 &&
		    (name == NULL || strcasecmp(name, kind->name) != 0))
			continue;
		if (kind->pack != NULL)
			return kind;
		error_set(
		    err, FSIMG_INVALID, "%s files can be read, but not written", kind->suffix);
		return NULL;
	}
	if (name == NULL)
		return &kinds[RAW];
	error_set(err, FSIMG_INVALID, "there is no container '%s'", name);
	return NULL;
}

bool
container_unsupported(const char *what, const char *package, struct fsimg_error *err)
{
	return fail(err, FSIMG_UNSUPPORTED,
	    "this build has no support for %s; install the package %s, and build it again", what,
	    package);
}
