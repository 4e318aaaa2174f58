#!/usr/bin/env bats
# Reading images in containers, each made by its own maker's tool.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/containers

@test "both formats export from each virtual disk as they do raw, whatever its name" {
	needs_qemu
	for type in lfs ufs2; do
		raw_image $type
		for kind in qcow2 qcow2:compat=0.10,cluster_size=512 qcow2:extended_l2=on vmdk \
			vmdk:subformat=streamOptimized vpc vpc:subformat=fixed vhdx:block_size=1M vdi; do
			IFS=: read -r format options <<<"$kind"
			to_vm "$format" a,disk "$options"
			exports_alike a,disk
		done
		qemu-img convert -c -O qcow2 raw.img packed
		exports_alike packed
	done
	lfstool verify packed
}

@test "both formats export from compressed files, split files and uzip as they do raw" {
	needs gzip xz zstd split python3
	for type in lfs ufs2; do
		raw_image $type
		for tool in 'gzip -1' 'xz -0 -T1' 'xz -0 --block-size=64k' 'zstd'; do
			$tool -c raw.img >disk
			exports_alike disk
			{ head -c 1000000 raw.img | $tool -c && tail -c +1000001 raw.img | $tool -c; } >disk
			exports_alike disk
		done
		for method in V v L Z; do
			"$TOP_SRCDIR/tests/support/make-uzip" $method raw.img disk
			exports_alike disk
		done
		split -b 1000001 -a 3 --numeric-suffixes=1 raw.img disk.
		exports_alike disk.001
	done
}

@test "both formats export from evidence, and verify tests its hashes" {
	needs_ewf
	for type in lfs ufs2; do
		raw_image $type
		to_ewf $type -S 2MiB -d sha1
		[ -f $type.E03 ]
		exports_alike $type.E01
	done
	run -0 lfstool verify ufs2.E01
	contains "$output" "has the MD5 and SHA-1 that it stores"
}

@test "evidence that was altered with care fails its hash" {
	needs_ewf
	needs python3
	raw_image ufs2
	to_ewf case
	python3 - <<-'END'
		import struct, zlib
		data = bytearray(open("case.E01", "rb").read())
		at = data.index(b"1\n2\n3\n")
		start = next(s for s in range(at, 0, -1)
		    if struct.pack("<I", zlib.adler32(data[s:s + 32768])) == data[s + 32768:s + 32772])
		data[at] = ord("7")
		data[start + 32768:start + 32772] = struct.pack("<I", zlib.adler32(data[start:start + 32768]))
		open("case.E01", "wb").write(data)
	END
	lfstool fsck case.E01
	run -4 lfstool verify case.E01
	contains "$output" "does not have the MD5 that it stores"
}

# loses_numbers IMAGE REASON
loses_numbers() {
	run -4 --separate-stderr lfstool export "$1" -o out.tar
	contains "$stderr" /numbers
	contains "$stderr" "$2"
	[[ $stderr != *ddrescue* ]]
}

@test "damaged or missing evidence is a named loss" {
	needs_ewf
	raw_image ufs2
	to_ewf case -S 1MiB
	poke case.E02 500000 XXXX
	loses_numbers case.E01 "evidence is damaged or missing"
	run -4 lfstool verify case.E01
	rm case.E02
	# libewf leaks the chunks that it makes up for a missing segment.
	ASAN_OPTIONS=detect_leaks=0 run -4 lfstool export case.E01 -o out.tar
	contains "$output" "/: lost bytes"
	contains "$output" "segment of the evidence is damaged or missing"
}

@test "a virtual disk that is cut short is a named loss, and not zeros" {
	needs_qemu
	raw_image lfs
	for format in qcow2 vmdk vdi; do
		to_vm $format disk
		cut_short disk
		run -4 lfstool export disk -o out.tar
		contains "$output" "cut short"
		run -4 lfstool edit disk mkdir /new
		contains "$output" "cannot be changed"
	done
	for format in vpc vhdx; do
		to_vm $format disk
		cut_short disk
		run -4 lfstool ls disk
	done
	raw_image ufs2
	to_vm qcow2 disk
	cut_short disk
	run -4 lfstool export disk -o out.tar
	contains "$output" "/: lost bytes"
	contains "$output" "missing from the virtual disk"
}

