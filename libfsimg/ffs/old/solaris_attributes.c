/*
 * Solaris keeps a file's ACLs in a shadow inode, and its attributes as the files of a hidden
 * directory. Both are served as the attributes that UFS2 would have.
 */
#include "base/sort.h"
#include "check/check.h"
#include "ffs/inodes.h"
#include "ffs/old/solaris.h"
#include "ufs/acl.h"
#include "ufs/content.h"
#include "ufs/directory.h"

#define MOST_ATTRIBUTE_BYTES (16 * MIB) /* of one file */
#define MOST_SHADOW_BYTES (32 * KIB)
#define POSIX_RULES 32
#define NO_ID UINT32_MAX

/* A shadow is a run of records: a type, the length of the whole, and then rules. */
enum { RECORD_LENGTH_AT = 4, RECORD_RULES_AT = 8 };
enum { RECORD_ACCESS = 1, RECORD_DEFAULT = 2 };
enum { RULE_PERMISSIONS_AT = 4, RULE_ID_AT = 8, RULE_BYTES = 12 };

struct reading {
	struct volume *vol;
	fsimg_attribute_visitor *visit;
	void *context;
	uint64_t room_bytes;
};

/* Reads the inode whose number is at that byte of the owner's. Its `inumber` is 0 for none. */
static bool
read_companion(struct volume *vol, const struct inode *owner, size_t number_at,
    struct inode *companion, struct fsimg_error *err)
{
	bool is_shadow = number_at == SHADOW_INO_AT;
	uint8_t raw[MAX_INODE_BYTES];

	if (!ffs_slot_read(ffs_of(vol), owner->inumber, raw, companion, err))
		return false;

	uint64_t ino = get32(raw + number_at, vol->order);

	companion->inumber = 0;
	if (ino == 0)
		return true;
	if (ino < vol->inode_limit && !ffs_slot_read(ffs_of(vol), ino, raw, companion, err))
		return false;
	return (ino < vol->inode_limit &&
		   get16(raw, vol->order) >> 12 == (is_shadow ? TYPE_SHADOW : TYPE_ATTRIBUTES)) ||
	    fail(err, FSIMG_DAMAGED, "inode %" PRIu64 " should hold its %s, and does not", ino,
		is_shadow ? "ACL" : "attributes");
}

/* The caller frees it. */
static uint8_t *
read_whole(
    struct volume *vol, const struct inode *inode, uint64_t most_bytes, struct fsimg_error *err)
{
	if (inode_type(inode) != FSIMG_REGULAR ||
	    inode->size > min_u64(most_bytes, volume_real_bytes(vol))) {
		error_set(err, FSIMG_DAMAGED,
		    "inode %" PRIu64 " is too large to serve as an attribute, or is no file",
		    inode->inumber);
		return NULL;
	}

	uint8_t *bytes = allocate(inode->size + 1, 1, err);

	if (bytes != NULL && content_read(vol, inode, bytes, inode->size, 0, NULL, err))
		return bytes;
	free(bytes);
	return NULL;
}

/* The tags are those of POSIX.1e, in either half of a word, and with a mark on default ones. */
static struct acl_rule
parse_rule(const uint8_t *raw, enum byte_order order)
{
	uint32_t tag = (get16(raw, order) != 0 ? get16(raw, order) : get16(raw + 2, order)) & 0xff;

	return (struct acl_rule){.tag = tag,
	    .id = tag == TAG_USER || tag == TAG_GROUP ? get32(raw + RULE_ID_AT, order) : NO_ID,
	    .permissions = get16(raw + RULE_PERMISSIONS_AT, order) & 7U};
}

static int
by_tag_and_id(const void *left, const void *right)
{
	const struct acl_rule *a = left, *b = right;

	return a->tag != b->tag ? compare_u64(a->tag, b->tag) : compare_u64(a->id, b->id);
}

static bool
serve_acl(const struct reading *reading, enum acl_kind kind, const uint8_t *rules, size_t count,
    struct fsimg_error *err)
{
	struct acl acl = {.kind = kind, .count = count};
	uint8_t value[ACL_MOST_BYTES];

	if (count > POSIX_RULES)
		return fail(err, FSIMG_DAMAGED, "its ACL has %zu rules, and only %d can be read",
		    count, POSIX_RULES);
	for (size_t i = 0; i < count; i++)
		acl.rules[i] = parse_rule(rules + i * RULE_BYTES, reading->vol->order);
	qsort(acl.rules, count, sizeof(*acl.rules), by_tag_and_id);

