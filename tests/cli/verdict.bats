#!/usr/bin/env bats
# Every reader gives the same verdict: what verify sees in a file, each of them names.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/harm

BIG=/sizes/1500001
OTHER=/sizes/196609

# noise BYTES: the same for the same state of $RANDOM.
noise() {
	seq "$RANDOM" 9999999 | head -c "$1"
}

# make_volume TYPE: whole.img and test.img, in which $BIG has a second name.
make_volume() {
	mkdir -p in/sizes
	for size in 1 1025 8192 196609 1500001; do noise $size >in/sizes/$size; done
	ln -f in$BIG in/sizes/again
	lfstool mkimage --force -t "$1" -b 8k whole.img from in
	cp whole.img test.img
}

scribble() {
	noise "$2" | dd of=test.img bs=64k seek="$1" oflag=seek_bytes conv=notrunc status=none
}

# harm KIND: to test.img. It may leave options for the readers in $options.
harm() {
	local field="db[$((1 + RANDOM % 11))]"
	options=()
	case $1 in
	overwritten) scribble "$(offset_of $BIG "$field")" $((512 << RANDOM % 4)) ;;
	summary) wipe test.img $(($(offset_of $BIG 'db[0]') - 8192)) 12288 ;;
	indirect) wipe test.img "$(offset_of $BIG 'ib[0]')" $((64 << RANDOM % 4)) ;;
	pointer) set_pointer $BIG "$field" $((RANDOM % 2 * 0x7ffffff0)) ;;
	shared) set_pointer $BIG "$field" "$(inode_field $OTHER "db[$((RANDOM % 12))]")" ;;
	unread)
		rescue_map_without $(($(offset_of $BIG "$field") + RANDOM % 2 * 512)) 512 >map
		options=(--rescue-map map)
		;;
	esac
}

# names_all WORD...: the command gives 4, and names each path in the file `seen`, but none twice.
names_all() {
	run -4 --separate-stderr lfstool "$@" "${options[@]}" --report report.json
	jq -r '.losses[].path' report.json | sort -u | comm -13 - seen >unnamed
	diff /dev/null unnamed
	while read -r path; do contains "$stderr" ": $path: "; done <seen
	[ -z "$(sort <<<"$stderr" | uniq -d)" ]
}

