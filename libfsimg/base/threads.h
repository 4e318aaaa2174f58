/* How many threads share a job. */
#ifndef BASE_THREADS_H
#define BASE_THREADS_H

#include <stdint.h>

#define MAX_THREADS 64

/* From 1 to MAX_THREADS. A `wanted` of 0 is one for each processor. */
unsigned thread_count(uint32_t wanted);

/* What the threads of one compressor or decompressor may take together. */
uint64_t thread_memory_bytes(void);

#endif
