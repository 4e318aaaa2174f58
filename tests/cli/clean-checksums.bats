#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats sets stderr
# Moving LFS data gives it a new checksum, which must not hide that the old one was wrong.
load ../support/common

# A volume whose first segments are half dead, and whose last file fills segments of its own.
make_volume() {
	mkdir tree
	for n in $(seq 100 199); do
		yes "file $n" | head -c 8000 >"tree/f$n"
	done
	{ seq 100000 | head -c 204800 && echo "middle of solid" && seq 40000; } >tree/solid
	lfstool mkimage -s 4m test.img from tree
	seq -f 'rm /f%g' 101 2 199 | lfstool edit test.img
}

# spoil TEXT: changes the first byte of the first block that starts so.
spoil() {
	poke test.img "$(grep -abo -m 1 "$1" test.img | head -n 1 | cut -d : -f 1)" X
	run -4 lfstool verify --json test.img
	suspects=$(jq -r '.problems[] | select(.id == "lfs-data-checksum") | .path' <<<"$output" | sort -u)
	[ -n "$suspects" ]
	cp test.img spoiled.img
}

names_the_suspects() {
	[ "$(sed -n 's/^.*test.img: \(.*\): may be damaged.*/\1/p' <<<"$stderr" | sort)" = "$suspects" ]
}

# The spoiled volume's files are suspect, so they are compared by way of an archive.
is_as_spoiled() {
	run -4 lfstool export spoiled.img -o spoiled.tar
	lfstool verify test.img --against spoiled.tar
}

@test "a wrong checksum stops the move, names the files, and stays for verify" {
	make_volume
	spoil "file 120"
	contains "$suspects" /f120
	for words in clean defrag "clean -n" "defrag -n" "clean --zero" "clean -o copy.img" "defrag -o copy.img"; do
		read -ra command <<<"$words"
		cp spoiled.img test.img
		run -4 --separate-stderr lfstool "${command[@]}" test.img
		names_the_suspects
		contains "$stderr" "--force"
		[ ! -e copy.img ]
		lfstool fsck -n test.img
		run -4 lfstool verify test.img
		contains "$output" /f120
	done
}

@test "--force names the files, moves them as they are, and gives 4" {
	make_volume
	spoil "file 120"
	for command in clean defrag; do
		cp spoiled.img test.img
		run -4 --separate-stderr lfstool "$command" --force -n test.img
		names_the_suspects
		cmp test.img spoiled.img
		run -4 --separate-stderr lfstool "$command" --force test.img --report report.json
		names_the_suspects
		[ "$(jq -r '.losses[] | select(.verdict == "suspect") | .path' report.json | sort)" = "$suspects" ]
		is_as_spoiled
		lfstool "$command" --force test.img
	done
}

@test "clean leaves a full segment untested, and with --force vacates it" {
	make_volume
	spoil "middle of solid"
	lfstool clean test.img
	run -4 lfstool verify test.img
	contains "$output" /solid
	run -4 --separate-stderr lfstool clean --force test.img
	contains "$stderr" "/solid: may be damaged"
	is_as_spoiled
}

@test "a wrong checksum over nothing but inodes is not hidden either" {
	make_volume
	lfstool edit test.img chmod 600 /f120
	ino=$(lfstool stat --json test.img /f120 | jq .inode)
	poke test.img "$(lfstool dump --json test.img "inode=$ino" | jq '.inodes[0].addr * 512')" '\x81'
	for command in defrag "clean --zero"; do
		read -ra command <<<"$command"
		run -4 --separate-stderr lfstool "${command[@]}" test.img
		contains "$stderr" "/f120: may be damaged"
		run -4 lfstool verify test.img
	done
}

@test "an edit that has to clean is refused, until clean --force" {
	make_volume
	spoil "file 120"
	head -c 2300000 /dev/urandom >large
	run -4 --separate-stderr lfstool edit test.img put large /large
	names_the_suspects
	contains "$stderr" "lfstool clean --force"
	cmp test.img spoiled.img
	run -4 lfstool clean --force test.img
	lfstool edit test.img put large /large
	lfstool verify test.img
}
