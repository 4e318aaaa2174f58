#!/usr/bin/env bats
# Volumes for each system: --os, --sector-size, and the guess on a volume that exists.
# shellcheck disable=SC2154 # bats sets output and stderr
load ../support/common
load ../support/mkimage
load ../support/systems

os_of() {
	lfstool info --json "$@" | jq -r .volume.os
}

# word IMAGE OFFSET: 32 bits, little-endian.
word() {
	od -An -tu4 -j "$2" -N4 --endian=little "$1" | tr -d ' '
}

# field NAME: of test.img's superblock.
field() {
	lfstool dump test.img super --json | jq -r "first(.. | .$1? // empty)"
}

some_tree() {
	mkdir -p src/a/b
	for size in 0 700 5000 70000 300000; do
		seq 100000 | head -c "$size" | tee "src/$size" >"src/a/b/$size"
	done
	ln -s a/b src/link
}

# sweep OS TYPE OPTION...: new, then after each kind of change.
sweep() {
	local os=$1 type=$2 option=(--os "$1") offset
	[ "$os" != any ] || option=()
	echo "$*"
	build "${option[@]}" "${@:3}" from src
	follows_rules "$os" "$type"
	lfstool edit --no-undo test.img <<<$'rm /70000\nput src/300000 /a/new\nmkdir /made\nrm -r /a/b'
	follows_rules "$os" "$type"
	lfstool defrag-clean --no-undo test.img
	follows_rules "$os" "$type"
	offset=$(((($(field ncg) - 1) * $(field fpg) + $(field cblkno)) * $(field fsize)))
	wipe test.img "$(field sblockloc)" 8192
	# With the largest blocks, that header is the only sign of OpenBSD's UFS1.
	[[ $* == "openbsd ufs1 -b 64k"* ]] || wipe test.img "$offset" 512
	run -1 lfstool fsck -y --no-undo test.img
	follows_rules "$os" "$type"
	[ "$(os_of test.img)" = "${os/any/netbsd}" ]
}

