#include "os/metadata.h"

#include <errno.h>
#include <fsimg/file.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if defined(__linux__) || defined(__APPLE__)
#include <sys/xattr.h>
#elif !defined(__OpenBSD__)
#include <sys/extattr.h>
#endif
#if defined(__FreeBSD__) || defined(__APPLE__)
#include <sys/acl.h>
#endif
#ifdef HAVE_LINUX_FS_H
#include <linux/fs.h>
#include <sys/ioctl.h>
#endif

uint32_t
host_flags(int fd, const struct stat *status)
{
	(void)fd;
	(void)status;
#if defined(UF_NODUMP)
	return status->st_flags;
#elif defined(HAVE_LINUX_FS_H)
	int bits = 0;

	if (fd < 0 || ioctl(fd, FS_IOC_GETFLAGS, &bits) != 0)
		return 0;
	return ((bits & FS_NODUMP_FL) != 0 ? FSIMG_UF_NODUMP : 0U) |
	    ((bits & FS_IMMUTABLE_FL) != 0 ? FSIMG_SF_IMMUTABLE : 0U) |
	    ((bits & FS_APPEND_FL) != 0 ? FSIMG_SF_APPEND : 0U);
#else
	return 0;
#endif
}

bool
host_set_flags(int fd, uint32_t flags)
{
#ifdef UF_NODUMP
	/* The other bits are the kernel's own, or mean one thing here and another there. */
	uint32_t settable = flags & (FSIMG_UF_NODUMP | FSIMG_UF_OPAQUE | FSIMG_SF_ARCHIVED);

	return (settable == 0 || (fd >= 0 && fchflags(fd, settable) == 0)) && settable == flags;
#else
	(void)fd;
	return flags == 0;
#endif
}

/* Only Linux has the namespace in the name. Elsewhere we see the user's attributes alone. */
#if defined(__linux__)
#define NAME_PREFIX ""
#define list_names(fd, names, bytes) flistxattr(fd, names, bytes)
#define get_value(fd, name, value, bytes) fgetxattr(fd, name, value, bytes)
#define set_value(fd, name, value, bytes) (fsetxattr(fd, name, value, bytes, 0) == 0)
#elif defined(__APPLE__)
#define NAME_PREFIX "user."
#define list_names(fd, names, bytes) flistxattr(fd, names, bytes, 0)
#define get_value(fd, name, value, bytes) fgetxattr(fd, name, value, bytes, 0, 0)
#define set_value(fd, name, value, bytes) (fsetxattr(fd, name, value, bytes, 0, 0) == 0)
#elif defined(__OpenBSD__)
#define NAME_PREFIX "user."
#define list_names(fd, names, bytes) 0
#define get_value(fd, name, value, bytes) 0
#define set_value(fd, name, value, bytes) ((void)(value), (void)(bytes), false)
#else
#define NAME_PREFIX "user."
#define get_value(fd, name, value, bytes) \
	extattr_get_fd(fd, EXTATTR_NAMESPACE_USER, name, value, bytes)
#define set_value(fd, name, value, bytes) \
	(extattr_set_fd(fd, EXTATTR_NAMESPACE_USER, name, value, bytes) == (ssize_t)(bytes))

/* The kernel puts a length before each name, and we want a NUL after it. */
static ssize_t
list_names(int fd, char *names, size_t bytes)
{
	ssize_t total = extattr_list_fd(fd, EXTATTR_NAMESPACE_USER, names, bytes);

	for (ssize_t at = 0, length; names != NULL && at < total; at += length + 1) {
		length = (unsigned char)names[at];
		if (at + length >= total)
			return at;
		memmove(names + at, names + at + 1, (size_t)length);
		names[at + length] = '\0';
	}
	return total;
}
#endif

/* The BSDs cut short what does not fit, where the others fail. */
static bool
has_fitted(ssize_t length, size_t room)
{
	if (length >= 0 && (size_t)length >= room && *NAME_PREFIX != '\0')
		errno = ERANGE;
	else if (length >= 0)
		return true;
	return false;
}

bool
host_each_attribute(int fd, void *buffer, size_t buffer_bytes, host_attribute_taker *take,
    void *context, struct fsimg_error *err)
{
	const size_t half = buffer_bytes / 2;
	char *names = buffer, *value = names + half, full_name[sizeof(NAME_PREFIX) + NAME_MAX];
	ssize_t length = list_names(fd, NULL, 0);

	if (length > 0)
		length = list_names(fd, names, half);
	if (!has_fitted(length, half))
		return errno == ENOTSUP || fail_errno(err, FSIMG_IO, "cannot list its attributes");
	for (char *name = names; name < names + length; name += strlen(name) + 1) {
		ssize_t value_bytes = get_value(fd, name, value, half);

		if (!has_fitted(value_bytes, half))
			return fail_errno(err, FSIMG_IO, "cannot read an attribute");
		snprintf(full_name, sizeof(full_name), NAME_PREFIX "%s", name);
		take(context, full_name, value, (size_t)value_bytes);
	}
	return true;
}

bool
host_set_attribute(int fd, const char *name, const void *value, size_t length)
{
	return fd >= 0 && strstr(name, NAME_PREFIX) == name &&
	    set_value(fd, name + strlen(NAME_PREFIX), value, length);
}

#if defined(__FreeBSD__)
static bool
has_acl(int fd, acl_type_t type)
{
	acl_t acl = acl_get_fd_np(fd, type);
	acl_entry_t first;
	int is_trivial = 1;

	if (acl == NULL)
		return false;
	if (type == ACL_TYPE_DEFAULT)
		is_trivial = acl_get_entry(acl, ACL_FIRST_ENTRY, &first) != 1;
	else
		(void)acl_is_trivial_np(acl, &is_trivial);
	acl_free(acl);
	return !is_trivial;
}
#endif

bool
host_has_other_acl(int fd)
{
#if defined(__FreeBSD__)
	return has_acl(fd, ACL_TYPE_NFS4) || has_acl(fd, ACL_TYPE_ACCESS) ||
	    has_acl(fd, ACL_TYPE_DEFAULT);
#elif defined(__APPLE__)
	acl_t acl = acl_get_fd_np(fd, ACL_TYPE_EXTENDED);

	return acl != NULL && acl_free(acl) == 0;
#else
	(void)fd;
	return false;
#endif
}
