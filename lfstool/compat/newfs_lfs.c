/* NetBSD's newfs_lfs, and the mkfs.lfs that Linux's mkfs(8) calls. */
#include "base/arith.h"
#include "base/memory.h"
#include "cli/epoch.h"
#include "cli/image.h"
#include "cli/interrupt.h"
#include "cli/xalloc.h"
#include "common/values.h"
#include "compat/compat.h"
#include "compat/disk_speed.h"
#include "os/disk.h"
#include "os/file.h"
#include "output/advice.h"
#include "output/escape.h"
#include "output/format.h"
#include "output/message.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <fsimg/build.h>
#include <fsimg/image.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SECTOR_BYTES = 512, MKFS_BLOCK_BYTES = 1024, MAX_PERCENT = 99, CHUNK_BYTES = 65536 };

/* With -A, a segment takes as long to write as so many seeks. */
enum { SEEKS_PER_SEGMENT = 4, LEAST_TIMED_BLOCKS = 16, LEAST_TIMED_SEGMENTS = 81 };
#define MOST_TIMED_BYTES (16 * MIB)
#define USUAL_BLOCK_BYTES (8 * KIB)

/* clang-format off */
static const struct option_spec
    size_option = {"size", 's', OPTION_TEXT, "SIZE", "in sectors, or bytes with b, k, m, g or t", NULL},
    segment_option = {"segment-size", 'B', OPTION_SIZE, "SIZE", "of a segment", NULL},
    block_option = {"block-size", 'b', OPTION_SIZE, "SIZE", "of a block", NULL},
    fragment_option = {"fragment-size", 'f', OPTION_SIZE, "SIZE", "of a fragment", NULL},
    minfree_option = {"minfree", 'm', OPTION_NUMBER, "PERCENT", "room that only root may use", NULL},
    width_option = {"width", 'w', OPTION_CHOICE, "32|64", "LFS32 or LFS64", CHOICES("32", "64")},
    force_option = {"force", 'F', OPTION_FLAG, NULL, "overwrite what the image holds", NULL},
    rehearse_option = {"dry-run", 'N', OPTION_FLAG, NULL, "show the geometry, and write nothing", NULL},
    version_option = {"layout", 'v', OPTION_CHOICE, "2", "no effect: the only version it writes", CHOICES("2")},
    unit_option = {"sector-size", 'S', OPTION_SIZE, "SIZE", "of a sector (default: 512)", NULL},
    timed_option = {"time-disk", 'A', OPTION_FLAG, NULL, "size the segments by timing the disk", NULL},
    inodes_option = {"inode-block-size", 'i', OPTION_SIZE, "SIZE", "of a block of inodes", NULL},
    interleave_option = {"interleave", 'I', OPTION_NUMBER, "N", "only recorded", NULL},
    free_option = {"free-segments", 'M', OPTION_NUMBER, "N", "segments that files cannot fill", NULL},
    reserve_option = {"reserved-segments", 'R', OPTION_NUMBER, "N", "of those, for the cleaner alone", NULL},
    start_option = {"first-segment", 'O', OPTION_NUMBER, "SECTOR", "where it starts (default: 0)", NULL},
    ident_option = {"ident", 'r', OPTION_NUMBER, "N", "the volume's roll-forward id", NULL},
    create_option = {"create", 'D', OPTION_FLAG, NULL, "no effect: a missing file is made", NULL},
    log_option = {"log-structured", 'L', OPTION_FLAG, NULL, "no effect", NULL};
/* clang-format on */

static const struct option_spec *const options[] = {&size_option, &segment_option, &block_option,
    &fragment_option, &minfree_option, &width_option, &force_option, &rehearse_option,
    &version_option, &unit_option, &create_option, &log_option, &timed_option, &inodes_option,
    &interleave_option, &free_option, &reserve_option, &start_option, &ident_option, NULL};

