#!/usr/bin/env bats
# resize: LFS, and what surrounds a volume of either format.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/containers
load ../support/edit

M=1048576

# volume FILE [OPTION...]: 12 MiB of LFS with one file.
volume() {
	mkdir -p tree
	seq 50000 >tree/numbers
	lfstool mkimage --force -t lfs -s 12m "${@:2}" "$1" from tree >/dev/null
}

# shown KEY IMAGE [OPTION...]
shown() {
	lfstool info --json "${@:2}" | sed -n '/"volume"/,$p' | grep -om1 "\"$1\": *[0-9]*" | tr -dc 0-9
}

partitions() {
	lfstool info --json "$1" | tr -d '\n' | sed 's/"volume".*//'
}

bytes() {
	stat -c %s "$1"
}

sound() {
	lfstool fsck -n "$@"
	lfstool cat "$@" /numbers | cmp - tree/numbers
}

@test "a kernel's volumes shrink and grow with every inode in place, and undo is exact" {
	for name in v2-full v2-offset; do
		fixture lfs/$name
		lfstool export test.img --format bodyfile >before
		for size in +20m min; do
			lfstool resize test.img $size
			[ "$(shown size test.img)" = "$(bytes test.img)" ]
			lfstool fsck -n test.img
		done
		lfstool export test.img --format bodyfile | cmp - before
		same_tree test.img "$FIXTURES/lfs/$name.mtree"
		[ ! -d "$SHARED/corpus" ] || [ $name != v2-full ] || refcheck audit test.img
		lfstool undo test.img
		lfstool undo test.img
		cmp test.img "$FIXTURES/lfs/$name.img"
	done
}

@test "min is the least size, can be written to, and does not depend on the size before" {
	volume small.img
	volume large.img -s 32m
	lfstool resize large.img 300m
	lfstool resize small.img min
	lfstool resize large.img min
	[ "$(bytes large.img)" = "$(bytes small.img)" ]
	run -0 lfstool resize large.img min
	contains "$output" "nothing to do"
	run -8 lfstool resize large.img $(($(bytes large.img) - 512))
	contains "$output" "the least size of this volume is $(bytes large.img)"
	head -c 4m /dev/urandom >noise
	lfstool edit large.img put noise /noise
	sound large.img
}

@test "the second checkpoint moves when its segment goes, and backups have the new geometry" {
	volume test.img -s 400m -b 4k --segment-size 64k
	lfstool resize test.img min
	[ "$(bytes test.img)" -lt $((12 * M)) ]
	lfstool resize test.img 60m
	sound test.img
	wipe test.img 8192 512
	run lfstool cat test.img /numbers
	contains "$output" 50000
	[ "$(shown size test.img)" = $((60 * M)) ]
}

@test "states from before growing stay readable" {
	fixture lfs/history
	lfstool undelete test.img >deleted
	lfstool resize test.img +200m
	same_tree test.img "$FIXTURES/lfs/history.at-105.mtree" --at 105
	lfstool undelete test.img | diff - deleted
	lfstool rollback test.img --to 108
	same_tree test.img "$FIXTURES/lfs/history.at-108.mtree"
}

@test "every table follows, as if the disk had been made at that size" {
	volume v.img -f 4k -b 4k
	while read -r scheme os sector name others; do
		for size in 12 17; do
			# shellcheck disable=SC2086 # several words
			lfstool mkdisk --force -T 5 $size.img --scheme "$scheme" --os "$os" \
				--sector-size "$sector" $others -p ufs::${size}m:=v.img >/dev/null
		done
		cp 12.img d.img
		lfstool resize d.img 17m --partition "$name"
		sound d.img --partition "$name"
		contains "$(partitions d.img)" $((17 * M))
		[ "$(partitions d.img)" = "$(partitions 17.img)" ]
		[ "$(bytes d.img)" = "$(bytes 17.img)" ]
		lfstool resize d.img 12m --partition "$name"
		start=$(shown offset d.img --partition "$name")
		cmp -n $((start + 8192)) d.img 12.img
		cmp -i $((start + 12 * M)) d.img 12.img
		lfstool undo d.img
		lfstool undo d.img
		cmp d.img 12.img
	done <<-EOF
		gpt netbsd 512 2 -p swap::1m
		gpt netbsd 4096 1
		gpt openbsd 512 1a
		mbr netbsd 512 1
		mbr netbsd 512 6 -p efi::1m -p efi::1m -p efi::1m -p efi::1m
		bsd netbsd 512 a
		bsd openbsd 512 a
		mbr+bsd netbsd 512 1a
		mbr+bsd freebsd 4096 1a
		mbr+bsd openbsd 512 1a
	EOF
}

@test "another program accepts the moved GPT, and its backup serves" {
	needs sfdisk
	volume d.img --label gpt
	lfstool resize d.img +5m
	run -0 sfdisk --verify d.img
	contains "$output" "No errors detected"
	[[ $output != *corrupt* && $output != *mismatch* && $output != *"not on the end"* ]]
	[ "$(grep -ao 'EFI PART' d.img | wc -l)" = 2 ]
	wipe d.img 512 512
	sound d.img
	run -8 lfstool resize d.img +1m
	contains "$output" "the primary GPT is unusable"
}

