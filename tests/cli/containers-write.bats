#!/usr/bin/env bats
# Writing new containers, and changing what is inside one.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/containers

# make_as NAME [OPTION...]: the same volume as raw_image ufs2.
make_as() {
	lfstool mkimage -t ufs2 -s 12m --time 1700000000 "$@" from tree
}

# qemu_passes FILE: qemu has no check for a VHD.
qemu_passes() {
	[[ $1 == *.vhd ]] || qemu-img check "$1"
}

@test "mkimage writes the virtual disk that the name asks for, with only the blocks in use" {
	needs_qemu
	raw_image ufs2
	for pair in qcow2:qcow2 vmdk:vmdk vhd:vpc vhdx:vhdx vdi:vdi; do
		make_as "new.${pair%:*}"
		qemu_passes "new.${pair%:*}"
		qemu-img convert -f "${pair#*:}" -O raw "new.${pair%:*}" back.img
		cmp back.img raw.img
	done
	grep -qa 'SPARSE "new.vmdk"' new.vmdk
	lfstool mkimage -t ufs2 -s 20g large.qcow2 from tree
	[ "$(stat -c %s large.qcow2)" -lt 20000000 ]
	make_as --container raw plain.qcow2
	cmp plain.qcow2 raw.img
	run -16 make_as new.E01
	[ -z "$(find . -name '.fsimg*' -o -name '*.E01')" ]
}

@test "compressed images are what their own tools expect, in pieces, with any number of threads" {
	needs gzip xz zstd
	raw_image ufs2
	for pair in gz:gzip xz:xz zst:zstd; do
		make_as "new.${pair%:*}"
		"${pair#*:}" -dc "new.${pair%:*}" | cmp - raw.img
		exports_alike "new.${pair%:*}"
		make_as --threads 1 --container "${pair%:*}" - >streamed
		cmp streamed "new.${pair%:*}"
	done
	[ "$(xz --robot -l new.xz | awk '$1 == "file" { print $3 }')" = 3 ]

	# With its table, damage to the last piece is no reason to doubt the first.
	poke new.zst $(($(stat -c %s new.zst) - 50)) XXXX
	[ "$(lfstool cat new.zst /sub/small)" = hello ]
}

@test "- is standard output, which gets the image and nothing else" {
	raw_image ufs2
	make_as - | cmp - raw.img
	lfstool mkdisk --time 1 disk.img -p ufs:=raw.img
	lfstool mkdisk --time 1 - -p ufs:=raw.img | cmp - disk.img
	lfstool edit raw.img -o - mkdir /new | cat >copy.img
	lfstool stat copy.img /new
	[ ! -e ./- ]
	run -8 bash -c 'lfstool mkimage - from tree >/dev/full'
}

@test "mkdisk and -o write containers too" {
	needs_qemu
	needs xz
	raw_image ufs2
	lfstool mkdisk disk.qcow2 -p swap::1m -p ufs:=raw.img
	qemu_passes disk.qcow2
	exports_alike disk.qcow2
	lfstool mkimage --force -t lfs --partition 2 disk.qcow2 from tree
	qemu_passes disk.qcow2
	lfstool edit disk.qcow2 -o copy.xz mkdir /one
	xz -t copy.xz
	lfstool edit copy.xz -o - --container vdi mkdir /two >copy.vdi
	qemu_passes copy.vdi
	lfstool edit copy.vdi -o copy.img mkdir /three
	[ "$(stat -c %s copy.img)" = "$(xz -dc copy.xz | wc -c)" ]
	[ "$(lfstool ls copy.img | xargs)" = "numbers one sub three two" ]
}

@test "a change and its undo work inside each virtual disk" {
	needs_qemu
	for case in ufs2:qcow2:qcow2 lfs:qcow2:qcow2 ufs2:vmdk:vmdk lfs:vhd:vpc ufs2:vhdx:vhdx lfs:vdi:vdi; do
		IFS=: read -r type suffix format <<<"$case"
		raw_image "$type"
		to_vm "$format" "disk.$suffix"
		lfstool edit "disk.$suffix" --undo "$case" put tree/numbers /more
		qemu_passes "disk.$suffix"
		qemu-img convert -f "$format" -O raw "disk.$suffix" back.img
		lfstool verify back.img
		lfstool cat back.img /more | cmp - tree/numbers
		lfstool undo "disk.$suffix" "$case"
		qemu-img compare -f "$format" -F raw "disk.$suffix" raw.img
	done
}

@test "a read-only container is refused with a pointer to -o, and never opened for writing" {
	needs gzip split strace
	raw_image ufs2
	gzip -1 -c raw.img >disk.gz
	split -b 5m -a 3 --numeric-suffixes=1 raw.img disk.
	disks=(disk.gz disk.001)
	if command -v ewfacquire && grep -q 'HAVE_EWF 1' "$TOP_BUILDDIR/config.h"; then
		to_ewf disk
		disks+=(disk.E01)
	fi
	for disk in "${disks[@]}"; do
		ASAN_OPTIONS=detect_leaks=0 run -8 strace -f -o calls -e trace=%file lfstool fsck -y "$disk"
		contains "$output" "work on a copy, with -o"
		grep -q "$disk.*O_RDONLY" calls
		run -1 grep -E "$disk.*O_(RDWR|WRONLY)" calls
		lfstool edit "$disk" -o "$disk.img" mkdir /new
		lfstool stat "$disk.img" /new
	done
}

@test "a disk that another qemu has open is read with a warning, and not changed" {
	needs_qemu
	needs qemu-io
	raw_image ufs2
	to_vm qcow2 disk
	mkfifo commands replies
	qemu-io -f qcow2 disk <commands >replies 3>&- &
	exec 7>commands 8<replies
	echo length >&7
	read -r _ <&8
	run -8 lfstool edit disk mkdir /new
	contains "$output" "a virtual machine may be using it"
	run -0 lfstool ls disk
	contains "$output" "another program is changing it"
	exec 7>&-
	wait $!
}

# strace counts calls for each thread apart, so the killing is done by a tracer of our own.
@test "killing lfstool or qemu-nbd at any write leaves what undo restores, and no process" {
	needs_qemu
	needs python3
	[ "$(uname -m)" = x86_64 ] || skip "the tracer knows only x86-64"
	for type in ufs2 lfs; do
		raw_image $type
		to_vm qcow2 before.qcow2
		run -0 "$TOP_SRCDIR/tests/support/kill-at-writes" before.qcow2 raw.img tree/sub/repeats
		echo "# $type: $output" >&3
	done
}
