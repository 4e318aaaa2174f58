include tests/files.mk

EXTRA_DIST += $(test_scripts) $(test_data)

# Every test program speaks TAP, so each case is counted and each skip gives its reason.
TEST_EXTENSIONS = .bats .suite
BATS_LOG_COMPILER = $(srcdir)/tests/support/run-bats
BATS_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
SUITE_LOG_COMPILER = tests/run-suite
SUITE_LOG_DRIVER = $(BATS_LOG_DRIVER)
AM_TESTS_ENVIRONMENT = export TOP_SRCDIR='$(abs_top_srcdir)' TOP_BUILDDIR='$(abs_top_builddir)';
TESTS = $(test_scripts)

all_code = lfstool/libprogram.a libfsimg/libarchiving.la libfsimg/libcore.la $(program_libs)
test_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/tests $(program_cppflags) $(archive_cppflags)

check_PROGRAMS =
check_DATA = tests/expanded/stamp

tests/expanded/stamp: $(test_fixtures)
	$(AM_V_GEN)$(srcdir)/tests/support/expand-fixtures $(srcdir)/tests/fixtures tests/expanded
	@touch $@

EXTRA_DIST += $(test_fixtures)

clean-local:
	rm -rf tests/expanded

# The fuzzing harness is an archive, from which each of two programs takes its entry point:
# the replayer its main, and the fuzzer, which tests/fuzz/run builds, what libFuzzer calls.
check_LIBRARIES = tests/fuzz/libharness.a
tests_fuzz_libharness_a_SOURCES = $(test_fuzzing)
tests_fuzz_libharness_a_CPPFLAGS = $(test_cppflags)
tests_fuzz_libharness_a_CFLAGS = -std=c11 -pthread -Wall -Wextra
harness_libs = tests/fuzz/libharness.a $(all_code)
harness_ldflags = -Wl,--wrap=time,--wrap=pthread_create

if HAVE_WRAP
check_PROGRAMS += tests/fuzz/replay tests/faulty-lfstool
endif

tests_fuzz_replay_SOURCES =
tests_fuzz_replay_LDADD = $(harness_libs)
tests_fuzz_replay_LDFLAGS = $(harness_ldflags)

EXTRA_PROGRAMS = tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES =
tests_fuzz_fuzzer_LDADD = $(harness_libs)
tests_fuzz_fuzzer_LDFLAGS = $(harness_ldflags) -fsanitize=fuzzer
CLEANFILES += $(EXTRA_PROGRAMS)

if HAVE_CHECK
# One program holds the suites in C. The empty file NAME.suite stands for one run of it.
check_PROGRAMS += tests/run-suite
tests_run_suite_SOURCES = $(test_suites) $(test_support)
tests_run_suite_CPPFLAGS = $(test_cppflags) $(CHECK_CFLAGS)
tests_run_suite_CFLAGS = -std=c11 -pthread -Wall -Wextra
tests_run_suite_LDADD = $(all_code) $(CHECK_LIBS)
TESTS += $(test_suites:.c=.suite)
CLEANFILES += $(test_suites:.c=.suite)

.c.suite:
	@$(MKDIR_P) $(@D) && touch $@
endif

# The program once more, with a way to make each of these calls fail.
tests_faulty_lfstool_SOURCES = lfstool/main.c tests/faults/inject.c
tests_faulty_lfstool_CPPFLAGS = $(AM_CPPFLAGS) $(program_cppflags)
tests_faulty_lfstool_LDADD = $(all_code)
tests_faulty_lfstool_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray \
	-Wl,--wrap=aligned_alloc,--wrap=strdup,--wrap=strndup,--wrap=vasprintf,--wrap=pthread_create \
	-Wl,--wrap=read,--wrap=pread,--wrap=write,--wrap=pwrite,--wrap=ftruncate \
	-Wl,--wrap=pread64,--wrap=pwrite64,--wrap=ftruncate64 \
	-Wl,--wrap=fsync,--wrap=fdatasync,--wrap=time
