#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common

MIB=1048576

# place FIXTURE MIB: copies a volume into disk.img.
place() {
	dd if="$FIXTURES/$1.img" of=disk.img bs=64k seek=$(($2 * 16)) conv=notrunc,sparse status=none
}

# partition SCRIPT: a new disk.img, as sfdisk lays it out.
partition() {
	needs sfdisk jq
	truncate -s 200M disk.img
	printf '%b' "$1" | sfdisk -q disk.img
}

field() {
	lfstool info --json "${@:2}" | jq -rc "$1"
}

@test "info gives the format, geometry and state" {
	needs jq
	[ "$(field '.volume | [.format, .byte_order, .block_size, .fragment_size, .segment_size, .state]' "$FIXTURES/lfs/v2-16k-oddseg.img")" = '["lfs","little",16384,2048,1886208,"clean"]' ]
	[ "$(field '[.volume.format, .volume.byte_order, .advice]' "$FIXTURES/ffs/ufs2-be.img")" = '["ufs2","big",[]]' ]
	(($(lfstool info "$FIXTURES/lfs/v2-full.img" | wc -l) <= 24))
}

@test "info says what to run next" {
	needs jq
	for pair in crash/lfs-fsync:roll-forward crash/ffs-wapbl:roll-forward crash/ffs-dirty:"fsck -p" lfs/v2-full:clean lfs/v1-be:"mkimage new.img from"; do
		contains "$(field '.advice[].run' "$FIXTURES/${pair%:*}.img")" "lfstool ${pair#*:} $FIXTURES/"
	done
}

@test "info shows a damaged or truncated volume, with status 4" {
	for name in lfs/v2-8k ffs/ufs2-le; do
		fixture $name
		wipe test.img 0 73728
		run -4 --separate-stderr lfstool info test.img
		contains "$stderr" "backup"
		contains "$output" "lfstool fsck -n test.img"
		fixture $name
		truncate -s 100k test.img
		run -4 lfstool info test.img
		contains "$output" "truncated"
	done
}

@test "a GPT disk with one volume needs no option, even from the backup table" {
	partition 'label: gpt\nstart=1MiB, size=1MiB\nstart=4MiB, size=64MiB, name="raíz"\n'
	place ffs/ufs2-le 4
	[ "$(field '[.volume.offset, .partitions[1].label, .partitions[1].content]' disk.img)" = "[$((4 * MIB)),\"raíz\",\"ufs2\"]" ]
	wipe disk.img 0 4096
	run -0 --separate-stderr lfstool ls disk.img /sizes
	contains "$stderr" "using its backup"
}

@test "several volumes are listed, and --partition chooses, also a logical one" {
	partition 'label: dos\nstart=1MiB, size=64MiB, type=a9\nstart=70MiB, type=5\nstart=71MiB, size=1MiB\nstart=80MiB, size=64MiB\n'
	place lfs/v2-8k 1
	place ffs/ufs1-le 80
	[ "$(field '[.partitions[] | [.offset / 512, .size / 512]]' disk.img)" = "$(sfdisk -J disk.img | jq -c '[.partitiontable.partitions[] | [.start, .size]]')" ]
	run -8 --separate-stderr lfstool ls disk.img
	contains "$stderr" "2 volumes: 1 (lfs, 64 MiB), 6 (ufs1, 64 MiB); choose one with --partition"
	[ "$(field .volume.format disk.img --partition 1)" = lfs ]
	[ "$(field .volume.format disk.img --partition 6)" = ufs1 ]
	run -8 --separate-stderr lfstool ls disk.img --partition 3
	contains "$stderr" "no partition '3', only 1 (lfs"
	run -8 --separate-stderr lfstool ls "$FIXTURES/lfs/v2-8k.img" --partition a
	contains "$stderr" "no partition table"
}

@test "sectors of 4096 bytes are recognised in an MBR and in a GPT" {
	needs fdisk jq
	for kind in 'o\nn\np' 'g\nn'; do
		rm -f disk.img
		truncate -s 80M disk.img
		printf '%b\n1\n512\n\nw\n' "$kind" | fdisk -b 4096 disk.img >/dev/null
		place lfs/v2-8k 2
		[ "$(field '[.partitions[0].offset, .volume.offset]' disk.img)" = "[$((2 * MIB)),$((2 * MIB))]" ]
	done
}

@test "a partition whose primary superblock is gone opens from a backup" {
	partition 'label: dos\nstart=1MiB, size=64MiB, type=a9\n'
	place ffs/ufs2-le 1
	wipe disk.img $MIB 73728
	run -0 --separate-stderr lfstool ls disk.img /sizes
	contains "$stderr" "backup"
}

@test "a change stays inside its partition, and is undone with no option" {
	partition 'label: gpt\nstart=1MiB, size=32MiB\nstart=33MiB, size=32MiB\n'
	place crash/lfs-be 1
	place crash/lfs-fsync 33
	cp --sparse=always disk.img before.img
	run -8 lfstool roll-forward disk.img
	lfstool roll-forward disk.img --partition 2
	lfstool fsck -n disk.img --partition 2
	cmp -n $((33 * MIB)) disk.img before.img
	cmp -i $((65 * MIB)) disk.img before.img
	lfstool undo disk.img
	cmp disk.img before.img
}

