include libfsimg/files.mk

library_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/libfsimg
library_cflags = $(AM_CFLAGS) -fvisibility=hidden

# Helpers without state or public names, of which each library and the program has its own copy.
noinst_LTLIBRARIES = libfsimg/libbase.la libfsimg/libcommon.la
libfsimg_libbase_la_SOURCES = $(base_sources)
libfsimg_libbase_la_CPPFLAGS = $(library_cppflags)
libfsimg_libbase_la_CFLAGS = $(library_cflags)
libfsimg_libcommon_la_SOURCES = $(common_sources)
libfsimg_libcommon_la_CPPFLAGS = $(library_cppflags)
libfsimg_libcommon_la_CFLAGS = $(library_cflags)

# The two libraries with their internals showing, which the tests link against.
noinst_LTLIBRARIES += libfsimg/libcore.la libfsimg/libarchiving.la
libfsimg_libcore_la_SOURCES = $(library_sources)
libfsimg_libcore_la_CPPFLAGS = $(library_cppflags) $(ZLIB_CFLAGS) $(LZMA_CFLAGS) $(ZSTD_CFLAGS) \
	$(NBD_CFLAGS) $(EWF_CFLAGS) $(NETTLE_CFLAGS)
libfsimg_libcore_la_CFLAGS = $(library_cflags)
libfsimg_libcore_la_LIBADD = $(ZLIB_LIBS) $(LZMA_LIBS) $(ZSTD_LIBS) $(NBD_LIBS) $(EWF_LIBS) \
	$(NETTLE_LIBS)

archive_cppflags = $(ARCHIVE_CFLAGS) $(JSON_CFLAGS) $(NETTLE_CFLAGS) $(ZLIB_CFLAGS) $(ZSTD_CFLAGS) \
	$(LZMA_CFLAGS) $(ISAL_CFLAGS) $(EXT2FS_CFLAGS)
libfsimg_libarchiving_la_SOURCES = $(archive_sources)
libfsimg_libarchiving_la_CPPFLAGS = $(library_cppflags) $(archive_cppflags)
libfsimg_libarchiving_la_CFLAGS = $(library_cflags)
libfsimg_libarchiving_la_LIBADD = $(ARCHIVE_LIBS) $(NETTLE_LIBS) $(ZLIB_LIBS) $(ZSTD_LIBS) \
	$(JSON_LIBS) $(LZMA_LIBS) $(ISAL_LIBS) $(EXT2FS_LIBS)

lib_LTLIBRARIES = libfsimg/libfsimg.la libfsimg/libfsimg-archive.la
libfsimg_libfsimg_la_SOURCES =
libfsimg_libfsimg_la_LIBADD = libfsimg/libcore.la libfsimg/libbase.la
libfsimg_libfsimg_la_LDFLAGS = -version-info 2:0:1 -no-undefined
EXTRA_libfsimg_libfsimg_la_DEPENDENCIES = libfsimg/libfsimg.map

libfsimg_libfsimg_archive_la_SOURCES =
libfsimg_libfsimg_archive_la_LIBADD = libfsimg/libarchiving.la libfsimg/libcommon.la \
	libfsimg/libbase.la libfsimg/libfsimg.la
libfsimg_libfsimg_archive_la_LDFLAGS = -version-info 1:0:0 -no-undefined
EXTRA_libfsimg_libfsimg_archive_la_DEPENDENCIES = libfsimg/libfsimg-archive.map

if HAVE_VERSION_SCRIPT
libfsimg_libfsimg_la_LDFLAGS += -Wl,--version-script=$(srcdir)/libfsimg/libfsimg.map
libfsimg_libfsimg_archive_la_LDFLAGS += -Wl,--version-script=$(srcdir)/libfsimg/libfsimg-archive.map
endif

fsimgincludedir = $(includedir)/fsimg
fsimginclude_HEADERS = $(library_headers)
pkgconfig_DATA = libfsimg/libfsimg.pc libfsimg/libfsimg-archive.pc

EXTRA_DIST += libfsimg/libfsimg.map libfsimg/libfsimg-archive.map libfsimg/README.md
