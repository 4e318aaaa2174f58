#include "fuzz/targets.h"

#include "fuzz/harness.h"

#include <string.h>

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A command that is listed twice is tried twice as often. */
#define READING                                                                                  \
	"info", "dump all", "dump --json all", "dump inode=# block=@", "map --by fragmentation", \
	    "map -o -", "ls -lR", "stat --json /d/attributes", "stat /link", "export", "export", \
	    "export --format bodyfile --at checkpoint", "export --format mtree /d",              \
	    "export --format cpio /d", "fsck -n", "verify --json", "salvage -o -", "salvage -o -"
#define CHANGING                                                                               \
	"fsck -y", "fsck -y", "fsck -y", "fsck -y", "fsck -p", "roll-forward", "defrag-clean", \
	    "edit rm -r /d /large", "edit mv /d/e /moved", "edit mkdir -p /d/new/newer",       \
	    "resize min", "resize +1m", "tune --minfree #", "trim"
#define HISTORY                                                                          \
	"checkpoints", "history /d/small", "diff # latest", "undelete", "undelete -o -", \
	    "export --at #", "roll-forward --to #", "rollback --to #", "clean --zero"
#define DELETED                                                                     \
	"undelete", "ls -lR --deleted", "export --format bodyfile --deleted --md5", \
	    "export --unused", "dump inode=# sector=@"

static const struct target targets[] = {
    {"lfs",
	LIST("small/lfs.img", "small/lfs-crashed.img", "small/lfs64-be.img", "small/lfs-v1.img",
	    "crash/lfs-orphan.img"),
	LIST(READING, CHANGING, HISTORY), "", NULL},
    {"ffs",
	LIST("small/ufs1-be.img", "small/ufs2ea.img", "small/ufs2-hashed.img",
	    "small/ufs2-quota.img", "ffs/ufs1-olddir.img"),
	LIST(READING, CHANGING, DELETED, "tune --journal on"), "", NULL},
    {"wapbl", LIST("small/ufs2-wapbl.img", "small/ufs1-be-wapbl.img"),
	LIST("info", "dump journal", "export", "fsck -n", "fsck -p", "fsck -y", "roll-forward",
	    "salvage -o -", "undelete --doubtful -o -", DELETED),
	"journal", NULL},
    {"undo", LIST("small/repaired.undo", "small/cleaned.undo"),
	LIST("undo", "undo --finish", "undo -n --json", "info", "fsck -n"), "", NULL},
    {"disk",
	LIST("small/gpt.img", "small/gpt-4k.img", "small/mbr.img", "small/logical.img",
	    "small/bsd.img"),
	LIST("info", "info --json", "info --scan", "ls", "ls --partition #", "ls --partition a",
	    "fsck -n", "resize min", "resize +1m"),
	"", NULL},
    {.name = "text", .try_bytes = try_text},
    {.name = "container", .try_bytes = try_container},
    {.name = "archive", .try_bytes = try_archive},
};

const struct target *
target_named(const char *name)
{
	for (size_t i = 0; i < sizeof(targets) / sizeof(targets[0]); i++) {
		if (strcmp(targets[i].name, name) == 0)
			return &targets[i];
	}
	return NULL;
}
