#!/usr/bin/env bats
# Whole disks: mkdisk, and mkimage with --label, --partition and --bootstrap.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common

teardown() {
	[ -z "${LOOP-}" ] || losetup -d "$LOOP"
}

# volume IMAGE [OPTION...]: of 4 MiB, with the image's name in /name.
volume() {
	mkdir -p tree
	echo "$1" >tree/name
	lfstool mkimage -t ufs2 -s 4m -T 1 "${@:2}" "$1" from tree >/dev/null
}

# code FILE LENGTH: stand-in boot code, with room for a disklabel.
code() {
	head -c "$2" /dev/zero | tr '\0' C >"$1"
	[ "$2" -lt 1024 ] || wipe "$1" 512 276
}

# parts DISK: each partition's name, start in KiB and size in KiB.
parts() {
	lfstool info --json "$1" 2>/dev/null | python3 -c '
import json, sys
print(*("%s:%d+%d" % (p["name"], p["offset"] >> 10, p["size"] >> 10)
        for p in json.load(sys.stdin)["partitions"]))'
}

# field FILE OFFSET WIDTH
field() {
	od -An -tu"$3" --endian=little -j "$2" -N "$3" "$1" | tr -d ' '
}

@test "every scheme leads to its volumes, with both sector sizes and for each system" {
	volume one.img -f 4k -b 32k
	volume two.img -f 4k -b 32k
	for sector in 512 4096; do
		while read -r scheme os first middle second; do
			lfstool mkdisk d.img --force --scheme "$scheme" --os "$os" --sector-size $sector \
				-p ufs:=one.img -p "$middle"::1m -p ufs:=two.img >/dev/null
			[ "$(lfstool cat --partition "$first" d.img /name)" = one.img ]
			[ "$(lfstool cat --partition "$second" d.img /name)" = two.img ]
		done <<-EOF
			gpt netbsd 1 swap 3
			gpt freebsd 1 swap 3
			gpt openbsd 1a swap 1d
			mbr freebsd 1 efi 3
			bsd netbsd a swap e
			bsd freebsd a swap d
			bsd openbsd a swap d
			mbr+bsd netbsd 1a swap 1e
			mbr+bsd freebsd 1a swap 1d
			mbr+bsd openbsd 1a swap 1d
		EOF
	done
}