@test "a damaged piece or a missing file loses only what was in it" {
	needs xz split python3
	raw_image ufs2
	xz -0 --block-size=64k -c raw.img >disk
	poke disk $(($(stat -c %s disk) / 2)) XXXX
	loses_numbers disk "xz file is damaged"
	[ "$(tar xOf out.tar --wildcards '*sub/small')" = hello ]
	"$TOP_SRCDIR/tests/support/make-uzip" V raw.img disk
	cut_short disk
	run -4 lfstool export disk -o out.tar
	contains "$output" "/: lost bytes"
	contains "$output" "uzip file is cut short"
	split -b 1m -a 3 --numeric-suffixes=1 raw.img disk.
	rm disk.002
	loses_numbers disk.001 "disk.002 is missing"
}

@test "a stream that is cut short or fails its checksum never gives status 0" {
	needs gzip xz zstd
	raw_image ufs2
	for tool in 'gzip -1' 'xz -0' zstd; do
		$tool -c raw.img >whole
		head -c -1 whole >disk
		run -4 lfstool export disk -o out.tar
		contains "$output" "cut short"
		cmp out.tar raw.tar
		run -4 lfstool edit disk -o copy.img mkdir /new
		[ ! -e copy.img ]
		cut_short disk
		run -4 lfstool export disk -o out.tar
		cp whole disk
		poke disk $(($(stat -c %s disk) - 6)) XXXX
		run -4 lfstool fsck disk
		contains "$output" "file is damaged"
	done
}

@test "a container leads to no other file without --follow-backing" {
	needs_qemu
	raw_image ufs2
	to_vm vmdk base.vmdk
	qemu-img create -q -f qcow2 -F raw -b raw.img backed
	qemu-img create -q -f vmdk -F vmdk -b base.vmdk child
	to_vm qcow2 outside data_file="$PWD/data"
	to_vm vmdk flat.vmdk subformat=monolithicFlat
	for disk in backed child outside flat.vmdk; do
		run -8 lfstool ls $disk
		contains "$output" "give --follow-backing"
		run -8 lfstool edit $disk mkdir /new
		run -8 lfstool mkimage new.img from $disk
		exports_alike $disk --follow-backing
	done
	run -8 lfstool export --follow-backing backed -o raw.img
	contains "$output" "the disk may rest on it"
	run -8 lfstool mkimage --force raw.img --follow-backing from backed
	contains "$output" "the disk may rest on it"
	ln raw.img raw.svg
	run -8 lfstool map --follow-backing backed -o raw.svg
	contains "$output" "the disk may rest on it"
	lfstool mkimage new.img --follow-backing from backed
	lfstool edit --follow-backing backed --undo backed.undo mkdir /new
	lfstool undo --follow-backing backed
	exports_alike raw.img
}

@test "qemu-nbd can open no other file and no socket" {
	needs_qemu
	needs strace cc
	raw_image ufs2
	to_vm qcow2 disk
	ASAN_OPTIONS=detect_leaks=0 strace -o calls -e trace=landlock_create_ruleset lfstool ls disk
	grep -qE '= [0-9]+$' calls || skip "this kernel has no Landlock"
	mkdir bin
	cc -o bin/qemu-nbd -x c - <<-END
		#include <fcntl.h>
		#include <stdio.h>
		#include <sys/socket.h>
		int main(void) {
			printf("image %d, writable %d, other %d, socket %d\n", open("/dev/fd/4", O_RDONLY) >= 0,
			    open("/dev/fd/4", O_RDWR) >= 0, open("$PWD/raw.img", O_RDONLY) >= 0,
			    socket(AF_UNIX, SOCK_STREAM, 0) >= 0);
			fflush(stdout);
		}
	END
	PATH=$PWD/bin:$PATH run -8 lfstool ls disk
	contains "$output" "image 1, writable 0, other 0, socket 0"
}

@test "a missing qemu-nbd is named by its package" {
	needs_qemu
	raw_image lfs
	to_vm qcow2 disk
	run -8 env PATH=/nowhere "$(command -v lfstool)" ls disk
	contains "$output" "install the package qemu-utils"
}

@test "a bomb is refused at a stated limit, and no temporary file has a name" {
	needs zstd
	mkdir tmp
	export TMPDIR=$PWD/tmp
	# A frame that says it holds 1 TiB.
	printf '\x28\xb5\x2f\xfd\xc0\x58\0\0\0\0\0\1\0\0\x02\0\x10\0' >bomb
	run -8 lfstool ls bomb
	contains "$output" "limit of 16 GiB"
	raw_image lfs
	zstd -c --long=31 <raw.img >wide
	run -8 lfstool ls wide
	contains "$output" "limit of 256 MiB"
	zstd -c raw.img >disk
	lfstool export disk | { head -c 1 >/dev/null && ls -A tmp >seen && cat >/dev/null; }
	[ ! -s seen ]
}

