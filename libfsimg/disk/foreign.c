#include "disk/foreign.h"

#include "base/arith.h"

#include <stdlib.h>
#include <string.h>

#define MAX_MAGIC_BYTES 32
#define AT(offset, magic) (offset), (magic), sizeof(magic) - 1

/* Two-byte magic numbers come last. */
static const struct signature {
	uint64_t offset;
	const char *magic;
	size_t length;
	struct foreign foreign;
} signatures[] = {
    {AT(0, "\x1f\x8b\x08"), {"gzip", "compressed with gzip"}},
    {AT(0,
	 "\xfd"
	 "7zXZ\0"),
	{"xz", "compressed with xz"}},
    {AT(0, "\x28\xb5\x2f\xfd"), {"zstd", "compressed with zstd"}},
    {AT(0, "\x50\x2a\x4d\x18"), {"zstd", "compressed with zstd"}},
    {AT(0, "\x04\x22\x4d\x18"), {"lz4", "compressed with lz4"}},
    {AT(0, "BZh"), {"bzip2", "compressed with bzip2"}},
    {AT(0, "LZIP"), {"lzip", "compressed with lzip"}},
    {AT(257, "ustar"), {"tar", "a tar archive"}},
    {AT(0, "07070"), {"cpio", "a cpio archive"}},
    {AT(0, "PK\x03\x04"), {"zip", "a zip archive"}},
    {AT(0, "7z\xbc\xaf\x27\x1c"), {"7z", "a 7-Zip archive"}},
    {AT(32769, "CD001"), {"iso9660", "an ISO 9660 image"}},
    {AT(0, "QFI\xfb"), {"qcow2", "a qcow2 disk image"}},
    {AT(0, "KDMV"), {"vmdk", "a VMDK disk image"}},
    {AT(0, "# Disk DescriptorFile"), {"vmdk", "a VMDK descriptor"}},
    {AT(64, "\x7f\x10\xda\xbe"), {"vdi", "a VDI disk image"}},
    {AT(0, "conectix"), {"vhd", "a VHD disk image"}},
    {AT(0, "vhdxfile"), {"vhdx", "a VHDX disk image"}},
    {AT(0, "EVF\x09\x0d\x0a\xff"), {"ewf", "an EWF evidence file"}},
    {AT(0, "LUKS\xba\xbe"), {"luks", "encrypted with LUKS"}},
    {AT(0, "FSIMGUND"), {"undo journal", "an undo journal"}},
    {AT(0,
	 "\x7f"
	 "ELF"),
	{"elf", "an ELF program"}},
    {AT(8, "littlefs"), {"littlefs", "a littlefs file system"}},
    {AT(0, "XFSB"), {"xfs", "an XFS file system"}},
    {AT(65600, "_BHRfS_M"), {"btrfs", "a Btrfs file system"}},
    {AT(0, "hsqs"), {"squashfs", "a SquashFS file system"}},
    {AT(1024, "\xe2\xe1\xf5\xe0"), {"erofs", "an EROFS file system"}},
    {AT(1024, "\x10\x20\xf5\xf2"), {"f2fs", "an F2FS file system"}},
    {AT(1024, "H+\0\x04"), {"hfs+", "an HFS+ file system"}},
    {AT(3, "NTFS    "), {"ntfs", "an NTFS file system"}},
    {AT(3, "EXFAT   "), {"exfat", "an exFAT file system"}},
    {AT(54, "FAT1"), {"fat", "a FAT file system"}},
    {AT(82, "FAT32"), {"fat", "a FAT file system"}},
    {AT(4086, "SWAPSPACE2"), {"swap", "Linux swap space"}},
    {AT(1080, "\x53\xef"), {"ext2", "an ext2, ext3 or ext4 file system"}},
    {AT(0, "\x1f\x9d"), {"compress", "compressed with compress"}},
};

/* The oldest tar format has no magic number, only a checksum in octal, which counts as spaces. */
static bool
has_tar_checksum(struct device *image, uint64_t offset_bytes)
{
	enum { HEADER_BYTES = 512, SUM_AT = 148, SUM_BYTES = 8 };
	uint8_t header[HEADER_BYTES];
	char stored[SUM_BYTES + 1] = "";
	struct fsimg_error ignored;
	unsigned long sum = 0;

	if (!device_read(image, header, sizeof(header), offset_bytes, &ignored))
		return false;
	memcpy(stored, header + SUM_AT, SUM_BYTES);
	memset(header + SUM_AT, ' ', SUM_BYTES);
	for (size_t i = 0; i < sizeof(header); i++)
		sum += header[i];
	return strtoul(stored, NULL, 8) == sum;
}

const struct foreign *
foreign_identify(struct device *image, uint64_t offset_bytes)
{
	static const struct foreign old_tar = {"tar", "a tar archive"};

	for (size_t i = 0; i < COUNT_OF(signatures); i++) {
		const struct signature *signature = &signatures[i];
		char found[MAX_MAGIC_BYTES];
		struct fsimg_error ignored;

		if (device_read(image, found, signature->length, offset_bytes + signature->offset,
			&ignored) &&
		    memcmp(found, signature->magic, signature->length) == 0)
			return &signature->foreign;
	}
	return has_tar_checksum(image, offset_bytes) ? &old_tar : NULL;
}
