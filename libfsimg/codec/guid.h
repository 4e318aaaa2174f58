/* GUIDs as a GPT stores them. */
#ifndef CODEC_GUID_H
#define CODEC_GUID_H

#include <stdint.h>

#define GUID_BYTES 16

/* The bytes of a GUID, given as it is printed. */
#define GUID(a, b, c, d, e)                                                             \
	{                                                                               \
		GUID_BYTE(a, 0), GUID_BYTE(a, 1), GUID_BYTE(a, 2), GUID_BYTE(a, 3),     \
		    GUID_BYTE(b, 0), GUID_BYTE(b, 1), GUID_BYTE(c, 0), GUID_BYTE(c, 1), \
		    GUID_BYTE(d, 1), GUID_BYTE(d, 0), GUID_BYTE(e, 5), GUID_BYTE(e, 4), \
		    GUID_BYTE(e, 3), GUID_BYTE(e, 2), GUID_BYTE(e, 1), GUID_BYTE(e, 0)  \
	}
#define GUID_BYTE(number, index) ((uint8_t)((uint64_t)(number) >> 8 * (index)))
#define GUID_NETBSD(first) GUID(first, 0xb10e, 0x11dc, 0xb99b, 0x0019d1879648)
#define GUID_NETBSD_FFS GUID_NETBSD(0x49f48d5a)
#define GUID_NETBSD_LFS GUID_NETBSD(0x49f48d82)
#define GUID_FREEBSD(first) GUID(first, 0x6ecf, 0x11d6, 0x8ff8, 0x00022d09712b)
#define GUID_OPENBSD GUID(0x824cc7a0, 0x36a8, 0x11e3, 0x890a, 0x952519ad3f61)

#endif