@test "a command decompresses once, and with an index only what it needs" {
	needs gzip xz strace
	raw_image ufs2
	gzip -1 -c raw.img >whole
	xz -0 --block-size=64k -c raw.img >indexed
	for case in whole:verify:125 whole:info:125 indexed:ls:50; do
		IFS=: read -r disk command percent <<<"$case"
		ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -P "$disk" -e trace=pread64 \
			lfstool "$command" "$disk"
		bytes=$(awk '/pread64/ { sum += $NF } END { print sum }' calls)
		[ "$bytes" -gt 0 ]
		[ "$bytes" -lt $(($(stat -c %s "$disk") * percent / 100)) ]
	done
}

@test "an image in a container is a source" {
	needs xz
	for type in lfs ufs2; do
		raw_image $type
		xz -0 -c raw.img >disk.img.xz
		lfstool mkimage $type.img from disk.img.xz
		lfstool verify $type.img --against raw.tar
	done
}

@test "damage to compressed clusters loses only what was in them" {
	needs_qemu
	raw_image ufs2
	qemu-img convert -c -O qcow2 raw.img packed
	to_vm vmdk streamed subformat=streamOptimized
	for disk in packed streamed; do
		dd if=/dev/zero of=$disk bs=1k seek=$(($(stat -c %s $disk) / 1024 - 300)) count=40 conv=notrunc
		loses_numbers $disk "virtual disk is damaged"
		[ "$(tar xOf out.tar --wildcards '*sub/small')" = hello ]
	done
}

@test "a backing file, data file or extent that is cut short is named" {
	needs_qemu
	raw_image ufs2
	to_vm qcow2 base.qcow2
	qemu-img create -q -f qcow2 -F qcow2 -b base.qcow2 middle
	qemu-img create -q -f qcow2 -F qcow2 -b middle top
	to_vm vmdk base.vmdk
	qemu-img create -q -f vmdk -F vmdk -b base.vmdk child
	to_vm vmdk a.vmdk subformat=monolithicFlat
	to_vm vmdk b.vmdk subformat=twoGbMaxExtentSparse
	to_vm qcow2 outside data_file="$PWD/data"
	for pair in top:base.qcow2 child:base.vmdk a.vmdk:a-flat.vmdk b.vmdk:b-s001.vmdk outside:data; do
		exports_alike "${pair%:*}" --follow-backing
		truncate -s -100000 "${pair#*:}"
		run -4 lfstool export --follow-backing "${pair%:*}" -o "${pair%:*}.tar"
		contains "$output" "${pair#*:} is cut short"
		run -4 lfstool edit --follow-backing "${pair%:*}" mkdir /new
	done
	qemu-img create -q -f qcow2 -F raw -b raw.img backed
	cut_short raw.img
	run lfstool ls --follow-backing backed
	contains "$output" "raw.img is shorter than the disk"
}

@test "an output never replaces a later file of the set" {
	needs split
	raw_image ufs2
	split -b 5m -a 3 --numeric-suffixes=1 raw.img disk.
	run ! lfstool export disk.001 -o ./disk.002
	contains "$output" "is a part of the image"
	exports_alike disk.001
	needs_ewf
	to_ewf case -S 5MiB
	run ! lfstool export case.E01 -o case.E02
	exports_alike case.E01
}

@test "mkdisk does not fill a partition with the bytes of a container" {
	needs gzip split
	raw_image ufs2
	gzip -1 -c raw.img >disk.gz
	split -b 5m -a 3 --numeric-suffixes=1 raw.img disk.
	for file in disk.gz disk.001; do
		run -8 lfstool mkdisk new.img -p ufs:=$file
		contains "$output" " first"
		[ ! -e new.img ]
	done
	lfstool mkdisk new.img -p 'ufs:-gzip -dc disk.gz'
	exports_alike new.img
}

@test "a short first file of two is a loss, though the set itself does not show it" {
	needs split
	mkdir tree
	seq 400000 >tree/numbers
	lfstool mkimage -t ufs2 -s 6m raw.img from tree
	split -b 4m -a 3 --numeric-suffixes=1 raw.img disk.
	truncate -s 2M disk.001
	run -4 lfstool export disk.001 -o out.tar
	contains "$output" "a file of the set is missing or cut short"
}
