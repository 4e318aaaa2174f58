#include "ufs/inode.h"

#include "ufs/volume.h"

/* clang-format off */
const struct flag_name inode_flag_names[] = {
	{FSIMG_UF_NODUMP, "nodump"},	{FSIMG_UF_IMMUTABLE, "uchg"},	{FSIMG_UF_APPEND, "uappnd"},
	{FSIMG_UF_OPAQUE, "opaque"},	{FSIMG_UF_NOUNLINK, "uunlnk"},	{FSIMG_SF_ARCHIVED, "arch"},
	{FSIMG_SF_IMMUTABLE, "schg"},	{FSIMG_SF_APPEND, "sappnd"},	{FSIMG_SF_NOUNLINK, "sunlnk"},
	{FSIMG_SF_SNAPSHOT, "snapshot"}, {FSIMG_SF_LOG, "log"},	{FSIMG_SF_SNAPINVAL, "snapinval"},
	/* FreeBSD's own */
	{0x80, "usystem"},	{0x100, "usparse"},	{0x200, "uoffline"},	{0x400, "ureparse"},
	{0x800, "uarch"},	{0x1000, "urdonly"},	{0x8000, "uhidden"},
	{0, NULL},
};

#define HOST struct inode
static const struct field inode_fields[] = {
	/*                                 LFS32     LFS64     4.3BSD    UFS1      UFS2 */
	FIELD(inumber,   UNSIGNED,         U32(4),   U64(240), NONE,     NONE,     NONE),
	FIELD(mode,      OCTAL,            U16(0),   U16(0),   U16(0),   U16(0),   U16(0)),
	FIELD(nlink,     UNSIGNED,         U16(2),   U16(2),   U16(2),   U16(2),   U16(2)),
	FIELD(uid,       UNSIGNED,         U32(112), U32(4),   U16(4),   U32(112), U32(4)),
	FIELD(gid,       UNSIGNED,         U32(116), U32(8),   U16(6),   U32(116), U32(8)),
	FIELD(size,      UNSIGNED,         U64(8),   U64(16),  U64(8),   U64(8),   U64(16)),
	FIELD(blocks,    UNSIGNED,         U32(104), U64(24),  U32(104), U32(104), U64(24)),
	FLAGS(flags,     inode_flag_names, U32(100), U32(88),  U32(100), U32(100), U32(88)),
	FIELD(gen,       UNSIGNED,         U32(108), U32(80),  U32(108), U32(108), U32(80)),
	FIELD(atime,     TIME,             I32(16),  I64(32),  I32(16),  I32(16),  I64(32)),
	FIELD(atimensec, SIGNED,           I32(20),  I32(68),  I32(20),  I32(20),  I32(68)),
	FIELD(mtime,     TIME,             I32(24),  I64(40),  I32(24),  I32(24),  I64(40)),
	FIELD(mtimensec, SIGNED,           I32(28),  I32(64),  I32(28),  I32(28),  I32(64)),
	FIELD(ctime,     TIME,             I32(32),  I64(48),  I32(32),  I32(32),  I64(48)),
	FIELD(ctimensec, SIGNED,           I32(36),  I32(72),  I32(36),  I32(36),  I32(72)),
	FIELD(birthtime, TIME,             NONE,     I64(56),  NONE,     NONE,     I64(56)),
	FIELD(birthnsec, SIGNED,           NONE,     I32(76),  NONE,     NONE,     I32(76)),
	FIELD(db,        SIGNED,           I32(40),  I64(112), I32(40),  I32(40),  I64(112)),
	FIELD(ib,        SIGNED,           I32(88),  I64(208), I32(88),  I32(88),  I64(208)),
	FIELD(extsize,   UNSIGNED,         NONE,     U32(92),  NONE,     NONE,     U32(92)),
	FIELD(extb,      SIGNED,           NONE,     I64(96),  NONE,     NONE,     I64(96)),
	FIELD(blksize,   UNSIGNED,         NONE,     U32(12),  NONE,     NONE,     U32(12)),
	FIELD(kernflags, HEX,              NONE,     U32(84),  NONE,     NONE,     U32(84)),
	FIELD(modrev,    UNSIGNED,         U64(120), U64(232), NONE,     U64(120), U64(232)),
	FIELD(freelink,  UNSIGNED,         NONE,     NONE,     NONE,     NONE,     U32(240)),
	FIELD(ckhash,    HEX,              NONE,     NONE,     NONE,     NONE,     U32(244)),
};
const struct record inode_record = RECORD(inode_fields, 128, 256, 128, 128, 256);
#undef HOST
/* clang-format on */

