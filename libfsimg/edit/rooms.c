#include "edit/rooms.h"

#include "base/memory.h"

#include <string.h>

static void
update(uint16_t *nodes, size_t node)
{
	uint16_t left = nodes[2 * node], right = nodes[2 * node + 1];

	nodes[node] = left > right ? left : right;
}

static bool
grow(struct rooms *rooms, struct fsimg_error *err)
{
	size_t old_count = rooms->leaf_count, count = old_count == 0 ? 8 : 2 * old_count;
	uint16_t *nodes = allocate(count, 2 * sizeof(*nodes), err);

	if (nodes == NULL)
		return false;
	if (old_count > 0)
		memcpy(nodes + count, rooms->nodes + old_count, old_count * sizeof(*nodes));
	for (size_t node = count; --node > 0;)
		update(nodes, node);
	free(rooms->nodes);
	*rooms = (struct rooms){nodes, count};
	return true;
}

bool
rooms_set(struct rooms *rooms, size_t chunk, uint16_t bytes, struct fsimg_error *err)
{
	while (chunk >= rooms->leaf_count) {
		if (!grow(rooms, err))
			return false;
	}

	size_t node = rooms->leaf_count + chunk;

	rooms->nodes[node] = bytes;
	while ((node /= 2) > 0)
		update(rooms->nodes, node);
	return true;
}

size_t
rooms_first(const struct rooms *rooms, uint64_t bytes)
{
	size_t node = 1;

	if (rooms->leaf_count == 0 || rooms->nodes[node] < bytes)
		return NO_CHUNK;
	while (node < rooms->leaf_count)
		node = 2 * node + (rooms->nodes[2 * node] < bytes);
	return node - rooms->leaf_count;
}

void
rooms_free(struct rooms *rooms)
{
	free(rooms->nodes);
}
