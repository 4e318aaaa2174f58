#!/usr/bin/env bats
# What large volumes cost, counted in bytes and requests. Times belong to tests/bench.
# shellcheck disable=SC2154 # `measure` sets the counts
load ../support/common

MIB=$((1 << 20))

# measure ARGUMENT...: runs lfstool, and sets read_bytes, reads, written_bytes and peak_bytes.
measure() {
	needs python3
	[ -r /proc/self/io ] || skip "this kernel does not count a process's reads and writes"
	"$TOP_SRCDIR/tests/support/cost" cost lfstool "$@" >/dev/null
	echo "lfstool $*:" "$(xargs <cost)"
	# shellcheck source=/dev/null
	. ./cost
}

peak_is_under() {
	is_sanitized || [ "$peak_bytes" -lt "$1" ]
}

# crowd flat|nested COUNT [BYTES]: makes in.tar.
crowd() {
	needs python3
	"$TOP_SRCDIR/tests/support/crowd-tar" "$@" >in.tar
}

# costs_its_metadata TYPE SIZE METADATA-MIB
costs_its_metadata() {
	truncate -s "$2" probe || skip "this file system cannot hold a file of $2 bytes"
	measure mkimage -t "$1" -s "$2" test.img
	[ "$written_bytes" -lt $(($3 * MIB)) ]
	peak_is_under $((64 * MIB))
	measure ls test.img
	[ "$read_bytes" -lt $((2 * MIB)) ]
	# On a volume this empty, info also searches the first 256 MiB for a former one.
	measure info test.img
	[ "$read_bytes" -lt $((($3 + 2) * MIB)) ]
	for command in dump "fsck -n"; do
		# shellcheck disable=SC2086 # a command and its flag
		measure $command test.img
		[ "$read_bytes" -lt $((2 * $3 * MIB)) ]
		peak_is_under $((64 * MIB))
	done
}

@test "an empty LFS of 500 GB costs what its segment table does" {
	costs_its_metadata lfs 500107862016 16
}

@test "an empty UFS2 of 500 GB costs what its cylinder groups do" {
	costs_its_metadata ufs2 500107862016 32
}

@test "an empty LFS64 of 8 TB costs what its segment table does" {
	costs_its_metadata lfs64 8000000000000 200
}

@test "fsck reads the metadata of many files in few requests, and none of their data" {
	crowd nested 20000 4000
	for type in lfs ufs2; do
		lfstool mkimage -t "$type" "$type.img" from in.tar
		measure fsck -n "$type.img"
		[ "$reads" -lt $((20000 / 25)) ]
		[ "$read_bytes" -lt $((20000 * 4000 / 3)) ]
	done
}

@test "each further file costs under 200 bytes of memory, in one directory or in many" {
	! is_sanitized || skip "the program is built with a sanitizer"
	for shape in flat nested; do
		crowd "$shape" 300000
		for type in lfs ufs2; do
			for command in "mkimage --force -t $type test.img from in.tar" \
				"fsck -n test.img" "export test.img" "salvage test.img -o -"; do
				# shellcheck disable=SC2086 # a command and its arguments
				measure $command
				[ "$peak_bytes" -lt $((32 * MIB + 200 * 300000)) ]
			done
		done
	done
}

@test "a path of 20,000 levels is unpacked in bounded memory, and converted and compared whole" {
	needs python3
	python3 -c 'import tarfile
with tarfile.open("in.tar", "w") as tar: tar.addfile(tarfile.TarInfo("d/" * 20000 + "f"))'
	lfstool mkimage -t ufs2 -s 200m --free-inodes 21000 test.img
	measure edit test.img untar in.tar /
	peak_is_under $((100 * MIB))
	run -0 lfstool mkimage new.img from test.img
	contains "$output" "1 file in 20001 directories"
	lfstool verify new.img --against test.img
}

@test "the room that names leave in a large directory is used again, by names that fit" {
	crowd flat 2000 0
	lfstool mkimage -t ufs2 -s 32m test.img from in.tar
	lfstool ls test.img / >names
	size() { lfstool stat --json test.img / | grep -m1 -o '"size": *[0-9]*'; }
	sed 's,.*,mv /& /a-much-longer-name-for-&,' names | lfstool edit test.img
	grown=$(size)
	sed 's,.*,mv /a-much-longer-name-for-& /&,' names | lfstool edit test.img
	sed 's,.*,ln /& /&-,' names | head -n 1000 | lfstool edit test.img
	[ "$(size)" = "$grown" ]
	[ "$(lfstool ls test.img / | wc -l)" = 3000 ]
	lfstool fsck -n test.img
}
