#include "archive/stream/mapping.h"

#include "cli/command.h"

#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

/* Windows lie at multiples of their size, where the kernel can map huge pages. */
#define WINDOW_BYTES ((size_t)4 << 20)

void
mapping_drop(struct mapping *mapping)
{
	if (mapping->base != NULL)
		munmap(mapping->base, WINDOW_BYTES);
	*mapping = (struct mapping){0};
}

#ifdef MADV_POPULATE_READ
/* A page that was read in has gone since. Nothing is committed before its source has ended. */
static void
on_lost_page(int number)
{
	static const char message[] =
	    "lfstool: a source shrank or failed while it was being read\n";

	(void)number;
	(void)!write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(STATUS_FAILED);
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
	signal(SIGBUS, on_lost_page);
	(void)madvise(base, WINDOW_BYTES, MADV_SEQUENTIAL);
	return madvise(base, WINDOW_BYTES, MADV_POPULATE_READ) == 0;
}
#else
/* Without a way to read the pages in first, a bad sector would be a crash. */
bool
mapping_move(struct mapping *mapping, int fd, uint64_t offset, uint64_t file_bytes)
{
	(void)mapping;
	(void)fd;
	(void)offset;
	(void)file_bytes;
	return false;
}
#endif
