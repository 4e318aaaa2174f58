#include "base/threads.h"

#include "base/arith.h"

#include <unistd.h>

unsigned
thread_count(uint32_t wanted)
{
	if (wanted != 0)
		return (unsigned)min_u64(wanted, MAX_THREADS);

	long processors = sysconf(_SC_NPROCESSORS_ONLN);

	return processors < 1 ? 1 : (unsigned)min_u64((uint64_t)processors, MAX_THREADS);
}

uint64_t
thread_memory_bytes(void)
{
	long pages = sysconf(_SC_PHYS_PAGES), page_bytes = sysconf(_SC_PAGESIZE);

	if (pages < 1 || page_bytes < 1)
		return GIB;
	return min_u64(GIB, (uint64_t)pages * (uint64_t)page_bytes / 4);
}
