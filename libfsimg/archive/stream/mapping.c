#include "archive/stream/mapping.h"

#include "os/file.h"

#include <sys/mman.h>

/* Windows lie at multiples of their size, where the kernel can map huge pages. */
#define WINDOW_BYTES ((size_t)4 << 20)

void
mapping_drop(struct mapping *mapping)
{
	if (mapping->base != NULL)
		munmap(mapping->base, WINDOW_BYTES);
	*mapping = (struct mapping){0};
}

bool
mapping_move(struct mapping *mapping, int fd, uint64_t offset, uint64_t file_bytes)
{
	size_t skipped = offset % WINDOW_BYTES;
	uint64_t start = offset - skipped;

	mapping_drop(mapping);
	if (start + WINDOW_BYTES >= file_bytes)
		return false;

	uint8_t *base = mmap(NULL, WINDOW_BYTES, PROT_READ, MAP_SHARED, fd, (off_t)start);

	if (base == MAP_FAILED)
		return false;
	*mapping = (struct mapping){base + skipped, WINDOW_BYTES - skipped, base};
	return host_populate(base, WINDOW_BYTES);
}
