/* Giving a file of the host its owner, attributes, mode and times. */
#include "os/metadata.h"
#include "archive/extract/job.h"
#include "archive/metadata/acl_decode.h"
#include "base/memory.h"
#include "common/stat_text.h"

#include <fcntl.h>
#include <unistd.h>

struct host_file {
	struct job *job;
	const struct fsimg_stat *stat;
	int fd, directory_fd;
	const char *name;
};

/* Other system attributes would mean something else to the host. */
static bool
set_attribute(void *context, const struct fsimg_attribute *attribute, struct fsimg_error *err)
{
	const struct host_file *host = context;

	struct linux_acl acl;
	bool done;

	(void)err;
	if (acl_for_linux(attribute, host->stat->permissions, &acl))
		done = host_set_attribute(host->fd, acl.name, acl.value, acl.value_bytes);
	else
		done = attribute->space == FSIMG_USER &&
		    host_set_attribute(host->fd, attribute_name(attribute).text, attribute->value,
			attribute->value_bytes);
	if (!done)
		job_count_unset(host->job, UNSET_ATTRIBUTES);

	return true;
}

static bool
set_owner(const struct host_file *host)
{
	uid_t uid = host->stat->uid;
	gid_t gid = host->stat->gid;

	/* To chown, all ones means no change. */
	if (uid == (uid_t)-1 || gid == (gid_t)-1)
		return false;
	return (host->fd >= 0 ? fchown(host->fd, uid, gid)
			      : fchownat(host->directory_fd, host->name, uid, gid,
				    AT_SYMLINK_NOFOLLOW)) == 0;
}

/* Under another owner, a set-id bit would hand out that owner's rights. */
static bool
set_mode(const struct host_file *host, bool has_owner)
{
	mode_t mode = (mode_t)host->stat->permissions;

	if (!has_owner && host->stat->type != FSIMG_DIRECTORY &&
	    (mode & (S_ISUID | S_ISGID)) != 0) {
		mode &= ~(mode_t)(S_ISUID | S_ISGID);
		job_count_unset(host->job, UNSET_SET_ID);
	}
	return (host->fd >= 0
		       ? fchmod(host->fd, mode)
		       : fchmodat(host->directory_fd, host->name, mode, AT_SYMLINK_NOFOLLOW)) == 0;
}

static bool
set_times(const struct host_file *host)
{
	const struct fsimg_stat *stat = host->stat;
	const struct timespec times[] = {{(time_t)stat->atime.sec, stat->atime.nsec},
	    {(time_t)stat->mtime.sec, stat->mtime.nsec}};

	if (!host_time_fits(stat->atime.sec) || !host_time_fits(stat->mtime.sec))
		return false;
	return (host->fd >= 0 ? futimens(host->fd, times)
			      : utimensat(host->directory_fd, host->name, times,
				    AT_SYMLINK_NOFOLLOW)) == 0;
}

void
restore_metadata(struct worker *worker, const struct fsimg_file *file, int fd)
{
	struct host_file host = {
	    worker->job, fsimg_stat(file), fd, worker->cursor.fd, worker->node->name};
	struct fsimg_error err;

	if (!reading_attributes(
		&(struct reading){NULL, file, &worker->losses}, set_attribute, &host, &err))
		worker_failed(worker, &err);

	bool has_owner = set_owner(&host);

	if (!has_owner)
		job_count_unset(host.job, UNSET_OWNER);
	if (host.stat->type != FSIMG_SYMLINK && !set_mode(&host, has_owner))
		job_count_unset(host.job, UNSET_MODE);
	if (!set_times(&host))
		job_count_unset(host.job, UNSET_TIMES);
	if (!host_set_flags(fd, host.stat->flags))
		job_count_unset(host.job, UNSET_FLAGS);
}