@test "each system's rules hold for new, edited, defragmented and repaired volumes" {
	needs_shared
	needs jq python3
	local geometries=("" "-s 9m" "-b 64k -s 40m" "-b 4k -f 4k -s 21m" "--endian big -s 65m"
		"-b 16k --sector-size 4096" "-b 8k -f 8k --density 1k -s 13m" "--free 0 --free-inodes 9 -s 7m")
	local os type turn=0 round
	some_tree
	for os in any netbsd freebsd openbsd; do
		for type in ufs1 ufs2; do
			for ((round = 0; round < ${SWEEP_GEOMETRIES:-1}; round++)); do
				# shellcheck disable=SC2086 # a geometry is several words
				sweep "$os" "$type" ${geometries[turn++ % ${#geometries[@]}]}
			done
		done
	done
}

@test "the size of a group's header is one that every system reckons" {
	local type=ufs2 size maps
	for size in $(seq 10040 8 10400); do
		lfstool mkimage --force -t ufs2 -s "${size}k" test.img >/dev/null
		maps=$((($(word test.img 65720) + 7) / 8 + ($(word test.img 65724) + 7) / 8 + 4 * 16 +
			($(word test.img 65724) / 8 + 7) / 8))
		[ $(((172 + maps + 511) / 512 * 512)) = "$(word test.img 65696)" ]
		[ $(((186 + maps + 511) / 512 * 512)) = "$(word test.img 65696)" ]
	done
}

@test "the system of a new volume is guessed, and --os overrules the guess" {
	needs jq
	for type in ufs1 ufs2; do
		build -s 8m
		[ "$(os_of test.img)" = netbsd ]
		for os in netbsd freebsd openbsd; do
			build -s 8m --os "$os"
			[ "$(os_of test.img)" = "$os" ]
		done
		[ "$(os_of test.img --os freebsd)" = freebsd ]
	done
}

@test "a UFS2 for no system in particular has the fields that OpenBSD's checker reads" {
	type=ufs2 build -s 8m
	[ "$(field cpg) $(field nrpos) $(field postblformat)" = "1 1 1" ]
}

@test "FreeBSD's UFS2 has check hashes, and a recovery block that a repair brings back" {
	some_tree
	type=ufs2 build --os freebsd -s 8m from src
	[ "$(word test.img $((65536 + 1308)))" = 7 ]
	[ "$(word test.img 65516)" = $((0x19540119)) ]
	[ "$(word test.img 65528)" = "$(field fpg)" ]
	cp test.img before.img
	wipe test.img 0 73728
	run -1 lfstool fsck -y --no-undo test.img
	cmp -n 20 -i 65516 test.img before.img
}

@test "device numbers are packed as each system does" {
	local os number packed
	while read -r os number packed; do
		echo "./node type=char device=native,$number" >spec
		type=ufs2 build --os "$os" --spec spec
		contains "$(lfstool ls -l test.img /node | tr -d ' ')" "$number"
		[ "$(od -An -tx8 -N8 --endian=little -j $(($(field iblkno) * $(field fsize) + 3 * 256 + 112)) \
			test.img)" = " $packed" ]
	done <<-'END'
		netbsd 300,70000 0000000011112c70
		freebsd 300,70000 0000011100012c70
		openbsd 200,70000 000000000111c870
	END
	echo "./node type=char device=native,300,1" >spec
	type=ufs2 refused "node: OpenBSD cannot hold the device number 300,1" --os openbsd --spec spec
}

@test "a volume that its system would refuse is an error" {
	run -16 lfstool mkimage -t ufs2ea --os freebsd -s 8m test.img
	contains "$output" "FreeBSD does not mount ufs2ea"
	run -16 lfstool mkimage -t lfs --os openbsd -s 8m test.img
	contains "$output" "OpenBSD has no LFS"
	run -16 lfstool mkimage -t ufs2 --sector-size 4096 -f 1k -s 8m test.img
	contains "$output" "smaller than a sector"
	run -16 lfstool mkimage -t ufs2 --sector-size 1000 -s 8m test.img
	type=ufs2 refused "too small" -b 64k -s 448k
	[ ! -e test.img ]
}

@test "no fragment is smaller than a sector" {
	for type in lfs ufs1 ufs2; do
		build --sector-size 4096 -s 16m
		[ "$(field fsize)" = 4096 ]
	done
}

@test "with --free 0 a fitted FFS has next to nothing free" {
	needs jq
	mkdir src
	head -c 12000000 /dev/zero | tr '\0' x | split -b 2000 -a 4 - src/
	type=ufs2 build --free 0 -b 8k from src
	# Two fragments and an inode for each file.
	[ "$(stat -c %s test.img)" -lt $((6000 * (2048 + 256) * 115 / 100)) ]
	lfstool verify test.img --against src
}

@test "the volumes that OpenBSD wrote are known as its own, and read as its listings say" {
	needs_shared
	needs jq zstd
	local name options
	while read -r name options; do
		zstd -qdf --sparse "$SHARED/corpus/openbsd/$name.img.zst" -o test.img
		# shellcheck disable=SC2086 # none, or several words
		lfstool export test.img $options --format mtree >found
		python3 "$TOP_SRCDIR/tests/support/match-listing" "$SHARED/corpus/openbsd/$name.list" found
	done <<<$'2.8\n2.8-olddir\n5.1-disk --partition 4a'
	[ "$(os_of test.img --offset 32768) $(os_of test.img --offset 8421376)" = "openbsd openbsd" ]
}

@test "after cleaning, no walk of NetBSD's cleaner goes in a circle" {
	needs_shared
	needs python3 zstd
	zstd -qdf --sparse "$SHARED/corpus/netbsd/lfs/v2-aged.img.zst" -o aged.img
	for command in clean defrag-clean; do
		cat aged.img >test.img
		lfstool "$command" --no-undo test.img
		run python3 -B "$SHARED/tools/bsdrules/netbsd_lfs.py" test.img
		[[ $output != *circle* && $output != *Traceback* ]]
	done
}

# where PATH: the byte at which its inode lies, in group 0 of test.img.
where() {
	echo $(($(field iblkno) * $(field fsize) +
		$(lfstool stat --json test.img "$1" | jq 'first(.. | .inode? // .ino? // empty)') * 256))
}

@test "fsck -p shortens a file whose end soft updates rolled back, with or without a stale count" {
	needs jq
	local count inode
	mkdir src
	seq 100000 | head -c $((20 * 8192)) >src/file
	for count in stale right; do
		type=ufs2 build --os freebsd --soft-updates -b 8k -s 8m from src
		inode=$(where /file)
		poke test.img $((65536 + 1313)) '\0' # no check hashes
		wipe test.img $(($(word test.img $((inode + 208))) * 1024 + 5 * 8)) $((3 * 8))
		[ $count = stale ] || poke test.img $((inode + 24)) '\x20\x01'
		poke test.img $((65536 + 209)) '\0'
		run -1 lfstool fsck -p --no-undo test.img
		contains "$output" ffs-file-end
		run -0 lfstool fsck -n test.img
		lfstool cat test.img /file | cmp - <(head -c $((17 * 8192)) src/file)
	done
}

@test "what healthy systems leave in an attribute area is no damage" {
	needs jq
	local area
	make_tar in.tar 'file f SCHILY.xattr.user.a=first SCHILY.xattr.user.b=second'
	type=ufs2ea build from in.tar
	area=$(($(word test.img $(($(where /f) + 96))) * $(field fsize)))
	[ "$(word test.img "$area")" = 16 ]
	poke test.img "$area" '\0\0\0\x10'
	wipe test.img $((area + 16)) 16
	run -0 lfstool fsck -n test.img
	contains "$(lfstool export test.img | tr -d '\0')" user.a=first
}

@test "a free UFS1 inode that counts blocks is cleared" {
	type=ufs1 build -s 4m
	poke test.img $(($(field iblkno) * $(field fsize) + 9 * 128 + 104)) '\2'
	run -1 lfstool fsck -y --no-undo test.img
	run -0 lfstool fsck -n test.img
}

@test "a dirty gjournal volume gets a warning" {
	type=ufs2 build -s 8m
	poke test.img $((65536 + 1312)) '\x40'
	run -0 lfstool ls test.img /
	[[ $output != *gjournal* ]]
	poke test.img $((65536 + 209)) '\0'
	run lfstool ls test.img /
	contains "$output" "uses gjournal and was not cleanly unmounted"
}

@test "a volume is not changed as that of a system which does not know its structures" {
	local name os owner
	while read -r name os owner; do
		fixture "$name"
		run -8 lfstool fsck -y --os "$os" test.img
		contains "$output" "of $owner, and can be changed only as such"
		run -8 lfstool edit --os "$os" test.img mkdir /made
		run -8 lfstool defrag-clean --os "$os" test.img
		cmp test.img "$FIXTURES/$name.img"
		run lfstool ls --os "$os" test.img /
		contains "$output" "warning: it is taken for a volume of $os"
	done <<-'END'
		small/ufs2-wapbl freebsd netbsd
		small/ufs2-quota freebsd netbsd
		small/ufs2ea openbsd netbsd
		small/ufs2-hashed netbsd freebsd
		small/ufs2-hashed openbsd freebsd
	END
}

@test "the volumes of release 1.0 are still NetBSD's" {
	needs jq
	for type in ufs1 ufs2 ufs2ea; do
		[ "$(os_of "$FIXTURES/released/1.0-$type.img")" = netbsd ]
	done
}

# unname NAME: takes it out of the root, as if only its inode had reached the disk.
unname() {
	wipe test.img $(($(grep -obUa "$1" test.img | cut -d: -f1) - 8)) 4
}

@test "fsck -p mends the leaks of a crash under soft updates" {
	needs jq
	local leak file folder
	mkdir -p src/the-folder
	seq 9000 | tee src/kept >src/the-file
	type=ufs2 build --os freebsd --soft-updates -s 4m from src
	file=$(where /the-file) folder=$(where /the-folder)
	poke test.img $((65536 + 1313)) '\0' # no check hashes
	poke test.img $((65536 + 209)) '\0'
	mv test.img crashed.img
	for leak in links unnamed deleted freed summary emptied-folder removed-folder; do
		echo "$leak"
		cp crashed.img test.img
		case $leak in
		links) poke test.img $((file + 2)) '\3' && poke test.img $((folder + 2)) '\3' ;;
		unnamed) unname the-file && unname the-folder ;;
		deleted) unname the-file && wipe test.img $((file + 2)) 2 ;;
		freed) unname the-file && wipe test.img "$file" 256 ;;
		summary) poke test.img $((65536 + 1016)) '\1' && poke test.img $((65536 + 1104)) '\10' ;;
		emptied-folder) unname the-folder && wipe test.img $((folder + 2)) 2 ;;
		removed-folder)
			unname the-folder && wipe test.img $((folder + 2)) 2
			wipe test.img $((folder + 16)) 16 && wipe test.img $((folder + 112)) 8
			;;
		esac
		run -1 lfstool fsck -p --no-undo test.img
		run -0 lfstool fsck -n test.img
		lfstool cat test.img /kept | cmp - src/kept
	done
}
