include lfstool/files.mk

# Of the libraries, the program uses only the public headers, and base/, os/ and common/.
program_cppflags = -I$(srcdir)/lfstool -I$(srcdir)/libfsimg $(JSON_CFLAGS) $(NCURSES_CFLAGS) \
	$(NETTLE_CFLAGS) $(FUSE_CFLAGS)
program_libs = libfsimg/libcommon.la libfsimg/libbase.la $(JSON_LIBS) $(NCURSES_LIBS) \
	$(NETTLE_LIBS) $(FUSE_LIBS)

# All of it but main, so that the tests can link against it too.
noinst_LIBRARIES = lfstool/libprogram.a
lfstool_libprogram_a_SOURCES = $(program_sources) 
lfstool_libprogram_a_CPPFLAGS = $(AM_CPPFLAGS) $(program_cppflags)

bin_PROGRAMS = lfstool/lfstool
lfstool_lfstool_SOURCES = lfstool/main.c
lfstool_lfstool_CPPFLAGS = $(AM_CPPFLAGS) $(program_cppflags)
lfstool_lfstool_LDADD = lfstool/libprogram.a $(program_libs) libfsimg/libfsimg-archive.la \
	libfsimg/libfsimg.la

bashcompletiondir = $(datadir)/bash-completion/completions
dist_bashcompletion_DATA = lfstool/completion/lfstool.bash
zshcompletiondir = $(datadir)/zsh/site-functions
dist_zshcompletion_DATA = lfstool/completion/_lfstool

# The names in compat/compat.c.
link_names = newfs_lfs fsck_lfs dumplfs mkfs.lfs fsck.lfs

.PHONY: install-links uninstall-links
install-links: uninstall-links
	$(MKDIR_P) '$(DESTDIR)$(sbindir)' '$(DESTDIR)$(mandir)/man8'
	for name in $(link_names); do \
		$(LN_S) '$(bindir)/lfstool$(EXEEXT)' '$(DESTDIR)$(sbindir)'/$$name && \
		$(LN_S) lfstool-links.8 '$(DESTDIR)$(mandir)/man8'/$$name.8 || exit; \
	done

uninstall-links:
	for name in $(link_names); do \
		rm -f '$(DESTDIR)$(sbindir)'/$$name '$(DESTDIR)$(mandir)/man8'/$$name.8 || exit; \
	done

if INSTALL_LINKS
install-exec-local: install-links
uninstall-local: uninstall-links
endif
