#include "mkimage/request.h"

#include "cli/container.h"
#include "cli/epoch.h"
#include "cli/image.h"
#include "cli/xalloc.h"
#include "common/values.h"
#include "mkimage/boot_code.h"
#include "os/disk.h"
#include "output/precious.h"
#include "output/report.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* clang-format off */
static const struct option_spec
    type_option = {"type", 't', OPTION_CHOICE, "lfs|lfs64|ufs1|ufs2|ufs2ea",
	"the format (default: lfs)", CHOICES("lfs", "lfs64", "ufs1", "ufs2", "ufs2ea")},
    size_option = {"size", 's', OPTION_SIZE, "SIZE", "of the image (default: fitted)", NULL},
    free_option = {"free", 0, OPTION_TEXT, "PERCENT%|SIZE", "room to leave for new files", NULL},
    block_option = {"block-size", 'b', OPTION_SIZE, "SIZE", "of a block", NULL},
    fragment_option = {"fragment-size", 'f', OPTION_SIZE, "SIZE", "of a fragment", NULL},
    segment_option = {"segment-size", 0, OPTION_SIZE, "SIZE", "LFS: of a segment", NULL},
    endian_option = {"endian", 0, OPTION_CHOICE, "little|big",
	"the byte order (default: little)", CHOICES("little", "big", "le", "be")},
    label_option = {"label", 0, OPTION_CHOICE, "gpt|mbr|bsd",
	"make a whole disk, with this label", CHOICES("gpt", "mbr", "bsd")},
    into_option = {"partition", 0, OPTION_TEXT, "NAME", "build in this partition of a disk", NULL},
    bootstrap_option = {"bootstrap", 0, OPTION_TEXT, "FILE", "code for the boot area", NULL},
    minfree_option = {"minfree", 0, OPTION_TEXT, "PERCENT", "room that only root may use", NULL},
    inodes_option = {"free-inodes", 0, OPTION_NUMBER, "COUNT", "FFS: inodes to leave free", NULL},
    density_option = {"density", 0, OPTION_SIZE, "SIZE", "FFS: bytes for each inode", NULL},
    name_option = {"volume-name", 0, OPTION_TEXT, "NAME", "FFS: the volume's name", NULL},
    soft_option = {"soft-updates", 0, OPTION_FLAG, NULL, "FFS: turn soft updates on", NULL},
    strict_option = {"strict", 0, OPTION_FLAG, NULL, "fail at what cannot be kept", NULL},
    sync_option = {"sync", 0, OPTION_FLAG, NULL, "flush the image to the disk", NULL},
    force_option = {"force", 0, OPTION_FLAG, NULL, "replace an existing image", NULL};
/* clang-format on */

const struct option_spec *const mkimage_options[] = {&from_option, &source_option, &oci_option,
    &no_inherit_option, &type_option, &os_option, &sector_option, &size_option, &free_option,
    &block_option, &fragment_option, &segment_option, &endian_option, &label_option, &into_option,
    &bootstrap_option, &minfree_option, &inodes_option, &density_option, &name_option, &soft_option,
    &spec_option, &owner_option, &exclude_option, &time_option, &strict_option, &sync_option,
    &container_option, &follow_backing_option, &force_option, &threads_option, &rescue_map_option,
    &report_option, &json_option, NULL};

static void
remove_suffix(char *name, const char *const *suffixes)
{
	char *dot = strrchr(name, '.');

	for (; dot != NULL && dot > name && *suffixes != NULL; suffixes++) {
		if (strcasecmp(dot + 1, *suffixes) == 0)
			*dot = '\0';
	}
}

/* "some/src.tar.gz" gives "src.img", in the current directory. NULL if it suggests no name. */
static char *
image_name_for(const char *source)
{
	struct stat status;
	bool is_directory = stat(source, &status) == 0 && S_ISDIR(status.st_mode);
	char *path = is_directory && source[0] == '.' ? realpath(source, NULL) : NULL;

	if (path == NULL)
		path = xstrdup(source);
	for (size_t length = strlen(path); length > 0 && path[length - 1] == '/'; length--)
		path[length - 1] = '\0';

	char *name = strrchr(path, '/') != NULL ? strrchr(path, '/') + 1 : path;
	bool unnamed = *name == '\0' || strcmp(source, "-") == 0 ||
	    strncmp(source, "/dev/fd/", strlen("/dev/fd/")) == 0;

	if (!is_directory) {
		remove_suffix(name, CHOICES("gz", "bz2", "xz", "zst", "lz", "lz4", "lzma", "Z"));
		remove_suffix(name,
		    CHOICES("tar", "tgz", "tbz", "tbz2", "txz", "tzst", "pax", "cpio", "zip", "7z",
			"iso", "mtree", "img"));
	}
	name = unnamed ? NULL : xformat("%s.img", name);
	free(path);
	return name;
}

static enum status
spare_inputs(const struct request *request, const struct invocation *inv)
{
	struct stat image, source;

	if (strcmp(request->image, "-") == 0 || stat(request->image, &image) != 0)
		return STATUS_OK;
	for (size_t i = 0; i < request->sources.count; i++) {
		if (stat(request->sources.items[i].path, &source) == 0 &&
		    host_is_same_file(&image, &source))
			return usage_error(inv->command,
			    "%s is a source; give the new image another name", request->image);
	}
	return spare_companions(inv, request->image);
}

