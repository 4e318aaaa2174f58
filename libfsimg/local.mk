include libfsimg/files.mk

# The whole library with its internals showing, which the tests link against.
noinst_LTLIBRARIES = libfsimg/libcore.la
libfsimg_libcore_la_SOURCES = $(library_sources)
libfsimg_libcore_la_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/libfsimg $(ZLIB_CFLAGS)
libfsimg_libcore_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libfsimg_libcore_la_LIBADD = $(ZLIB_LIBS)

lib_LTLIBRARIES = libfsimg/libfsimg.la
libfsimg_libfsimg_la_SOURCES =
libfsimg_libfsimg_la_LIBADD = libfsimg/libcore.la
libfsimg_libfsimg_la_LDFLAGS = -version-info 2:0:1 -no-undefined \
	-Wl,--version-script=$(srcdir)/libfsimg/libfsimg.map
EXTRA_libfsimg_libfsimg_la_DEPENDENCIES = libfsimg/libfsimg.map

fsimgincludedir = $(includedir)/fsimg
fsimginclude_HEADERS = $(library_headers)
pkgconfig_DATA = libfsimg/libfsimg.pc

EXTRA_DIST += libfsimg/libfsimg.map libfsimg/README.md
