/* Where the fields of the three kinds of partition table lie, in bytes. */
#ifndef DISK_LAYOUT_H
#define DISK_LAYOUT_H

#include "base/arith.h"
#include "codec/endian.h"
#include "codec/guid.h"

#define LARGE_SECTOR_BYTES (4 * KIB)

/* Every format leaves so much at its start to boot code and a disklabel. */
#define BOOT_AREA_BYTES (8 * KIB)

/* An MBR is little-endian, and so is a GPT. */
enum {
	MBR_ID = 440,
	MBR_TABLE = 446,
	MBR_SLOTS = 4,
	MBR_SIGNATURE_AT = 510,
	MBR_SIGNATURE = 0xaa55
};
enum {
	SLOT_STATUS = 0,
	SLOT_FIRST_CHS = 1,
	SLOT_TYPE = 4,
	SLOT_LAST_CHS = 5,
	SLOT_START = 8,
	SLOT_SECTORS = 12,
	SLOT_BYTES = 16
};
enum { SLOT_ACTIVE = 0x80, CHS_BYTES = 3, MAX_LOGICAL = 127 };
enum {
	MBR_EXTENDED = 0x05,
	MBR_EXTENDED_LBA = 0x0f,
	MBR_FREEBSD = 0xa5,
	MBR_OPENBSD = 0xa6,
	MBR_APPLE_UFS = 0xa8,
	MBR_NETBSD = 0xa9,
	MBR_PROTECTIVE = 0xee
};

#define GPT_MAGIC "EFI PART"
#define GPT_REVISION 0x00010000
enum {
	GPT_REVISION_AT = 8,
	GPT_HEADER_SIZE = 12,
	GPT_HEADER_CRC = 16,
	GPT_OWN_LBA = 24,
	GPT_OTHER_LBA = 32,
	GPT_FIRST_USABLE = 40,
	GPT_LAST_USABLE = 48,
	GPT_DISK_GUID = 56,
	GPT_ENTRIES_LBA = 72,
	GPT_ENTRY_COUNT = 80,
	GPT_ENTRY_SIZE = 84,
	GPT_ENTRIES_CRC = 88,
	GPT_HEADER_BYTES = 92
};
enum {
	ENTRY_TYPE = 0,
	ENTRY_GUID = 16,
	ENTRY_FIRST = 32,
	ENTRY_LAST = 40,
	ENTRY_FLAGS = 48,
	ENTRY_NAME = 56,
	ENTRY_BYTES = 128
};

enum { ENTRY_BIOS_BOOTABLE = 0x4 };

/* An entry's name is UTF-16. */
enum {
	HIGH_SURROGATE = 0xd800,
	LOW_SURROGATE = 0xdc00,
	SURROGATE_MASK = 0xfc00,
	FIRST_PAIRED = 0x10000
};

/* A disklabel is in the byte order of the machine that made it. */
#define LABEL_MAGIC 0x82564557
enum {
	LABEL_DRIVE_TYPE = 4,
	LABEL_TYPE_NAME = 8,
	LABEL_SECTOR_SIZE = 40,
	LABEL_TRACK_SECTORS = 44,
	LABEL_HEADS = 48,
	LABEL_CYLINDERS = 52,
	LABEL_CYLINDER_SECTORS = 56,
	LABEL_SECTORS = 60,
	LABEL_OPENBSD_ID = 64,
	LABEL_RPM = 72,
	LABEL_INTERLEAVE = 74,
	LABEL_OPENBSD_START_HIGH = 76,
	LABEL_OPENBSD_END_HIGH = 78,
	LABEL_OPENBSD_START = 80,
	LABEL_OPENBSD_END = 84,
	LABEL_OPENBSD_SECTORS_HIGH = 112,
	LABEL_OPENBSD_VERSION = 114,
	LABEL_MAGIC2 = 132,
	LABEL_CHECKSUM = 136,
	LABEL_COUNT = 138,
	LABEL_BOOT_SIZE = 140,
	LABEL_SUPER_SIZE = 144,
	LABEL_TABLE = 148
};
enum {
	PART_SECTORS = 0,
	PART_START = 4,
	PART_FSIZE = 8,
	PART_OPENBSD_START_HIGH = 8,
	PART_OPENBSD_SECTORS_HIGH = 10,
	PART_TYPE = 12,
	PART_FRAG = 13,
	PART_CPG = 14,
	PART_BYTES = 16
};
enum {
	BSD_UNUSED = 0,
	BSD_SWAP = 1,
	BSD_FFS = 7,
	BSD_MSDOS = 8,
	BSD_LFS = 9,
	BSD_EXT2 = 17,
	BSD_APPLE_UFS = 22,
	BSD_ZFS = 27
};

/* "c" is all that the label governs; on NetBSD/x86, "d" is the whole disk. */
enum { PART_RAW = 2, PART_WHOLE_DISK = 3 };

/* 0 for a label that is intact. */
static inline uint16_t
label_checksum(const uint8_t *label, size_t count, enum byte_order order)
{
	uint16_t sum = 0;

	for (size_t at = 0; at < LABEL_TABLE + count * PART_BYTES; at += 2)
		sum ^= get16(label + at, order);
	return sum;
}

#endif
