#!/usr/bin/env bats
# The volume as the kernel shows it through FUSE.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/harm
load ../support/mkimage

# Whether mounting works here is asked of the system, so that a fault of ours is no reason to skip.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir mnt
	[[ $BATS_TEST_DESCRIPTION != "without libfuse3"* ]] || return 0
	has_fuse || skip "lfstool was built without libfuse3"
	(: <>/dev/fuse) 2>/dev/null || skip "/dev/fuse is missing, or cannot be opened"
	needs fusermount3 jq python3
	if [ "$(id -u)" = 0 ]; then
		unshare --mount true 2>/dev/null || skip "root may not mount here"
	elif [ ! -u "$(command -v fusermount3)" ] || grep -qE '^(NoNewPrivs:\s*1|Seccomp:\s*2)' /proc/self/status; then
		skip "fusermount3 cannot gain the right to mount here"
	fi
}

teardown() {
	cd /
	! is_mounted || fusermount3 -uz "$BATS_TEST_TMPDIR/mnt"
	[ -z "${server-}" ] || kill "$server" 2>/dev/null || true
}

has_fuse() {
	grep -q '^#define HAVE_FUSE' "$TOP_BUILDDIR/config.h"
}

is_mounted() {
	grep -qF " $(realpath "$BATS_TEST_TMPDIR" | sed 's/ /\\040/g')/mnt " /proc/self/mounts
}

# serve IMAGE [OPTION...]: in the foreground of a process whose status `unmount` can see.
serve() {
	local end=$((SECONDS + 60))
	lfstool mount -f "$@" mnt 2>said 3>&- &
	server=$!
	until is_mounted; do
		if ! kill -0 "$server" || ((SECONDS > end)); then
			cat said
			return 1
		fi
		sleep 0.01
	done
}

# ends_with STATUS
ends_with() {
	local status=0
	wait "$server" || status=$?
	server=
	cat said
	[ "$status" = "$1" ] && ! is_mounted
}

# unmount [STATUS]
unmount() {
	fusermount3 -u mnt
	ends_with "${1:-0}"
}

# bad_pages FILE ORIGINAL: the offsets of those that give EIO. Every other must be right.
bad_pages() {
	python3 - "$@" <<-'EOF'
		import errno, os, sys
		file, original = (os.open(name, os.O_RDONLY) for name in sys.argv[1:])
		for at in range(0, os.fstat(original).st_size, 4096):
		    try:
		        assert os.pread(file, 4096, at) == os.pread(original, 4096, at), at
		    except OSError as error:
		        assert error.errno == errno.EIO
		        print(at)
	EOF
}

# data_ranges FILE: as SEEK_DATA and SEEK_HOLE give them.
data_ranges() {
	python3 - "$1" <<-'EOF' | xargs
		import errno, os, sys
		file, end = os.open(sys.argv[1], os.O_RDONLY), 0
		try:
		    while True:
		        start = os.lseek(file, end, os.SEEK_DATA)
		        end = os.lseek(file, start, os.SEEK_HOLE)
		        print(f"{start}-{end}")
		except OSError as error:
		    print("end" if error.errno == errno.ENXIO else error)
	EOF
}

@test "the volumes that a kernel wrote match its manifests" {
	for name in lfs/{v1-be,v2-8k,v2-aged,v2-be,lfs64-le,v2-empty} ffs/{ufs1-le,ufs1-olddir,ufs2-be,ufs2-aged} \
		crash/{lfs-fsync,ffs-wapbl}; do
		serve "$FIXTURES/$name.img"
		same_directory mnt "$FIXTURES/$name.mtree"
		unmount
	done
}

@test "--at shows an earlier state" {
	serve "$FIXTURES/lfs/history.img" --at 105
	same_directory mnt "$FIXTURES/lfs/history.at-105.mtree"
	unmount
}

@test "--partition chooses the volume" {
	needs sfdisk
	truncate -s 200M disk.img
	printf '%s\n' "start=1MiB,size=80MiB,type=a9" "start=100MiB,size=80MiB,type=a9" | sfdisk -q disk.img
	dd if="$FIXTURES/lfs/v2-empty.img" of=disk.img bs=1M seek=1 conv=notrunc,sparse status=none
	dd if="$FIXTURES/ffs/ufs1-olddir.img" of=disk.img bs=1M seek=100 conv=notrunc,sparse status=none
	run -8 lfstool mount disk.img mnt
	contains "$output" "--partition"
	for pair in 1:lfs/v2-empty 2:ffs/ufs1-olddir; do
		serve disk.img --partition "${pair%:*}"
		same_directory mnt "$FIXTURES/${pair#*:}.mtree"
		unmount
	done
}

