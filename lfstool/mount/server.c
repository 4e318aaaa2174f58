#include "mount/server.h"

#ifdef HAVE_FUSE

#include "base/error.h"
#include "cli/xalloc.h"
#include "os/compat.h"
#include "output/stat.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define FOR_GOOD 1e9 /* seconds */
#define STAT_BLOCK_BYTES 512
#define PREFERRED_READ_BYTES (128 * 1024)

/* A node's number is its inode's, except that FUSE numbers the root 1. */
static uint64_t
ino_of(fuse_ino_t node)
{
	return node == FUSE_ROOT_ID ? FSIMG_ROOT_INO : node;
}

/* Requests come without paths, so a loss is named by its inode. */
static struct server *
server_for(fuse_req_t req, uint64_t ino)
{
	struct server *server = fuse_req_userdata(req);

	snprintf(server->blamed, sizeof(server->blamed), "inode %" PRIu64, ino);
	server->image->reading = server->blamed;
	return server;
}

static char *
buffer_of(struct server *server, size_t bytes)
{
	if (bytes >= server->buffer_bytes) {
		free(server->buffer);
		server->buffer_bytes = bytes + 1;
		server->buffer = xcalloc(server->buffer_bytes, 1);
	}
	return server->buffer;
}

static void
reply_failure(fuse_req_t req, uint64_t ino, const struct fsimg_error *err)
{
	const struct fsimg_losses *losses = &server_for(req, ino)->image->losses;

	losses->lost(losses->context, &(struct fsimg_loss){.ino = ino, .reason = err->message});

	fuse_reply_err(req, err->code == FSIMG_NO_MEMORY ? ENOMEM : EIO);
}

/* What is suspect is named, and served. */
struct reading {
	const struct fsimg_losses *losses;
	bool has_loss;
};

static void
hear(void *context, const struct fsimg_loss *loss)
{
	struct reading *reading = context;

	reading->has_loss |= !loss->suspect;
	reading->losses->lost(reading->losses->context, loss);
}

/* If this fails, it has replied. */
static struct fsimg_file *
open_node(fuse_req_t req, fuse_ino_t node)
{
	struct server *server = fuse_req_userdata(req);
	struct fsimg_error err;
	struct fsimg_file *file = fsimg_file_open_inode(server->image->volume, ino_of(node), &err);

	if (file == NULL)
		reply_failure(req, ino_of(node), &err);
	return file;
}

static bool
describe(const struct server *server, uint64_t ino, struct fuse_entry_param *entry,
    struct fsimg_error *err)
{
	if (ino < FSIMG_ROOT_INO)
		return fail(err, FSIMG_DAMAGED, "the inode is reserved");

	struct fsimg_file *file = fsimg_file_open_inode(server->image->volume, ino, err);

	if (file == NULL)
		return false;

	const struct fsimg_stat *stat = fsimg_stat(file);
	bool sane = strcmp(type_name(stat->type), "unknown") != 0 && stat->size_bytes <= INT64_MAX;

	*entry = (struct fuse_entry_param){.ino = ino == FSIMG_ROOT_INO ? FUSE_ROOT_ID : ino,
	    .attr_timeout = FOR_GOOD,
	    .entry_timeout = FOR_GOOD};
	entry->attr = (struct stat){
	    .st_ino = ino,
	    .st_mode = stat_mode(stat),
	    .st_nlink = stat->nlink,
	    .st_uid = stat->uid,
	    .st_gid = stat->gid,
	    .st_rdev = makedev(stat->major, stat->minor),
	    .st_size = (off_t)stat->size_bytes,
	    .st_blksize = PREFERRED_READ_BYTES,
	    .st_blocks = (blkcnt_t)(stat->allocated_bytes / STAT_BLOCK_BYTES),
	    .st_atim = {stat->atime.sec, stat->atime.nsec},
	    .st_mtim = {stat->mtime.sec, stat->mtime.nsec},
	    .st_ctim = {stat->ctime.sec, stat->ctime.nsec},
	};
	fsimg_file_close(file);
	return sane || fail(err, FSIMG_DAMAGED, "the inode has an impossible type or size");
}

static void
on_init(void *context, struct fuse_conn_info *connection)
{
	struct server *server = context;

	server->abilities = connection->capable;

	connection->want &= ~(unsigned)(FUSE_CAP_READDIRPLUS_AUTO | FUSE_CAP_AUTO_INVAL_DATA);
	connection->want |= connection->capable & FUSE_CAP_CACHE_SYMLINKS;
}

/* If this fails, it has replied. */
static const struct directory_listing *
list_node(fuse_req_t req, fuse_ino_t node)
{
	struct server *server = server_for(req, ino_of(node));
	struct fsimg_error err;
	const struct directory_listing *listing = listing_of(
	    &server->listings, server->image->volume, ino_of(node), &server->image->losses, &err);

	if (listing == NULL)
		reply_failure(req, ino_of(node), &err);
	return listing;
}

