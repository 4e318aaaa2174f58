/* FreeBSD's check hash: CRC-32C, without the usual final inversion. */
#include "codec/crc32c.h"
#include "ffs/layout.h"

uint32_t
ffs_check_hash(const uint8_t *raw, size_t length, size_t hash_at)
{
	static const uint8_t zeros[sizeof(uint32_t)];
	size_t rest_at = hash_at + sizeof(zeros);
	uint32_t crc = crc32c(crc32c(UINT32_MAX, raw, hash_at), zeros, sizeof(zeros));

	return crc32c(crc, raw + rest_at, length - rest_at);
}
