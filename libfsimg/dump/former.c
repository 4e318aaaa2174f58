/*
 * What the deleted files add to a dump: who had an inode that is free, or a place that is unowned.
 */
#include "dump/dump.h"
#include "ufs/blockmap.h"
#include "ufs/directory.h"
#include "ufs/format.h"

struct search {
	struct fsimg_dump *dump;
	uint64_t
	    ino; /* the one that is wanted; for a place, that of a directory that starts there */
	uint64_t disk_offset;
	uint64_t spent;
};

/* A volume that has no past, or whose past is damaged, has only no answer to give. */
static bool
search_deleted(struct search *search, deleted_visitor *visit, struct fsimg_error *err)
{
	struct volume *vol = search->dump->vol;

	return vol->kind->deleted_files(vol, visit, search, err) ||
	    err->code == FSIMG_UNSUPPORTED || dump_loss(search->dump, err);
}

static bool
report_file(
    void *context, struct fsimg_deleted *deleted, struct file_state file, struct fsimg_error *err)
{
	const struct search *search = context;
	const struct fsimg_report *report = search->dump->report;
	uint8_t raw[MAX_INODE_BYTES] = {0};

	(void)err;
	if (file.inode->inumber != search->ino)
		return true;
	fsimg_report_begin(report, FSIMG_RECORD, "deleted");
	fsimg_report_text(report, "path", deleted->path);
	fsimg_report_text(report, "survival", fsimg_survival_name(deleted->survival));
	fsimg_report_text(report, "certainty", fsimg_certainty_name(deleted->certainty));
	if (!deleted->name_only) {
		inode_encode(file.vol, file.inode, raw);
		record_report(
		    &inode_record, inode_encoding(file.vol), raw, file.inode->disk_offset, report);
	}
	fsimg_report_end(report);
	return true;
}

bool
dump_former_files(struct fsimg_dump *dump, uint64_t ino, struct fsimg_error *err)
{
	fsimg_report_begin(dump->report, FSIMG_LIST, "deleted");
	if (ino >= FSIMG_ROOT_INO &&
	    !search_deleted(&(struct search){.dump = dump, .ino = ino}, report_file, err))
		return false;
	fsimg_report_end(dump->report);
	return true;
}

/* `block` is NULL for a kind that has no place in the file. The path, and the end, are left out. */
static void
begin_owner(const struct search *search, uint64_t ino, const char *kind, const struct block *block,
    enum fsimg_certainty certainty)
{
	const struct fsimg_report *report = search->dump->report;

	fsimg_report_begin(report, FSIMG_RECORD, "owner");
	fsimg_report_number(report, "ino", FSIMG_UNSIGNED, ino);
	fsimg_report_text(
	    report, "kind", block == NULL ? kind : block_kind_name(search->dump->vol, block->lbn));
	dump_file_offset(search->dump, block, search->disk_offset);
	fsimg_report_text(report, "certainty", fsimg_certainty_name(certainty));
}

/*
 * The log says whose a block was, in any version. Without one, the last version must point at it.
 */
static bool
had_block(struct search *search, struct file_state file, struct block *block)
{
	const struct file_block *written = &search->dump->written;
	struct block_cursor cursor;
	struct fsimg_error ignored;

	*block = written->block;
	if (written->ino != 0)
		return written->ino == file.inode->inumber && written->gen == file.inode->gen;
	block_cursor_among(&cursor, file.vol, file.inode, &search->spent);
	for (enum block_event event; (event = block_next(&cursor, block)) != BLOCK_END;) {
		if (event == BLOCK_FOUND &&
		    search->disk_offset - addr_offset(file.vol, block->addr) < block->size_bytes)
			return block_is_sound(file.vol, file.inode, block, &ignored);
	}
	return false;
}

static bool
report_owner(
    void *context, struct fsimg_deleted *deleted, struct file_state file, struct fsimg_error *err)
{
	struct search *search = context;
	const struct inode *inode = file.inode;
	struct block block;

	(void)err;
	if (deleted->still_linked || inode->inumber == 0)
		return true;
	if (had_block(search, file, &block))
		begin_owner(search, inode->inumber, NULL, &block, deleted->certainty);
	else if (inode->disk_offset != 0 &&
	    search->disk_offset - inode->disk_offset < file.vol->inode_bytes)
		begin_owner(search, inode->inumber, "inode", NULL, FSIMG_SURE);
	else if (deleted->name_only && inode_is_directory(inode) && inode->inumber == search->ino)
		begin_owner(search, inode->inumber, "data", NULL, FSIMG_LIKELY);
	else
		return true;
	fsimg_report_text(search->dump->report, "path", deleted->path);
	fsimg_report_end(search->dump->report);
	return true;
}

/* The number that "." has, if the fragment starts with that name; else 0. */
static uint64_t
directory_at(struct volume *vol, uint64_t disk_offset)
{
	uint8_t chunk[MAX_CHUNK_BYTES];
	struct fsimg_error ignored;
	struct dir_entry entry;

	return device_read(vol->uncached, chunk, vol->dir_chunk_bytes,
		   disk_offset - disk_offset % vol->frag_bytes, &ignored) &&
		dir_entry_decode(vol, chunk, 0, &entry) == NULL && strcmp(entry.name, ".") == 0
	    ? entry.ino
	    : 0;
}

bool
dump_former_owners(struct fsimg_dump *dump, uint64_t disk_offset, struct fsimg_error *err)
{
	struct search search = {dump, directory_at(dump->vol, disk_offset), disk_offset, 0};
	const struct file_block *written = &dump->written;
	struct inode inode;

	fsimg_report_begin(dump->report, FSIMG_TABLE, "former_owners");
	if (written->ino != 0 && inode_read(dump->vol, written->ino, &inode, err) &&
	    inode.gen == written->gen) {
		begin_owner(&search, written->ino, NULL, &written->block, FSIMG_SURE);
		if (!dump_path(dump, written->ino, err))
			return false;
		fsimg_report_end(dump->report);
	} else if (!search_deleted(&search, report_owner, err)) {
		return false;
	}
	fsimg_report_end(dump->report);
	return true;
}
