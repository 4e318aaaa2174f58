#!/usr/bin/env bats
# Drives the browser in a real terminal: a tmux server of the test's own.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; some variables are the inner shell's
load ../support/common

PATIENCE=${PATIENCE:-60} # seconds; only a failing test waits this long

setup() {
	needs tmux
	cd "$BATS_TEST_TMPDIR" || return
	unset NO_COLOR TMUX
}

teardown() {
	[ ! -S "$BATS_TEST_TMPDIR/tmux" ] || close
}

# A terminal that hangs up during the leak checker's work can leave that spinning for ever.
close() {
	screen | grep -q 'exit status' || kill -KILL "$(<"$BATS_TEST_TMPDIR/pid")" 2>/dev/null || :
	term kill-server
	rm "$BATS_TEST_TMPDIR/tmux"
}

term() {
	env -C "$BATS_TEST_TMPDIR" tmux -u -S tmux -f /dev/null "$@"
}

# start [NAME=VALUE...] IMAGE: in a terminal of $SIZE, under a shell that reports how it ended.
# $AT is a state for --at.
start() {
	local size=${SIZE:-80x24}
	cat >session <<-'EOF'
		ulimit -c 0
		trap : INT QUIT
		echo "the shell's own screen"
		before=$(stty -g)
		sh -c 'echo $$ >pid; exec "$@"' sh env "$@"
		status=$?
		[ "$(stty -g)" = "$before" ] && echo "modes restored"
		echo "exit status $status."
		read -r _
	EOF
	term new-session -d -x "${size%x*}" -y "${size#*x}" -c "$PWD" \
		bash session "${@:1:$#-1}" lfstool browse ${AT:+--at "$AT"} "${!#}"
}

screen() {
	term capture-pane -p "$@"
}

press() {
	term send-keys "$@"
}

answer() {
	term send-keys -l "$1"
	press Enter
}

# see PATTERN...: waits until each is on the screen.
see() {
	local pattern end=$((SECONDS + PATIENCE))
	for pattern; do
		until screen -J | sed 's/ *$//' | grep -qE -- "$pattern"; do
			((SECONDS < end)) || {
				printf 'never saw /%s/ in:\n%s\n' "$pattern" "$(screen)"
				return 1
			}
			sleep 0.02
		done
	done
}

ends_with() {
	see "exit status $1\." "modes restored"
	[ "$(term display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" = "0 1 0" ]
}

go_to() {
	press /
	answer "$1"
}

@test "browse says so when it has no terminal" {
	run -8 --separate-stderr lfstool browse "$FIXTURES/lfs/v2-8k.img"
	contains "$stderr" "browse needs a terminal"
	start TERM=dumb "$FIXTURES/lfs/v2-8k.img"
	ends_with 8
	see "TERM does not name a terminal"
}

@test "Files: sizes, moving, searching, previews and the inode, on LFS and FFS" {
	for image in lfs/v2-8k ffs/ufs2-be; do
		fixture $image
		start test.img
		see '1 Files .*5 Time' '[0-9] [KM]iB .* sizes/' 'q quit'
		go_to 196609
		see ' /sizes  \(' '192.0 KiB .* 196609'
		press Enter
		see ' /sizes/196609 ' '^[0-9]+ block 0+$'
		press x
		see "^00000000 $(lfstool cat test.img /sizes/196609 | od -An -N8 -tx1)"
		press G
		see '^00030000  [0-9a-f]{2} +.$'
		press q i
		see ' inode [0-9]+ ' 'path +/sizes/196609' 'size +196609 '
		go_to extents
		press G
		see 'extents' ' 0 +[0-9]+ .* data'
		press h
		see ' /sizes  \('
		press Left
		see ' /  \('
		go_to no-such-name
		see "nothing matches 'no-such-name'"
		press '?'
		see 'Help' 'choose a view'
		press q q
		ends_with 0
		cmp test.img "$FIXTURES/$image.img"
		close
	done
}

