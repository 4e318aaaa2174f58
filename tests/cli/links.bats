#!/usr/bin/env bats
# lfstool under the names of NetBSD's tools, and of those that Linux's mkfs and fsck call.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/harm
load ../support/manual

NAMES="newfs_lfs fsck_lfs dumplfs mkfs.lfs fsck.lfs"

setup() {
	needs jq
	cd "$BATS_TEST_TMPDIR" || return
	mkdir bin
	for name in $NAMES; do ln -s "$(command -v lfstool)" "bin/$name"; done
	PATH=$PWD/bin:$PATH:/usr/sbin:/sbin
}

teardown() {
	[ -z "${LOOP-}" ] || losetup -d "$LOOP"
}

# super FIELD...: of test.img, on one line.
super() {
	lfstool dump --json test.img super | jq -r '[.super[$ARGS.positional[]]] | join(" ")' --args "$@"
}

@test "make installs a link and a page for each name, and removes them" {
	make_links() {
		MAKEFLAGS='' make -s -C "$TOP_BUILDDIR" -o Makefile "$1" DESTDIR="$PWD/root" bindir=/bin sbindir=/sbin mandir=/man
	}
	make_links install-links
	make_links install-links
	for name in $NAMES; do
		[ "$(readlink "root/sbin/$name")" = /bin/lfstool ]
		[ "$(readlink "root/man/man8/$name.8")" = lfstool-links.8 ]
	done
	make_links uninstall-links
	[ -z "$(find root ! -type d)" ]
}

@test "each has its own help, and the page names every flag" {
	options_in_page <"$TOP_SRCDIR/man/lfstool-links.8" >named
	for name in $NAMES; do
		run -0 "$name" --help
		[[ ${lines[0]} == "usage: $name [OPTIONS] "* ]]
		contains "$output" "lfstool-links(8)"
		options_in_help <<<"$output" | grep '^-.$' >flags
		run -1 grep -vxFf named flags
	done
}

@test "newfs_lfs takes the geometry, and makes what mkimage would" {
	export SOURCE_DATE_EPOCH=1700000000
	run -0 newfs_lfs -D -F -L -v 2 -S 512 -B 256k -b 16384 -f 2k -m 5 -s 131072 test.img
	contains "$output" "segments of 256 KiB"
	[ "$(super ssize bsize fsize minfree)" = "262144 16384 2048 5" ]
	lfstool mkimage other.img -s 64m --segment-size 256k -b 16k -f 2k --minfree 5
	cmp test.img other.img
	fsck_lfs -n test.img
}

@test "a size is in sectors unless it has a unit, and mkfs.lfs counts KiB" {
	for words in "newfs_lfs -s 131072" "newfs_lfs -s 131072s" "newfs_lfs -s 64M" "newfs_lfs -s 67108864b" \
		"mkfs.lfs -s 131072"; do
		$words -F test.img
		[ "$(stat -c %s test.img)" = 67108864 ]
	done
	mkfs.lfs -F test.img 65536
	[ "$(stat -c %s test.img)" = 67108864 ]
}

@test "LFS64 on request, and from 1 TiB on" {
	newfs_lfs -w 64 -s 64m test.img
	[ "$(geometry format)" = '"lfs64"' ]
	contains "$(newfs_lfs -N -B 32m -s 2147483647 test.img)" ": lfs,"
	contains "$(newfs_lfs -N -B 32m -s 2147483648 test.img)" ": lfs64,"
}

@test "a blank file gives the size, and one that holds anything needs -F" {
	truncate -s 48m test.img
	wipe test.img 0 100000
	poke test.img 40000000 x
	cp --sparse=always test.img before.img
	run -1 newfs_lfs test.img
	contains "$output" "-F overwrites it"
	cmp test.img before.img
	wipe test.img 40000000 1
	chmod 600 test.img
	newfs_lfs test.img
	[ "$(stat -c %a test.img)" = 600 ]
	[ "$(geometry size)" = $((48 << 20)) ]
	run -1 newfs_lfs test.img
	newfs_lfs -F test.img
}

@test "-N says the same, and leaves nothing" {
	mkdir tmp
	said=$(TMPDIR=tmp newfs_lfs -N -s 64m test.img)
	[ ! -e test.img ]
	[ -z "$(ls -A tmp)" ]
	[ "$(newfs_lfs -s 64m test.img)" = "$said" ]
	cp --sparse=always test.img before.img
	[ "$(newfs_lfs -N -F test.img)" = "$said" ]
	cmp test.img before.img
}

