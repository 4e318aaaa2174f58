#include "output/advice.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/advice.h"
#include "output/message.h"

#define UNPACK(command)                 \
	"decompress it first (" command \
	"), or if it is an archive, make an image of it with 'lfstool mkimage NEW from FILE'"
#define ARCHIVE "to make an image of it, run 'lfstool mkimage NEW from FILE'"
#define VIRTUAL "convert it first, with 'qemu-img convert -O raw FILE NEW'"
#define OTHER(how) "lfstool reads only LFS and FFS, so try " how

/* Each goes straight after the message. */
// NOLINTBEGIN(bugprone-suspicious-missing-comma): between these, that would not compile
static const char *const wordings[] = {
    [FSIMG_ADVISE_CONVERT] = "; to convert it, run 'lfstool mkimage NEW from IMAGE'",
    [FSIMG_ADVISE_REBUILD] = "; 'lfstool mkimage NEW from IMAGE' makes a tidy copy",
    [FSIMG_ADVISE_BUILD] = "; 'lfstool mkimage' makes a volume",
    [FSIMG_ADVISE_CHOOSE_PARTITION] = "; choose one with --partition",
    [FSIMG_ADVISE_CHOOSE_START] = "; choose with --offset 0 or --partition",
    [FSIMG_ADVISE_CHOOSE_VOLUME] =
	"; look at each, and choose one with its --offset and --superblock",
    [FSIMG_ADVISE_NO_PARTITION] = "; leave out --partition",
    [FSIMG_ADVISE_SEARCH_PARTITION] = "; --partition looks for a backup in one, and 'lfstool info "
				      "--scan' searches the whole disk",
    [FSIMG_ADVISE_SCAN] =
	"; if the volume starts further in, give the --offset that 'lfstool info --scan' finds",
    [FSIMG_ADVISE_SCAN_OR_SALVAGE] = "; 'lfstool info --scan' looks for volumes elsewhere in it, "
				     "and 'lfstool salvage' reads one that has lost them all",
    [FSIMG_ADVISE_SALVAGE] = "; 'lfstool salvage' gets what is there",
    [FSIMG_ADVISE_SALVAGE_NEWER] = ", and 'lfstool salvage' to a newer one",
    [FSIMG_ADVISE_KEEP_DELETED] = "; --deleted keeps them",
    [FSIMG_ADVISE_RESCUE] = ", so work on a copy made by ddrescue",
    [FSIMG_ADVISE_CHECK] = "; run 'lfstool fsck'",
    [FSIMG_ADVISE_CHECK_AFTERWARDS] = "; run 'lfstool fsck' afterwards",
    [FSIMG_ADVISE_PREEN] = "; run 'lfstool fsck -p' first",
    [FSIMG_ADVISE_REPAIR] = "; run 'lfstool fsck -y' first",
    [FSIMG_ADVISE_REPAIR_OR_EXPORT] =
	"; repair it with 'lfstool fsck', or take what can be read with 'lfstool export'",
    [FSIMG_ADVISE_FINISH_OR_UNDO] =
	"; 'lfstool undo --finish' completes it, and 'lfstool undo' takes it back",
    [FSIMG_ADVISE_NAME_JOURNAL] = "; give --undo FILE, on another disk, or --no-undo",
    [FSIMG_ADVISE_MOVE_JOURNAL] = "; --undo FILE puts it elsewhere",
    [FSIMG_ADVISE_DETACH] = "; detach it first (losetup -d)",
    [FSIMG_ADVISE_CHANGE_COPY] = "; work on a copy, with -o",
    [FSIMG_ADVISE_DEFRAGMENT] = "; 'lfstool defrag-clean' defragments it",
    [FSIMG_ADVISE_FORCE_CLEAN] = "; 'lfstool clean --force' moves it as it is",
    [FSIMG_ADVISE_LIST_CHECKPOINTS] = "; 'lfstool checkpoints' lists those it has",

    [FSIMG_ADVISE_UFS2EA] = ", so for NetBSD use -t ufs2ea",
    [FSIMG_ADVISE_HEED_ACLS] =
	"; they are switched on with -t ufs2ea, or with -t ufs2 --os freebsd",
    [FSIMG_ADVISE_NOT_STRICT] = "; without --strict it is left out",
    [FSIMG_ADVISE_EXPORT_OUTDATED] = "; 'lfstool export' takes the one that can",
    [FSIMG_ADVISE_EXPORT] = "; 'lfstool export' keeps them",
    [FSIMG_ADVISE_EXTRACT] = "; 'lfstool extract' keeps holes",
    [FSIMG_ADVISE_FOLLOW_BACKING] =
	"; if you trust it to name files of this machine, give --follow-backing",
    [FSIMG_ADVISE_FETCH_AGAIN] = "; get another copy of the file if you can",
    [FSIMG_ADVISE_DECOMPRESS] = "; if you trust it, decompress it first",
    [FSIMG_ADVISE_WIDEN_ACCESS] = "; --force goes ahead all the same",
    [FSIMG_ADVISE_READ_SNAPSHOT] = "; --at with its path reads the files that it holds",
    [FSIMG_ADVISE_DROP_SNAPSHOTS] = "; 'lfstool edit IMAGE drop-snapshots' removes them",
    [FSIMG_ADVISE_LAYERS] = "; --oci applies them",
    [FSIMG_ADVISE_CHOOSE_IMAGE] = "; mkimage takes one with --source path=SOURCE,image=NAME",
    [FSIMG_ADVISE_KEEP_DIRECTORIES] = "; --source path=SOURCE,keep-dirs leaves them as they were",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

static const struct {
	const char *name, *wording;
} other_contents[] = {
    {"gzip", UNPACK("gzip -dk")},
    {"xz", UNPACK("xz -dk")},
    {"zstd", UNPACK("zstd -d --long=31")},
    {"lz4", UNPACK("lz4 -d")},
    {"bzip2", UNPACK("bzip2 -dk")},
    {"lzip", UNPACK("lzip -dk")},
    {"tar", ARCHIVE},
    {"cpio", ARCHIVE},
    {"zip", ARCHIVE},
    {"7z", ARCHIVE},
    {"iso9660", ARCHIVE},
    {"qcow2", VIRTUAL},
    {"vmdk", VIRTUAL},
    {"vdi", VIRTUAL},
    {"vhd", VIRTUAL},
    {"vhdx", VIRTUAL},
    {"ewf", "read it through ewfmount"},
    {"luks", "open it with cryptsetup first"},
    {"undo journal", "name its image first: 'lfstool undo IMAGE JOURNAL'"},
    {"elf", "check the file's name"},
    {"littlefs", OTHER("littlefs-fuse")},
    {"xfs", OTHER("xfsprogs")},
    {"btrfs", OTHER("btrfs-progs")},
    {"squashfs", OTHER("unsquashfs")},
    {"erofs", OTHER("erofs-utils")},
    {"f2fs", OTHER("f2fs-tools")},
    {"hfs+", OTHER("hfsprogs")},
    {"ntfs", OTHER("ntfs-3g")},
    {"exfat", OTHER("exfatprogs")},
    {"fat", OTHER("mtools")},
    {"swap", "it holds no files"},
    {"ext2", OTHER("e2fsck or debugfs")},
    {"compress", UNPACK("gzip -dk")},
};

static const char *
wording_for_content(const char *name)
{
	for (size_t i = 0; i < sizeof(other_contents) / sizeof(other_contents[0]); i++) {
		if (strcmp(other_contents[i].name, name) == 0)
			return other_contents[i].wording;
	}
	return "check the file's name";
}

struct advised_text
with_advice(const char *message, struct fsimg_advice advice)
{
	bool is_known = (size_t)advice.code < sizeof(wordings) / sizeof(wordings[0]) &&
	    wordings[advice.code] != NULL;
	int first = (int)strcspn(advice.subject, " ");
	struct advised_text out;

	if (advice.code == FSIMG_ADVISE_OTHER_CONTENT)
		snprintf(out.text, sizeof(out.text), "%s; %s", message,
		    wording_for_content(advice.subject));
	else if (advice.code == FSIMG_ADVISE_GEOMETRY)
		snprintf(out.text, sizeof(out.text), "%s; '-b %.*s --segment-size%s' avoids that",
		    message, first, advice.subject, advice.subject + first);
	else if (advice.code == FSIMG_ADVISE_READ_STATE)
		snprintf(out.text, sizeof(out.text), "%s; '--at %s' reads an earlier state",
		    message, advice.subject);
	else
		snprintf(out.text, sizeof(out.text), "%s%s", message,
		    is_known ? wordings[advice.code] : "");
	return out;
}

static void
say_candidate(const char *name, const char *text, const char *sectors)
{
	char *rest, *word = shell_word(name);
	uint64_t start = strtoull(sectors, &rest, 10);

	say("%s: %s; to open it: lfstool info %s --offset %" PRIu64 " --superblock%s", name, text,
	    word, start * 512, rest);
	free(word);
}

void
say_note(void *name, const char *text)
{
	struct fsimg_advice advice = fsimg_note_advice(text);

	if (advice.code == FSIMG_ADVISE_OPEN_CANDIDATE)
		say_candidate(name, text, advice.subject);
	else
		say("%s: %s", (const char *)name, note_text(text).text);
}
