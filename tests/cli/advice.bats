#!/usr/bin/env bats
# A command line that lfstool suggests can be pasted into a shell, and reads the same volume.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common

IMAGE="ann's disk.img"

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir in
	seq 100000 >in/numbers
}

# The command line that follows these words in $stderr.
advised() {
	contains "$stderr" "$1: lfstool " >&2 && sed -n "s/.*$1: //p" <<<"$stderr"
}

@test "the advice to repair, and to undo that, keeps the offset and an awkward name" {
	lfstool mkimage volume.img from in
	wipe volume.img 0 16384
	head -c 3145728 /dev/zero | cat - volume.img >"$IMAGE"
	cp "$IMAGE" before.img
	run -4 --separate-stderr lfstool fsck "$IMAGE" --offset 3m
	run -1 --separate-stderr eval "$(advised "to repair it")"
	run -0 eval "$(advised "to take this back")"
	cmp "$IMAGE" before.img
}

@test "the advice to salvage keeps the offset" {
	lfstool mkimage volume.img from in
	head -c 3145728 /dev/zero | cat - volume.img | head -c 3500000 >"$IMAGE"
	run -4 --separate-stderr lfstool ls "$IMAGE" --offset 3m
	run -4 eval "$(advised "to save what can be read")"
	tar xOf saved.tar | grep -aqx 1000
}

@test "advice after a rescue map leads to a command that heeds the map" {
	needs jq
	lfstool mkimage -t ufs2 -s 8m "$IMAGE" from in
	bad=$(($(grep -abx 50000 "$IMAGE" | cut -d: -f1) / 512 * 512))
	printf '0 +\n0 %d +\n%d 512 -\n%d %d +\n' "$bad" "$bad" $((bad + 512)) \
		$((8388608 - bad - 512)) >"the map"
	run -4 --separate-stderr lfstool verify "$IMAGE" --rescue-map "the map"
	run -4 eval "$(advised "to save what can be read")"
	contains "$output" "/numbers: lost bytes"

	truncate -s 7m "$IMAGE"
	run -4 --separate-stderr lfstool info --json "$IMAGE" --rescue-map "the map"
	run -4 eval "$(jq -r '.advice[0].run' <<<"$output")"
	contains "$output" "/numbers: lost bytes"
}

@test "an archive is not written under the name of another format" {
	lfstool mkimage test.img from in
	run -16 lfstool export test.img -o saved.zip
	contains "$output" ".tar.gz"
	[ ! -e saved.zip ]
}

@test "advice works whatever the image is called, in a message, a report and JSON" {
	needs jq
	for name in 'back\slash' -rf café $'tab\tit\'s\n' $'\xff' "\$(x) !y"; do
		for LC_ALL in C C.UTF-8; do
			export LC_ALL
			fixture damaged/lfs-miscount "./$name"
			run -4 --separate-stderr lfstool fsck -- "$name"
			run -1 --separate-stderr eval "$(advised "to repair it")"
			run -0 eval "$(advised "to take this back")"
			fixture crash/ffs-dirty "./$name"
			eval "$(lfstool info -- "$name" | grep -o 'lfstool fsck.*') -n" | grep -q repairable
			eval "$(lfstool info --json -- "$name" | jq -r '.advice[0].run') -n" | grep -q repairable
		done
	done
}
