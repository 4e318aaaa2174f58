#!/usr/bin/env bats
# What a release offered or stored keeps working. The undo format is pinned in crash/undo.c.
load ../support/common

PINNED=$TOP_SRCDIR/tests/promises/interface.txt

setup_file() {
	needs python3 nm
	cd "$BATS_FILE_TMPDIR" || return
	"$TOP_SRCDIR/tests/promises/list-interface" "$TOP_SRCDIR" "$TOP_BUILDDIR" >interface.txt
}

@test "no symbol, declaration, option, problem id or JSON key has changed or gone" {
	run -1 grep -vxFf "$BATS_FILE_TMPDIR/interface.txt" "$PINNED"
}

@test "each new one has been added to promises/interface.txt" {
	run -1 grep -vxFf "$PINNED" "$BATS_FILE_TMPDIR/interface.txt"
}

@test "images that a release made are sound, whole, and can be changed" {
	for image in "$FIXTURES"/released/*.img; do
		fixture "released/$(basename "$image" .img)"
		lfstool verify test.img
		same_tree test.img "$FIXTURES/released/tree.mtree"
		lfstool edit test.img mkdir /new
		lfstool fsck -n test.img
	done
}