/* An entry for node 0 says that the name will never exist. */
static void
on_lookup(fuse_req_t req, fuse_ino_t parent, const char *name)
{
	const struct directory_listing *listing = list_node(req, parent);
	struct fuse_entry_param entry = {.entry_timeout = FOR_GOOD};
	struct fsimg_error err;

	if (listing == NULL)
		return;

	const struct listed *found = listing_find(listing, name);

	if (found == NULL ? listing->incomplete : found->ino == FSIMG_ROOT_INO)
		fuse_reply_err(req, EIO);
	else if (found != NULL && !describe(fuse_req_userdata(req), found->ino, &entry, &err))
		reply_failure(req, found->ino, &err);
	else
		fuse_reply_entry(req, &entry);
}

static void
on_getattr(fuse_req_t req, fuse_ino_t node, struct fuse_file_info *info)
{
	struct fuse_entry_param entry;
	struct fsimg_error err;

	(void)info;
	if (describe(fuse_req_userdata(req), ino_of(node), &entry, &err))
		fuse_reply_attr(req, &entry.attr, FOR_GOOD);
	else
		reply_failure(req, ino_of(node), &err);
}

static void
on_readlink(fuse_req_t req, fuse_ino_t node)
{
	struct fsimg_file *file = open_node(req, node);
	struct fsimg_error err;
	const struct fsimg_losses *losses = &server_for(req, ino_of(node))->image->losses;
	char *target =
	    file == NULL || !fsimg_judge(file, losses, &err) ? NULL : fsimg_readlink(file, &err);

	if (target != NULL)
		fuse_reply_readlink(req, target);
	else if (file != NULL)
		reply_failure(req, ino_of(node), &err);
	free(target);
	fsimg_file_close(file);
}

/* ENOSYS tells a kernel that has the ability never to ask again. */
static void
reply_open(fuse_req_t req, struct fuse_file_info *info, unsigned ability)
{
	const struct server *server = fuse_req_userdata(req);

	info->keep_cache = true;
	info->cache_readdir = true;
	if ((server->abilities & ability) != 0)
		fuse_reply_err(req, ENOSYS);
	else
		fuse_reply_open(req, info);
}

static void
on_open(fuse_req_t req, fuse_ino_t node, struct fuse_file_info *info)
{
	(void)node;
	reply_open(req, info, FUSE_CAP_NO_OPEN_SUPPORT);
}

static void
on_opendir(fuse_req_t req, fuse_ino_t node, struct fuse_file_info *info)
{
	(void)node;
	reply_open(req, info, FUSE_CAP_NO_OPENDIR_SUPPORT);
}

/* After a failure the kernel asks again a page at a time, so only damaged pages stay unread. */
static void
on_read(fuse_req_t req, fuse_ino_t node, size_t length, off_t offset, struct fuse_file_info *info)
{
	struct server *server = server_for(req, ino_of(node));
	struct reading reading = {&server->image->losses, false};
	struct fsimg_file *file = open_node(req, node);
	struct fsimg_error err;

	(void)info;
	if (file == NULL)
		return;

	uint64_t size = fsimg_stat(file)->size_bytes,
		 start = (uint64_t)offset < size ? (uint64_t)offset : size;
	char *buffer = buffer_of(server, length);

	if (length > size - start)
		length = (size_t)(size - start);
	if (!fsimg_read(file, buffer, length, start, &(struct fsimg_losses){&reading, hear}, &err))
		reply_failure(req, ino_of(node), &err);
	else if (reading.has_loss)
		fuse_reply_err(req, EIO);
	else
		fuse_reply_buf(req, buffer, length);
	fsimg_file_close(file);
}

/* An entry whose inode cannot be read is listed by its name alone. */
static struct fuse_entry_param
entry_for(const struct server *server, const struct listed *listed, bool plus)
{
	struct fuse_entry_param entry;
	struct fsimg_error ignored;

	if (plus && listed->ino != FSIMG_ROOT_INO &&
	    describe(server, listed->ino, &entry, &ignored))
		return entry;
	return (struct fuse_entry_param){
	    .attr = {.st_ino = listed->ino,
		.st_mode = stat_mode(&(struct fsimg_stat){.type = listed->type})}};
}

/* A damaged directory gives all that it has, and then an error in place of its end. */
static void
reply_entries(fuse_req_t req, fuse_ino_t node, size_t room, off_t offset, bool plus)
{
	struct server *server = fuse_req_userdata(req);
	const struct directory_listing *listing = list_node(req, node);
	char *buffer = buffer_of(server, room);
	size_t used = 0;

	if (listing == NULL)
		return;

	for (size_t i = (size_t)offset; i < listing->count; i++) {
		const char *name = listing->entries[i].name;
		struct fuse_entry_param entry = entry_for(server, &listing->entries[i], plus);
		off_t next = (off_t)i + 1;
		size_t needed = plus
		    ? fuse_add_direntry_plus(req, buffer + used, room - used, name, &entry, next)
		    : fuse_add_direntry(req, buffer + used, room - used, name, &entry.attr, next);

		if (needed > room - used)
			break;
		used += needed;
	}
	if (used == 0 && listing->incomplete)
		fuse_reply_err(req, EIO);
	else
		fuse_reply_buf(req, buffer, used);
}

