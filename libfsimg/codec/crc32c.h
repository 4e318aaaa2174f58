/* CRC-32C, with neither the first nor the last inversion. */
#ifndef CODEC_CRC32C_H
#define CODEC_CRC32C_H

#include <stddef.h>
#include <stdint.h>

uint32_t crc32c(uint32_t crc, const uint8_t *bytes, size_t length);

/* What that uses where the processor has no instruction for it. */
uint32_t crc32c_by_table(uint32_t crc, const uint8_t *bytes, size_t length);

#endif
