#!/usr/bin/env bats
# resize on FFS. tests/crash/resize_ffs.c has the random sizes and the power cuts.
# shellcheck disable=SC2154 # bats sets output and stderr
load ../support/common
load ../support/systems

resize() {
	lfstool resize --no-undo test.img "$@"
}

# Each path, after its inode number.
numbers() {
	lfstool ls -R --json test.img / | jq -r '.entries[] | "\(.inode) \(.path | @json)"'
}

# keeps_tree [OS TYPE]: grown, at its least, and grown again.
keeps_tree() {
	lfstool export test.img --format mtree >before.mtree
	for size in +9001k min +3m; do
		resize $size >/dev/null
		lfstool export test.img --format mtree | cmp before.mtree -
		lfstool fsck -n test.img
	done
	passes_all "$@"
}

@test "growing keeps every inode number, and shrinking lists those that change" {
	fixture ffs/ufs2-quota
	numbers >old
	resize +100m
	numbers | cmp old -
	resize min --json >report
	numbers >new
	jq -r '.renumbered[] | "\(.old_inode) \(.path | @json)"' report | sort | cmp - <(sort old | comm -23 - <(sort new))
	jq -r '.renumbered[] | "\(.inode) \(.path | @json)"' report | sort | cmp - <(sort new | comm -23 - <(sort old))
	[ "$(jq '.renumbered | length' report)" -gt 10 ]
	lfstool fsck -n test.img
	contains "$(resize min)" "nothing to do"
}

@test "a volume with 4.3BSD directories and rotational tables" {
	fixture ffs/ufs1-olddir
	keeps_tree
}

@test "FreeBSD's recovery block, size of provider and journal follow" {
	lfstool mkimage -t ufs2 --os freebsd -s 8m test.img
	lfstool tune --no-undo test.img --journal on
	keeps_tree
	[ "$(od -An -tu4 -j 65532 -N4 --endian=little test.img)" -eq "$(super ncg)" ]
	[ $(($(super providersize) * $(super fsize))) = "$(stat -c %s test.img)" ]
}

@test "a journal after the volume comes inside, unless the size stays" {
	lfstool mkimage -t ufs2 --os netbsd -s 8m test.img
	truncate -s 10m test.img
	poke test.img $((65536 + 864)) '\01\01'
	poke test.img $((65536 + 873)) '\0100\0\0\0\0\0\0\0\020\0\0\0\0\0\0\0\02'
	poke test.img $((8 << 20)) LBAW
	[ "$(super journallocs)" = "[16384,4096,512,0]" ]
	cp test.img old.img
	resize 8m
	cmp old.img test.img
	for size in max 6m; do
		cp old.img test.img
		run -0 resize "$size"
		contains "$output" "made anew inside"
		[ "$(super journal_location)" = 2 ]
		lfstool dump test.img journal
		lfstool fsck -n test.img
	done
}

@test "inodes keep their numbers where UFS1's attribute files go by them" {
	lfstool mkimage -t ufs1 -s 16m test.img
	lfstool edit test.img mkdir /.attribute /a /b
	numbers >old
	resize min
	numbers | cmp old -
	[ "$(super ncg)" -gt 1 ]
	lfstool edit test.img rm -r /.attribute
	resize min
	[ "$(super ncg)" = 1 ]
}

@test "snapshots, and more than the geometry allows, are refused" {
	fixture snapshots/ufs2
	run -8 resize +8m
	contains "$output" "has snapshots"
	cmp test.img "$FIXTURES/snapshots/ufs2.img"
	fixture small/ufs1-be
	run -8 resize 3t
	contains "$output" "can have at most"
}

@test "volumes that FreeBSD and OpenBSD wrote" {
	needs_shared
	public_image freebsd-ufs2-be
	keeps_tree freebsd ufs2
	zstd -q -d -f --long=27 --sparse "$SHARED/corpus/openbsd/2.8.img.zst" -o test.img
	chmod u+w test.img
	lfstool export test.img --format mtree >before.mtree
	resize min
	resize max
	lfstool export test.img --format mtree | cmp before.mtree -
	passes_all
}

@test "a kernel's journal after the volume is cut off only when the volume gives it up" {
	fixture small/ufs1-be-wapbl
	lfstool roll-forward --no-undo test.img
	[ "$(super journal_location)" = 1 ]
	size=$(super size)
	mv test.img bare.img
	lfstool mkdisk disk.img --scheme mbr -p ufs::4m:=bare.img
	for image in bare.img disk.img; do
		cp $image test.img
		resize "$size"
		lfstool dump test.img journal
		run -0 resize min
		[[ $output != *"keeps its size"* ]]
		[ "$(stat -c %s test.img)" -lt $((2 << 20)) ]
		lfstool fsck -n test.img
	done
}

@test "what a shrink leaves of a dropped group does not stop the next one" {
	lfstool mkimage -t ufs2 -s 16m test.img
	resize $((($(super fpg) * 2 + $(super iblkno)) * $(super fsize)))
	[ "$(super ncg)" = 2 ]
	resize min
	[ "$(stat -c %s test.img)" = "$(super size)" ]
}
