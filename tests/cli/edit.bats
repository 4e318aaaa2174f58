#!/usr/bin/env bats
# Each operation, on the command line.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common
load ../support/edit

@test "put makes a file, enters a directory, and keeps what a file already has" {
	for type in $TEST_TYPES; do
		blank
		edit < <(script 'mkdir /etc' 'chown 3:4 /etc' 'put hello /etc' 'ln /etc/hello /hard' \
			'ln -s etc/hello /soft')
		has etc/hello mode=0640 uid=0 gid=4 nlink=2
		edit < <(script 'chmod 4755 /hard' 'chown 7 /hard')
		edit put - /soft <<<changed
		holds /hard changed
		has etc/hello mode=04755 uid=7 gid=4 nlink=2
	done
}

@test "put keeps holes, and copies a directory as root's" {
	mkdir -p tree/sub
	printf end | dd of=tree/sub/sparse bs=1 seek=3000000000 status=none
	ln -s sub tree/link
	for type in $TEST_TYPES; do
		blank
		edit put tree/sub/sparse /sparse
		edit put tree /
		[ "$(lfstool ls test.img /tree | paste -sd ' ')" = "link sub" ]
		for path in /sparse /tree/link/sparse; do
			lfstool stat --json test.img "$path" >stat.json
			jq -e '[.. | objects | select(.size == 3000000003 and .uid == 0)] != []' stat.json
		done
	done
}

@test "untar gives the tree that mkimage gives, from a file or a pipe, and over itself" {
	sample=$TOP_SRCDIR/tests/fixtures/sample.tar.zst
	for type in $TEST_TYPES; do
		lfstool mkimage --force -T 1800000000 -t "$type" made.img from "$sample"
		lfstool export made.img --format mtree >made.mtree
		blank -s 64m
		edit -T 1800000000 untar "$sample" /
		same_tree test.img made.mtree
		edit -T 1800000000 untar - / < <(cat "$sample")
		same_tree test.img made.mtree
	done
}

@test "untar makes parents, links to later members, and says what it cannot keep" {
	make_tar a.tar 'hard early link=x/y/late' 'file x/y/late data=here SCHILY.xattr.user.k=v' \
		'file future mtime=4000000000'
	blank
	run -0 --separate-stderr lfstool edit test.img untar a.tar /new/place
	contains "$stderr" "clamped for 1 file, /new/place/future"
	contains "$stderr" "dropped for 1 file, /new/place/x/y/late"
	holds /new/place/early here
	type=ufs2ea blank
	edit untar a.tar /
	lfstool export test.img | grep -aq 'xattr.user.k=v'
}

@test "untar of a bad archive changes nothing" {
	make_tar out.tar 'file a' 'file ../b'
	make_tar lost.tar 'hard a link=nothing'
	make_tar over.tar 'file full'
	make_tar long.tar 'file a' 'file b size=100000'
	head -c 50000 long.tar >cut.tar
	for type in $TEST_TYPES; do
		blank
		edit mkdir -p /full/child
		edit_fails 8 "a path with '..'" untar out.tar /full
		edit_fails 8 "hard link to /nothing" untar lost.tar /
		edit_fails 8 "/full: a directory that is not empty" untar over.tar /
		edit_fails 8 "cut.tar" untar cut.tar /
		edit_fails 8 "not an archive" untar hello /
	done
}

@test "an operation that cannot be done names the path and the cause" {
	blank
	edit < <(script 'mkdir -p /d/e' 'put hello /f' 'ln -s nowhere /dangling')
	edit_fails 8 "cannot open missing" put missing /x
	edit_fails 8 "/no/x: no such file or directory: /no/ is missing" put hello /no/x
	edit_fails 8 "/new/: not a directory" put hello /new/
	edit_fails 8 "leads nowhere" put hello /dangling
	edit_fails 8 "more than the whole volume" put /dev/zero /x
	edit_fails 8 "'rm -r' removes it" rm /d
	edit_fails 8 "the root" rm -r /
	edit_fails 8 "'.' or '..'" rm -r /d/e/..
	edit_fails 8 "wildcards are not expanded" rm -f '/d/*'
	edit_fails 8 "into itself" mv /d /d/e
	edit_fails 8 "cannot replace a file" mv /d /f
	edit_fails 8 "exists already" mkdir /d
	edit_fails 8 "at most 255 bytes" mkdir "/$(repeat x 256)"
	edit_fails 8 "second name" ln /d /x
	edit_fails 8 "its own target" ln -sf f /f
	edit_fails 8 "its own target" ln -f /f /
	edit_fails 8 "no user 'bob'" chown bob /f
	edit_fails 8 "above 4294967295" chown 4294967296 /f
}

@test "chmod takes the modes of chmod(1)" {
	blank
	edit put hello /
	for mode in 0 7777 640 u+x go=rX a-x,o+t g=w+s =r u-s,ug+wx a+X a=; do
		edit chmod "$mode" /hello
		(umask 022 && chmod "$mode" hello)
		[ "$(lfstool ls -l test.img / | cut -c 1-10)" = "$(stat -c %A hello)" ]
	done
}

@test "chown takes names from the volume, as the script has left it" {
	blank
	echo 'daemon:*:41:42::0:0:The devil:/:/sbin/nologin' >master.passwd
	echo 'games:*:43:' >group
	edit < <(script 'mkdir /etc' 'put master.passwd /etc' 'put group /etc' \
		'ln -s /etc/group /link' 'chown -R daemon:games /etc' 'chown :wheel /link')
	has etc uid=41 gid=43
	has etc/group uid=41 gid=0
}

@test "the same edit with -T or SOURCE_DATE_EPOCH gives the same bytes" {
	mkdir tree
	for type in $TEST_TYPES; do
		blank -T 1000000000
		cp test.img twin.img
		touch tree/file
		edit -T 1100000000 put tree /
		touch -d tomorrow tree/file
		SOURCE_DATE_EPOCH=1100000000 lfstool edit twin.img put tree /
		cmp test.img twin.img
		has tree/file time=1100000000.000000000
	done
	type=lfs blank
	edit_fails 8 "after 2038" -T 4000000000 mkdir /d
}

@test "an old volume's groups get only the old time: fsck_ffs wants the wide one zero" {
	fixture ffs/ufs1-olddir
	edit -T 2000000000 put - /hello <<<hello
	header=$((24 * 1024))
	[ "$(od -An --endian=little -td4 -j $((header + 8)) -N4 test.img)" -eq 2000000000 ]
	[ "$(od -An -td8 -j $((header + 136)) -N8 test.img)" -eq 0 ]
}

@test "no file is destroyed where coreutils would refuse" {
	blank
	script "put hello /file" "ln -s file /link" "ln -s link /far" "mkdir -p /d/a/empty" "put hello /d/b" | lfstool edit test.img
	edit_fails 8 "its own target" mv /link /file
	edit_fails 8 "its own target" mv /far /file
	edit_fails 8 "its own target" ln -f /link /file
	mkdir -p one/d/b two/d/a
	touch two/d/a/empty
	edit_fails 8 "a directory cannot replace a file" put one/d /
	edit_fails 8 "a file cannot replace a directory" put two/d /
}
