#include "cli/image.h"
#include "cli/xalloc.h"
#include "common/values.h"

#include "output/report.h"

#include <fsimg/dump.h>
#include <string.h>
#include <strings.h>

#define SECTOR_BYTES 512
#define BIT(section) (1U << FSIMG_DUMP_##section)

/* A word of the command line, and the sections that it asks for in each format. */
struct word {
	const char *text; /* ends in '=' if it takes a number */
	unsigned lfs, ffs;
};

struct request {
	const struct word *word;
	uint64_t number;
};

struct job {
	struct image image;
	struct request *requests;
	size_t request_count;
	struct fsimg_dump *dump;
	struct output *output;
	enum status status;
};

static const struct word default_word = {
    "", BIT(SUPER) | BIT(REGION_TABLE), BIT(SUPER) | BIT(REGION_TABLE)};

static const struct word words[] = {
    {"super", BIT(SUPER), BIT(SUPER)},
    {"segments", BIT(REGION_TABLE), 0},
    {"log", BIT(REGIONS), 0},
    {"ifile", BIT(IFILE), 0},
    {"groups", 0, BIT(REGION_TABLE) | BIT(REGIONS)},
    {"journal", 0, BIT(JOURNAL)},
    {"segment=", BIT(REGION), 0},
    {"group=", 0, BIT(REGION)},
    {"inode=", BIT(INODE), BIT(INODE)},
    {"block=", BIT(BLOCK), BIT(BLOCK)},
    {"offset=", BIT(PLACE), BIT(PLACE)},
    {"sector=", BIT(PLACE), BIT(PLACE)},
    {"all", BIT(SUPER) | BIT(REGION_TABLE) | BIT(IFILE) | BIT(REGIONS),
	BIT(SUPER) | BIT(REGION_TABLE) | BIT(REGIONS) | BIT(JOURNAL)},
};

static bool
parse_request(const char *text, struct request *request)
{
	for (size_t i = 0; i < sizeof(words) / sizeof(words[0]); i++) {
		size_t length = strlen(words[i].text);

		if (strncasecmp(text, words[i].text, length) != 0)
			continue;
		request->word = &words[i];
		if (text[length - 1] != '=')
			return text[length] == '\0';
		return parse_number(text + length, &request->number) &&
		    (strcmp(words[i].text, "sector=") != 0 ||
			!__builtin_mul_overflow(request->number, SECTOR_BYTES, &request->number));
	}
	return false;
}

static enum status
parse_requests(struct job *job, const struct invocation *inv)
{
	job->requests = xcalloc(inv->arg_count, sizeof(*job->requests));
	job->requests[0].word = &default_word;
	job->request_count = inv->arg_count > 1 ? inv->arg_count - 1 : 1;
	for (size_t i = 1; i < inv->arg_count; i++) {
		if (!parse_request(inv->args[i], &job->requests[i - 1]))
			return usage_error(inv->command,
			    "'%s' is not a section; there are super, segments, log, ifile, groups, "
			    "journal, "
			    "segment=N, group=N, inode=N, block=ADDR, offset=BYTES, sector=N and "
			    "all",
			    inv->args[i]);
	}
	return STATUS_OK;
}

static bool
is_lfs(const struct job *job)
{
	return fsimg_is_lfs(fsimg_info(job->image.volume)->format);
}

static unsigned
sections_of(const struct job *job, const struct request *request)
{
	return is_lfs(job) ? request->word->lfs : request->word->ffs;
}

static void
dump_one(struct job *job, enum fsimg_section section, uint64_t number)
{
	struct fsimg_error err;

	if (fsimg_dump_section(job->dump, section, number, &job->output->report, &err))
		return;

	enum status status = image_failure(&job->image, &err);

	if (status > job->status)
		job->status = status;
}

/* Sections with a number share a list, so that no key of the JSON comes twice. */
static void
dump_numbered(struct job *job, enum fsimg_section section, const char *list)
{
	fsimg_report_begin(&job->output->report, FSIMG_LIST, list);
	for (size_t i = 0; i < job->request_count; i++) {
		if (sections_of(job, &job->requests[i]) == 1U << section)
			dump_one(job, section, job->requests[i].number);
	}
	fsimg_report_end(&job->output->report);
}

