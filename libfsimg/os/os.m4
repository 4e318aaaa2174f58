dnl What configure asks about the host, for the files of this folder and for the linker.
AC_CHECK_FUNCS([fallocate renameat2])
AC_CHECK_HEADERS([linux/fs.h])

# On FreeBSD, isfinite is a call into libm.
AC_SEARCH_LIBS([cos], [m])

# LINKER_TAKES(FLAG, CONDITIONAL)
AC_DEFUN([LINKER_TAKES], [
  AC_MSG_CHECKING([whether the linker takes $1])
  echo 'V { global: main; };' >conftest.map
  plain_ldflags=$LDFLAGS
  LDFLAGS="$LDFLAGS -Wl,$1"
  AC_LINK_IFELSE([AC_LANG_PROGRAM()], [linker_takes=yes], [linker_takes=no])
  LDFLAGS=$plain_ldflags
  AC_MSG_RESULT([$linker_takes])
  AM_CONDITIONAL([$2], [test $linker_takes = yes])
])

# macOS has neither. Its libraries go without symbol versions, and its tests without faults.
LINKER_TAKES([--version-script=conftest.map], [HAVE_VERSION_SCRIPT])
LINKER_TAKES([--wrap=conftest], [HAVE_WRAP])
