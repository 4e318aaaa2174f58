/* Recording findings, and naming the files that they concern. */
#include "check/passes.h"
#include "ufs/content.h"

#include <stdarg.h>
#include <stdio.h>

/* Of a longer path, only the end is given. */
#define PATH_BYTES 4096
#define PATH_NAMES 128

#define MESSAGE_BYTES 1024

/* There is room for so many findings, and for one more with each of the smallest inodes. */
#define FREE_FINDINGS 65536
#define BYTES_PER_FINDING 128

void
check_report(struct check *check, struct finding finding, const char *format, ...)
{
	char text[MESSAGE_BYTES];
	va_list args;
	uint64_t most = FREE_FINDINGS + volume_real_bytes(check->vol) / BYTES_PER_FINDING;

	if (check->findings.count >= most) {
		if (check->failure.code == FSIMG_OK)
			error_set(&check->failure, FSIMG_DAMAGED,
			    "there are more than %" PRIu64 " problems", most);
		return;
	}
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	finding.message = copy_text(text, strlen(text), &check->failure);
	if (finding.message != NULL && !vector_push(&check->findings, finding, &check->failure))
		free(finding.message);
}

void
check_report_loss(struct check *check, const struct finding *cause, const struct fsimg_loss *loss)
{
	struct fsimg_error *err = &check->failure;
	struct finding finding = {cause->problem, .ino = loss->ino, .lost = true,
	    .offset = loss->offset, .length = loss->length,
	    .action = cause->action != NULL ? cause->action : cause->problem->kind.remedy};

	if (!vector_push(&check->losses, finding, err))
		return;

	struct finding *kept = &check->losses.items[check->losses.count - 1];

	kept->message = copy_text(loss->reason, strlen(loss->reason), err);
	if (loss->path != NULL)
		kept->path = copy_text(loss->path, strlen(loss->path), err);
	else
		finding_locate(check, kept, err);
}

void
findings_truncate(finding_list *findings, size_t count)
{
	while (findings->count > count) {
		struct finding *finding = &findings->items[--findings->count];

		free(finding->message);
		free(finding->path);
		free(finding->other_path);
	}
}

struct block_words
name_blocks(int64_t lbn, uint64_t count)
{
	struct block_words words;

	if (lbn_is_attribute(lbn))
		snprintf(words.text, sizeof(words.text), "attribute block %" PRId64, -1 - lbn);
	else if (count == 1)
		snprintf(words.text, sizeof(words.text), "%sblock %" PRId64,
		    lbn < 0 ? "indirect " : "", lbn);
	else
		snprintf(words.text, sizeof(words.text), "blocks %" PRId64 "-%" PRIu64, lbn,
		    (uint64_t)lbn + count - 1);
	return words;
}

struct finding
block_finding(const struct volume *vol, const struct inode *inode, enum shared_problem problem,
    int64_t lbn, uint64_t count)
{
	struct finding finding = {
	    SHARED(problem), .ino = inode->inumber, .where = (uint64_t)lbn, .value = count};

	if (lbn_is_attribute(lbn) || block_is_past_end(vol, inode, lbn))
		return finding;
	for (unsigned height = lbn_height(vol, lbn); height > 0; height--)
		count *= vol->pointers_per_block;
	finding.lost = true;
	finding.offset = lbn_first(vol, lbn) * vol->block_bytes;
	finding.length = min_u64(count * vol->block_bytes, inode->size - finding.offset);
	return finding;
}

bool
entry_read(struct volume *vol, uint64_t directory_ino, uint64_t offset,
    uint8_t chunk[MAX_CHUNK_BYTES], struct dir_entry *entry, struct fsimg_error *err)
{
	uint64_t at = offset % vol->dir_chunk_bytes;
	struct inode directory;

	if (!inode_read(vol, directory_ino, &directory, err))
		return false;

	/* The checker may have read it in spite of its own type and size. */
	directory.mode = inode_mode(FSIMG_DIRECTORY, 0);
	directory.size = offset - at + vol->dir_chunk_bytes;
	if (!content_read(vol, &directory, chunk, vol->dir_chunk_bytes, offset - at, NULL, err))
		return false;

	const char *fault = dir_entry_decode(vol, chunk, at, entry);

	return fault == NULL || fail(err, FSIMG_DAMAGED, "%s", fault);
}

/* A path is built from its end. */
struct path {
	char *start;
	char text[PATH_BYTES];
};

static const char cut_mark[] = "...";

static bool
prepend_name(struct volume *vol, struct path *path, uint64_t directory_ino, uint64_t offset)
{
	uint8_t chunk[MAX_CHUNK_BYTES];
	struct dir_entry entry;
	struct fsimg_error ignored;

	if (!entry_read(vol, directory_ino, offset, chunk, &entry, &ignored) ||
	    (size_t)(path->start - path->text) < entry.name_length + sizeof(cut_mark))
		return false;
	path->start -= entry.name_length;
	memcpy(path->start, entry.name, entry.name_length);
	*--path->start = '/';
	return true;
}

/* Prepends the names from `ino` upwards, and returns whether they reach the root. */
static bool
climb(struct check *check, struct path *path, uint64_t ino)
{
	uint64_t slow = ino;

	for (size_t steps = 0; ino != FSIMG_ROOT_INO; steps++) {
		const struct check_node *node = check_node(check, ino);

		if (node == NULL || node->parent == 0 || steps == PATH_NAMES ||
		    (steps > 0 && ino == slow) ||
		    !prepend_name(check->vol, path, node->parent, node->name_offset))
			return false;
		ino = node->parent;

		/* A second climber at half the speed is met only in a cycle. */
		if (steps % 2 == 1)
			slow = check_node(check, slow)->parent;
	}
	return true;
}

/* The path of an inode, or of one entry in it. One that is cut off from the root starts "...". */
static bool
locate(struct check *check, uint64_t ino, const uint64_t *entry_offset, char **text,
    struct fsimg_error *err)
{
	struct path path;

	path.start = &path.text[PATH_BYTES - 1];
	*path.start = '\0';
	if (entry_offset != NULL && !prepend_name(check->vol, &path, ino, *entry_offset))
		return true;
	if (!climb(check, &path, ino)) {
		if (*path.start == '\0')
			return true;
		path.start -= strlen(cut_mark);
		memcpy(path.start, cut_mark, sizeof(cut_mark) - 1);
	} else if (*path.start == '\0') {
		*--path.start = '/';
	}
	*text = copy_text(path.start, strlen(path.start), err);
	return *text != NULL;
}

bool
check_path(struct check *check, uint64_t ino, char **path, struct fsimg_error *err)
{
	return locate(check, ino, NULL, path, err);
}

bool
finding_locate(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	if (finding->is_entry)
		return locate(check, finding->other_ino, &finding->where, &finding->path, err);
	return locate(check, finding->ino, NULL, &finding->path, err) &&
	    locate(check, finding->other_ino, NULL, &finding->other_path, err);
}

void
finding_deliver(const struct finding *finding, const struct fsimg_check_options *options)
{
	struct fsimg_problem problem = {
	    .kind = &finding->problem->kind,
	    .message = finding->message,
	    .ino = finding->ino,
	    .other_ino = finding->is_entry ? 0 : finding->other_ino,
	    .path = finding->path,
	    .other_path = finding->other_path,
	    .lost = finding->lost,
	    .offset = finding->offset,
	    .length = finding->length,
	    .action = finding->action,
	    .has_region = finding->is_region,
	    .region = finding->is_region ? finding->where : 0,
	};

	if (options->found != NULL)
		options->found(options->context, &problem);
}
