#include "os/confine.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#if defined(__linux__) && __has_include(<linux/landlock.h>)

#include "base/arith.h"
#include "os/path.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define X86_64_SOCKET 41
#define ALL_ACCESS ((LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1)
#define RUNNING (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE)

static bool
allow(int rules, int fd, uint64_t access)
{
	struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = fd};

	return syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

static void
allow_path(int rules, const char *path, uint64_t access)
{
	int fd = open(path, O_PATH | O_CLOEXEC);

	if (fd >= 0) {
		(void)allow(rules, fd, access);
		close(fd);
	}
}

/* A program in PREFIX/bin may have its libraries in PREFIX/lib. */
static void
allow_own_libraries(int rules, const char *program)
{
	char real[PATH_MAX], folder[PATH_MAX], libraries[PATH_MAX];
	struct fsimg_error ignored;

	if (realpath(program, real) == NULL)
		return;
	host_path_split(real, folder);
	if (host_path_format(libraries, &ignored, "%s/../lib", folder))
		allow_path(rules, libraries, RUNNING);
}

bool
confine_rules(
    const char *program, int image_fd, bool may_write, int *rules, struct fsimg_error *err)
{
	static const char *const libraries[] = {"/lib", "/lib64", "/usr/lib", "/usr/lib64",
	    "/usr/local/lib", "/nix/store", "/gnu/store", "/etc/ld.so.cache", "/dev/urandom"};
	struct landlock_ruleset_attr handled = {.handled_access_fs = ALL_ACCESS};

	*rules = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);
	if (*rules < 0)
		return errno == ENOSYS || errno == EOPNOTSUPP || errno == EPERM ||
		    fail_errno(err, FSIMG_IO, "cannot confine %s", program);
	for (size_t i = 0; i < COUNT_OF(libraries); i++)
		allow_path(*rules, libraries[i], RUNNING);
	allow_path(*rules, program, RUNNING);
	allow_own_libraries(*rules, program);

	/* qemu tries out its locks on this, and would otherwise take none. */
	allow_path(
	    *rules, "/dev/null", LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE);

	/* A file that is in no folder, such as one in memory, takes no rule and needs none. */
	(void)allow(*rules, image_fd,
	    LANDLOCK_ACCESS_FS_READ_FILE | (may_write ? LANDLOCK_ACCESS_FS_WRITE_FILE : 0));
	return true;
}

bool
confine_self(int rules)
{
	struct sock_filter steps[] = {
#ifdef __i386__
	    /* A 32-bit program may well start a 64-bit one, whose calls have other numbers. */
	    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
	    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 0, 2),
	    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, X86_64_SOCKET, 2, 3),
#endif
	    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
	    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
	    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = {COUNT_OF(steps), steps};

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	    (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 || errno == EINVAL) &&
	    (rules < 0 || syscall(SYS_landlock_restrict_self, rules, 0) == 0);
}

#else

bool
confine_rules(
    const char *program, int image_fd, bool may_write, int *rules, struct fsimg_error *err)
{
	(void)program;
	(void)image_fd;
	(void)may_write;
	(void)err;
	*rules = -1;
	return true;
}

bool
confine_self(int rules)
{
	return rules < 0;
}

#endif

bool
confine_lifetime(int pipe_fd)
{
#ifdef F_SETSIG
	return fcntl(pipe_fd, F_SETOWN, getpid()) == 0 && fcntl(pipe_fd, F_SETSIG, SIGKILL) == 0 &&
	    fcntl(pipe_fd, F_SETFL, O_ASYNC) == 0;
#else
	return pipe_fd >= 0;
#endif
}
