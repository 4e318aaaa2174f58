#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031,SC2034,SC2154 # blank reads type, and bats sets output and stderr
load ../support/common
load ../support/edit
load ../support/containers

# with_secrets: a test.img in which PRIVATE was a content, a name, a target and a file's end.
with_secrets() {
	blank
	yes PRIVATE | head -c 3000000 >secret
	{ echo public && head -c 400 secret; } >mixed
	script "put hello /hello" "put secret /name-PRIVATE" "put mixed /mixed" \
		"ln -s to-PRIVATE /link" | edit
	script "rm /name-PRIVATE /link" "truncate 7 /mixed" | edit
	grep -qa PRIVATE test.img
}

is_erased() {
	run -1 grep -ca PRIVATE "${1:-test.img}"
	[ "$(lfstool cat "${1:-test.img}" /mixed)" = public ]
	lfstool verify "${1:-test.img}"
}

@test "nothing is left of what was removed, and the host has the space back" {
	needs jq
	for type in ${TEST_TYPES:-lfs ufs2}; do
		with_secrets
		run -0 --separate-stderr lfstool trim --json test.img
		contains "$stderr" "erases deleted files and past states for good"
		jq -e '.outcome == "trimmed" and .bytes_erased >= 3000000 and
			.host_bytes_before - .host_bytes_after > 2500000' <<<"$output"
		is_erased
		[ -z "$(find . -name '*.undo*')" ]

		cp test.img once.img
		contains "$(lfstool trim test.img)" "nothing to erase"
		cmp test.img once.img
	done
}

@test "volumes that a kernel wrote keep their trees, and LFS keeps no other state" {
	needs jq
	for name in ffs/ufs1-olddir ffs/ufs2-aged ffs/ufs2-quota lfs/v2-offset lfs/history; do
		fixture $name
		lfstool trim test.img
		same_tree test.img "$FIXTURES/$name.mtree"
		lfstool verify test.img
	done
	[ "$(lfstool undelete --json test.img | jq '.deleted | length')" = 0 ]
	lfstool checkpoints --json test.img | jq -e 'all(.checkpoints[]; .serial > 115)'
}

@test "a file's tail, a freed inode and an unwritten inode table are erased on FFS" {
	needs jq
	type=ufs2 blank -b 16k -f 2k
	edit put hello /hello
	table=$(lfstool dump --json test.img super | jq '.super | .iblkno * .fsize')
	last=$(lfstool dump --json test.img super | jq '.super.ipg - 1')
	data=$(lfstool dump --json test.img inode=3 | jq '.inodes[0].db[0] * 2048')
	poke test.img $((table + 9 * 256 + 80)) GENE
	cp test.img wanted.img
	for at in $((data + 5)) $((data + 2041)) $((table + 9 * 256 + 40)) $((table + last * 256)); do
		poke test.img $at PRIVATE
	done
	lfstool trim test.img
	cmp -i $((table)) test.img wanted.img
}

@test "a replayed WAPBL log is erased, and keeps its headers" {
	needs jq
	fixture crash/ffs-wapbl
	lfstool roll-forward --no-undo test.img
	read -r start size < <(lfstool dump --json test.img journal |
		jq -r '.journal | "\(.disk_offset + 1024) \(.size - 1024)"')
	run -1 cmp -i "$start:0" -n "$size" test.img /dev/zero
	lfstool trim test.img
	cmp -i "$start:0" -n "$size" test.img /dev/zero
	lfstool dump test.img journal
	same_tree test.img "$FIXTURES/crash/ffs-wapbl.mtree"
}

@test "a volume that does not check clean is left alone" {
	for name in crash/lfs-fsync crash/ffs-wapbl crash/ffs-dirty damaged/lfs-miscount \
		damaged/ffs-mangled-directory; do
		fixture $name
		run -4 --separate-stderr lfstool trim test.img
		contains "$stderr" "so it was not changed"
		cmp test.img "$FIXTURES/$name.img"
	done
	type=lfs with_secrets
	poke test.img "$(grep -aboF public test.img | tail -1 | cut -d: -f1)" j
	cp test.img before.img
	run -4 lfstool trim test.img
	cmp test.img before.img
}

@test "trim has a plan, a copy, and an undo when asked" {
	for type in lfs ufs2; do
		with_secrets
		cp test.img before.img
		contains "$(lfstool trim -n test.img)" "planned, and not written"
		lfstool trim test.img -o $type.img
		is_erased $type.img
		cmp test.img before.img

		lfstool trim test.img --undo $type.undo
		is_erased
		[ "$(stat -c %b test.img)" -lt 3000 ]
		lfstool undo test.img $type.undo
		cmp test.img before.img
	done
}

@test "an earlier journal is named, and cannot bring back a file whose data is erased" {
	export SOURCE_DATE_EPOCH=1700000000
	type=ufs2 blank -s 400m
	noise filler 140000000
	script "put filler /filler" "put hello /hello" | edit
	lfstool edit --undo test.img.undo test.img rm /hello
	run -0 lfstool trim test.img
	contains "$output" "test.img.undo may still hold removed data"
	run -8 lfstool undo test.img
}

