#include "build/demand.h"

#include "build/store.h"

#define MAX_VOLUME_BYTES (GIB * GIB)
#define PRECISION 100 /* parts of the size */

/* How far the count of one file has got, in blocks of each height, data being 0. */
struct counted {
	uint64_t end[INDIRECT_LEVELS + 1];
};

static void
add_blocks(struct demand *demand, const struct volume *vol, uint64_t count)
{
	demand->blocks += count;
	demand->bytes += count * vol->block_bytes;
	demand->aligned_bytes += count * vol->block_bytes;
}

/* Adds the blocks at every height that cover these data blocks, and were not counted before. */
static void
add_range(struct demand *demand, const struct volume *vol, struct counted *counted,
    uint64_t start_lbn, uint64_t end_lbn)
{
	uint64_t base = 0, reach = 1;

	for (unsigned height = 0; height <= INDIRECT_LEVELS && end_lbn > base; height++) {
		uint64_t start = max_u64(sub_capped(start_lbn, base) / reach, counted->end[height]);
		uint64_t end = max_u64(div_up(end_lbn - base, reach), start);

		add_blocks(demand, vol, end - start);
		counted->end[height] = end;
		base += height == 0 ? DIRECT_BLOCKS : reach;
		reach *= vol->pointers_per_block;
	}
}

/* Gives back what a short last block leaves unused. */
static void
end_file(struct demand *demand, const struct volume *vol, uint64_t size_bytes)
{
	uint64_t tail = round_up(size_bytes, vol->frag_bytes) % vol->block_bytes;

	demand->runs += size_bytes < DIRECT_BLOCKS * vol->block_bytes ? 1 : 2;
	if (tail == 0 || size_bytes >= DIRECT_BLOCKS * vol->block_bytes)
		return;
	demand->bytes -= vol->block_bytes - tail;
	if (size_bytes < vol->block_bytes)
		demand->aligned_bytes -=
		    vol->block_bytes - vol->block_bytes / (vol->block_bytes / tail);
}

static void
add_whole_file(struct demand *demand, const struct volume *vol, uint64_t size_bytes)
{
	if (size_bytes == 0)
		return;
	add_range(demand, vol, &(struct counted){0}, 0, div_up(size_bytes, vol->block_bytes));
	end_file(demand, vol, size_bytes);
}

static void
add_extents(struct demand *demand, const struct volume *vol, const extent_list *extents)
{
	struct counted counted = {0};

	for (size_t i = 0; i < extents->count; i++) {
		const struct extent *extent = &extents->items[i], *next = extent + 1;
		uint64_t end = extent->offset + extent->length;

		add_range(demand, vol, &counted, extent->offset / vol->block_bytes,
		    div_up(end, vol->block_bytes));
		if (i + 1 == extents->count || next->node != extent->node || next->offset < end) {
			end_file(demand, vol, end);
			counted = (struct counted){0};
		}
	}
}

struct demand
tree_demand(const struct tree *tree, const struct volume *vol)
{
	struct demand demand = {0};

	add_extents(&demand, vol, &tree->extents);
	for (uint32_t id = 0; id < tree->nodes.count; id++) {
		const struct node *node = tree_node(tree, id);

		if (node->nlink == 0)
			continue;
		if (node->type == FSIMG_DIRECTORY)
			add_whole_file(&demand, vol, directory_bytes(vol, tree, node));
		if (node->type == FSIMG_SYMLINK && node->size_bytes >= vol->inline_link_limit)
			add_whole_file(&demand, vol, node->size_bytes);
		if (vol->has_attributes)
			add_whole_file(&demand, vol, attribute_area_bytes(tree, id));
	}
	return demand;
}

static bool
fits_in(const struct target_ops *ops, struct build_plan plan, uint64_t size_bytes)
{
	plan.size_bytes = size_bytes;
	return ops->would_fit(&plan);
}

/*
 * Geometry changes with size, so a larger volume may hold less: only a size that was tried is
 * given.
 */
uint64_t
sufficient_size(const struct target_ops *ops, const struct build_plan *plan)
{
	uint64_t low = plan->size_bytes / MIB * MIB, high = low + MIB;

	for (; !fits_in(ops, *plan, high); high = round_up(high + high / 2, MIB)) {
		if (high > MAX_VOLUME_BYTES)
			return 0;
		low = high;
	}
	while (high - low > max_u64(MIB, high / PRECISION)) {
		uint64_t middle = (low + high) / 2 / MIB * MIB;

		if (fits_in(ops, *plan, middle))
			high = middle;
		else
			low = middle;
	}
	return high;
}