@test "--scan finds volumes without a table, also by their backups" {
	needs jq
	truncate -s 300M disk.img
	place lfs/v2-be 1
	place ffs/ufs2-le 70
	place lfs/lfs64-le 140
	place ffs/ufs1-le 210
	wipe disk.img $((140 * MIB)) 16384
	wipe disk.img $((210 * MIB)) 16384
	[ "$(field "[.volumes[] | [.offset / $MIB, .format, .superblock]]" --scan disk.img)" = '[[1,"lfs","primary"],[70,"ufs2","primary"],[140,"lfs64","backup"],[210,"ufs1","backup"]]' ]
	lfstool ls disk.img --offset 210m /sizes
	run -8 lfstool info --scan "$FIXTURES/sample.tar"
}

@test "other files are named, with what to do" {
	needs bzip2
	: >empty
	truncate -s 100G zeros
	seq 100000 >text
	head -c 1M "$FIXTURES/lfs/v2-8k.img" >start
	bzip2 start
	cp "$FIXTURES/sample.tar" .
	mkdir folder
	for pair in "empty:is empty" "zeros:nothing but zeros" "text:lfstool info --scan" "start.bz2:bzip2 -dk" \
		"sample.tar:tar archive; to make an image" "folder:is a directory"; do
		for command in info ls roll-forward; do
			run -8 --separate-stderr lfstool $command "${pair%%:*}"
			contains "$stderr" "${pair#*:}"
		done
	done
}

@test "ext2 is named, bare or in a partition" {
	needs mke2fs
	mke2fs -q -F ext.img 2M
	run -8 --separate-stderr lfstool ls ext.img
	contains "$stderr" "ext2, ext3 or ext4"
	partition 'label: dos\nstart=1MiB, size=2MiB\n'
	dd if=ext.img of=disk.img bs=1M seek=1 conv=notrunc status=none
	run -8 --separate-stderr lfstool ls disk.img
	contains "$stderr" "1 (ext2, 2 MiB)"
}

@test "--rescue-map turns what was not rescued into a loss" {
	needs jq
	image=$FIXTURES/ffs/ufs2-le.img
	lfstool cat "$image" /sizes/196609 >whole
	inode=$(lfstool stat --json "$image" /sizes/196609 | jq .inode)
	at=$(lfstool dump --json "$image" "inode=$inode" | jq 'first(.. | .db? // empty)[0] * 2048')
	printf '# Mapfile\n0x0 + 1\n0 %d +\n0x%X 0x200 -\n%d %d +\n' "$at" "$at" $((at + 512)) $((64 * MIB - at - 512)) >map
	run -4 --separate-stderr bash -c "lfstool cat --rescue-map map '$image' /sizes/196609 >part"
	contains "$stderr" "lost bytes 0-"
	contains "$stderr" "byte $at of the image was never rescued"
	cmp -i 16384 whole part
	lfstool cat --rescue-map map "$image" /sizes/1 >/dev/null
	printf '0 +\n0 512 +\n100 1 +\n' >map
	run -8 --separate-stderr lfstool ls --rescue-map map "$image"
	contains "$stderr" "map: line 3"
}

@test "real disklabels are read: in a slice, cut from their disk, and with no volume" {
	needs_shared
	needs jq
	public_image freebsd4-mbr-disk
	for pair in a:8704 1e:3155456 s1f:5252608 1:8704; do
		[ "$(field .volume.offset test.img --partition "${pair%:*}")" = "${pair#*:}" ]
	done
	public_image label-mbr-bsd
	[ "$(field '[.partitions[] | select(.type == "4.2BSD") | [.name, .offset / 512]]' test.img)" = '[["2e",7936],["2f",12544]]' ]
	public_image label-bsd
	[ "$(field '[.partitions[].offset / 512]' test.img)" = '[0,256,4864]' ]
}

@test "each kind of label that mkimage writes is read back, and known to sfdisk and blkid" {
	needs sfdisk blkid partx jq
	for pair in gpt:gpt mbr:dos bsd:bsd; do
		lfstool mkimage --force -T 1700000000 -s 40m --label "${pair%:*}" disk.img
		[ "$(field .volume.offset disk.img)" = $MIB ]
		lfstool fsck -n disk.img
		run -0 --separate-stderr sfdisk -J disk.img
		[ -z "$stderr" ]
		[ "$(jq -c '.partitiontable | [.label, .partitions[0].start]' <<<"$output")" = "[\"${pair#*:}\",2048]" ]
		# blkid names no disklabel, but its library lists one for partx.
		[ "$pair" = bsd:bsd ] || [ "$(blkid -p -o value -s PTTYPE disk.img)" = "${pair#*:}" ]
		[ "$(partx -rgo SCHEME,START -n 1 disk.img)" = "${pair#*:} 2048" ]
	done
}