@test "newfs_lfs gives 1 for every failure, and makes nothing" {
	for words in "" "-s 0" "-s big" "-s 99999999999999999" "-s 8" "-s 64m -b 1000" "-s 64m -m 100" \
		"-s 64m -v 1" "-s 64m -S 1000" "-s 64m -O 131072" "-s 64m -M 5 -R 5" "-s 64m -A" "-s 64m extra"; do
		# shellcheck disable=SC2086
		run -1 --separate-stderr newfs_lfs $words test.img
		[ -n "$stderr" ]
		[ ! -e test.img ]
	done
	contains "$stderr" "usage: newfs_lfs "
	run -1 mkfs.lfs -s 64m test.img 65536
}

@test "fsck_lfs checks as NetBSD's tests call it, and -q is silent if all is well" {
	fixture lfs/v2-8k
	for sector in $(lfstool dump --json test.img super | jq '.superblocks[0,1].sector'); do
		run -0 fsck_lfs -n -a -b "$sector" -f test.img
	done
	run -8 fsck_lfs -n -b 3 test.img
	fixture released/1.0-lfs
	for flags in -q -qp -qdfPUy; do
		run -0 fsck_lfs "$flags" test.img
		[ -z "$output" ]
	done
	cmp test.img "$FIXTURES/released/1.0-lfs.img"
}

@test "after a crash: nothing is written without -p or -y, or with -n" {
	for triple in "fsck_lfs 8 0" "fsck.lfs 4 1"; do
		read -r name unclean repaired <<<"$triple"
		fixture crash/lfs-fsync
		for flags in -f -q -n -ny -pn; do
			run "-$unclean" "$name" "$flags" test.img
			contains "$output" "test.img: unclean"
		done
		cmp test.img "$FIXTURES/crash/lfs-fsync.img"
		run "-$repaired" "$name" -p test.img
		run -0 "$name" test.img
		lfstool undo test.img
		cmp test.img "$FIXTURES/crash/lfs-fsync.img"
	done
}

@test "damage needs -y, and fsck_lfs is never 0 after a loss" {
	fixture damaged/lfs-miscount
	run -0 fsck_lfs -y --undo journal test.img
	[ -s journal ]
	fixture damaged/lfs-mangled-directory
	cp --sparse=always test.img other.img
	run -8 fsck_lfs -p test.img
	run -8 fsck_lfs -y test.img
	contains "${output##*repaired}" "with lost or suspect content"
	run -0 fsck_lfs test.img
	run -4 fsck.lfs -a other.img
	run -1 fsck.lfs -y other.img
}

@test "of several volumes each is checked, and the worst counts" {
	fixture lfs/v2-empty ./-odd.img
	run -8 fsck_lfs missing.img -- -odd.img
	contains "$output" "-odd.img: clean"
	run -1 fsck_lfs -y --undo journal one.img two.img
}

@test "usage, a full output and a signal have each tool's own status" {
	fixture lfs/v2-8k
	run -1 fsck_lfs -m 800 test.img
	run -1 fsck_lfs
	run -16 fsck.lfs
	run -8 fsck.lfs missing.img
	run -1 sh -c 'dumplfs test.img >/dev/full'

	# Enough to fill a pipe, so that it is still running when the signal comes.
	mkfifo pipe
	# shellcheck disable=SC2046
	fsck_lfs $(printf 'missing.img %.0s' {1..5000}) 2>pipe 3>&- &
	status=0
	{ read -r _ && kill -TERM $! && wait $! || status=$?; } <pipe
	[ "$status" = 12 ]
}

# same_dump 'FLAGS OF DUMPLFS' ARGUMENT-OF-DUMP...
same_dump() {
	# shellcheck disable=SC2086 # several flags
	dumplfs $1 test.img >theirs
	lfstool dump test.img "${@:2}" >ours
	grep -q magic ours
	cmp theirs ours
}

@test "dumplfs chooses the sections of dump" {
	fixture lfs/v2-8k
	same_dump -a super log
	same_dump -iS all
	sector=$(lfstool dump --json test.img super | jq '.superblocks[2].sector')
	same_dump "-b $sector -s 0 -s 3" --superblock "$sector" super segment=0 segment=3
	run -1 dumplfs -s 99999 test.img
	run -1 dumplfs missing.img
	run -1 dumplfs "$FIXTURES/ffs/ufs2-le.img"
}

@test "dumplfs -d finds changed data" {
	fixture lfs/v2-8k
	run -0 dumplfs -d test.img
	poke test.img "$(offset_of /sizes/196609 'db[3]')" harm
	run -0 dumplfs test.img
	run -1 dumplfs -d test.img
	contains "${lines[-1]}" "test.img: damaged"
}