static enum status
parse_names(struct request *request, const struct invocation *inv)
{
	bool named = inv->arg_count > 0 && strcmp(inv->args[0], "from") != 0;
	enum status status = sources_parse(&request->sources, inv, named);

	if (status != STATUS_OK)
		return status;
	if (named)
		request->image = xstrdup(inv->args[0]);
	else if (request->sources.count > 0 && request->build.partition == NULL)
		request->image = image_name_for(request->sources.items[0].path);
	if (request->image == NULL)
		return usage_error(inv->command, "name the image to make");
	return spare_inputs(request, inv);
}

/* A bare number below 100 is a percentage: no one asks for so few bytes. */
static bool
parse_free(const char *text, struct fsimg_build_options *build)
{
	if (parse_percent(text, &build->free_percent))
		return true;
	build->free_percent = 0;
	return parse_size(text, &build->free_bytes);
}

static enum status
parse_texts(struct request *request, const struct invocation *inv)
{
	const char *room = option_text(inv, &free_option),
		   *minfree = option_text(inv, &minfree_option);

	if (room != NULL && !parse_free(room, &request->build))
		return usage_error(inv->command,
		    "--free takes a percentage below 100 or a size, such as 20%% or 64m, not '%s'",
		    room);
	request->build.tight =
	    room != NULL && request->build.free_bytes == 0 && request->build.free_percent == 0;
	if (minfree != NULL && !parse_percent(minfree, &request->build.minfree_percent))
		return usage_error(
		    inv->command, "--minfree takes a percentage below 100, not '%s'", minfree);

	return epoch_of(inv, &request->build.has_time, &request->build.time);
}

static enum status
check_options(const struct invocation *inv, bool is_lfs)
{
	const struct option_spec *const *foreign = is_lfs
	    ? OPTIONS(&density_option, &name_option, &soft_option)
	    : OPTIONS(&segment_option);
	const struct option_spec *const *positive = OPTIONS(&size_option, &block_option,
	    &fragment_option, &segment_option, &density_option, &sector_option);

	for (; *foreign != NULL; foreign++) {
		if (given(inv, *foreign))
			return usage_error(inv->command,
			    "--%s is only for %s; choose the format with -t", (*foreign)->name,
			    is_lfs ? "FFS" : "LFS");
	}
	for (; *positive != NULL; positive++) {
		if (option_number(inv, *positive, 1) == 0)
			return usage_error(inv->command, "--%s cannot be 0", (*positive)->name);
	}
	return STATUS_OK;
}

static struct fsimg_build_options
build_options(const struct invocation *inv)
{
	static const enum fsimg_format formats[] = {
	    FSIMG_LFS32, FSIMG_LFS64, FSIMG_UFS1, FSIMG_UFS2, FSIMG_UFS2EA};
	static const enum fsimg_wrapper labels[] = {FSIMG_WRAP_GPT, FSIMG_WRAP_MBR, FSIMG_WRAP_BSD};
	static const bool is_big[] = {false, true, false, true};

	return (struct fsimg_build_options){
	    .size = sizeof(struct fsimg_build_options),
	    .format = formats[option_number(inv, &type_option, 0)],
	    .big_endian = is_big[option_number(inv, &endian_option, 0)],
	    .label = given(inv, &label_option) ? labels[option_number(inv, &label_option, 0)]
					       : FSIMG_WRAP_NONE,
	    .size_bytes = option_number(inv, &size_option, 0),
	    .block_bytes = option_number(inv, &block_option, 0),
	    .fragment_bytes = option_number(inv, &fragment_option, 0),
	    .segment_bytes = option_number(inv, &segment_option, 0),
	    .has_minfree = given(inv, &minfree_option),
	    .free_inodes = option_number(inv, &inodes_option, 0),
	    .bytes_per_inode = option_number(inv, &density_option, 0),
	    .name = option_text(inv, &name_option),
	    .soft_updates = given(inv, &soft_option),
	    .os = given_os(inv),
	    .partition = option_text(inv, &into_option),
	    .sector_bytes = option_number(inv, &sector_option, 0),
	    .strict = given(inv, &strict_option),
	    .sync = given(inv, &sync_option),
	    .replace = given(inv, &force_option),
	    .threads = wanted_threads(),
	};
}

static bool
is_device(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && host_is_disk(path, &status);
}

enum status
request_parse(struct request *request, const struct invocation *inv)
{
	*request = (struct request){.build = build_options(inv)};

	enum status status = check_options(inv, fsimg_is_lfs(request->build.format));

	if (status == STATUS_OK)
		status = parse_texts(request, inv);
	if (status == STATUS_OK)
		status = parse_names(request, inv);
	if (status == STATUS_OK)
		status = container_choose(
		    inv, request->image, &request->build.container, &request->build.stream_fd);
	if (status == STATUS_OK)
		status = boot_code_read(option_text(inv, &bootstrap_option),
		    &request->build.bootstrap, &request->build.bootstrap_bytes);
	if (status == STATUS_OK && request->sources.count + request->sources.spec_count == 0 &&
	    !given(inv, &size_option) && !given(inv, &into_option) && !is_device(request->image))
		return usage_error(inv->command,
		    "name a source after 'from', or give -s SIZE for an empty volume");
	return status;
}

void
request_free(struct request *request)
{
	free((void *)request->build.bootstrap);
	free(request->image);
	sources_free(&request->sources);
}
