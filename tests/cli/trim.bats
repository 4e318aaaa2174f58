#!/usr/bin/env bats
# shellcheck disable=SC2034,SC2154 # blank reads type, and bats sets stderr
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
