/*
 * Linked with the program and the library, whose calls the linker's --wrap sends here, this makes
 * one of them fail. sweep.py drives it through the environment:
 *
 *	FAULT="KIND N once|lasting"	the Nth call of that kind fails, counting from 0
 *	FAULT_LOG=FILE			gets "KIND N STACK" for each call, or for the one that fails
 *
 * A lasting fault fails all later calls of its kind too, except in pread, where it is a bad sector.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unwind.h>

#define SECTOR_BYTES 512
#define STACK_FRAMES 8
#define FIXED_TIME 1900000000

enum kind { ALLOCATE, THREAD, READ, WRITE, FLUSH, KINDS };

static const char *const kind_names[KINDS] = {"allocate", "thread", "read", "write", "flush"};

static struct {
	enum kind kind;
	unsigned long number;
	bool lasts;
} fault = {.kind = KINDS};

static struct {
	_Atomic ino_t file; /* 0 until there is one */
	off_t offset;
} bad_sector;

static atomic_ulong calls[KINDS];
static int log_fd = -1;

__attribute__((constructor)) static void
read_environment(void)
{
	char *text = getenv("FAULT"), *log_path = getenv("FAULT_LOG");

	if (log_path != NULL)
		log_fd = open(log_path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
	for (enum kind kind = 0; text != NULL && kind < KINDS; kind++) {
		if (strncmp(text, kind_names[kind], strlen(kind_names[kind])) == 0) {
			fault.kind = kind;
			fault.number = strtoul(text + strlen(kind_names[kind]), NULL, 10);
			fault.lasts = strstr(text, "lasting") != NULL;
		}
	}
}

struct stack {
	char text[STACK_FRAMES * 20];
	int length, frames;
};

/* As addr2line takes it. */
static _Unwind_Reason_Code
add_frame(struct _Unwind_Context *context, void *argument)
{
	extern char program_start __asm__("__executable_start");
	struct stack *stack = argument;

	stack->length += sprintf(stack->text + stack->length, " %jx",
	    (uintmax_t)(_Unwind_GetIP(context) - 1 - (uintptr_t)&program_start));
	return ++stack->frames < STACK_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Counts the call. */
static bool
fails(enum kind kind, int code)
{
	unsigned long number = calls[kind]++;
	bool is_first = kind == fault.kind && number == fault.number;
	struct stack stack = {0};

	if (log_fd >= 0 && (is_first || fault.kind == KINDS)) {
		_Unwind_Backtrace(add_frame, &stack);
		dprintf(log_fd, "%s %lu%s\n", kind_names[kind], number, stack.text);
	}
	if (!is_first && !(kind == fault.kind && fault.lasts && number > fault.number))
		return false;
	errno = code;
	return true;
}

/* The body that follows takes the place of `name`, and reaches the original as real_name. */
#define WRAP(type, name, ...) WRAP_SYMBOL(#name, type, name, __VA_ARGS__)
#define WRAP_SYMBOL(symbol, type, name, ...)                     \
	type real_##name(__VA_ARGS__) __asm__("__real_" symbol); \
	type wrap_##name(__VA_ARGS__) __asm__("__wrap_" symbol); \
	type wrap_##name(__VA_ARGS__)

/* A 32-bit glibc has a second symbol for each call that takes an offset. */
#ifdef __USE_FILE_OFFSET64
#define WRAP_WIDE(type, name, ...) WRAP_SYMBOL(#name "64", type, name, __VA_ARGS__)
#else
#define WRAP_WIDE WRAP
#endif

#define WRAP_ALLOCATOR(name, arguments, ...)                                   \
	WRAP(void *, name, __VA_ARGS__)                                        \
	{                                                                      \
		return fails(ALLOCATE, ENOMEM) ? NULL : real_##name arguments; \
	}

WRAP_ALLOCATOR(malloc, (bytes), size_t bytes)
WRAP_ALLOCATOR(calloc, (count, bytes), size_t count, size_t bytes)
WRAP_ALLOCATOR(realloc, (old, bytes), void *old, size_t bytes)
WRAP_ALLOCATOR(reallocarray, (old, count, bytes), void *old, size_t count, size_t bytes)
WRAP_ALLOCATOR(aligned_alloc, (alignment, bytes), size_t alignment, size_t bytes)
WRAP_ALLOCATOR(strdup, (text), const char *text)
WRAP_ALLOCATOR(strndup, (text, length), const char *text, size_t length)

WRAP(int, vasprintf, char **text, const char *format, va_list args)
{
	return fails(ALLOCATE, ENOMEM) ? -1 : real_vasprintf(text, format, args);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *),
    void *argument)
{
	return fails(THREAD, EAGAIN) ? EAGAIN : real_pthread_create(thread, how, run, argument);
}

WRAP(ssize_t, read, int fd, void *buffer, size_t length)
{
	return fails(READ, EIO) ? -1 : real_read(fd, buffer, length);
}

/* The first sector of the read that fails goes bad. */
static bool
meets_bad_sector(int fd, size_t length, off_t offset)
{
	bool is_due = fails(READ, EIO);
	struct stat st;

	if (!is_due || !fault.lasts || fstat(fd, &st) != 0)
		return is_due;
	if (bad_sector.file == 0) {
		bad_sector.offset = offset - offset % SECTOR_BYTES;
		bad_sector.file = st.st_ino;
	}
	return st.st_ino == bad_sector.file && offset < bad_sector.offset + SECTOR_BYTES &&
	    bad_sector.offset < offset + (off_t)length;
}

WRAP_WIDE(ssize_t, pread, int fd, void *buffer, size_t length, off_t offset)
{
	return meets_bad_sector(fd, length, offset) ? -1 : real_pread(fd, buffer, length, offset);
}

WRAP(ssize_t, write, int fd, const void *data, size_t length)
{
	return fails(WRITE, ENOSPC) ? -1 : real_write(fd, data, length);
}

/* Half of a write that fails may have landed. */
WRAP_WIDE(ssize_t, pwrite, int fd, const void *data, size_t length, off_t offset)
{
	if (!fails(WRITE, ENOSPC))
		return real_pwrite(fd, data, length, offset);
	real_pwrite(fd, data, length / 2 / SECTOR_BYTES * SECTOR_BYTES, offset);
	return -1;
}

WRAP_WIDE(int, ftruncate, int fd, off_t size)
{
	return fails(WRITE, ENOSPC) ? -1 : real_ftruncate(fd, size);
}

/* No power is cut here, so a flush need not take its time. */
WRAP(int, fsync, int fd)
{
	(void)fd;
	return fails(FLUSH, EIO) ? -1 : 0;
}

WRAP(int, fdatasync, int fd)
{
	return wrap_fsync(fd);
}

/* So that every run of a command writes the same bytes. */
WRAP(time_t, time, time_t *also)
{
	return also != NULL ? (*also = FIXED_TIME) : FIXED_TIME;
}
