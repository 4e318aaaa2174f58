#include "codec/crc32c.h"

#include "codec/endian.h"

/* The CRC of each byte: the exclusive or of those of its bits, since a CRC is linear. */
#define BIT(byte, bit, crc) (((byte) >> (bit)&1) != 0 ? UINT32_C(crc) : 0)
#define ROW1(n)                                                                     \
	(BIT(n, 0, 0xf26b8303) ^ BIT(n, 1, 0xe13b70f7) ^ BIT(n, 2, 0xc79a971f) ^    \
	    BIT(n, 3, 0x8ad958cf) ^ BIT(n, 4, 0x105ec76f) ^ BIT(n, 5, 0x20bd8ede) ^ \
	    BIT(n, 6, 0x417b1dbc) ^ BIT(n, 7, 0x82f63b78))
#define ROW4(n) ROW1(n), ROW1((n) + 1), ROW1((n) + 2), ROW1((n) + 3)
#define ROW16(n) ROW4(n), ROW4((n) + 4), ROW4((n) + 8), ROW4((n) + 12)
#define ROW64(n) ROW16(n), ROW16((n) + 16), ROW16((n) + 32), ROW16((n) + 48)

uint32_t
crc32c_by_table(uint32_t crc, const uint8_t *bytes, size_t length)
{
	static const uint32_t table[] = {ROW64(0), ROW64(64), ROW64(128), ROW64(192)};

	for (size_t i = 0; i < length; i++)
		crc = crc >> 8 ^ table[(crc ^ bytes[i]) & 0xff];
	return crc;
}

#ifdef __x86_64__
__attribute__((target("sse4.2"))) static uint32_t
crc_by_instruction(uint32_t crc, const uint8_t *bytes, size_t length)
{
	for (; length >= 8; bytes += 8, length -= 8)
		crc = (uint32_t)__builtin_ia32_crc32di(crc, get64(bytes, LITTLE));
	return crc32c_by_table(crc, bytes, length);
}
#endif

uint32_t
crc32c(uint32_t crc, const uint8_t *bytes, size_t length)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("sse4.2"))
		return crc_by_instruction(crc, bytes, length);
#endif
	return crc32c_by_table(crc, bytes, length);
}
