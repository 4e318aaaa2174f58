#!/usr/bin/env bats
# The rules of libfsimg/README.md that a search of the source can hold us to.
load ../support/common

setup() {
	cd "$TOP_SRCDIR" || return
}

@test "no folder but that of the commands has more than 20 source files" {
	counts=$(find libfsimg lfstool -name '*.c' ! -path 'lfstool/cmd/*' | sed 's|/[^/]*$||' |
		sort | uniq -c)
	contains "$counts" libfsimg/api
	[ -z "$(awk '$1 > 20' <<<"$counts")" ]
}

@test "only probing knows which formats there are" {
	run -0 grep -rlE '#include "[lf]fs/|fsimg_is_lfs\(' libfsimg/{api,change,image} \
		libfsimg/{build,check,disk,dump,edit,recover}
	[ "$output" = libfsimg/image/formats.c ]
}

@test "the program and libfsimg-archive use nothing of libfsimg but its public headers" {
	run -1 grep -rE '#include "(api|build|change|check|codec|disk|dump|[lf]fs|image|io|ufs)/' \
		lfstool libfsimg/archive libfsimg/common
	run -1 grep -r '#include "archive/' lfstool
}

@test "what differs between hosts is in os/" {
	run -0 grep -rlE '__(linux|APPLE|[A-Za-z]*BSD)__|HAVE_\w*_H\b|<linux/|fdatasync|O_TMPFILE' \
		--include='*.[ch]' libfsimg lfstool
	run -1 grep -v '^libfsimg/os/' <<<"$output"
}

@test "the libraries never print or exit, and name no command or option" {
	needs nm
	for library in "$TOP_BUILDDIR"/libfsimg/.libs/libfsimg{,-archive}.so; do
		nm -Du "$library" >"$BATS_TEST_TMPDIR/calls"
		grep -qw calloc "$BATS_TEST_TMPDIR/calls"
		run -1 grep -wE '_?exit|abort|stdout|stderr|printf|puts|perror|signal|sigaction' \
			"$BATS_TEST_TMPDIR/calls"
	done
	run -1 grep -rE --include='*.[ch]' \
		"^[^/*]*\"[^\"]*(lfstool|mkimage|[ '(]--[a-z]|[ ']-[a-zA-Z][ '\"])" libfsimg
}