@test "only the chosen partition is trimmed" {
	type=ufs2 with_secrets
	lfstool mkdisk disk.img -p ufs:=test.img -p ufs:=test.img
	each=$(grep -ao PRIVATE test.img | wc -l)
	lfstool trim disk.img --partition 2
	[ "$(grep -ao PRIVATE disk.img | wc -l)" = "$each" ]
	lfstool trim disk.img --partition 1
	run -1 grep -ca PRIVATE disk.img
	lfstool verify disk.img --partition all
}

@test "a virtual disk is trimmed in place" {
	needs_qemu
	for type in lfs ufs2; do
		with_secrets
		qemu-img convert -f raw -O qcow2 test.img test.qcow2
		lfstool trim test.qcow2
		is_erased test.qcow2
		qemu-img check test.qcow2
	done
}

@test "a virtual disk of any kind does not swell" {
	needs_qemu
	type=ufs2 with_secrets
	for kind in vpc vmdk vhdx vdi; do
		qemu-img convert -f raw -O $kind test.img disk
		before=$(stat -c %b disk)
		lfstool trim disk
		is_erased disk
		[ "$(stat -c %b disk)" -lt $((before + 4096)) ]
	done
}

@test "a virtual disk that keeps old data apart is named, and a copy of it is clean" {
	needs_qemu
	type=ufs2 with_secrets
	qemu-img create -q -f qcow2 -b test.img -F raw backing.qcow2
	qemu-img convert -c -f raw -O qcow2 test.img compressed.qcow2
	qemu-img convert -f raw -O qcow2 test.img snapshots.qcow2
	qemu-img snapshot -c old snapshots.qcow2
	for keeper in backing compressed snapshots; do
		run -0 lfstool trim --follow-backing $keeper.qcow2
		[[ $output == *"$keeper"*"where removed data stays"* ]]
	done
	run -0 lfstool trim snapshots.qcow2 -o copy.qcow2
	[[ $output != *"removed data stays"* ]]
	is_erased copy.qcow2
}

# left_alone STATUS WORDS ARGUMENT...
left_alone() {
	cp test.img before.img
	run "-$1" lfstool "${@:3}" test.img
	contains "$output" "$2"
	cmp test.img before.img
}

# slices START...: gives test.img an MBR, with 1 MiB at each of these sectors.
slices() {
	python3 - "$@" <<-'EOF'
		import struct, sys
		with open("test.img", "r+b") as disk:
		    disk.seek(446)
		    for start in sys.argv[1:]:
		        disk.write(struct.pack("<4xB3xII", 0x83, int(start), 2048))
		    disk.seek(510)
		    disk.write(b"\x55\xaa")
	EOF
}

@test "nothing is erased of a volume in which another partition begins" {
	for type in ufs2 lfs; do
		with_secrets
		slices 4096
		left_alone 8 "partition 1 begins inside the volume" trim
		left_alone 8 "partition 1 begins inside the volume" trim --offset 0
	done
	left_alone 8 "partition 1 begins inside the volume" clean --zero
}

@test "a log after the volume is erased only as far as the next partition" {
	needs jq
	type=ufs2 blank -s 8m
	lfstool tune test.img --journal on
	start=$(lfstool dump --json test.img journal | jq .journal.disk_offset)
	tail -c +$((start + 1)) test.img | head -c 1024 >log
	lfstool tune test.img --journal off
	yes PRIVATE | head -c 2000000 | cat log - >>test.img
	lfstool set test.img super journal_version=1 journal_location=1 journallocs=16384,2048,512,0
	slices 17408
	cp test.img before.img
	lfstool trim test.img
	cmp -i $((16386 * 512)):0 -n $((1022 * 512)) test.img /dev/zero
	cmp -i $((17408 * 512)) test.img before.img
}

@test "a volume that was only partly rescued is left alone" {
	type=ufs2 with_secrets
	at=$(($(grep -abom1 PRIVATE test.img | head -1 | cut -d: -f1) / 512 * 512 + 1048576))
	printf '0 + 1\n0 %d +\n%d 512 -\n%d 999999999 +\n' $at $at $((at + 512)) >map
	left_alone 4 "512 bytes of the volume were never rescued" trim --rescue-map map
}

@test "a snapshot that the superblock does not list is refused like any other" {
	type=ufs2 with_secrets
	lfstool set test.img inode=3 flags=+snapshot
	left_alone 8 "inode 3 is a snapshot" trim
}

@test "FreeBSD's journal is erased, and a user's file of that name is not" {
	type=ufs2 blank --os freebsd
	edit put hello /.sujournal
	lfstool set test.img super flags=+soft-updates,su-journal
	lfstool trim test.img
	[ "$(lfstool cat test.img /.sujournal)" = hello ]
	lfstool set test.img inode=3 flags=0x120000
	lfstool trim test.img
	lfstool cat test.img /.sujournal | cmp -n 5 - /dev/zero
}

@test "journals that were set aside are named too" {
	type=ufs2 blank
	for uid in 1 2 3; do
		lfstool set test.img inode=2 uid=$uid
	done
	lfstool undo test.img
	run -0 lfstool trim test.img
	contains "$output" "test.img.undo.1 may still hold"
	contains "$output" "test.img.undo.2 may still hold"
}
