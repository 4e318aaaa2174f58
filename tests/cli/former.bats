#!/usr/bin/env bats
# Two volumes in one place: one under a newer one, or one that is not where it is looked for.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common

FILES=400

setup_file() {
	mkdir -p "$BATS_FILE_TMPDIR/src/data"
	for i in $(seq $FILES); do
		seq -f "file $i line %g" $((i % 20 == 0 ? 30000 : 200)) >"$BATS_FILE_TMPDIR/src/data/f$i"
	done
}

# newfs_over OLD NEW: v.img, with an empty volume of the second kind made over a full one of the first.
newfs_over() {
	rm -rf v.img* empty.img out ./*.tar
	# shellcheck disable=SC2086 # each is a list of options
	lfstool mkimage -s 64m -T 1700000000 $1 v.img from "$BATS_FILE_TMPDIR/src" &&
		lfstool mkimage -s 64m -T 1700000100 $2 empty.img
	dd if=empty.img of=v.img bs=4k conv=notrunc,sparse status=none
}

# recovered REPORT: most files are whole in out/, and the report names each that is not.
recovered() {
	local sum path whole=0
	local -A is_good
	while read -r sum path; do is_good[$sum]=1; done < <(md5sum "$BATS_FILE_TMPDIR"/src/data/*)
	while read -r sum path; do
		if [ -n "${is_good[$sum]:-}" ]; then whole=$((whole + 1)); else contains "$1" "${path#out}"; fi
	done < <(find out -type f -exec md5sum {} +)
	[ $whole -gt $((FILES * 2 / 3)) ]
}

@test "a former volume is noticed, salvaged and repaired" {
	for pair in "-t ufs2/-t ufs2" "-t ufs2/-t ufs2 -b 32k -f 4k" "-t ufs2/-t lfs" "-t lfs/-t ufs2" \
		"-t lfs/-t lfs" "-t lfs/-t lfs --segment-size 256k" "-t lfs64/-t lfs -b 16k -f 2k"; do
		echo "$pair"
		newfs_over "${pair%/*}" "${pair#*/}"
		cp --sparse=always v.img before.img
		run -0 lfstool info v.img
		contains "$output" "lfstool salvage --former v.img -o former.tar"
		run lfstool salvage v.img -o new.tar
		contains "$output" "lfstool salvage --former v.img"

		run lfstool salvage --former v.img -o former.tar
		mkdir out && tar -xf former.tar -C out
		recovered "$output"

		run -1 lfstool fsck -y --former v.img
		lfstool fsck -n v.img
		report=$output
		rm -rf out && run lfstool extract v.img out
		recovered "$report"
		lfstool undo v.img
		cmp v.img before.img
	done
}

@test "no former volume is claimed where there is none" {
	for name in lfs/v2-8k ffs/ufs2-le ffs/ufs1-le; do
		fixture $name
		run -0 lfstool info test.img
		[[ $output != *former* ]]
		run -8 lfstool fsck -y --former test.img
		contains "$output" "no former volume"
		cmp test.img "$FIXTURES/$name.img"
	done
}

@test "each command that a scan gives opens its volume" {
	needs jq
	newfs_over "-t ufs2" "-t ufs1"
	lfstool info --scan --json v.img | jq -r '.advice[].run | select(test(" info "))' >commands
	[ "$(while read -r line; do $line --json | jq -r .volume.format; done <commands | sort | xargs)" = "ufs1 ufs2" ]
}

@test "a repair keeps the volume whose superblock was asked for" {
	needs jq
	for pair in "-t lfs/-t lfs --segment-size 256k" "-t ufs2/-t ufs2 -b 32k -f 4k" "-t ufs1/-t ufs2" "-t ufs2/-t lfs"; do
		echo "$pair"
		newfs_over "${pair%/*}" "${pair#*/}"
		sector=$(lfstool info --scan --json v.img | jq -r '.advice[].run' | sed -n 's/.* info .*--superblock //p')
		run -1 lfstool fsck -y v.img --superblock "$sector"
		lfstool fsck -n v.img
		[ "$(lfstool export v.img -o - | tar -t | wc -l)" -gt $((FILES * 2 / 3)) ]
	done
}