@test "within a partition that is not last, it says what is in the way, and info says what is unfilled" {
	volume v.img
	lfstool mkdisk d.img -p ufs::20m:=v.img -p swap::1m >/dev/null
	cp d.img before.img
	run -8 lfstool resize d.img 21m
	contains "$output" "partition 2 ("
	contains "$output" "is in the way, so the volume can have at most $((20 * M)) bytes"
	cmp d.img before.img
	[ "$(shown unfilled d.img)" = $((8 * M)) ]
	contains "$(lfstool info d.img)" "lfstool resize d.img max"
	lfstool resize d.img max
	[ "$(shown size d.img)" = $((20 * M)) ]
	[ -z "$(shown unfilled d.img)" ]
	run -0 lfstool resize d.img min
	contains "$output" "the partition keeps its size: partition 2"
	sound d.img
	cmp -n $M d.img before.img
	cmp -i $((21 * M)) d.img before.img
}

@test "what follows a volume is never cut off, nor overwritten behind a bare offset" {
	volume v.img
	{ head -c 1m /dev/zero && cat v.img && head -c 1m /dev/zero && echo signature; } >blob
	run -8 lfstool resize blob +2m --offset 1m
	contains "$output" "other data follows, at byte $((14 * M))"
	lfstool resize blob max --offset 1m
	run -0 lfstool resize blob min --offset 1m
	contains "$output" "the image keeps its size"
	[ "$(tail -c 10 blob)" = signature ]
	cat v.img v.img >two.img
	run -8 lfstool resize two.img +1m
	contains "$output" "other data follows"
}

@test "-n and -o leave the image alone, and say the same as the real thing" {
	volume test.img --label mbr
	cp test.img before.img
	for size in +3m min; do
		lfstool resize -n test.img $size | grep -v outcome >planned
		lfstool resize test.img $size -o copy$size.img | grep -v outcome | diff - planned
		sound copy$size.img
	done
	cmp test.img before.img
	[ ! -e test.img.undo ]
}

@test "a qcow2 changes size, and a VMDK only as a copy" {
	needs_qemu
	volume raw.img --label gpt
	to_vm qcow2 d.qcow2
	lfstool resize d.qcow2 +1g
	lfstool resize d.qcow2 min
	sound d.qcow2
	qemu-img check -q d.qcow2
	lfstool undo d.qcow2
	lfstool undo d.qcow2
	qemu-img convert -O raw d.qcow2 back.img
	cmp back.img raw.img
	to_vm vmdk d.vmdk
	run -8 lfstool resize -n d.vmdk +9m
	contains "$output" "the size of the image is fixed"
	lfstool resize d.vmdk +9m -o larger.vmdk
	sound larger.vmdk
}

@test "a size may have spaces around it, and what cannot be done changes nothing" {
	volume test.img
	cp test.img before.img
	lfstool resize -n test.img $' MIN\r'
	lfstool resize -n test.img ' +1 '
	for size in big '' + 12q ++1m; do run -16 lfstool resize test.img "$size"; done
	run -8 lfstool resize test.img 9000t
	contains "$output" "at most"
	run -8 lfstool resize test.img 0
	cmp test.img before.img
	fixture lfs/v1-le
	run -8 lfstool resize test.img +1m
	fixture damaged/lfs-mangled-directory
	run -4 lfstool resize test.img +1m
	cmp test.img "$FIXTURES/damaged/lfs-mangled-directory.img"
}

@test "data behind a volume in its partition is not cut off, and growing says that it may go" {
	volume v.img
	lfstool mkdisk d.img --scheme mbr -p ufs::20m:=v.img >/dev/null
	last=$(($(shown offset d.img) + 20 * M - 512))
	poke d.img $last GEOM::LABEL
	cp d.img before.img
	for size in 12m min; do
		run -0 lfstool resize d.img $size
		contains "$output" "the partition keeps its size: other data follows, at byte $last"
		cmp -i $last d.img before.img
	done
	echo signature >>v.img
	run -0 lfstool resize v.img +1m
	contains "$output" "at byte $((12 * M)), and growing may overwrite it"
}

@test "growing by next to nothing does not cut the image" {
	volume v.img
	truncate -s 20m v.img
	for size in +0 +1 $((12 * M + 1)); do
		run -0 lfstool resize v.img $size
		contains "$output" "nothing to do"
	done
}

@test "a volume stops short of a partition that overlaps its own" {
	volume v.img
	lfstool mkdisk d.img --scheme mbr -p ufs::14m:=v.img -p efi::2m >/dev/null
	poke d.img $((446 + 12)) '\0\0200\0\0' # the first now has 16 MiB
	second=$(($(shown offset d.img) + 14 * M))
	poke d.img $second swapped
	cp d.img before.img
	run -8 lfstool resize d.img 15m
	contains "$output" "is in the way, so the volume can have at most $((14 * M)) bytes"
	lfstool resize d.img max
	[ "$(shown size d.img)" = $((14 * M)) ]
	cmp -i $second d.img before.img
}