/* A bare number counts in units, and one that ends in s counts sectors. */
static bool
parse_extent(const char *text, uint64_t unit_bytes, uint64_t sector_bytes, uint64_t *bytes)
{
	size_t digits = strspn(text, "0123456789");
	bool in_sectors = tolower((unsigned char)text[digits]) == 's' && text[digits + 1] == '\0';

	if (text[digits] != '\0' && !in_sectors)
		return parse_size(text, bytes) && *bytes > 0;

	char *number = xcheck(strndup(text, digits));
	bool ok = parse_number(number, bytes) && *bytes > 0 &&
	    !__builtin_mul_overflow(*bytes, in_sectors ? sector_bytes : unit_bytes, bytes);

	free(number);
	return ok;
}

static enum status
parse_options(const struct invocation *inv, struct fsimg_build_options *build)
{
	bool in_blocks = inv->arg_count > 1;
	uint64_t sector_bytes = option_number(inv, &unit_option, SECTOR_BYTES);
	const char *size = in_blocks ? inv->args[1] : option_text(inv, &size_option);

	*build = (struct fsimg_build_options){.size = sizeof(*build),
	    .block_bytes = option_number(inv, &block_option, 0),
	    .fragment_bytes = option_number(inv, &fragment_option, 0),
	    .segment_bytes = option_number(inv, &segment_option, 0),
	    .has_minfree = given(inv, &minfree_option),
	    .minfree_percent = (uint32_t)option_number(inv, &minfree_option, 0),
	    .sector_bytes = option_number(inv, &unit_option, 0),
	    .inode_block_bytes = option_number(inv, &inodes_option, 0),
	    .first_segment_offset = mul_capped(option_number(inv, &start_option, 0), sector_bytes),
	    .free_segments = (uint32_t)option_number(inv, &free_option, 0),
	    .reserved_segments = (uint32_t)option_number(inv, &reserve_option, 0),
	    .interleave = (uint32_t)option_number(inv, &interleave_option, 0),
	    .ident = (uint32_t)option_number(inv, &ident_option, 0),
	    .replace = given(inv, &force_option),
	    .sync = !given(inv, &rehearse_option)};
	if ((option_number(inv, &free_option, 0) | option_number(inv, &reserve_option, 0) |
		option_number(inv, &interleave_option, 0) | option_number(inv, &ident_option, 0)) >
	    UINT32_MAX)
		return usage_error(inv->command, "-I, -M, -R and -r take numbers of 32 bits");
	if (sector_bytes == 0)
		return usage_error(inv->command, "-S cannot be 0");
	if (given(inv, &timed_option) && given(inv, &segment_option))
		return usage_error(inv->command, "give -A or -B, not both");
	if (in_blocks && given(inv, &size_option))
		return usage_error(inv->command, "give -s or a count of blocks, not both");
	if (size != NULL &&
	    !parse_extent(size, in_blocks ? MKFS_BLOCK_BYTES : sector_bytes, sector_bytes,
		&build->size_bytes))
		return usage_error(inv->command, "'%s' is not a size, such as 131072 or 64m", size);
	if (option_number(inv, &minfree_option, 0) > MAX_PERCENT)
		return usage_error(inv->command, "-m takes a percentage below 100");
	return epoch_of(inv, &build->has_time, &build->time);
}

static bool
is_blank(int fd, const struct stat *st)
{
	char chunk[CHUNK_BYTES];

	for (off_t at = 0; at < st->st_size;) {
		for (off_t end = host_find_data(fd, st, &at); at < end;) {
			ssize_t length = pread(fd, chunk, sizeof(chunk), at);

			if (length <= 0 || !all_zero(chunk, (size_t)length))
				return false;
			at += length;
		}
	}
	return true;
}