@test "inode numbers and link counts are the volume's own, from stat and from readdir" {
	for name in $HARMED; do
		serve "$FIXTURES/$name.img"
		lfstool export "$FIXTURES/$name.img" --format bodyfile | cut -d '|' -f 3 | sort -n >expected
		find mnt -print0 | xargs -0 stat -c %i | sort -n | cmp - expected
		for path in / /links/original /links/second /src /src/module0/..; do
			[ "$(stat -c '%i %h' "mnt$path")" = "$(lfstool stat --json "$FIXTURES/$name.img" $path | jq -r '"\(.inode) \(.nlink)"')" ]
		done
		[ mnt/links/original -ef mnt/links/second ]
		python3 -c 'import os; assert {e.inode() == os.lstat(e).st_ino for e in os.scandir("mnt/links")} == {True}'
		[ "$(($(stat -f -c '%f * %S' mnt)))" = "$(lfstool info --json "$FIXTURES/$name.img" | jq .volume.free)" ]
		unmount
	done
}

@test "extended attributes can be listed and read" {
	needs getfattr
	make_tar in.tar "file f SCHILY.xattr.user.note=hello SCHILY.xattr.user.long=$(repeat x 3000)" "file plain"
	type=ufs2ea build from in.tar
	serve test.img
	[ "$(getfattr mnt/f | grep '^user' | sort | xargs)" = "user.long user.note" ]
	[ "$(getfattr --only-values -n user.note mnt/f)" = hello ]
	[ "$(getfattr --only-values -n user.long mnt/f)" = "$(repeat x 3000)" ]
	run -1 getfattr -n user.none mnt/f
	contains "$output" "No such attribute"
	run -0 getfattr -d mnt/plain
	[ -z "$output" ]
	unmount
}

@test "SEEK_HOLE and SEEK_DATA find the holes" {
	mkdir tree
	truncate -s 5m tree/{islands,void}
	for mib in 1 3; do
		yes | head -c 64k | dd of=tree/islands bs=1M seek=$mib conv=notrunc status=none
	done
	printf solid >tree/solid
	for type in lfs ufs2; do
		build -t "$type" -b 8k from tree
		serve test.img
		# A file's last block is always allocated.
		[ "$(data_ranges mnt/islands)" = "1048576-1114112 3145728-3211264 5234688-5242880 end" ]
		[ "$(data_ranges mnt/void)" = "5234688-5242880 end" ]
		[ "$(data_ranges mnt/solid)" = "0-5 end" ]
		(($(stat -c '%b * %B' mnt/islands) < 200000))
		cmp mnt/islands tree/islands
		unmount
	done
}

@test "EIO comes only for the damaged pages, and is named" {
	for name in $HARMED; do
		fixture "$name"
		lfstool cat test.img /sizes/196609 >original
		block=$(geometry block_size) start=$(offset_of /sizes/196609 'db[5]')
		set_pointer /sizes/196609 'db[3]'
		rescue_map_without $((start + 4096)) 512 >map
		serve test.img --rescue-map map
		run -1 cmp -s <(cat mnt/sizes/196609) original
		bad_pages mnt/sizes/196609 original >bad
		diff bad <(seq $((3 * block)) 4096 $((4 * block - 1)) && echo $((5 * block + 4096)))
		[ "$(data_ranges mnt/sizes/196609)" = "0-196609 end" ]
		tar cf /dev/null mnt/src
		unmount 4
		contains "$(cat said)" "inode $(inode_field /sizes/196609 ino): lost"
	done
}

@test "bytes under a wrong checksum are delivered, and named, in either byte order" {
	for name in lfs/v2-8k lfs/v2-be; do
		fixture $name
		lfstool cat test.img /sizes/196609 >original
		poke original "$(geometry block_size)" XY
		poke test.img "$(offset_of /sizes/196609 'db[1]')" XY
		serve test.img --report report.json
		cmp mnt/sizes/196609 original
		unmount 4
		jq -e 'any(.losses[]; .path == "/sizes/196609" and .verdict == "suspect")' report.json
	done
}