# A volume with a text file, and a name that would clear the screen and turn it red.
make_volume() {
	mkdir -p tree/dir
	printf 'first\tline \\ \033[2J\nsecond line\n' >tree/dir/notes
	head -c 70000 /dev/zero | tr '\0' x >tree/large
	echo content >tree/$'a\033[2J\033[31m\n\377\302\233é'
	lfstool mkimage "$@" test.img from tree
}

@test "control characters in names and in text stay text" {
	make_volume
	SIZE=120x24 start test.img
	see 'a\\033\[2J\\033\[31m\\012\\377\\302\\233é' 'dir/' '1 Files'
	press j 2
	see '◆ /a\\033\[2J'
	press 1 i
	see 'path +/a\\033\[2J'
	press 1
	go_to /dir/notes
	see '│ first   line \\ \\033\[2J$' '│ second line'
	press l
	see '^first   line \\ \\033\[2J$'
	press x
	see '^00000000  66 69 72 73 74 09'
}

@test "marked files are extracted, and a failure is shown" {
	make_volume -t ufs2
	start test.img
	see '68.4 KiB .* large'
	press s Space Space
	see '2 marked'
	[[ $(screen | sed -n 3p) == '*'*large ]]
	press e
	answer out
	see 'extracted into out'
	cmp out/large tree/large
	cmp out/dir/notes tree/dir/notes
	[ "$(find out -type f -printf x)" = xx ]
	press e
	answer test.img/impossible
	see 'holds only part' 'Press Enter'
	press Enter
	see 'not all was extracted'
	press q
	ends_with 8
}

@test "Map and Structures: from a cell to a FINFO, its inode and its file, and back" {
	start "$FIXTURES/lfs/v2-aged.img"
	go_to /sizes/98304
	press m
	see 'By use: 255 segments' '◆ /sizes/98304' '^ +0 S.*◆' 'H head' 'segment 9: 248.2 KiB in use'
	press s
	see 'By age'
	press s
	see 'By fragmentation' 'blocks out of order'
	press s Down h
	see 'segment 24: '
	press k Right
	see 'segment 9: '
	press Enter
	see ' segment 9 ' 'nbytes +254208 +[0-9a-f]{8}  00 e1 03 00'
	go_to /sizes/98304
	see 'finfos' '100 +1 +12 +8192 +2354 +12 +0\.\.11' 'Bytes on the disk' '0c 00 00 00'
	press b
	see 'segment 9 › block 2354 ' 'holds +data'
	press h Enter
	see 'segment 9 › inode 100 ' 'path +/sizes/98304'
	press f
	see ' /sizes  \(' 'inode 100$'
	press 3 h h
	see 'By use'
	press Tab Enter
	see ' superblock ' 'magic +0x70162 +00002000  62 01 07 00'
	press :
	answer inode=99999
	see 'there is no inode 99999'
}

@test "every view of an FFS volume" {
	start "$FIXTURES/ffs/ufs2-aged.img"
	press 2
	see 'groups of' 'group 0, addresses 0-[0-9]+: inodes and maps' '^ 2 .(▒){15}▄(·){47}$'
	press G
	see 'group 3, addresses [0-9]+-65535: '
	press b
	see ' block 655[0-9]{2} '
	press h g j j j j Enter
	see ' group 1 ' 'magic +0x90255 +[0-9a-f]{8}  55 02 09 00'
	press 4
	see 'No problems found|Damage: 0'
	press 5
	see 'Snapshots' 'keeps no past states'
	press q
	ends_with 0
}

@test "Time: what each checkpoint changed, and the files as they were" {
	image=$FIXTURES/lfs/history.img
	gone=$(lfstool diff --json "$image" 105 108 | jq -r 'first(.. | objects | select(has("path"))).path')
	start "$image"
	press 5
	see 'checkpoints, by serial' ' now' ' 115 .* files'
	press Down
	row=$(lfstool checkpoints --json "$image" | jq '[.checkpoints[] | select(.serial > 108)] | length')
	press -N "$row" j
	see 'changes? since serial 10[5-7]'
	press f
	see 'as of serial 108'
	go_to "$gone"
	press 5 g f
	see ' /  \([^)]*\) ─'
	press q
	ends_with 0
}

