/* Integers in a byte order chosen at run time, at any alignment. */
#ifndef CODEC_ENDIAN_H
#define CODEC_ENDIAN_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum byte_order { LITTLE, BIG };

#define HOST_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? BIG : LITTLE)

ALWAYS_INLINE uint16_t
get16(const uint8_t *at, enum byte_order order)
{
	uint16_t value;

	memcpy(&value, at, sizeof(value));
	return order == HOST_ORDER ? value : __builtin_bswap16(value);
}

ALWAYS_INLINE uint32_t
get32(const uint8_t *at, enum byte_order order)
{
	uint32_t value;

	memcpy(&value, at, sizeof(value));
	return order == HOST_ORDER ? value : __builtin_bswap32(value);
}

ALWAYS_INLINE uint64_t
get64(const uint8_t *at, enum byte_order order)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return order == HOST_ORDER ? value : __builtin_bswap64(value);
}

/* The writers keep the low bits of `value`. */
ALWAYS_INLINE void
put16(uint8_t *at, enum byte_order order, uint64_t value)
{
	uint16_t stored =
	    order == HOST_ORDER ? (uint16_t)value : __builtin_bswap16((uint16_t)value);

	memcpy(at, &stored, sizeof(stored));
}

ALWAYS_INLINE void
put32(uint8_t *at, enum byte_order order, uint64_t value)
{
	uint32_t stored =
	    order == HOST_ORDER ? (uint32_t)value : __builtin_bswap32((uint32_t)value);

	memcpy(at, &stored, sizeof(stored));
}

ALWAYS_INLINE void
put64(uint8_t *at, enum byte_order order, uint64_t value)
{
	uint64_t stored = order == HOST_ORDER ? value : __builtin_bswap64(value);

	memcpy(at, &stored, sizeof(stored));
}

/* `width` is 1, 2, 4 or 8. */
ALWAYS_INLINE uint64_t
get_unsigned(const uint8_t *at, uint64_t width, enum byte_order order)
{
	switch (width) {
	case 1:
		return *at;
	case 2:
		return get16(at, order);
	case 4:
		return get32(at, order);
	default:
		return get64(at, order);
	}
}

/* Extends the sign, so that a negative value is the same at every width. */
ALWAYS_INLINE uint64_t
get_signed(const uint8_t *at, uint64_t width, enum byte_order order)
{
	uint64_t spare_bits = (64 - 8 * width) & 63;

	return (uint64_t)((int64_t)(get_unsigned(at, width, order) << spare_bits) >> spare_bits);
}

ALWAYS_INLINE void
put_integer(uint8_t *at, uint64_t width, enum byte_order order, uint64_t value)
{
	switch (width) {
	case 1:
		*at = (uint8_t)value;
		break;
	case 2:
		put16(at, order, value);
		break;
	case 4:
		put32(at, order, value);
		break;
	default:
		put64(at, order, value);
	}
}

#endif