@test "a lost inode keeps its name, and a damaged directory does not pass for whole" {
	for name in $HARMED; do
		fixture "$name"
		zero_inode /sizes/196609
		set_pointer /links 'db[0]'
		serve test.img
		[ "$(python3 -c 'import os; print("196609" in os.listdir("mnt/sizes"))')" = True ]
		for words in "stat mnt/sizes/196609" "ls mnt/links" "stat mnt/links/original"; do
			# shellcheck disable=SC2086
			run ! $words
			contains "$output" "Input/output error"
		done
		run -1 stat mnt/sizes/never
		contains "$output" "No such file"
		unmount 4
	done
}

# A tree in test.img with files of every size, some empty or linked, and folders between them.
make_crowd() {
	awk -v me="$(id -u)" 'BEGIN {
		srand(1)
		for (i = 100; i < 400; i++) print "file even/" i " data=" i " size=9000 uid=" me
		for (i = 100; i < 900; i++) {
			name = "odd/" (i % 7 == 0 ? int(i / 50) * 50 ".d/" : "") i
			if (i % 31 == 0) print "file " name
			else if (i % 37 == 0) print "hard " name " link=odd/100"
			else print "file " name " data=" i " size=" int(rand() ^ 60 * 1500000)
		}
	}' | make_tar in.tar
	build from in.tar
}

@test "what is read is right, for one reader and for several" {
	make_crowd
	mkdir tree
	tar xf in.tar -C tree
	tar c --sort=name -C tree even odd | tar xO | cksum >expected
	for readers in 1 4; do
		serve test.img
		seq $readers | xargs -P $readers -I {} sh -c 'tar c -C mnt even odd | tar xO | cksum' >got
		[ "$(wc -l <got)" = $readers ]
		uniq got | cmp - expected
		unmount
	done
}

@test "a damaged file gives EIO, and is a loss only if it is asked for" {
	make_crowd
	set_pointer /even/110 'db[0]'
	serve test.img
	cat mnt/even/10? >/dev/null
	unmount 0
	serve test.img
	run -1 --separate-stderr cat mnt/even/*
	[ "$stderr" = "cat: mnt/even/110: Input/output error" ]
	unmount 4
}

@test "a signal ends it while files are being read" {
	make_crowd
	for bytes in 200K 1M 3M 9M; do
		serve test.img
		tar c -C mnt . 2>/dev/null | { head -c $bytes && kill -TERM "$server" && cat; } >/dev/null
		ends_with 0
	done
}

@test "in the background it is there at once, and nothing can be written" {
	fixture lfs/v2-8k "a,b.img"
	lfstool mount "a,b.img" mnt 3>&-
	[ -f mnt/links/original ]
	for words in "touch mnt/new" "rm mnt/links/original" "chmod 0 mnt/src"; do
		# shellcheck disable=SC2086
		run -1 $words
		contains "$output" "Read-only file system"
	done
	fusermount3 -u mnt
	cmp "a,b.img" "$FIXTURES/lfs/v2-8k.img"
}

@test "a signal unmounts it" {
	serve "$FIXTURES/lfs/v2-empty.img"
	ls mnt
	kill -TERM "$server"
	ends_with 0
}

@test "what cannot be mounted says why, and leaves no mount" {
	touch file
	run -8 lfstool mount "$FIXTURES/lfs/v2-8k.img" missing
	contains "$output" "No such file"
	run -8 lfstool mount "$FIXTURES/lfs/v2-8k.img" file
	contains "$output" "Not a directory"
	run -8 lfstool mount "$FIXTURES/sample.tar" mnt
	run ! is_mounted
}

@test "without libfuse3 it says what to use instead" {
	! has_fuse || skip "lfstool was built with libfuse3"
	run -8 lfstool mount "$FIXTURES/lfs/v2-8k.img" mnt
	contains "$output" "lfstool extract"
}

@test "--at mounts a past state of either format" {
	serve "$FIXTURES/lfs/history.img" --at 105
	same_directory mnt "$FIXTURES/lfs/history.at-105.mtree"
	unmount
	serve "$FIXTURES/snapshots/ufs2.img" --at /monday
	IGNORE_KEYS=sha256digest same_directory mnt "$FIXTURES/snapshots/ufs2.at-1.mtree"
	lfstool cat "$FIXTURES/snapshots/ufs2.img" --at 1 /home/database | cmp - mnt/home/database
	unmount
}
