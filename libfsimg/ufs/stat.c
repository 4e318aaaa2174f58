#include "ufs/stat.h"

#define NANOSECONDS 1000000000

static void
unpack_device(const struct volume *vol, uint64_t pointer, struct fsimg_stat *stat)
{
	uint32_t low = (uint32_t)pointer,
		 high = vol->pointer_bytes == 8 ? (uint32_t)(pointer >> 32) : 0;

	switch (vol->device_packing) {
	case DEVICES_NETBSD:
		stat->major = low >> 8 & 0xfff;
		stat->minor = (low >> 12 & 0xfff00) | (low & 0xff);
		break;
	case DEVICES_FREEBSD:
		stat->major = (high & 0xffffff00) | (low >> 8 & 0xff);
		stat->minor = (high << 8 & 0xff00) | (low & 0xffff00ff);
		break;
	case DEVICES_OPENBSD:
		stat->major = low >> 8 & 0xff;
		stat->minor = (low >> 8 & 0xffff00) | (low & 0xff);
		break;
	case DEVICES_DARWIN:
		stat->major = low >> 24;
		stat->minor = low & 0xffffff;
		break;
	case DEVICES_SUN: /* the old 16 bits wherever they suffice, perhaps with their sign */
		if (low >> 16 == 0 || low >> 16 == 0xffff) {
			stat->major = low >> 8 & 0xff;
			stat->minor = low & 0xff;
		} else {
			stat->major = low >> 18;
			stat->minor = low & 0x3ffff;
		}
		break;
	}
}

static uint64_t
pack_device(enum device_packing packing, uint64_t major, uint64_t minor)
{
	switch (packing) {
	case DEVICES_FREEBSD:
		return (major & 0xffffff00) << 32 | (major & 0xff) << 8 | (minor & 0xff00) << 24 |
		    (minor & 0xffff00ff);
	case DEVICES_OPENBSD:
		return (major & 0xff) << 8 | (minor & 0xffff00) << 8 | (minor & 0xff);
	case DEVICES_DARWIN:
		return (major & 0xff) << 24 | (minor & 0xffffff);
	default:
		return (major & 0xfff) << 8 | (minor & 0xfff00) << 12 | (minor & 0xff);
	}
}

bool
inode_set_device(const struct volume *vol, struct inode *inode, uint64_t major, uint64_t minor)
{
	struct fsimg_stat kept = {0};

	inode->db[0] = pack_device(vol->device_packing, major, minor);
	unpack_device(vol, inode->db[0], &kept);
	return kept.major == major && kept.minor == minor;
}

/* Old systems left the nanoseconds unset. */
static struct fsimg_time
time_of(int64_t sec, int64_t nsec)
{
	return (struct fsimg_time){sec, nsec >= 0 && nsec < NANOSECONDS ? nsec : 0};
}

/* Within a snapshot, NetBSD marks every snapshot's file as invalid. None was so at that time. */
static uint32_t
flags_of(const struct volume *vol, const struct inode *inode)
{
	return (uint32_t)inode->flags &
	    (vol->snapshot != 0 ? ~(uint32_t)FSIMG_SF_SNAPINVAL : UINT32_MAX);
}

void
inode_stat(const struct volume *vol, const struct inode *inode, struct fsimg_stat *stat)
{
	bool has_content = inode_has_blocks(vol, inode) || inode_is_inline(vol, inode);

	*stat = (struct fsimg_stat){
	    .ino = inode->inumber,
	    .generation = inode->gen,
	    .type = inode_type(inode),
	    .permissions = inode->mode & 07777,
	    .nlink = (uint32_t)inode->nlink,
	    .uid = (uint32_t)inode->uid,
	    .gid = (uint32_t)inode->gid,
	    .flags = flags_of(vol, inode),
	    .size_bytes = has_content ? inode->size : 0,
	    .allocated_bytes = mul_capped(inode->blocks, vol->count_bytes),
	    .attribute_bytes =
		vol->has_attributes || vol->read_attributes != NULL ? inode->extsize : 0,
	    .atime = time_of(inode->atime, inode->atimensec),
	    .mtime = time_of(inode->mtime, inode->mtimensec),
	    .ctime = time_of(inode->ctime, inode->ctimensec),
	    .birthtime = time_of(inode->birthtime, inode->birthnsec),
	    .has_birthtime = vol->pointer_bytes == 8,
	};
	if (inode_is_device(inode))
		unpack_device(vol, inode->db[0], stat);
}