ALWAYS_INLINE void
decode_in_order(
    const struct volume *vol, enum byte_order order, const uint8_t *raw, struct inode *inode)
{
	switch (vol->inode_layout) {
	case INODE_LFS32:
		record_decode_unrolled(&inode_record, INODE_LFS32, order, raw, inode);
		break;
	case INODE_LFS64:
		record_decode_unrolled(&inode_record, INODE_LFS64, order, raw, inode);
		break;
	case INODE_UFS1:
		record_decode_unrolled(&inode_record, INODE_UFS1, order, raw, inode);
		break;
	case INODE_UFS2:
		record_decode_unrolled(&inode_record, INODE_UFS2, order, raw, inode);
		break;
	default:
		record_decode(&inode_record, inode_encoding(vol), raw, inode);
	}
}

/* The compiler makes straight code for each layout and order, which a check's speed rests on. */
void
inode_decode(const struct volume *vol, const uint8_t *raw, struct inode *inode)
{
	if (vol->order == LITTLE)
		decode_in_order(vol, LITTLE, raw, inode);
	else
		decode_in_order(vol, BIG, raw, inode);
}

void
inode_encode(const struct volume *vol, const struct inode *inode, uint8_t *raw)
{
	switch (vol->inode_layout) {
	case INODE_LFS32:
		record_encode_unrolled(&inode_record, INODE_LFS32, vol->order, inode, raw);
		break;
	case INODE_LFS64:
		record_encode_unrolled(&inode_record, INODE_LFS64, vol->order, inode, raw);
		break;
	case INODE_UFS1:
		record_encode_unrolled(&inode_record, INODE_UFS1, vol->order, inode, raw);
		break;
	case INODE_UFS2:
		record_encode_unrolled(&inode_record, INODE_UFS2, vol->order, inode, raw);
		break;
	default:
		record_encode(&inode_record, inode_encoding(vol), inode, raw);
	}
}

bool
is_inode_type(enum fsimg_type type)
{
	return type == FSIMG_FIFO ||
	    (type % 2 == 0 && type >= FSIMG_CHAR_DEVICE && type <= FSIMG_SOCKET);
}

bool
inode_is_inline(const struct volume *vol, const struct inode *inode)
{
	if (inode_type(inode) != FSIMG_SYMLINK || inode->size >= pointer_area_bytes(vol))
		return false;
	return vol->inline_link_limit > 0 ? inode->size < vol->inline_link_limit
					  : inode->blocks == 0;
}

void
inode_get_inline(
    const struct volume *vol, const struct inode *inode, uint8_t bytes[MAX_INLINE_BYTES])
{
	for (size_t i = 0; i < DIRECT_BLOCKS; i++)
		pointer_put(vol, bytes, i, inode->db[i]);
	for (size_t i = 0; i < INDIRECT_LEVELS; i++)
		pointer_put(vol, bytes, DIRECT_BLOCKS + i, inode->ib[i]);
}

void
inode_set_inline(const struct volume *vol, struct inode *inode, const void *bytes, size_t length)
{
	uint8_t padded[MAX_INLINE_BYTES] = {0};

	memcpy(padded, bytes, length);
	for (size_t i = 0; i < DIRECT_BLOCKS; i++)
		inode->db[i] = pointer_get(vol, padded, i);
	for (size_t i = 0; i < INDIRECT_LEVELS; i++)
		inode->ib[i] = pointer_get(vol, padded, DIRECT_BLOCKS + i);
	inode->size = length;
}

bool
inode_has_blocks(const struct volume *vol, const struct inode *inode)
{
	enum fsimg_type type = inode_type(inode);

	return type == FSIMG_REGULAR || type == FSIMG_DIRECTORY ||
	    (type == FSIMG_SYMLINK && !inode_is_inline(vol, inode));
}