@test "a repair that would harm another volume gives the commands that open each" {
	lfstool mkimage -t ufs2 -s 64m outer.img
	lfstool mkimage -t lfs -s 24m inner.img
	dd if=inner.img of=outer.img bs=1M seek=10 conv=notrunc status=none
	cp --sparse=always outer.img before.img
	run -8 lfstool fsck -y outer.img
	contains "$output" "another volume lies within this one"
	refusal=$output
	run -8 lfstool fsck -y -n outer.img
	[ "$output" = "$refusal" ]
	contains "$output" "lfstool info outer.img --offset 0 --superblock 128"
	contains "$output" "lfstool info outer.img --offset 10485760 --superblock 16"
	cmp outer.img before.img
}

@test "a superblock whose check hash fails is mended from a backup" {
	lfstool mkimage -t ufs2 --os freebsd -s 64m v.img
	metaspace() { lfstool dump v.img super | grep metaspace; }
	before=$(metaspace)
	poke v.img $((65536 + 882)) '\x10'
	run -1 lfstool fsck -y v.img
	contains "$output" "restore it from a backup"
	[ "$(metaspace)" = "$before" ]
}

@test "a Solaris volume is never written to" {
	lfstool mkimage -t ufs1 -s 8m -T 0 v.img
	poke v.img $((8192 + 211)) '\0'
	poke v.img $((8192 + 132)) '\x38\x9d\x26\x7c'
	poke v.img $((8192 + 209)) '\0'
	cp v.img before.img
	run -8 lfstool fsck -y v.img
	contains "$output" solaris
	run -8 lfstool edit v.img mkdir /new
	cmp v.img before.img
}

@test "info says when a disk ends before its partitions" {
	needs sfdisk
	lfstool mkimage -t ufs2 -s 8m v.img
	truncate -s 18M disk.img
	printf 'start=2048,size=16384,type=a9\nsize=16384,type=a9\n' | sfdisk -q disk.img
	for at in 1 9; do dd if=v.img of=disk.img bs=1M seek=$at conv=notrunc status=none; done
	truncate -s 12M disk.img
	run -4 lfstool info disk.img
	contains "$output" "cut short: partition 2"
}

@test "a superblock of a volume that starts further in is not written from" {
	for kind in "ufs2 128" "ufs1 16" "lfs 16"; do
		rm -f ./*.img
		lfstool mkimage -t "${kind% *}" -s 64m -T 1700000000 first.img
		lfstool mkimage -t "${kind% *}" -s 64m -T 1700000100 second.img
		for mib in 1 64; do
			if [ $mib = 64 ]; then cp --sparse=always first.img v.img; else truncate -s 1m v.img; fi
			dd if=second.img of=v.img bs=1M seek=$mib conv=sparse status=none
			cp --sparse=always v.img before.img
			run -8 lfstool fsck -y v.img --superblock $((mib * 2048 + ${kind#* }))
			contains "$output" "lfstool info v.img --offset $((mib << 20))"
			cmp v.img before.img
		done
	done
}

@test "a volume that has lost its primary does not give way to the one beneath it" {
	for kind in "ufs2 128" "ufs1 16"; do
		rm -f ./*.img
		lfstool mkimage -t lfs -s 64m -T 1700000000 v.img from "$BATS_FILE_TMPDIR/src"
		lfstool mkimage -t "${kind% *}" -s 64m -T 1700000100 newer.img
		dd if=newer.img of=v.img bs=4k conv=notrunc,sparse status=none
		dd if=/dev/zero of=v.img bs=512 seek="${kind#* }" count=16 conv=notrunc status=none
		cp --sparse=always v.img before.img
		run -8 lfstool fsck -y v.img
		contains "$output" "not clear which superblock"
		cmp v.img before.img
	done
}
