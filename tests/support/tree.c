#include "support/tree.h"

#include "api/handles.h"
#include "output/stat.h"
#include "support/suite.h"

#include <nettle/sha2.h>
#include <stdio.h>

static void
print_escaped(FILE *to, const char *text)
{
	for (; *text != '\0'; text++) {
		if (*text > ' ' && *text <= '~' && *text != '\\' && *text != '#')
			fputc(*text, to);
		else
			fprintf(to, "\\%03o", (unsigned char)*text);
	}
}

static void
print_digest(FILE *to, const char *key, struct sha256_ctx *hash)
{
	uint8_t digest[SHA256_DIGEST_SIZE];

	sha256_digest(hash, sizeof(digest), digest);
	fprintf(to, " %s=", key);
	for (size_t i = 0; i < sizeof(digest); i++)
		fprintf(to, "%02x", digest[i]);
}

/* The digest shows whether suspect bytes are right. */
static void
allow_only_doubts(void *unused, const struct fsimg_loss *loss)
{
	(void)unused;
	ck_assert_msg(loss->suspect, "%s", loss->reason);
}

static void
print_content(FILE *to, const struct fsimg_file *file)
{
	uint64_t size = fsimg_stat(file)->size_bytes;
	uint8_t buffer[64 * KIB];
	struct sha256_ctx hash;

	sha256_init(&hash);
	for (uint64_t done = 0; done < size; done += sizeof(buffer)) {
		size_t length = min_u64(sizeof(buffer), size - done);

		ok(fsimg_read(file, buffer, length, done,
		    &(struct fsimg_losses){NULL, allow_only_doubts}, &error));
		sha256_update(&hash, length, buffer);
	}
	fprintf(to, " size=%" PRIu64, size);
	print_digest(to, "sha256digest", &hash);
}

static bool
digest_attribute(void *hash, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	(void)err;
	sha256_update(hash, 1, &(uint8_t){attribute->space});
	sha256_update(hash, strlen(attribute->name) + 1, (const uint8_t *)attribute->name);
	sha256_update(hash, attribute->value_bytes, attribute->value);
	return true;
}

static void
print_rarer_keys(FILE *to, const struct fsimg_file *file)
{
	const struct fsimg_stat *stat = fsimg_stat(file);
	struct sha256_ctx hash;
	char *target;

	if (stat->type == FSIMG_SYMLINK) {
		ok((target = fsimg_readlink(file, &error)) != NULL);
		fputs(" link=", to);
		print_escaped(to, target);
		free(target);
	}
	if (type_is_device(stat->type))
		fprintf(to, " device=netbsd,%u,%u", stat->major, stat->minor);
	if (stat->flags != 0)
		fprintf(to, " flags=%s", format_flags(stat->flags).text);
	if (stat->attribute_bytes != 0) {
		sha256_init(&hash);
		ok(fsimg_attributes(file, digest_attribute, &hash, &error));
		print_digest(to, "attributes", &hash);
	}
}

static bool
print_line(void *to, struct fsimg_walk_entry *entry, struct fsimg_error *err)
{
	const struct fsimg_stat *stat = fsimg_stat(entry->file);

	(void)err;
	print_escaped(to, entry->path);
	fprintf(to, " type=%s mode=%#o uid=%u gid=%u nlink=%u time=%" PRId64 ".%09" PRId64,
	    type_name(stat->type), stat->permissions, stat->uid, stat->gid, stat->nlink,
	    stat->mtime.sec, stat->mtime.nsec);
	if (stat->type == FSIMG_REGULAR)
		print_content(to, entry->file);
	print_rarer_keys(to, entry->file);
	fputc('\n', to);
	return true;
}

char *
tree_of_volume(struct fsimg_volume *volume)
{
	struct fsimg_file *root = fsimg_file_open(volume, "/", false, &error);
	char *text;
	size_t length;
	FILE *to = open_memstream(&text, &length);

	ok(root != NULL && to != NULL);
	fputs("#mtree\n", to);
	ok(fsimg_walk(root, ".", print_line, to, NULL, &error));
	fsimg_file_close(root);
	ok(fclose(to) == 0);
	return text;
}

char *
tree_of_device(struct device *image)
{
	struct fsimg_volume *volume = handle_open(image, NULL, &error);

	ok(volume != NULL);

	char *text = tree_of_volume(volume);

	fsimg_close(volume);
	return text;
}

char *
tree_of_fixture(const char *name)
{
	FILE *from = fopen(fixture_path(name), "r");
	char *text = NULL;
	size_t capacity = 0;

	ck_assert_msg(
	    from != NULL && getdelim(&text, &capacity, '\0', from) > 0, "cannot read %s", name);
	fclose(from);
	return text;
}

char *
tree_without(char *tree, const char *key)
{
	size_t length = strlen(key);
	char *to = tree;

	for (const char *from = tree; *from != '\0';) {
		if (*from == ' ' && strncmp(from + 1, key, length) == 0 && from[1 + length] == '=')
			from += 1 + strcspn(from + 1, " \n");
		else
			*to++ = *from++;
	}
	*to = '\0';
	return tree;
}

void
compare_trees(const char *expected, const char *actual, const char *file, int line)
{
	size_t start = 0;

	for (size_t at = 0; expected[at] == actual[at]; at++) {
		if (expected[at] == '\0')
			return;
		if (expected[at] == '\n')
			start = at + 1;
	}
	ck_abort_msg("%s:%d: the trees differ\n< %.*s\n> %.*s", file, line,
	    (int)min_u64(strcspn(expected + start, "\n"), 600), expected + start,
	    (int)min_u64(strcspn(actual + start, "\n"), 600), actual + start);
}
