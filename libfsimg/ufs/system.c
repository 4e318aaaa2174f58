#include "ufs/system.h"

#include "base/arith.h"

#define NETBSD_DISKS                                                              \
	.mbr_type = 0xa9, .gpt_ffs = GUID_NETBSD_FFS, .gpt_lfs = GUID_NETBSD_LFS, \
	.gpt_swap = GUID_NETBSD(0x49f48d32), .label_entries = 8, .label_d_is_disk = true

static const struct system systems[] = {
    [FSIMG_OS_ANY] = {"any", "a BSD", NETBSD_DISKS},
    [FSIMG_OS_NETBSD] = {"netbsd", "NetBSD", NETBSD_DISKS},
    [FSIMG_OS_FREEBSD] = {"freebsd", "FreeBSD", .mbr_type = 0xa5,
	.gpt_ffs = GUID_FREEBSD(0x516e7cb6), .gpt_swap = GUID_FREEBSD(0x516e7cb5),
	.gpt_label = GUID_FREEBSD(0x516e7cb4), .label_entries = 8, .label_counts_from_slice = true},
    [FSIMG_OS_OPENBSD] = {"openbsd", "OpenBSD", .mbr_type = 0xa6, .gpt_label = GUID_OPENBSD,
	.label_version = 1, .label_entries = 16, .label_c_is_disk = true},
};

const struct system *
system_of(enum fsimg_os os)
{
	return (size_t)os < COUNT_OF(systems) ? &systems[os] : NULL;
}

const char *
fsimg_os_name(enum fsimg_os os)
{
	return system_of(os) == NULL ? NULL : system_of(os)->name;
}
