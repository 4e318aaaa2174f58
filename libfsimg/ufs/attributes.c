#include "ufs/attributes.h"

#include "ufs/blockmap.h"

/* A record is its length, these, the name and then the value, both padded to ALIGNMENT. */
enum { NAMESPACE_AT = 4, PADDING_AT = 5, NAME_LENGTH_AT = 6, NAME_AT = 7, ALIGNMENT = 8 };

static uint64_t
value_start(uint64_t name_length)
{
	return round_up(NAME_AT + name_length, ALIGNMENT);
}

uint64_t
attribute_size(const struct fsimg_attribute *attribute)
{
	return value_start(strlen(attribute->name)) + round_up(attribute->value_bytes, ALIGNMENT);
}

void
attribute_encode(const struct volume *vol, const struct fsimg_attribute *attribute, uint8_t *raw)
{
	uint64_t size = attribute_size(attribute), name_length = strlen(attribute->name);

	memset(raw, 0, size);
	put32(raw, vol->order, size);
	raw[NAMESPACE_AT] = (uint8_t)attribute->space;
	raw[PADDING_AT] = (uint8_t)(size - value_start(name_length) - attribute->value_bytes);
	raw[NAME_LENGTH_AT] = (uint8_t)name_length;
	memcpy(raw + NAME_AT, attribute->name, name_length);
	if (attribute->value_bytes > 0)
		memcpy(raw + value_start(name_length), attribute->value, attribute->value_bytes);
}

static bool
read_area(struct volume *vol, const struct inode *inode, uint8_t *area, struct fsimg_error *err)
{
	for (uint64_t done = 0; done < inode->extsize; done += vol->block_bytes) {
		struct block block;

		if (!block_find(vol, inode, attribute_lbn(done / vol->block_bytes), &block, err) ||
		    !block_read(vol, inode, &block, area + done,
			min_u64(vol->block_bytes, inode->extsize - done), 0, err))
			return false;
	}
	return true;
}

/* NetBSD writes it in the host's byte order, whatever the volume's. */
static uint64_t
record_length(const struct volume *vol, const uint8_t *raw, uint64_t room)
{
	uint32_t length = get32(raw, vol->order), swapped = __builtin_bswap32(length);

	return length > room && swapped % ALIGNMENT == 0 ? swapped : length;
}

static bool
visit_area(const struct volume *vol, const struct inode *inode, const uint8_t *area,
    fsimg_attribute_visitor *visit, void *context, struct fsimg_error *err)
{
	for (uint64_t at = 0, length; at < inode->extsize; at += length) {
		const uint8_t *raw = area + at;
		char name[UINT8_MAX + 1] = "";

		/* FreeBSD leaves zeros where it has removed a record. */
		if (at > 0 && all_zero(raw, inode->extsize - at))
			return true;
		length = inode->extsize - at < ALIGNMENT
		    ? 0
		    : record_length(vol, raw, inode->extsize - at);
		if (length == 0 || length > inode->extsize - at ||
		    value_start(raw[NAME_LENGTH_AT]) + raw[PADDING_AT] > length)
			return fail(err, FSIMG_DAMAGED,
			    "the attributes of inode %" PRIu64 " are mangled from byte %" PRIu64,
			    inode->inumber, at);
		memcpy(name, raw + NAME_AT, raw[NAME_LENGTH_AT]);

		uint64_t start = value_start(raw[NAME_LENGTH_AT]);
		struct fsimg_attribute attribute = {
		    raw[NAMESPACE_AT], name, raw + start, length - start - raw[PADDING_AT]};

		if (!visit(context, &attribute, err))
			return false;
	}
	return true;
}

bool
attributes_visit(struct volume *vol, const struct inode *inode, fsimg_attribute_visitor *visit,
    void *context, struct fsimg_error *err)
{
	if (inode->extsize == 0 || (!vol->has_attributes && vol->read_attributes == NULL))
		return true;
	if (vol->read_attributes != NULL &&
	    inode->extb[0] == 0) /* else a repair has staged an area */
		return vol->read_attributes(vol, inode, visit, context, err);
	if (inode->extsize > ATTRIBUTE_BLOCKS * vol->block_bytes)
		return fail(err, FSIMG_DAMAGED,
		    "inode %" PRIu64 " claims %" PRIu64 " bytes of attributes", inode->inumber,
		    inode->extsize);

	uint8_t *area = allocate(inode->extsize, 1, err);
	bool ok = area != NULL && read_area(vol, inode, area, err) &&
	    visit_area(vol, inode, area, visit, context, err);

	free(area);
	return ok;
}