@test "a damaged volume: Problems lead to their objects, and losses are told again on exit" {
	start "$FIXTURES/damaged/lfs-mangled-directory.img"
	see '^ ! .*/$' '(lost|suspect): '
	press 4
	see 'Damage: [1-9]' '^ damage ' ' directory-mangled ' 'Repair: keep'
	press i
	see ' inode 1121 ' 'path +/work/d7'
	press h Enter
	see ' /work  \('
	press 4
	go_to 'inode 1168'
	press Enter
	see ' inode 1168 '
	press 2
	see 'segments of'
	press 5
	see 'checkpoints?, by serial'
	press q
	ends_with 4
	see 'lfstool: .*lost: '
}

@test "with no Ifile, what is left can still be browsed" {
	fixture lfs/v2-empty
	wipe test.img $((44 * 1024)) 1024
	start test.img
	see 'What is on the disk'
	press :
	answer segment=0
	see 'partial' 'serial +1 '
	press 1
	see 'No file can be read'
	press j e / x Enter 2
	see 'the Ifile is lost'
	press j Enter 5 4
	see 'Damage: [1-9]'
	press q
	ends_with 4
}

@test "the library's notes go to the status line" {
	start "$FIXTURES/crash/lfs-fsync.img"
	see 'after replay' 'q quit'
	[[ $(screen | sed -n 23p) =~ replay|roll ]]
	press '?' G
	see 'Notes on this volume'
}

@test "every view survives any size of terminal" {
	start "$FIXTURES/lfs/v2-8k.img"
	see 'sizes/'
	for size in '1 1' '7 3' '30 8' '200 60'; do
		read -r columns rows <<<"$size"
		term resize-window -x "$columns" -y "$rows"
		press 2 j Enter j 4 5 j 6 j p '?' q 1
	done
	press '?'
	see 'Help.*─{140}'
	press q
	see '│ mode +drwx'
	term resize-window -x 80 -y 24
	see '^ drwx' 'q quit'
	press q
	ends_with 0
}

@test "colour unless NO_COLOR is set, and only ASCII outside UTF-8" {
	colour=$'\033''\[(3[0-8]|9[0-7])'
	start "$FIXTURES/lfs/v2-aged.img"
	see 'sizes/'
	screen -e | grep -qE "$colour"
	close
	start NO_COLOR=1 LC_ALL=C "$FIXTURES/lfs/v2-aged.img"
	for step in '1 sizes/' '2 empty._-:=' 'Enter nbytes'; do
		press "${step% *}"
		see "${step#* }"
		screen -e >shown
		grep -q $'\033''\[7m' shown
		run -1 grep -E "$colour" shown
		run -1 env LC_ALL=C grep $'[^\033 -~]' shown
	done
}

@test "the terminal is restored after a signal" {
	for ending in INT:32 TERM:32 HUP:32 QUIT:131 ABRT:134; do
		start "$FIXTURES/lfs/v2-8k.img"
		see 'sizes/'
		kill -s "${ending%:*}" "$(cat pid)"
		ends_with "${ending#*:}"
		see "the shell's own screen"
		close
	done
}

@test "--at starts in a past state of either format" {
	AT=/monday start "$FIXTURES/snapshots/ufs2.img"
	go_to /home/old/letter
	see ' /home/old  \(2 items.*as of snapshot 1'
	close
	AT=105 start "$FIXTURES/lfs/history.img"
	see 'as of serial 105' ' report.txt$'
}

@test "Files: each row has its time, and t puts the newest first" {
	mkdir tree
	touch -d 2001-02-03T04:05Z tree/a
	touch -d 2011-12-13T14:15Z tree/b
	lfstool mkimage test.img from tree
	start test.img
	see ' 2001-02-03 04:05  a$' ' 2011-12-13 14:15  b$'
	press t Space
	see '^\*.* b$'
	term resize-window -x 100 -y 24
	see ' 2001-02-03  a +│'
}

