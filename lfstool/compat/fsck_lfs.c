/* NetBSD's fsck_lfs, and the fsck.lfs that Linux's fsck(8) calls. */
#include "cli/change.h"
#include "cli/interrupt.h"
#include "compat/compat.h"

#include <sys/stat.h>

/* clang-format off */
static const struct option_spec
    no_option = {"no", 'n', OPTION_FLAG, NULL, "write nothing, whatever else is given", NULL},
    preen_option = {"preen", 'p', OPTION_FLAG, NULL, "repair what a crash leaves", NULL},
    auto_option = {"auto", 'a', OPTION_FLAG, NULL, "the same as -p", NULL},
    yes_option = {"yes", 'y', OPTION_FLAG, NULL, "repair everything", NULL},
    quiet_option = {"quiet", 'q', OPTION_FLAG, NULL, "say nothing about a clean volume", NULL},
    backup_option = {"superblock", 'b', OPTION_NUMBER, "SECTOR", "use this superblock", NULL},
    address_option = {"ifile", 'i', OPTION_NUMBER, "ADDRESS", "use the Ifile whose inode is here", NULL},
    mode_option = {"lost-found-mode", 'm', OPTION_TEXT, "MODE", "of /lost+found, if that is made", NULL},
    force_option = {"force", 'f', OPTION_FLAG, NULL, "no effect: it always checks", NULL},
    avail_option = {"skip-avail", 'a', OPTION_FLAG, NULL, "no effect", NULL},
    debug_option = {"debug", 'd', OPTION_FLAG, NULL, "no effect", NULL},
    progress_option = {"progress", 'P', OPTION_FLAG, NULL, "no effect", NULL},
    users_option = {"user-names", 'U', OPTION_FLAG, NULL, "no effect", NULL},
    ask_option = {"interactive", 'r', OPTION_FLAG, NULL, "no effect: it never asks", NULL},
    verbose_option = {"verbose", 'v', OPTION_FLAG, NULL, "no effect", NULL};
/* clang-format on */

#define COMMON_OPTIONS                                                                       \
	&no_option, &preen_option, &yes_option, &quiet_option, &backup_option, &undo_option, \
	    &force_option

/* A boot script names no journal, and may have nowhere to write one. */
static void
add_repair(struct words *words, const struct invocation *inv, const char *path)
{
	struct stat st;

	words_add(words, given(inv, &yes_option) ? "--yes" : "--preen");
	words_pass(words, inv, &undo_option, "--undo");
	if (!given(inv, &undo_option) && stat(path, &st) == 0 && !S_ISREG(st.st_mode))
		words_add(words, "--no-undo");

	/* NetBSD's status for a repair is 0, which must not hide a loss. */
	if (inv->command == &netbsd_fsck_tool)
		words_add(words, "--strict");
}

static enum status
check_one(const struct invocation *inv, const char *path)
{
	struct words words = {0};

	if (!given(inv, &no_option) &&
	    (given(inv, &yes_option) || given(inv, &preen_option) || given(inv, &auto_option)))
		add_repair(&words, inv, path);
	words_pass(&words, inv, &quiet_option, "--quiet");
	words_pass(&words, inv, &backup_option, "--superblock");
	words_pass(&words, inv, &address_option, "--ifile");
	words_pass(&words, inv, &mode_option, "--lost-found-mode");
	words_add(&words, "--");
	words_add(&words, path);
	return words_run(&words, &fsck_command);
}

static enum status
run(const struct invocation *inv)
{
	enum status worst = STATUS_OK;

	if (inv->arg_count > 1 && given(inv, &undo_option))
		return usage_error(inv->command, "--undo holds the journal of only one volume");
	for (size_t i = 0; i < inv->arg_count && worst < STATUS_USAGE; i++) {
		enum status status =
		    interrupted() ? STATUS_INTERRUPTED : check_one(inv, inv->args[i]);

		worst = status > worst ? status : worst;
	}
	return worst;
}

const struct command netbsd_fsck_tool = {
    .name = "fsck_lfs",
    .usage = "IMAGE...",
    .summary = "check LFS volumes, and with -p or -y repair them",
    .example = "fsck_lfs -p disk.img",
    .options = OPTIONS(COMMON_OPTIONS, &avail_option, &debug_option, &progress_option,
	&users_option, &address_option, &mode_option),
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .run = run,
};

const struct command linux_fsck_tool = {
    .name = "fsck.lfs",
    .usage = "IMAGE",
    .summary = "check an LFS volume, and with -a, -p or -y repair it",
    .example = "fsck.lfs -p disk.img",
    .options = OPTIONS(&auto_option, COMMON_OPTIONS, &ask_option, &verbose_option),
    .min_args = 1,
    .max_args = 1,
    .run = run,
};
