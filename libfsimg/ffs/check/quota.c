/* The quota files, against what the inodes use. */
#include "ffs/check/check.h"
#include "ufs/change.h"

/* Unlike any file that has a name, the kernel's own have no permissions. */
static bool
has_system_mode(const struct inode *inode)
{
	return inode->mode == inode_mode(FSIMG_REGULAR, 0) && (inode->flags & FSIMG_SF_LOG) == 0;
}

static bool
adopt(struct check *check, unsigned kind, uint64_t ino, struct fsimg_error *err)
{
	ffs_check_of(check)->quota_ino[kind] = ino;
	return check_exempt(check, ino, err);
}

/* A repair overwrites the file, so the superblock's word alone is not enough. */
bool
ffs_check_quota_files(struct check *check, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(check->vol);

	for (unsigned kind = 0; kind < QUOTA_KINDS; kind++) {
		struct inode file;

		if (!quota_is_on(&fs->sb, kind))
			continue;
		if (!inode_read(check->vol, fs->sb.quotafile[kind], &file, err)) {
			if (err->code == FSIMG_NO_MEMORY)
				return false;
		} else if ((quota_file_is(fs, &file, kind) ||
			       (has_system_mode(&file) && !quota_file_is(fs, &file, !kind))) &&
		    !adopt(check, kind, file.inumber, err)) {
			return false;
		}
	}
	return true;
}

/* A superblock from a backup does not know the files, but they can be recognised. */
bool
ffs_check_quota_inode(struct check *check, const struct inode *inode, struct fsimg_error *err)
{
	struct ffs_check *state = ffs_check_of(check);
	struct ffs *fs = ffs_of(check->vol);

	for (unsigned kind = 0; kind < QUOTA_KINDS; kind++) {
		if (quota_is_on(&fs->sb, kind) && state->quota_ino[kind] == 0 &&
		    has_system_mode(inode) && quota_file_is(fs, inode, kind))
			return adopt(check, kind, inode->inumber, err);
	}
	return quota_charge(fs, state->quota_ino, state->usage, inode, 1, err);
}

static uint64_t
amount(const struct map *usage, uint64_t id)
{
	const struct map_entry *entry = map_find(usage, id);

	return entry == NULL ? 0 : entry->number;
}

static void
compare_entry(struct check *check, unsigned kind, const struct quota_entry *entry)
{
	const struct quota_usage *usage = &ffs_check_of(check)->usage[kind];
	uint64_t blocks = amount(&usage->blocks, entry->id),
		 files = amount(&usage->files, entry->id);

	if (entry->blocks != blocks || entry->files != files)
		check_report(check,
		    (struct finding){
			FFS_PROBLEM(FFS_QUOTA_USAGE), .where = entry->id * QUOTA_KINDS + kind},
		    "%s %" PRIu64 " is charged with %" PRIu64 " files and %" PRIu64
		    " sectors, but has %" PRIu64 " and %" PRIu64,
		    quota_kind_name(kind), entry->id, entry->files, entry->blocks, files, blocks);
}

static void
compare_table(struct check *check, const struct quota_table *table)
{
	const struct map *owners = &ffs_check_of(check)->usage[table->kind].files;
	const struct map_entry *owner;

	if (table->fault != NULL) {
		check_report(check,
		    (struct finding){FFS_PROBLEM(FFS_QUOTA_DAMAGED), .where = table->kind},
		    "the %s quota file is damaged, and limits may be lost: %s",
		    quota_kind_name(table->kind), table->fault);
		return;
	}
	for (size_t i = 0; i < table->entries.count; i++)
		compare_entry(check, table->kind, &table->entries.items[i]);
	for (size_t at = 0; (owner = map_next(owners, &at)) != NULL;) {
		if (map_find(&table->by_id, owner->key) == NULL)
			compare_entry(check, table->kind, &(struct quota_entry){.id = owner->key});
	}
}

static bool
check_quota(struct check *check, unsigned kind, struct fsimg_error *err)
{
	struct ffs *fs = ffs_of(check->vol);
	uint64_t ino = ffs_check_of(check)->quota_ino[kind];
	struct quota_table table = {0};
	struct inode file;

	if (ino == 0 || ino != fs->sb.quotafile[kind]) {
		check_report(check, (struct finding){FFS_PROBLEM(FFS_QUOTA_MISSING), .where = kind},
		    "the superblock says that inode %" PRIu64
		    " is the %s quota file, which it is not",
		    fs->sb.quotafile[kind], quota_kind_name(kind));
		return true;
	}

	bool ok =
	    inode_read(check->vol, ino, &file, err) && quota_load(fs, kind, &file, &table, err);

	if (ok)
		compare_table(check, &table);
	quota_table_free(&table);
	return ok;
}

bool
ffs_check_quotas(struct check *check, struct fsimg_error *err)
{
	for (unsigned kind = 0; kind < QUOTA_KINDS; kind++) {
		if (quota_is_on(&ffs_of(check->vol)->sb, kind) && !check_quota(check, kind, err))
			return false;
	}
	return true;
}

static bool
rewrite(struct ffs *fs, unsigned kind, struct inode *file, const struct quota_usage *usage,
    struct fsimg_error *err)
{
	struct quota_table table;
	bool ok = quota_load(fs, kind, file, &table, err);

	for (size_t i = 0; ok && i < table.entries.count; i++)
		table.entries.items[i].blocks = table.entries.items[i].files = 0;
	ok = ok && quota_add(&table, usage, err) && quota_store(fs, file, &table, err);
	quota_table_free(&table);
	return ok;
}

/* One rewriting answers every finding about that kind, which `where` ends with. */
bool
ffs_fix_quota(struct check *check, struct finding *finding, struct fsimg_error *err)
{
	struct ffs_check *state = ffs_check_of(check);
	struct ffs *fs = ffs_of(check->vol);
	unsigned kind = finding->where % QUOTA_KINDS;
	uint64_t ino = state->quota_ino[kind];

	if (state->quota_fixed[kind])
		return true;
	state->quota_fixed[kind] = true;
	if (ino != 0 && finding->problem == FFS_PROBLEM(FFS_QUOTA_MISSING))
		finding->action = "point the superblock at the file that was found";

	struct inode *file = ino != 0
	    ? stage_inode(check->vol, ino, err)
	    : file_create(check->vol, FSIMG_ROOT_INO, inode_mode(FSIMG_REGULAR, 0), err);

	if (file == NULL)
		return false;
	file->nlink = 1;
	fs->sb.quotafile[kind] = file->inumber;
	return rewrite(fs, kind, file, &state->usage[kind], err);
}
