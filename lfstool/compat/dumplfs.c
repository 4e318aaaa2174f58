#include "cli/xalloc.h"
#include "compat/compat.h"

/* clang-format off */
static const struct option_spec
    backup_option = {"superblock", 'b', OPTION_NUMBER, "SECTOR", "use this superblock", NULL},
    ifile_option = {"ifile", 'i', OPTION_FLAG, NULL, "show the Ifile and its inode map", NULL},
    address_option = {"ifile-address", 'I', OPTION_NUMBER, "ADDRESS", "use the Ifile whose inode is here", NULL},
    table_option = {"segment-table", 'S', OPTION_FLAG, NULL, "show the segment table", NULL},
    segment_option = {"segment", 's', OPTION_NUMBER, "N", "show this segment, not the whole log", NULL},
    data_option = {"check-data", 'd', OPTION_FLAG, NULL, "then check every data checksum", NULL},
    all_option = {"all", 'a', OPTION_FLAG, NULL, "no effect: every superblock is listed", NULL};
/* clang-format on */

static struct words
volume_words(const struct invocation *inv, bool for_dump)
{
	struct words words = {0};

	words_pass(&words, inv, &backup_option, "--superblock");
	if (for_dump)
		words_pass(&words, inv, &address_option, "--ifile");
	words_add(&words, "--");
	words_add(&words, inv->args[0]);
	return words;
}

static enum status
run(const struct invocation *inv)
{
	struct words words = volume_words(inv, true);
	size_t position = 0;

	words_add(&words, "super");
	words_pass(&words, inv, &ifile_option, "ifile");
	words_pass(&words, inv, &table_option, "segments");
	if (!given(inv, &segment_option))
		words_add(&words, "log");
	for (const char *number; (number = option_next(inv, &segment_option, &position)) != NULL;) {
		char *section = xformat("segment=%s", number);

		words_add(&words, section);
		free(section);
	}

	enum status status = words_run(&words, &dump_command);

	if (status != STATUS_OK || !given(inv, &data_option))
		return status;
	words = volume_words(inv, false);
	return words_run(&words, &verify_command);
}

const struct command dumplfs_tool = {
    .name = "dumplfs",
    .usage = "IMAGE",
    .summary = "show the superblock and the log of an LFS volume",
    .example = "dumplfs -S -s 12 disk.img",
    .options = OPTIONS(&ifile_option, &table_option, &segment_option, &backup_option, &data_option,
	&all_option, &address_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