static void
dump_sections(struct job *job, unsigned sections)
{
	static const enum fsimg_section order[] = {FSIMG_DUMP_SUPER, FSIMG_DUMP_REGION_TABLE,
	    FSIMG_DUMP_IFILE, FSIMG_DUMP_REGIONS, FSIMG_DUMP_JOURNAL};

	for (size_t i = 0; i < sizeof(order) / sizeof(order[0]); i++) {
		if ((sections & 1U << order[i]) != 0)
			dump_one(job, order[i], 0);
	}
	if ((sections & BIT(REGION)) != 0)
		dump_numbered(
		    job, FSIMG_DUMP_REGION, is_lfs(job) ? "chosen_segments" : "chosen_groups");
	if ((sections & BIT(INODE)) != 0)
		dump_numbered(job, FSIMG_DUMP_INODE, "inodes");
	if ((sections & BIT(BLOCK)) != 0)
		dump_numbered(job, FSIMG_DUMP_BLOCK, "blocks");
	if ((sections & BIT(PLACE)) != 0)
		dump_numbered(job, FSIMG_DUMP_PLACE, "places");
}

static enum status
dump_volume(struct job *job, const struct invocation *inv)
{
	const struct fsimg_dump_options options = {.size = sizeof(options),
	    .for_people = !given(inv, &json_option),
	    .losses = &job->image.losses};
	struct fsimg_error err;
	unsigned sections = 0;

	for (size_t i = 0; i < job->request_count; i++) {
		if (sections_of(job, &job->requests[i]) == 0)
			return usage_error(inv->command, "%s is %s", job->image.path,
			    is_lfs(job) ? "an LFS volume: it has segments, a log and an ifile, but "
					  "no groups or journal"
					: "an FFS volume: it has groups and a journal, but no "
					  "segments, log or ifile");
		sections |= sections_of(job, &job->requests[i]);
	}
	job->dump = fsimg_dump_open(job->image.volume, &options, &err);
	if (job->dump == NULL)
		return image_failure(&job->image, &err);
	job->output = output_open(inv, TEXT_PACKED);
	dump_sections(job, sections);
	output_close(job->output);
	fsimg_dump_close(job->dump);
	return job->status;
}

/* Why the volume cannot be opened has been said. Its superblock may still show the cause. */
static void
dump_wreck(struct image *image, const struct invocation *inv)
{
	struct output *output = output_open(inv, TEXT_PACKED);
	struct fsimg_error ignored;

	image->options.listener.note = NULL;
	(void)fsimg_dump_superblock(image->path, &image->options, &output->report, &ignored);
	output_close(output);
}

static enum status
open_and_dump(struct job *job, const struct invocation *inv)
{
	if (!given(inv, &at_option))
		job->image.options.state = FSIMG_CHECKPOINT;
	job->image.options.tolerant = true;

	enum status status = image_open(&job->image);

	if (status == STATUS_DAMAGED)
		dump_wreck(&job->image, inv);
	return status == STATUS_OK ? dump_volume(job, inv) : status;
}

static enum status
run(const struct invocation *inv)
{
	struct job job = {0};
	enum status status = parse_requests(&job, inv);

	if (status == STATUS_OK)
		status = image_prepare(&job.image, inv);
	if (status == STATUS_OK)
		status = open_and_dump(&job, inv);
	free(job.requests);
	return image_close(&job.image, status);
}

const struct command dump_command = {
    .name = "dump",
    .group = GROUP_INSPECT,
    .usage = "IMAGE [SECTION...]",
    .summary = "show the on-disk structures, field by field",
    .details = "Shows what is on the disk, damaged or not; nothing is replayed. Sections:\n"
	       "  super       the superblocks\n"
	       "  segments    LFS: the segment table\n"
	       "  ifile       LFS: the Ifile's inode, the cleaner's figures, the inode map\n"
	       "  log         LFS: each summary with its FINFOs and inodes (one: segment=N)\n"
	       "  groups      FFS: each cylinder group with its maps (one: group=N)\n"
	       "  journal     FFS: the journal\n"
	       "  all         all of the above\n"
	       "  inode=N     an inode, its path and its blocks; or what is left of it\n"
	       "  block=ADDR  what an address holds, who owns it, and its bytes\n"
	       "  offset=N    who owns, or last owned, that byte of the image (or: sector=N)\n"
	       "The default is super, and the table of segments or groups.",
    .example = "lfstool dump disk.img super segment=12 inode=2",
    .options = OPTIONS(&json_option, READING_OPTIONS, &ifile_addr_option),
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .run = run,
};