# It reads the volume as a repair would leave it, and the log may still have what a pointer has lost.
salvage_names_or_restores() {
	run --separate-stderr lfstool salvage test.img -o out.tar "${options[@]}"
	while read -r path; do
		if [[ $stderr == *": $path: "* ]]; then
			[ "$status" = 4 ]
		elif [[ $path == /sizes/* ]]; then
			mkdir -p saved && tar xf out.tar -C saved sizes
			lfstool cat whole.img "$path" | cmp - "saved$path"
		fi
	done <seen
}

# readers_agree KIND...
readers_agree() {
	for kind; do
		echo "harm: $kind"
		cp whole.img test.img
		harm "$kind"
		run -4 --separate-stderr lfstool verify --json test.img "${options[@]}"
		# Stranger names are shown with escapes.
		jq -r '.problems[] | select(.lost) | .path // empty | select(test("[^a-z0-9/.-]") | not)' <<<"$output" | sort -u >seen
		[ -s seen ]
		rm -rf out
		names_all export test.img -o out.tar
		salvage_names_or_restores
		names_all mkimage -t ufs2 copy.img from test.img
		[ ! -e copy.img ]
		grep '^/sizes/' seen >files
		mv files seen
		names_all extract test.img out /sizes
		# Only a walk of the tree can tell that a block has a second owner.
		if [ "$kind" != shared ]; then
			mapfile -t paths <seen
			lfstool cat test.img "${paths[@]}" "${options[@]}" >/dev/null 2>said || [ $? = 4 ]
			for path in "${paths[@]}"; do grep -qF ": $path: " said; done
		fi
	done
}

@test "on every format, each reader names the files in which verify sees damage" {
	RANDOM=${VERDICT_SEED:-1}
	for type in lfs lfs64; do
		make_volume $type
		readers_agree overwritten summary indirect pointer shared unread
	done
	for type in ufs1 ufs2 ufs2ea; do
		make_volume $type
		readers_agree indirect pointer shared unread
	done
	fixture lfs/v1-le whole.img
	readers_agree overwritten
	fixture lfs/v2-be whole.img
	readers_agree overwritten unread
	fixture ffs/ufs2-be whole.img
	readers_agree indirect unread
}

@test "undelete names a deleted file whose checksum is wrong" {
	make_volume lfs
	at=$(offset_of $OTHER 'db[2]')
	lfstool edit test.img rm $OTHER
	lfstool undelete test.img -o out.tar
	tar xOf out.tar | cmp - in$OTHER
	poke test.img "$at" XY
	run -4 lfstool undelete test.img -o out.tar --report report.json
	[ "$(jq -c '[.losses[].path] | unique' report.json)" = "[\"$OTHER\"]" ]
}

# In both tests, the file that is reached lies in a sound partial segment, and is the wrong one.
is_reached_in_doubt() {
	lfstool cat test.img /sizes/1025 | cmp - in/sizes/1025
	for command in "cat test.img $1" "export test.img -o out.tar $1" "extract test.img out $1"; do
		read -ra words <<<"$command"
		run -4 --separate-stderr lfstool "${words[@]}"
		contains "$stderr" "$1: suspect: its path leads through inode"
	done
}

@test "a file that is reached through a suspect directory is suspect" {
	make_volume lfs
	lfstool edit test.img <<<$'mkdir /d\nln /sizes/1 /d/name'
	lfstool edit test.img <<<$'mkdir /later\nchmod 700 /sizes/1'
	lfstool cat test.img /d/name
	redirect /d name "$(lfstool stat --json test.img /sizes/8192 | jq .inode)"
	poke test.img "$(offset_of /d 'db[0]')" X
	is_reached_in_doubt /d/name
}

@test "a suspect symlink is named by all who show or follow it" {
	make_volume lfs
	lfstool edit test.img ln -s "aaaa/../$(printf './%.0s' {1..100})" /link
	lfstool edit test.img <<<$'mkdir /aaaa\nmkdir /bbab\nln /sizes/1 /name'
	poke test.img "$(offset_of /link 'db[0]')" bbab
	is_reached_in_doubt /link/name
	for command in "ls -l" stat; do
		read -ra words <<<"$command"
		run -4 lfstool "${words[@]}" test.img /link
		contains "$output" "/link: suspect"
	done
}

@test "a reader that goes through the disk in order reads each partial once, and misses no doubt" {
	mkdir in
	for n in $(seq 100 999); do noise 30000 >"in/$n"; done
	lfstool mkimage -b 8k test.img from in
	poke test.img "$(offset_of /350 'db[1]')" XY
	poke in/350 8192 XY
	run -4 lfstool export test.img -o out.tar --report report.json
	run -4 --separate-stderr lfstool verify --json test.img
	[ "$(jq -c '[.losses[].path] | unique' report.json)" = "$(jq -c '[.problems[].path | values] | unique' <<<"$output")" ]
	mkdir out && tar xf out.tar -C out
	diff -r in out
	needs strace
	strace -o /dev/null true || skip "no process can be traced"
	ASAN_OPTIONS=detect_leaks=0 run -4 strace -f -o calls -P "$PWD/test.img" -e trace=pread64 lfstool export test.img -o out.tar
	(($(grep -c pread64 calls) < 1800)) # of 3600 blocks in 900 files
}

@test "no reader doubts a sound volume" {
	for image in "$FIXTURES"/{lfs,ffs}/*.img "$FIXTURES"/crash/{lfs-fsync,ffs-wapbl}.img; do
		lfstool export "$image" --format bodyfile --report report.json >/dev/null
		[ "$(jq -c '[.status, .losses]' report.json)" = '[0,[]]' ]
	done
}

@test "suspect bytes are delivered, and reported under every name, with totals" {
	make_volume lfs
	at=$(offset_of $BIG 'db[2]')
	poke test.img "$at" XY
	poke in$BIG 16384 XY
	run -4 bash -c "lfstool cat test.img $BIG --report report.json >got"
	cmp got in$BIG
	contains "$output" "/sizes/again: suspect bytes 0-"
	contains "$output" "in all, 0 paths with losses, and 2 suspect"
	contains "${lines[-1]}" "lfstool verify test.img"
	[ "$(jq -c '[.losses[] | .verdict] | unique' report.json)" = '["suspect"]' ]
	[ "$(jq .totals.suspect_paths report.json)" = 2 ]
}

@test "where the rescue map explains a checksum, no other file is suspect" {
	make_volume lfs
	at=$(offset_of /sizes/8192 'db[0]')
	wipe test.img "$at" 512
	run -4 lfstool export test.img -o out.tar
	contains "$output" "/sizes/1025: suspect"
	rescue_map_without "$at" 512 >map
	run -4 lfstool export test.img -o out.tar --rescue-map map --report report.json
	[ "$(jq -c '[.losses[] | [.path, .verdict, .offset, .length]]' report.json)" = '[["/sizes/8192","lost",0,512]]' ]
}

@test "map draws what was never rescued, and what is cut off" {
	make_volume lfs
	rescue_map_without 1048576 4096 >map
	[ "$(lfstool map test.img --rescue-map map --json | jq '[.regions[].missing] | add')" = 4096 ]
	contains "$(lfstool map test.img --rescue-map map)" "X bad"
	contains "$(lfstool map test.img --rescue-map map -o -)" 'class="bad"'
	truncate -s -1M test.img
	contains "$(lfstool map test.img)" "1016 KiB missing"
}

@test "a report never replaces an image or another output" {
	make_volume ufs2
	run -16 lfstool export test.img -o out.tar --report ./test.img
	run -16 lfstool export test.img -o out.tar --report out.tar
	run -8 lfstool export test.img -o out.tar --report whole.img
	run -8 lfstool export test.img -o out.tar --report no/such.json
	cmp test.img whole.img
	[ ! -e out.tar ]
}

@test "no output replaces the rescue map, or is added to the image" {
	make_volume lfs
	rescue_map_without 4096 512 | tee map >kept
	for command in export salvage undelete; do
		run -8 lfstool $command test.img --rescue-map map -o ./map
		contains "$output" "is the rescue map"
	done
	cmp map kept
	for command in "cat test.img $BIG" "ls test.img" "info test.img"; do
		run -8 bash -c "lfstool $command >>test.img"
		contains "$output" "is the image itself"
	done
	cmp test.img whole.img
}

@test "names of attributes and flags leave as they came" {
	needs python3
	cat >names.py <<-'PY'
		import sys, tarfile
		names = ['user.my tag', 'user.café', 'user.50%', 'user.' + ' ' * 200, 'security.selinux']
		headers = {'SCHILY.xattr.' + name: name for name in names}
		headers['SCHILY.fflags'] = 'uarch,uhidden,schg'
		if sys.argv[1] == 'w':
		    with tarfile.open(sys.argv[2], 'w', format=tarfile.PAX_FORMAT) as tar:
		        for name in 'f', 'g':
		            member = tarfile.TarInfo(name)
		            member.pax_headers = headers
		            tar.addfile(member)
		else:
		    for name in 'f', 'g':
		        found = tarfile.open(sys.argv[2]).getmember(name).pax_headers
		        assert {k: v for k, v in found.items() if k.startswith('SCHILY.')} == headers, found
	PY
	python3 names.py w in.tar
	lfstool mkimage -t ufs2ea test.img from in.tar
	for archive in out.tar out.tar.gz; do
		lfstool export test.img -o $archive
		python3 names.py r $archive
	done
}