/* What is there gives the default size. A file of zeros has nothing to lose, so it needs no -F. */
static enum status
look_at_target(const struct invocation *inv, struct fsimg_build_options *build)
{
	int fd = open(inv->args[0], O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat st;

	if (fd < 0 && errno != ENOENT) {
		say("%s: cannot open: %s", inv->args[0], strerror(errno));
		return STATUS_FAILED;
	}
	if (fd >= 0 && fstat(fd, &st) == 0 &&
	    (S_ISREG(st.st_mode) || host_is_disk(inv->args[0], &st))) {
		off_t end = host_size(fd);

		if (build->size_bytes == 0 && end > 0)
			build->size_bytes = (uint64_t)end;
		build->replace = build->replace || (S_ISREG(st.st_mode) && is_blank(fd, &st));
	}
	if (fd >= 0)
		close(fd);
	if (build->size_bytes == 0)
		return usage_error(inv->command, "%s has no size; give one with -s", inv->args[0]);
	return STATUS_OK;
}

/* A disk that never seeks, or a small one, would else get segments that no volume can have. */
static enum status
time_segments(const char *path, struct fsimg_build_options *build)
{
	uint64_t block = build->block_bytes != 0
	    ? build->block_bytes
	    : max_u64(USUAL_BLOCK_BYTES, build->fragment_bytes);
	uint64_t most = min_u64(MOST_TIMED_BYTES,
	    build->size_bytes / (LEAST_TIMED_SEGMENTS + 4 * (uint64_t)build->free_segments));
	struct disk_speed speed;

	if (!measure_disk(path, &speed)) {
		say("%s: -A cannot time it: %s", path,
		    errno == ENOSPC ? "it has less than 1 MiB to read" : strerror(errno));
		return STATUS_FAILED;
	}
	printf("%s a second, and %" PRIu64 " seeks\n", format_size(speed.bytes_per_second).text,
	    speed.seeks_per_second);

	uint64_t bytes = SEEKS_PER_SEGMENT * speed.bytes_per_second / speed.seeks_per_second;

	if (most >= LEAST_TIMED_BLOCKS * block)
		build->segment_bytes =
		    min_u64(max_u64(bytes, LEAST_TIMED_BLOCKS * block), most / block * block);
	return STATUS_OK;
}

static void
print_superblocks(const struct fsimg_build_summary *made)
{
	enum { LINE_COLUMNS = 66 }; /* before a number of any length */
	int column = 0;

	puts("super-block backups (for fsck -b #) at:");
	for (size_t i = 0;
	     i < COUNT_OF(made->superblock_offsets) && made->superblock_offsets[i] != 0; i++) {
		if (column > LINE_COLUMNS) {
			puts(",");
			column = 0;
		} else if (i > 0) {
			column += printf(", ");
		}
		column += printf("%" PRIu64, made->superblock_offsets[i] / SECTOR_BYTES);
	}
	puts(".");
}

static void
print_summary(const char *path, enum fsimg_format format, const struct fsimg_build_summary *made)
{
	print_name(path);
	printf(": %s, %s in %" PRIu64 " segments of %s, with blocks of %s and fragments of %s\n",
	    fsimg_format_name(format), format_size(made->volume_bytes).text, made->region_count,
	    format_size(made->region_bytes).text, format_size(made->block_bytes).text,
	    format_size(made->fragment_bytes).text);
	print_superblocks(made);
}

static enum status
make_volume(const char *name, const char *path, const struct fsimg_build_options *build)
{
	struct fsimg_error err;
	struct fsimg_builder *builder = fsimg_build_open(path, build, &err);
	const struct fsimg_build_summary *made =
	    builder == NULL ? NULL : fsimg_build_finish(builder, &err);
	enum status status = made != NULL ? STATUS_OK : status_of(&err);

	if (made != NULL)
		print_summary(name, build->format, made);
	else
		say("%s: %s%s", name, error_text(&err).text,
		    err.code == FSIMG_EXISTS ? "; -F overwrites it" : "");
	fsimg_build_close(builder);
	return status;
}

/* An empty volume is nearly all holes, so the cheapest true answer is to make one elsewhere. */
static enum status
rehearse(const char *name, struct fsimg_build_options *build)
{
	const char *folder = getenv("TMPDIR");
	char *path =
	    xformat("%s/lfstool-XXXXXX", folder != NULL && *folder != '\0' ? folder : "/tmp");
	int fd = mkstemp(path);
	enum status status = STATUS_FAILED;

	if (fd < 0) {
		say("cannot create %s: %s", path, strerror(errno));
	} else {
		close(fd);
		build->replace = true;
		status = make_volume(name, path, build);
		unlink(path);
	}
	free(path);
	return status;
}

static bool
read_part(void *whole, void *buffer, size_t length, uint64_t offset, struct fsimg_error *err)
{
	errno = EIO;
	return pread(*(int *)whole, buffer, length, (off_t)offset) == (ssize_t)length ||
	    fail(err, FSIMG_IO, "cannot read: %s", strerror(errno));
}

static bool
write_part(void *whole, const void *data, size_t length, uint64_t offset, struct fsimg_error *err)
{
	errno = ENOSPC;
	return pwrite(*(int *)whole, data, length, (off_t)offset) == (ssize_t)length ||
	    fail(err, FSIMG_IO, "cannot write: %s", strerror(errno));
}

static bool
flush_part(void *whole, struct fsimg_error *err)
{
	return host_flush(*(int *)whole, err);
}

/* The start of the file is written as a disk would be. */
static enum status
make_within(int fd, const char *path, struct fsimg_build_options build)
{
	struct fsimg_io io = {
	    sizeof(io), &fd, build.size_bytes, read_part, write_part, flush_part, NULL};
	struct fsimg_error err;

	if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
		say("%s: another process is using it", path);
		return STATUS_FAILED;
	}
	build.image = xcheck(fsimg_image_from_io(&io, &err));

	enum status status = make_volume(path, path, &build);

	fsimg_image_close(build.image);
	return status;
}