@test "Files: the size bar under the cursor is never a solid bar in reverse" {
	make_volume
	start TERM=tmux-256color test.img
	press s
	see '━{10} .* large'
	screen -e | grep large | grep -qE $'\033''\[48;5;24m.*38;5;120m━{10}'
	close
	start NO_COLOR=1 test.img
	press s
	see '#{10} .* large'
	press j
	see '━{10} .* large'
}

@test "a disk with several volumes starts with its partitions, and p goes back to them" {
	make_volume -t ufs2
	lfstool mkdisk disk.img -p swap::1m -p ufs/root:=test.img -p "ufs/data:=$FIXTURES/snapshots/ufs2.img"
	start disk.img
	see 'Partitions of disk.img' '^  1 +1 MiB .*swap' '^  2 .* ufs2 .* root$' '^  3 +8 MiB +ufs2 .* data$'
	press k Enter
	see 'nothing but zeros' 'Partitions of'
	press j Enter
	see 'disk.img:2$' ' large$'
	press 2 4 5 6 p j Enter
	see 'disk.img:3$' ' monday$'
	press 5
	see '2 snapshots'
	press p
	see 'Partitions of'
	press q
	see '2 snapshots'
	press q
	ends_with 0
	close
	start test.img
	press p
	see 'no partition table'
}

@test "Time: the snapshots of FFS, what changed between them, and their files" {
	image=$FIXTURES/snapshots/ufs2.img
	start "$image"
	press 5
	see '2 snapshots, by serial' ' 1 .* 14 files .* whole  /monday' 'changes since snapshot 2' 'added +/home/last'
	press j
	see 'changes since snapshot 1' 'changed +/home/database +content mtime'
	go_to old/letter
	press Enter
	see ' /home/old  \(.*as of snapshot 1'
	press e
	answer out
	see 'extracted into out'
	lfstool cat "$image" --at /monday /home/old/letter | cmp - out/home/old/letter
	press q
	ends_with 0
}

@test "Deleted: a file, a directory and all that is whole come back as undelete gives them" {
	image=$FIXTURES/lfs/history.img
	mkdir expected
	lfstool undelete "$image" -o - | tar -xf - -C expected
	start "$image"
	press 6
	see '[0-9]+ deleted, [0-9]+ whole' 'whole +46.9 KiB  2026-12-25 09:49  /report.txt' '48000 of 48000 bytes left'
	press e
	answer one
	see 'extracted into one'
	[ "$(find one -type f)" = one/report.txt ]
	cmp {one,expected}/report.txt
	go_to /src/module1
	press e
	answer folder
	see 'extracted into folder'
	diff -r {folder,expected}/src/module1
	[ "$(ls folder/src)" = module1 ]
	press a
	see '[0-9]+ marked'
	press e
	answer all
	see 'extracted into all'
	diff -r all expected
	press q
	ends_with 0
}

@test "Deleted: a name with no content is a loss, and makes no file" {
	start "$FIXTURES/crash/ffs-wapbl.img"
	press 6
	see 'gone .* /after/dir-4/tmp' 'Only its name is left'
	press e
	answer out
	see 'nothing is left of its content' 'Press Enter'
	press Enter q
	ends_with 4
	[ ! -e out/after ]
}

@test "Deleted: the files in a journal of the corpus come back byte for byte" {
	needs_shared
	base=$SHARED/corpus/netbsd/past/wapbl-deleted-ufs2
	zstd -q -d --long=27 --sparse "$base.img.zst" -o test.img
	start test.img
	press 6 a e
	answer out
	see 'extracted into out'
	[ "$(find out -type f | wc -l)" -gt 50 ]
	while read -r digest path; do
		grep -q "^\./${path#out/} .*sha256digest=$digest" "$base.before.mtree"
	done < <(find out -type f -exec sha256sum {} +)
}