static void
on_readdir(fuse_req_t req, fuse_ino_t node, size_t room, off_t offset, struct fuse_file_info *info)
{
	(void)info;
	reply_entries(req, node, room, offset, false);
}

static void
on_readdirplus(
    fuse_req_t req, fuse_ino_t node, size_t room, off_t offset, struct fuse_file_info *info)
{
	(void)info;
	reply_entries(req, node, room, offset, true);
}

static void
on_statfs(fuse_req_t req, fuse_ino_t node)
{
	const struct server *server = fuse_req_userdata(req);
	const struct fsimg_info *info = fsimg_info(server->image->volume);

	(void)node;
	fuse_reply_statfs(req,
	    &(struct statvfs){
		.f_bsize = info->block_bytes,
		.f_frsize = info->fragment_bytes,
		.f_blocks = info->data_bytes / info->fragment_bytes,
		.f_bfree = info->free_bytes / info->fragment_bytes,
		.f_bavail = info->free_bytes / info->fragment_bytes,
		.f_files = info->inode_limit,
		.f_ffree = info->inode_limit > info->inodes_used
		    ? info->inode_limit - info->inodes_used
		    : 0,
		.f_namemax = FSIMG_NAME_MAX,
	    });
}

struct attribute_reply {
	const char *wanted; /* NULL for the list of names */
	bool found;
	char *bytes;
	size_t room, length;
};

static bool
add_attribute(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	struct attribute_reply *reply = context;
	struct attribute_text full = attribute_name(attribute);
	const char *name = full.text;
	size_t length = reply->wanted == NULL ? strlen(name) + 1 : attribute->value_bytes;

	(void)err;
	if (reply->wanted == NULL || (!reply->found && strcmp(name, reply->wanted) == 0)) {
		if (reply->length + length <= reply->room)
			memcpy(reply->bytes + reply->length,
			    reply->wanted == NULL ? name : attribute->value, length);
		reply->length += length;
		reply->found = true;
	}

	return true;
}

/* With no room, the caller only asks how much it needs. */
static void
on_getxattr(fuse_req_t req, fuse_ino_t node, const char *name, size_t room)
{
	struct attribute_reply reply = {
	    name, name == NULL, buffer_of(fuse_req_userdata(req), room), room, 0};
	struct fsimg_file *file = open_node(req, node);
	struct fsimg_error err;

	if (file == NULL)
		return;
	if ((fsimg_stat(file)->attribute_bytes > 0 &&
		!fsimg_judge(file, &server_for(req, ino_of(node))->image->losses, &err)) ||
	    !fsimg_attributes(file, add_attribute, &reply, &err))
		reply_failure(req, ino_of(node), &err);
	else if (!reply.found)
		fuse_reply_err(req, ENODATA);
	else if (room == 0)
		fuse_reply_xattr(req, reply.length);
	else if (reply.length > room)
		fuse_reply_err(req, ERANGE);
	else
		fuse_reply_buf(req, reply.bytes, reply.length);
	fsimg_file_close(file);
}

static void
on_listxattr(fuse_req_t req, fuse_ino_t node, size_t room)
{
	on_getxattr(req, node, NULL, room);
}

/* A lost range counts as data, so that a sparse copy meets its error. A hole may be suspect. */
static void
on_lseek(fuse_req_t req, fuse_ino_t node, off_t offset, int whence, struct fuse_file_info *info)
{
	struct fsimg_file *file = open_node(req, node);
	uint64_t at = (uint64_t)offset;
	struct fsimg_error err;
	struct fsimg_span span;

	(void)info;
	if (file == NULL)
		return;
	if (offset == 0 &&
	    !fsimg_judge(file, &server_for(req, ino_of(node))->image->losses, &err)) {
		reply_failure(req, ino_of(node), &err);
		fsimg_file_close(file);
		return;
	}
	while (fsimg_span_at(file, at, &span) &&
	    (span.kind == FSIMG_SPAN_HOLE) != (whence == SEEK_HOLE))
		at += span.length;
	if ((whence == SEEK_HOLE ? (uint64_t)offset : at) >= fsimg_stat(file)->size_bytes)
		fuse_reply_err(req, ENXIO);
	else
		fuse_reply_lseek(req, (off_t)at);
	fsimg_file_close(file);
}

const struct fuse_lowlevel_ops server_ops = {
    .init = on_init,
    .lookup = on_lookup,
    .getattr = on_getattr,
    .readlink = on_readlink,
    .open = on_open,
    .read = on_read,
    .opendir = on_opendir,
    .readdir = on_readdir,
    .readdirplus = on_readdirplus,
    .statfs = on_statfs,
    .getxattr = on_getxattr,
    .listxattr = on_listxattr,
    .lseek = on_lseek,
};

void
server_free(struct server *server)
{
	listing_cache_free(&server->listings);

	free(server->buffer);
}

#endif
