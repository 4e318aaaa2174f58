# One Makefile for the whole tree. Each folder's part is in its local.mk, its files in files.mk.
ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -include config.h -I$(srcdir)/libfsimg/include
AM_CFLAGS = -std=c11 -pthread $(WARNING_CFLAGS)

ARFLAGS = cr
AM_DISTCHECK_CONFIGURE_FLAGS = --enable-links

dist_doc_DATA = README.md LICENSE docs/example.c docs/example-build.c
EXTRA_DIST = bootstrap docs
CLEANFILES =

include libfsimg/local.mk
include lfstool/local.mk
include man/files.mk
include tests/local.mk
