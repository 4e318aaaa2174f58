#include "ufs/change_attributes.h"

#include "ufs/attributes.h"
#include "ufs/blockmap.h"
#include "ufs/stage.h"

bool
new_attributes_start(struct new_attributes *area, struct volume *vol, struct fsimg_error *err)
{
	*area = (struct new_attributes){vol, allocate(ATTRIBUTE_BLOCKS, vol->block_bytes, err), 0};
	return area->bytes != NULL;
}

bool
new_attributes_add(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	struct new_attributes *area = context;

	if (strlen(attribute->name) > UINT8_MAX ||
	    !fits_within(area->used_bytes, attribute_size(attribute),
		ATTRIBUTE_BLOCKS * area->vol->block_bytes))
		return fail(err, FSIMG_LIMIT, "its attributes and ACLs do not fit in two blocks");
	attribute_encode(area->vol, attribute, area->bytes + area->used_bytes);
	area->used_bytes += attribute_size(attribute);
	return true;
}

static bool
replace_attribute_area(struct volume *vol, struct inode *file, const uint8_t *area,
    uint64_t area_bytes, struct fsimg_error *err)
{
	for (uint64_t i = 0; i < ATTRIBUTE_BLOCKS; i++) {
		if (!stage_free_block(vol, file, attribute_lbn(i), err))
			return false;
	}
	file->extsize = area_bytes;
	for (uint64_t done = 0; done < area_bytes; done += vol->block_bytes) {
		uint8_t *block =
		    stage_block(vol, file, attribute_lbn(done / vol->block_bytes), false, err);

		if (block == NULL)
			return false;
		memcpy(block, area + done, min_u64(vol->block_bytes, area_bytes - done));
	}
	return true;
}

bool
new_attributes_end(
    struct new_attributes *area, bool ok, struct inode *file, struct fsimg_error *err)
{
	ok = ok && replace_attribute_area(area->vol, file, area->bytes, area->used_bytes, err);
	free(area->bytes);
	return ok;
}