/* A file that is larger than the volume keeps all that lies behind it. */
static enum status
make_in_place_of(const char *path, const struct fsimg_build_options *build)
{
	struct stat st;

	if (!build->replace || stat(path, &st) != 0 || !S_ISREG(st.st_mode) ||
	    (uint64_t)st.st_size <= build->size_bytes)
		return make_volume(path, path, build);

	/* Until it is finished this changes nothing, but it refuses a file that is in use. */
	struct fsimg_error err;
	struct fsimg_build_options quiet = *build;

	quiet.listener.note = NULL;

	struct fsimg_builder *trial = fsimg_build_open(path, &quiet, &err);

	if (trial == NULL) {
		say("%s: %s", path, error_text(&err).text);
		return status_of(&err);
	}
	fsimg_build_close(trial);

	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0) {
		say("%s: cannot open: %s", path, strerror(errno));
		return STATUS_FAILED;
	}

	enum status status = make_within(fd, path, *build);

	close(fd);
	return status;
}

static enum status
run(const struct invocation *inv)
{
	char *path = inv->args[0];
	struct fsimg_build_options build;
	enum status status = parse_options(inv, &build);

	if (status == STATUS_OK)
		status = look_at_target(inv, &build);
	if (status == STATUS_OK && given(inv, &timed_option))
		status = time_segments(path, &build);
	if (status != STATUS_OK)
		return status;

	bool is_large = build.size_bytes / SECTOR_BYTES > INT32_MAX;

	build.format = option_number(inv, &width_option, is_large) ? FSIMG_LFS64 : FSIMG_LFS32;
	build.listener = (struct fsimg_listener){.context = path, .note = say_note};
	interrupts_defer();
	return given(inv, &rehearse_option) ? rehearse(path, &build)
					    : make_in_place_of(path, &build);
}

const struct command newfs_lfs_tool = {
    .name = "newfs_lfs",
    .usage = "IMAGE",
    .summary = "make an empty LFS volume",
    .example = "newfs_lfs -s 64m disk.img",
    .options = options,
    .min_args = 1,
    .max_args = 1,
    .run = run,
};

const struct command mkfs_lfs_tool = {
    .name = "mkfs.lfs",
    .usage = "IMAGE [BLOCKS]",
    .summary = "make an empty LFS volume",
    .details = "BLOCKS is its size in units of 1 KiB.",
    .example = "mkfs.lfs disk.img 65536",
    .options = options,
    .min_args = 1,
    .max_args = 2,
    .run = run,
};