	struct fsimg_attribute attribute = acl_format(reading->vol, &acl, value);

	return count == 0 || reading->visit(reading->context, &attribute, err);
}

static bool
serve_records(const struct reading *reading, const struct inode *shadow, const uint8_t *bytes,
    struct fsimg_error *err)
{
	enum byte_order order = reading->vol->order;

	for (uint64_t at = 0, length; at < shadow->size; at += round_up(length, 4)) {
		length = shadow->size - at < RECORD_RULES_AT
		    ? 0
		    : get32(bytes + at + RECORD_LENGTH_AT, order);
		if (length < RECORD_RULES_AT || length > shadow->size - at)
			return fail(err, FSIMG_DAMAGED,
			    "its ACL in inode %" PRIu64 " is mangled from byte %" PRIu64,
			    shadow->inumber, at);

		uint32_t type = get32(bytes + at, order);

		if ((type == RECORD_ACCESS || type == RECORD_DEFAULT) &&
		    !serve_acl(reading, type == RECORD_ACCESS ? ACL_ACCESS : ACL_DEFAULT,
			bytes + at + RECORD_RULES_AT, (length - RECORD_RULES_AT) / RULE_BYTES, err))
			return false;
	}
	return true;
}

static bool
serve_shadow(const struct reading *reading, const struct inode *shadow, struct fsimg_error *err)
{
	uint8_t *bytes = read_whole(reading->vol, shadow, MOST_SHADOW_BYTES, err);
	bool ok = bytes != NULL && serve_records(reading, shadow, bytes, err);

	free(bytes);
	return ok;
}

static bool
serve_file(void *context, const struct fsimg_dirent *entry, struct fsimg_error *err)
{
	struct reading *reading = context;
	struct inode file;
	uint8_t *value;

	if (!inode_read_linked(reading->vol, entry->ino, &file, err) ||
	    (value = read_whole(reading->vol, &file, reading->room_bytes, err)) == NULL)
		return false;
	reading->room_bytes -= file.size;

	bool ok = reading->visit(reading->context,
	    &(struct fsimg_attribute){FSIMG_USER, entry->name, value, file.size}, err);

	free(value);
	return ok;
}

/* A shadow is shared by files with the same ACL, but a directory names its one owner. */
static bool
serve_directory(struct reading *reading, const struct inode *owner, const struct inode *directory,
    struct fsimg_error *err)
{
	uint64_t parent = 0;

	if (!dir_lookup(reading->vol, directory, "..", 2, &parent, err) &&
	    err->code != FSIMG_NOT_FOUND)
		return false;
	if (parent != owner->inumber)
		return fail(err, FSIMG_DAMAGED,
		    "the attributes in inode %" PRIu64 " are not its own", directory->inumber);
	return dir_visit(reading->vol, directory, serve_file, reading, NULL, err);
}

bool
solaris_read_attributes(struct volume *vol, const struct inode *inode,
    fsimg_attribute_visitor *visit, void *context, struct fsimg_error *err)
{
	struct reading reading = {vol, visit, context, MOST_ATTRIBUTE_BYTES};
	struct inode other;

	return read_companion(vol, inode, SHADOW_INO_AT, &other, err) &&
	    (other.inumber == 0 || serve_shadow(&reading, &other, err)) &&
	    read_companion(vol, inode, ATTRIBUTES_INO_AT, &other, err) &&
	    (other.inumber == 0 || serve_directory(&reading, inode, &other, err));
}

/* A number that leads nowhere is reported when the attributes are read. */
static bool
exempt(struct check *check, const struct inode *owner, size_t number_at, struct fsimg_error *err)
{
	struct inode companion;

	if (!read_companion(check->vol, owner, number_at, &companion, err))
		return fsimg_is_loss(err);
	return companion.inumber == 0 || check_exempt(check, companion.inumber, err);
}

bool
solaris_exempt_companions(struct check *check, const struct inode *inode, struct fsimg_error *err)
{
	return ffs_of(check->vol)->dialect != DIALECT_SOLARIS || inode->extsize == 0 ||
	    (exempt(check, inode, SHADOW_INO_AT, err) &&
		exempt(check, inode, ATTRIBUTES_INO_AT, err));
}