@test "a device gives its size, and is repaired without a journal" {
	needs losetup
	fixture crash/lfs-fsync
	LOOP=$(losetup --find --show test.img 2>/dev/null) || skip "no loop device can be attached"
	run -1 fsck.lfs -a "$LOOP"
	[ ! -e "$LOOP.undo" ]
	run -1 newfs_lfs "$LOOP"
	contains "$output" "-F overwrites it"
	same_tree "$LOOP" "$FIXTURES/crash/lfs-fsync.mtree"
	newfs_lfs -F "$LOOP"
	fsck_lfs "$LOOP"
	[ "$(lfstool info --json "$LOOP" | jq .volume.size)" = "$(stat -c %s test.img)" ]
}

@test "Linux's mkfs and fsck find them" {
	needs mkfs fsck
	mkfs -t lfs -b 16k "$PWD/test.img" 65536
	[ "$(super bsize)" = 16384 ]
	run -0 fsck -t lfs -a "$PWD/test.img"
	fixture crash/lfs-fsync
	run -4 fsck -t lfs -n "$PWD/test.img"
	run -1 fsck -t lfs -a "$PWD/test.img"
	run -0 fsck -t lfs -f "$PWD/test.img"
}

@test "newfs_lfs takes the rest of NetBSD's flags, lists the superblocks, and keeps a file's size" {
	truncate -s 200m test.img
	run -0 newfs_lfs -s 128m -M 10 -R 6 -r 77 -I 2 -i 4k -O 16 test.img
	contains "$output" $'super-block backups (for fsck -b #) at:\n16, 24592, 49168,'
	[ "$(lfstool dump --json test.img super |
		jq -r '.super | [.minfreeseg, .resvseg, .ident, .interleave, .ibsize, .s0addr] | join(" ")')" = \
		"10 6 77 2 4096 8" ]
	[ "$(stat -c %s test.img)" = $((200 << 20)) ]
	lfstool edit --no-undo test.img mkdir /made
	lfstool fsck -n test.img
	run -0 newfs_lfs -F -S 4096 -s 16384 test.img
	contains "$output" "fragments of 4 KiB"
	run -0 newfs_lfs -F -A test.img
	contains "$output" " seeks"
	lfstool fsck -n test.img
}

@test "dumplfs -I and fsck_lfs -i read the Ifile at an address, and -m gives lost+found its mode" {
	newfs_lfs -s 64m test.img
	local old root
	old=$(lfstool dump --json test.img super | jq .super.idaddr)
	lfstool edit --no-undo test.img mkdir /made
	[ "$(dumplfs -i -s 0 -I "$old" test.img)" != "$(dumplfs -i -s 0 test.img)" ]
	run -0 fsck_lfs -n -i "$(lfstool dump --json test.img super | jq .super.idaddr)" test.img
	run -8 fsck_lfs -n -i 1 test.img
	cp --sparse=always test.img before.img
	run -8 fsck_lfs -p -i "$old" test.img
	cmp before.img test.img
	root=$(grep -obUa made test.img | tail -n 1)
	wipe test.img $((${root%:*} - 8)) 4
	run fsck_lfs -y -m 750 test.img
	contains "$(lfstool ls -l test.img /)" drwxr-x---
}

@test "newfs_lfs starts the first segment at any sector, with each backup at the start of one" {
	local sector first
	while read -r sector first; do
		newfs_lfs -F -s 16m -f 1k -B 64k -O "$sector" test.img
		[ "$(lfstool dump --json test.img super |
			jq -r '.super | "\(.s0addr) \((.sboffs[1] - .s0addr) % 64)"')" = "$first 0" ]
		lfstool edit --no-undo test.img mkdir /made
		run -0 lfstool fsck -n test.img
	done <<<$'3 2\n17 16\n63 32\n2048 1024'
}

@test "newfs_lfs keeps what a larger file has behind the volume" {
	newfs_lfs -s 16m test.img
	echo behind >>test.img
	tail -c +$((8 << 20 | 1)) test.img >rest
	run -1 newfs_lfs -s 8m test.img
	run -0 newfs_lfs -F -s 8m test.img
	cmp -i $((8 << 20)):0 test.img rest
	lfstool edit --no-undo test.img mkdir /made
	run -0 lfstool fsck -n test.img
}

@test "fsck_lfs -y -i takes an earlier Ifile, and names the files that this drops" {
	newfs_lfs -s 8m test.img
	lfstool edit --no-undo test.img mkdir /kept
	local old
	old=$(lfstool dump --json test.img super | jq .super.idaddr)
	lfstool edit --no-undo test.img mkdir /later
	run -8 fsck_lfs -y -i "$old" test.img
	contains "$output" /later
	[ "$(lfstool ls test.img /)" = kept ]
	run -0 fsck_lfs -n test.img
}
