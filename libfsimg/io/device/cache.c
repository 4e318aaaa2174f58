/* A direct-mapped cache of pages. A sweep up the disk goes through a window, and evicts none. */
#include "base/arith.h"
#include "base/memory.h"
#include "io/device/device.h"

#include <pthread.h>
#include <string.h>

#define PAGE_BYTES (16 * KIB)
#define SLOTS 509 /* a prime, since metadata recurs at powers of two */
#define AHEAD_PAGES 16
#define GAP_PAGES 2

struct cache {
	struct device dev;
	pthread_mutex_t lock;
	uint64_t held[SLOTS]; /* page number + 1 */
	uint8_t *pages[SLOTS];

	uint64_t next_page, stride; /* where the last read ended, and the pages it read ahead */
	uint64_t window_page, window_pages;
	uint8_t *window;
};

static bool
is_in_window(const struct cache *cache, uint64_t page)
{
	return page - cache->window_page < cache->window_pages;
}

/* While the misses follow each other up the disk, each read is twice as long as the last. */
static void
read_ahead(struct cache *cache, uint64_t page)
{
	bool follows = page >= cache->next_page && page - cache->next_page <= GAP_PAGES;
	struct fsimg_error ignored;

	cache->stride = follows ? min_u64(max_u64(1, 2 * cache->stride), AHEAD_PAGES) : 0;

	uint64_t count = min_u64(cache->stride, cache->dev.size_bytes / PAGE_BYTES - page);

	cache->next_page = page + max_u64(count, 1);
	if (count > 1 && cache->window == NULL)
		cache->window = malloc(AHEAD_PAGES * PAGE_BYTES);
	if (count <= 1 || cache->window == NULL)
		return;
	cache->window_page = page;
	cache->window_pages = count;

	/* A failing disk is not asked for more than is needed. */
	if (!device_read(
		cache->dev.below, cache->window, count * PAGE_BYTES, page * PAGE_BYTES, &ignored))
		cache->stride = cache->window_pages = 0;
}

/* NULL if the page cannot be had whole. */
static const uint8_t *
page_in(struct cache *cache, uint64_t page)
{
	uint64_t slot = page % SLOTS, offset = page * PAGE_BYTES;
	struct fsimg_error ignored;

	if (cache->held[slot] == page + 1)
		return cache->pages[slot];
	if (!is_in_window(cache, page))
		read_ahead(cache, page);
	if (is_in_window(cache, page))
		return cache->window + (page - cache->window_page) * PAGE_BYTES;
	cache->held[slot] = 0;
	if (cache->pages[slot] == NULL)
		cache->pages[slot] = malloc(PAGE_BYTES);
	if (cache->pages[slot] == NULL ||
	    !device_read(cache->dev.below, cache->pages[slot],
		min_u64(PAGE_BYTES, cache->dev.size_bytes - offset), offset, &ignored))
		return NULL;
	cache->held[slot] = page + 1;
	return cache->pages[slot];
}

static bool
cache_read(
    struct device *dev, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	struct cache *cache = (struct cache *)dev;
	size_t done = 0;

	pthread_mutex_lock(&cache->lock);
	while (done < length) {
		uint64_t at = offset + done,
			 here = min_u64(length - done, PAGE_BYTES - at % PAGE_BYTES);
		const uint8_t *page = page_in(cache, at / PAGE_BYTES);

		if (page == NULL)
			break;
		memcpy((uint8_t *)buffer + done, page + at % PAGE_BYTES, here);
		done += here;
	}
	pthread_mutex_unlock(&cache->lock);

	/* A bad sector must not take its neighbours in the page with it. */
	return done == length || device_read(dev->below, buffer, length, offset, err);
}

static void
forget(struct cache *cache, uint64_t length, uint64_t offset)
{
	uint64_t first = offset / PAGE_BYTES, end = div_up(offset + length, PAGE_BYTES);

	pthread_mutex_lock(&cache->lock);
	if (first < cache->window_page + cache->window_pages && end > cache->window_page)
		cache->window_pages = 0;
	for (uint64_t page = first; page < min_u64(end, first + SLOTS); page++) {
		uint64_t *held = &cache->held[page % SLOTS];

		if (*held > first && *held <= end)
			*held = 0;
	}
	pthread_mutex_unlock(&cache->lock);
}

static bool
cache_write(
    struct device *dev, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	bool ok = device_write(dev->below, data, length, offset, err);

	forget((struct cache *)dev, length, offset);
	return ok;
}

static bool
cache_zero(struct device *dev, uint64_t length, uint64_t offset, struct fsimg_error *err)
{
	bool ok = device_zero(dev->below, length, offset, err);

	forget((struct cache *)dev, length, offset);
	return ok;
}

static void
cache_close(struct device *dev)
{
	struct cache *cache = (struct cache *)dev;

	for (size_t slot = 0; slot < SLOTS; slot++)
		free(cache->pages[slot]);
	free(cache->window);
	pthread_mutex_destroy(&cache->lock);
}

struct device *
cache_open(struct device *below, struct fsimg_error *err)
{
	static const struct device_ops ops = {
	    .read = cache_read, .write = cache_write, .zero = cache_zero, .close = cache_close};
	struct cache *cache = device_new(sizeof(*cache), &ops, below, err);

	if (cache == NULL)
		return NULL;
	pthread_mutex_init(&cache->lock, NULL);
	return &cache->dev;
}
