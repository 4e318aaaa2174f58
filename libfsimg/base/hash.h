/* Quick hashing for tables and seeds. It does not stand up to chosen input. */
#ifndef BASE_HASH_H
#define BASE_HASH_H

#include <stddef.h>
#include <stdint.h>

/* As a multiplier, it spreads neighbouring numbers far apart. */
#define GOLDEN_RATIO UINT64_C(0x9e3779b97f4a7c15)

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

/* Adds text to a hash by FNV-1a. Start from FNV_BASIS, or from a hash of what else counts. */
static inline uint64_t
hash_text(uint64_t hash, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		hash = (hash ^ (uint8_t)text[i]) * FNV_PRIME;
	return hash;
}

/* What SplitMix64 gives in this state. Each state is the last plus GOLDEN_RATIO. */
static inline uint64_t
split_mix(uint64_t state)
{
	state = (state ^ state >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	state = (state ^ state >> 27) * UINT64_C(0x94d049bb133111eb);
	return state ^ state >> 31;
}

#endif
