#!/usr/bin/env bats
# --partition with a name, and with all.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common

# The two files have one inode number, size and time, and each has two names.
setup() {
	cd "$BATS_TEST_TMPDIR" || return
	for name in one two; do
		mkdir $name
		yes $name | head -c 100000 >$name/file
		ln $name/file $name/link
		lfstool mkimage -t ufs2 -T 1000 --volume-name "vol$name" $name.img from $name
	done
	lfstool mkdisk disk.img -p ufs/root:=one.img -p swap::1m -p ufs/data:=two.img
}

@test "a partition is chosen by its name in the GPT, or its volume's" {
	lfstool cat disk.img --partition root /file | cmp - one/file
	lfstool cat disk.img --partition voltwo /file | cmp - two/file
	run -8 lfstool ls disk.img --partition other
	lfstool mkdisk twins.img -p ufs:=one.img -p ufs:=one.img
	run -8 lfstool ls twins.img --partition volone
	contains "$output" "several partitions are called"
}

@test "export and extract put each volume under its name, and link nothing across them" {
	needs bsdtar
	lfstool extract disk.img extracted --partition all
	for format in pax cpio; do
		mkdir $format
		lfstool export disk.img --partition all --format $format | bsdtar -xf - -C $format
	done
	for folder in extracted pax cpio; do
		[ "$(echo $folder/*)" = "$folder/1 $folder/3" ]
		diff -r one $folder/1
		diff -r two $folder/3
		[ $folder/3/file -ef $folder/3/link ]
	done
}

@test "ls, verify and fsck go through all, as text or as one JSON document" {
	needs jq
	run -0 lfstool ls disk.img --partition all
	[ "$(xargs <<<"$output")" = "partition 1: file link partition 3: file link" ]
	run -0 lfstool ls disk.img --partition all --json
	[ "$(jq -c '[.volumes[] | .partition, (.entries | length)]' <<<"$output")" = '["1",2,"3",2]' ]
	run -0 lfstool verify disk.img --partition all --json
	[ "$(jq -c '[.volumes[].status]' <<<"$output")" = '[0,0]' ]
	lfstool fsck -n disk.img --partition all
	run -16 lfstool fsck -y disk.img --partition all
	run -16 lfstool cat disk.img --partition all /file
	[ "$(lfstool ls one.img --partition all | xargs)" = "file link" ]
}

@test "a loss is named under its volume, and a volume that is gone spoils no other" {
	needs jq
	start=$(grep -abom1 -x two disk.img | cut -d: -f1)
	[ -n "$start" ]
	printf '0 + 1\n0 %d +\n%d 4096 -\n%d 99999999 +\n' $((start / 512 * 512)) \
		$((start / 512 * 512)) $((start / 512 * 512 + 4096)) >map
	run -4 lfstool export disk.img --partition all --rescue-map map --report lost.json -o out.tar
	[ "$(jq -c '[.losses[].path] | unique' lost.json)" = '["/3/file","/3/link"]' ]
	wipe disk.img 1048576 "$(stat -c %s one.img)"
	run -4 lfstool export disk.img --partition all -o out.tar
	tar xOf out.tar --wildcards '*3/file' | cmp - two/file
	run ! lfstool fsck -n disk.img --partition all
}
