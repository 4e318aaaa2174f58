#!/usr/bin/env bats
# The operations of edit that change part of a file.
# shellcheck disable=SC2034,SC2154 # blank reads type, and bats sets stderr
load ../support/common
load ../support/edit

# line PATH: what an mtree file says of it.
line() {
	lfstool export test.img --format mtree | grep "^\\.$1 "
}

@test "append and truncate keep what they should, from a pipe too" {
	for type in lfs ufs2; do
		blank
		noise large 300000
		script "append hello /a" "append large /a" "truncate 100001 /a" "truncate 1m /a" | edit
		printf end | edit append - /a
		{ cat hello large | head -c 100001; head -c $((1048576 - 100001)) /dev/zero; printf end; } >expected
		lfstool cat test.img /a | cmp - expected
		edit_fails 8 "not a regular file" truncate 0 /
		edit_fails 8 "not a regular file" append . /a
		edit_fails 8 "holds at most" truncate 4000000t /a
		edit_fails 16 "not a size" truncate +1k /a
	done
}

@test "touch, chflags and mknod" {
	blank
	edit put hello /a
	edit touch -d 2001-09-09T01:46:40 /a /new
	script "chflags schg,nodump,uchg /a" "chflags dump,nouchg /a" "mknod /tty c 300 70000" "mknod /pipe p" | edit
	contains "$(line /a)" time=1000000000.000000000
	[[ $(line /a) =~ flags=schg( |$) ]]
	contains "$(line /new)" size=0
	contains "$(line /tty)" device=netbsd,300,70000
	contains "$(line /pipe)" type=fifo
	edit -T 1234 touch /a
	contains "$(line /a)" time=1234.0
	edit_fails 8 "only a kernel" chflags 010000000 /a
	edit_fails 8 "cannot hold the device number" mknod /big b 5000 1
	edit_fails 8 "exists already" mknod /a p
	edit_fails 16 "not flags" chflags sticky /a
	edit_fails 16 "major and a minor" mknod /b c 1
	edit_fails 16 "wrong number" touch -d 2001-01-01
}

@test "attributes are added, replaced and removed, in any order" {
	type=ufs2ea blank
	script "put hello /a" "setattr user.one 1 /a" "setattr system.two '' /a" "setattr user.gone x /a" \
		"setattr user.one changed /a" "rmattr user.gone /a" | edit
	lfstool export test.img -o out.tar
	grep -qa 'user.one=changed' out.tar
	run -0 lfstool stat test.img /a
	contains "$output" system.two
	[[ $output != *gone* ]]
	[ "$(grep -c user.one <<<"$output")" = 1 ]
	run -0 lfstool edit -n test.img setattr user.one 2 /a
	contains "$output" "changed  /a"
	edit_fails 8 "no such attribute" rmattr user.gone /a
	edit_fails 8 "do not fit" setattr user.big "$(printf '%0100000d' 0)" /a
	edit_fails 8 "an ACL cannot" setattr system.posix1e.acl_access x /a
	edit_fails 16 "neither user" setattr one 1 /a
	script "rmattr user.one /a" "rmattr system.two /a" | edit
	type=lfs blank
	edit_fails 8 "keeps no extended attributes" setattr user.one 1 /
}

@test "apply sets what a spec states, makes what it can, and leaves the rest" {
	for type in lfs ufs2; do
		blank
		echo 'ann:*:1001:7::0:0::/:' >passwd
		script "mkdir /etc" "put passwd /etc/master.passwd" "put hello /a" "put hello /b" "ln /b /c" \
			"touch -d @5 /a" "ln -s a /soft" "mknod /null c 2 2" | edit
		printf '%s\r\n' '#mtree' './a uname=ann flags=nodump' './b type=file contents=passwd time=7.0' \
			'./dev type=dir mode=0711 time=9.0' './dev/zero type=char device=netbsd,2,12' './null mode=0666' \
			'./soft type=link link=b' './absent type=file optional' >spec
		edit apply spec
		for part in mode=0640 uid=1001 time=5.0 flags=nodump size=5; do
			contains "$(line /a)" $part
		done
		lfstool cat test.img /c | cmp - passwd
		contains "$(line /c)" time=7.0
		contains "$(line /dev)" time=9.0
		contains "$(line /dev/zero)" device=netbsd,2,12
		contains "$(line /null)" device=netbsd,2,2
		contains "$(line /soft)" link=b
		lfstool export test.img --format mtree >whole
		edit apply - <whole
		same_tree test.img whole
		script '#mtree' './a mode=0' './absent type=file' >spec
		edit_fails 8 "/absent: no such file" apply spec
		script '#mtree' './a type=dir' >spec
		edit_fails 8 "of another type" apply spec
	done
}

@test "apply gives a symlink another target, and leaves it the rest" {
	long=$(printf 'x%.0s' {1..3000})
	for type in lfs ufs2; do
		blank
		script "ln -s first /soft" "ln /soft /twin" | edit
		script '#mtree' './soft uid=5 gid=6 mode=0700 flags=nodump' | edit apply -
		for target in second "$long" "${long:0:200}" third; do
			script '#mtree' "./soft link=$target" | edit apply -
			for part in "link=$target " uid=5 gid=6 mode=0700 flags=nodump nlink=2; do
				contains "$(line /twin) " "$part"
			done
		done
	done
}

@test "apply passes over nothing that a line states" {
	blank
	edit put hello /a
	refused() {
		script '#mtree' "$2" >spec
		edit_fails 8 "$1" apply spec
	}
	refused "of another type" './a link=b'
	refused "of another type" './a device=netbsd,1,2'
	refused "needs device=" './tty type=char'
	refused "no user or group above" './a uid=18446744073709551615'
	[ ! -r /proc/version ] || refused "longer than its size" './a contents=/proc/version'
}

@test "touch takes a day or a minute for its start" {
	blank
	script "touch -d 1970-01-02 /day" "touch -d 1970-01-01T00:02 /minute" | edit
	contains "$(line /day)" time=86400.0
	contains "$(line /minute)" time=120.0
}

@test "a new size does not pass suspect data off as sound" {
	blank --segment-size 256k
	echo marker >marker
	noise large 600000
	script "put marker /a" "put large /filler" | edit
	edit put large /later
	poke test.img "$(grep -abo marker test.img | cut -d: -f1)" XXXX
	edit_fails 4 "/a: its last block is suspect" append hello /a
	edit_fails 4 "/a: its last block is suspect" truncate 5 /a
	edit_fails 4 "/a: its last block is suspect" truncate 1m /a
	script "append hello /later" "truncate 0 /a" "append hello /a" | edit
	[ "$(lfstool cat test.img /a)" = hello ]
}

@test "what a script has already written to the log is not suspect to it" {
	blank -s 48m
	noise large 4194304
	edit put hello /a
	script "append hello /a" "append large /b" "truncate 9000 /b" "append large /b" "truncate 20000 /b" | edit
	lfstool cat test.img /b | cmp - <({ head -c 9000 large; cat large; } | head -c 20000)
}
