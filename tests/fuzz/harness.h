/* What the fuzzer and the replayer share. Both work in the current directory. */
#ifndef FUZZ_HARNESS_H
#define FUZZ_HARNESS_H

#include "fuzz/case.h"

#include <fsimg/error.h>
#include <stdio.h>
#include <stdlib.h>

#define IMAGE_PATH "case.img"
#define JOURNAL_PATH IMAGE_PATH ".undo"
#define MAP_PATH "case.map"

/* For the calls that take one. */
extern struct fsimg_error error;

#define require(condition) ((condition) ? (void)0 : broken_promise(__FILE__, __LINE__, #condition))

_Noreturn void broken_promise(const char *file, int line, const char *condition);

/* Call it before any of the next four. */
void harness_set_up(void);

/* These abort at a fault, or when they have had too much CPU time. */
void try_case(const struct fuzz_case *fuzz_case);
void try_text(const uint8_t *text, size_t length);
void try_container(const uint8_t *bytes, size_t length);
void try_archive(const uint8_t *bytes, size_t length);

/* Restarts the count of that time; or stops it. */
void watch_time(bool on);

#endif
