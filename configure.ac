AC_PREREQ([2.69])
AC_INIT([lfstool], [1.1])
AC_CONFIG_SRCDIR([lfstool/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar dist-xz -Wall])
AM_SILENT_RULES([yes])

AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CC
AC_PROG_AWK
AC_PROG_LN_S
AC_SYS_LARGEFILE
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
PKG_INSTALLDIR

WARNING_CFLAGS="-Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes"
WARNING_CFLAGS="$WARNING_CFLAGS -Wmissing-prototypes -Wvla"
# A length is a uint64_t until it is bounded by its buffer, and is then passed as a size_t.
AC_CHECK_SIZEOF([size_t])
AS_IF([test "$ac_cv_sizeof_size_t" -ge 8], [WARNING_CFLAGS="$WARNING_CFLAGS -Wconversion"])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make warnings errors])])
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

m4_include([libfsimg/os/os.m4])

PKG_CHECK_MODULES([ARCHIVE], [libarchive >= 3.4])
PKG_CHECK_MODULES([JSON], [json-c >= 0.14])
PKG_CHECK_MODULES([LZMA], [liblzma])
PKG_CHECK_MODULES([NCURSES], [ncursesw])
PKG_CHECK_MODULES([NETTLE], [nettle])
PKG_CHECK_MODULES([ZLIB], [zlib])
PKG_CHECK_MODULES([ZSTD], [libzstd >= 1.4])
AC_DEFINE([HAVE_LZMA], [1], [Define to open and write xz images. libfsimg can do without.])
AC_DEFINE([HAVE_ZSTD], [1], [Define to open and write zstd images. libfsimg can do without.])

# OPTIONAL_MODULE(NAME, OPTION, MODULE, PURPOSE) uses MODULE if it is there, unless told.
AC_DEFUN([OPTIONAL_MODULE], [
  AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [do not use $3 ($4)])])
  have_$2=no
  AS_IF([test "$with_$2" != no], [PKG_CHECK_MODULES([$1], [$3], [have_$2=yes], [:])])
  AS_IF([test "$have_$2" = yes], [AC_DEFINE([HAVE_$1], [1], [Define to use $3.])],
        [test "$with_$2" = yes], [AC_MSG_ERROR([--with-$2 was given, but $3 is missing])])
  AM_CONDITIONAL([HAVE_$1], [test "$have_$2" = yes])
])
OPTIONAL_MODULE([ISAL], [isal], [libisal], [faster gzip])
OPTIONAL_MODULE([EXT2FS], [ext2fs], [ext2fs com_err], [ext2, ext3 and ext4 images as sources])
OPTIONAL_MODULE([NBD], [nbd], [libnbd], [qcow2 and other virtual disks])
OPTIONAL_MODULE([EWF], [ewf], [libewf], [evidence files])
OPTIONAL_MODULE([FUSE], [fuse], [fuse3], [the mount command])
OPTIONAL_MODULE([CHECK], [check], [check], [the tests in C])

AC_ARG_ENABLE([links], [AS_HELP_STRING([--enable-links],
  [also install lfstool as newfs_lfs, fsck_lfs, dumplfs, mkfs.lfs and fsck.lfs])])
AM_CONDITIONAL([INSTALL_LINKS], [test "$enable_links" = yes])

AC_CONFIG_FILES([Makefile libfsimg/libfsimg.pc libfsimg/libfsimg-archive.pc])
AC_OUTPUT