@test "sfdisk, fdisk and sgdisk agree with the tables" {
	needs sfdisk fdisk sgdisk
	lfstool mkdisk gpt.img --active 2 -p efi/é😀::1m -p freebsd-ufs/root::3m -p - -p swap::1m:+2m
	run -0 sgdisk -v gpt.img
	contains "$output" "No problems found"
	run -0 sfdisk -d gpt.img
	[[ $output =~ img1\ :\ start=\ +2048,\ size=\ +2048,\ type=C12A7328.*name=\"\\xc3\\xa9\\xf0\\x9f\\x98\\x80\" ]]
	[[ $output =~ img2\ :\ start=\ +4096,\ size=\ +6144,\ type=516E7CB6.*LegacyBIOSBootable ]]
	[[ $output =~ img4\ :\ start=\ +14336,\ size=\ +2048,\ type=516E7CB5 ]]
	for sector in 512 4096; do
		for scheme in gpt mbr mbr+bsd; do
			lfstool mkdisk d.img --force --scheme $scheme --sector-size $sector -p ufs::2m \
				-p efi::1m -p fat32::1m -p linux-data::1m -p ntfs::1m -p linux-swap::3m
			run -0 --separate-stderr fdisk -b $sector -l d.img
			[ -z "$stderr" ]
			[[ ${lines[-1]} =~ \ $((3 * 1048576 / sector))\ +3M\ .*Linux\ swap ]]
		done
	done
}

@test "there can be as many partitions as the reader takes" {
	mapfile -t many < <(printf -- '-pefi::4k\n%.0s' {1..1024})
	lfstool mkdisk gpt.img --align 4k "${many[@]}" >/dev/null
	[[ $(parts gpt.img) == *" 1024:4224+4" ]]
	lfstool mkdisk mbr.img --align 4k --scheme mbr "${many[@]:0:130}" >/dev/null
	[[ $(parts mbr.img) == *" 131:1028+4" ]]
	run -8 lfstool mkdisk no.img "${many[@]}" -p efi::4k
	run -8 lfstool mkdisk no.img --scheme mbr "${many[@]:0:131}"
	run -8 lfstool mkdisk no.img --scheme bsd "${many[@]:0:15}"
	[ ! -e no.img ]
}

@test "sizes, offsets and gaps go where they are asked for" {
	code a:b 1000
	lfstool mkdisk d.img -s 20m --align 64k -p efi:=a:b -p efi::8k:=a:b -p efi::4k:1m \
		-p efi:=a:b:+1m -p 'efi:-cat a:b a:b' -p lfs::rest
	[ "$(parts d.img)" = "1:64+1 2:128+8 3:1024+4 4:2112+1 5:2176+2 6:2240+18176" ]
	cmp -n 1000 -i 0:$((128 * 1024)) a:b d.img
	cmp -n 1000 -i 0:$((2176 * 1024 + 1000)) a:b d.img
	[ "$(stat -c %s d.img)" = $((20 << 20)) ]
}

@test "a disk is sparse, repeatable with -T, and has ids of its own without" {
	volume v.img
	for name in a b; do lfstool mkdisk -T 5 $name.img -p swap::50g -p ufs:=v.img; done
	[ "$(du -k a.img | cut -f1)" -lt 1024 ]
	cmp -n 1048576 a.img b.img
	for name in c d; do lfstool mkdisk $name.img -p ufs:=v.img; done
	run -1 cmp -s c.img d.img
}

@test "each system's disklabel follows its rules" {
	volume v.img -b 32k -f 4k
	label=$((2 * 1048576 + 512))
	for os in netbsd freebsd openbsd; do
		lfstool mkdisk $os.img --scheme mbr+bsd --os $os -p efi::1m -p ufs:=v.img -p swap::2m
	done
	[ "$(parts netbsd.img)" = "1:1024+1024 2:2048+6144 2a:2048+4096 2b:6144+2048 2c:2048+6144 2d:0+8192" ]
	[ "$(parts freebsd.img)" = "1:1024+1024 2:2048+6144 2a:2048+4096 2b:6144+2048 2c:2048+6144" ]
	[ "$(parts openbsd.img)" = "1:1024+1024 2:2048+6144 2a:2048+4096 2b:6144+2048 2c:0+8192" ]
	[ "$(field netbsd.img 466 1) $(field freebsd.img 466 1) $(field openbsd.img 466 1)" = "169 165 166" ]
	[ "$(field netbsd.img $((label + 156)) 4) $(field netbsd.img $((label + 161)) 1)" = "4096 8" ]
	[ "$(field freebsd.img $((label + 152)) 4)" = 0 ]
	[ "$(field openbsd.img $((label + 114)) 2) $(field openbsd.img $((label + 161)) 1)" = "1 28" ]
}

@test "mkimage --label follows the system and the sector size" {
	for label in gpt mbr bsd; do
		for os in netbsd freebsd openbsd; do
			volume d.img --force -s 8m --label $label --os $os --sector-size 4096
			[ "$(lfstool cat d.img /name)" = d.img ]
		done
	done
	volume f.img -s 8m --label gpt --os freebsd
	contains "$(lfstool info f.img)" "FreeBSD UFS"
	volume o.img -s 8m --label gpt --os openbsd
	[ "$(parts o.img)" = "1:1024+6144 1a:1024+6144 1c:0+8192" ]
}

@test "boot code goes around the tables" {
	code mbr 3000
	code boot 8192
	volume v.img --bootstrap boot
	cmp -n 8192 boot v.img
	lfstool mkdisk d.img --scheme mbr+bsd --bootcode mbr -p ufs:=v.img
	cmp -n 446 mbr d.img
	cmp -n 2488 -i 512 mbr d.img
	cmp -n 512 -i 0:1048576 boot d.img
	cmp -n 7404 -i 788:$((1048576 + 788)) boot d.img
	[ "$(field d.img 446 1)" = 128 ]
	[ "$(lfstool cat --partition 1a d.img /name)" = v.img ]
	lfstool mkdisk bare.img --scheme bsd --bootcode boot -p ufs:=v.img
	cmp -n 7404 -i 788 boot bare.img
	volume one.img -s 8m --label mbr --bootstrap boot
	cmp -n 7404 -i 788:$((1048576 + 788)) boot one.img
	[ "$(lfstool cat --partition 1a one.img /name)" = one.img ]
}

@test "a mistake is named, and leaves the old disk" {
	volume v.img
	code big 9000
	head -c 8192 /dev/zero | tr '\0' C >full
	: >empty
	echo old >d.img
	while IFS='|' read -r words message; do
		read -ra words <<<"$words"
		run ! lfstool mkdisk --force d.img "${words[@]}"
		contains "$output" "$message"
	done <<-'EOF'
		-p ufs|a partition is TYPE
		-p ufs::0|a partition is TYPE
		-p zzz::1m|no type 'zzz'
		-p ufs:=missing|missing: cannot open
		-p ufs:=empty|an empty file
		-p ufs:-false|the command 'false' failed
		-p ufs::1m:=v.img|too small for the 4194304
		-p ufs::rest|has no size
		-s 5m -p ufs:=v.img|6m would do
		-p ufs::2m -p ufs::1m:2m|cannot start before byte 3145728
		-p ufs/0123456789012345678901234567890123456::1m|at most 36
		--scheme mbr -p ufs/name::1m|an MBR has no names
		--scheme mbr -p swap::1m|an MBR has no type 'swap'
		--scheme mbr -p ufs::2t|less than 2 TiB
		--scheme mbr --active 2 -p ufs::1m|no slice 2
		--scheme mbr+bsd -p ufs::1m -p efi::1m -p ufs::1m|must follow one another
		--scheme mbr+bsd -p ufs:=full|no room for the disklabel
		--scheme bsd --bootcode full -p ufs::1m|no room for the disklabel
		--bootcode big -p ufs::1m|there is room for 512
		--os freebsd -p lfs::1m|FreeBSD has no LFS
		--align 1000 -p ufs::1m|whole sectors
	EOF
	run -8 lfstool mkdisk d.img -p ufs::1m
	contains "$output" "--force replaces it"
	lfstool mkdisk -n --force d.img -p ufs::1m
	[ "$(cat d.img)" = old ]
	run -16 lfstool mkimage -s 4m --bootstrap big no.img
	run -16 lfstool mkimage -s 8m --label mbr --bootstrap full no.img
}

@test "mkimage --partition changes nothing but its partition, and keeps the disklabel" {
	code boot 8192
	volume v.img
	lfstool mkdisk d.img --scheme mbr+bsd -p ufs::4m -p ufs:=v.img -p lfs::16m
	table=$(parts d.img)
	cp d.img before.img
	lfstool mkimage -t ufs1 --partition a --bootstrap boot d.img from tree
	cmp -n 1048576 before.img d.img
	cmp -i $((5 << 20)) before.img d.img
	cmp -n 7404 -i 788:$((1048576 + 788)) boot d.img
	lfstool mkimage --partition 1e d.img
	lfstool mkimage -t ufs2 --force --partition a d.img from tree
	cmp -n 512 -i 0:1048576 boot d.img
	[ "$(parts d.img)" = "$table" ]
	for name in a b e; do lfstool fsck -n --partition $name d.img; done
}

@test "mkimage --partition takes a GPT's names, system and sector size" {
	lfstool mkdisk d.img --sector-size 4096 -p freebsd-ufs/root::8m
	volume same.img -s 8m --os freebsd --sector-size 4096
	lfstool mkimage -t ufs2 -T 1 --partition root d.img from tree
	cmp -n $((8 << 20)) -i 0:1048576 same.img d.img
	lfstool mkdisk m.img --scheme mbr --sector-size 4096 -p ufs::8m
	lfstool mkimage -t ufs2 --partition 1 --sector-size 4096 m.img from tree
	[ "$(parts m.img)" = 1:1024+8192 ]
}

@test "mkimage --partition leaves the disk as it was after any refusal" {
	volume v.img
	head -c 12M /dev/urandom >tree/large
	lfstool mkdisk d.img --scheme mbr+bsd -p ufs:=v.img -p ufs::4m
	cp d.img before.img
	while IFS='|' read -r words message; do
		read -ra words <<<"$words"
		run ! lfstool mkimage -t ufs2 d.img "${words[@]}" from tree
		contains "$output" "$message"
	done <<-'EOF'
		--partition a|already holds something
		--partition a --force|would do
		--partition 1 --force|holds other partitions
		--partition c --force|holds other partitions
		--partition z|no partition 'z'
		--partition b -s 5m|has only 4194304
		--partition b --label gpt|a label of its own
	EOF
	cmp before.img d.img
	truncate -s 7m d.img
	run ! lfstool mkimage -t ufs2 --partition b d.img
	contains "$output" "past the end"
	[ "$(echo d.img*)" = d.img ]
}

@test "sfdisk and sgdisk accept the tables on a device with large sectors" {
	needs losetup sfdisk sgdisk
	truncate -s 16m device.img
	LOOP=$(losetup --find --show -b 4096 device.img 2>/dev/null) || skip "no loop device can be attached"
	for scheme in mbr mbr+bsd gpt; do
		lfstool mkdisk "$LOOP" --force --scheme $scheme -p ufs::2m -p efi::1m -p fat32::1m \
			-p ntfs::1m -p linux-swap::3m
		run -0 --separate-stderr sfdisk --verify "$LOOP"
		[ -z "$stderr" ]
		contains "$output" "No errors detected"
		[[ $(sfdisk -d "$LOOP") =~ sector-size:\ 4096.*start=\ +256,\ size=\ +512,.*size=\ +768, ]]
		contains "$(sgdisk -v "$LOOP")" "No problems found"
	done
	run -16 lfstool mkdisk "$LOOP" --force -p ufs:="$LOOP"
	contains "$(sgdisk -v "$LOOP")" "No problems found"
}

@test "partx and The Sleuth Kit read a bare disklabel" {
	needs partx mmls
	for os in netbsd freebsd openbsd; do
		lfstool mkdisk d.img --force --scheme bsd --os $os -p ufs::2m -p swap::1m
		[[ $(mmls -t bsd d.img) =~ 0002048\ +0+6143\ +0+4096\ +4.2BSD.*0006144\ +0+8191\ +0+2048\ +Swap ]]
		[ "$(partx -rg -o START,SECTORS d.img | xargs)" = "2048 4096 6144 2048" ]
	done
}

@test "a file that would give a wrong partition is refused" {
	needs flock jq
	volume v.img -b 8k -f 1k
	cp v.img before.img
	run -16 lfstool mkdisk --force v.img -p ufs:=./v.img
	contains "$output" "the disk itself"
	cmp before.img v.img
	run -8 flock v.img lfstool mkdisk d.img -p ufs:=v.img
	contains "$output" locked
	run -16 lfstool mkdisk d.img --sector-size 4096 -p ufs:=v.img
	contains "$output" "less than a sector"
	head -c 3M v.img >cut.img
	run -4 --separate-stderr lfstool mkdisk --json d.img -p ufs:=cut.img
	jq -e '.error == "damaged" and (.message | contains("cut short"))' <<<"$output"
	[ ! -e d.img ]
	gzip -k v.img
	contains "$(lfstool mkdisk -n d.img -p 'ufs:-cat v.img.gz' 2>&1)" "type ufs, but holds gzip"
	contains "$(lfstool mkdisk -n d.img -p lfs:=v.img 2>&1)" "type lfs, but holds ufs2"
	lfstool mkdisk d.img -p efi::8m
	run -16 lfstool mkimage --strict --partition 1 d.img
	contains "$output" "not for LFS or FFS"
}

@test "a file that changes, or was left half changed, makes no disk" {
	needs strace
	strace -o /dev/null true || skip "no process can be traced"
	volume v.img
	while :; do touch v.img; done &
	run strace -o /dev/null -e inject=ftruncate:delay_enter=200000 lfstool mkdisk d.img -p ufs:=v.img
	kill $!
	contains "$output" "changed while it was being read"
	run strace -o /dev/null -P "$PWD/v.img" -e inject=pwrite64:signal=KILL:when=3 lfstool edit v.img mkdir /new
	run -8 lfstool mkdisk d.img -p ufs:=v.img
	contains "$output" "was interrupted"
	[ ! -e d.img ]
	lfstool mkdisk --force v.img -p ufs::4m
	lfstool mkimage -t ufs2 --partition 1 v.img
}
