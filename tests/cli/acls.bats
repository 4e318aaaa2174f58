#!/usr/bin/env bats
# ACLs: switched on in a new volume, inherited and rewritten by edit.
# shellcheck disable=SC2154 # bats sets output and stderr
load ../support/common
load ../support/mkimage

# acl_tar KEY TEXT: in.tar has the directory d, of mode 0770, with that pax header.
acl_tar() {
	needs python3
	python3 - "$@" <<-'END'
		import sys, tarfile
		with tarfile.open('in.tar', 'w', format=tarfile.PAX_FORMAT) as tar:
		    member = tarfile.TarInfo('d')
		    member.type, member.mode = tarfile.DIRTYPE, 0o770
		    member.pax_headers = {'SCHILY.acl.' + sys.argv[1]: sys.argv[2]}
		    tar.addfile(member)
	END
}

POSIX=user::rwx,user:u:rwx:1001,group::---,mask::rwx,other::---
NFS4=user:u:rwxp:fd:allow:1001,user:v:w:f:deny:1002,owner@:rwxp::allow

flags() {
	printf '%#x' "$(od -An -tu4 -j $((65536 + 1312)) -N4 --endian=little test.img)"
}

shows() {
	contains "$(lfstool stat test.img "$1")" "$2"
}

@test "the superblock switches on the kind of ACL that the tree has" {
	acl_tar access $POSIX
	type=ufs2ea build from in.tar
	[ "$(flags)" = 0x10 ]
	type=ufs2 build --os freebsd from in.tar
	[ "$(flags)" = 0x210 ]
	acl_tar ace $NFS4
	type=ufs2ea build from in.tar
	[ "$(flags)" = 0x800 ]
	type=ufs2 build --os freebsd from in.tar
	[ "$(flags)" = 0x300 ]
}

@test "where they cannot be switched on, the warning says that access widens and what to do" {
	acl_tar access $POSIX
	for type in lfs ufs1 "ufs2 --os openbsd" ufs2; do
		# shellcheck disable=SC2086 # several words
		run -0 lfstool mkimage --force -t $type test.img from in.tar
		contains "$output" "access may widen; they are switched on with -t ufs2ea"
	done
	[ "$(flags)" = 0 ]
	run -0 lfstool edit test.img untar in.tar /d
	contains "$output" "access may widen"
}

@test "a new file inherits a default ACL, and chmod rewrites the mask" {
	acl_tar default $POSIX
	echo secret >file
	chmod 644 file
	for endian in little big; do
		type=ufs2 build --os freebsd --endian $endian -s 8m from in.tar
		lfstool edit --no-undo test.img <<<$'mkdir /d/sub\nput file /d/sub/new\nput file /plain'
		has d/sub/new mode=0640
		has plain mode=0644
		shows /d/sub default:user:1001:rwx
		shows /d/sub/new user:1001:rwx
		shows /d/sub/new mask::r--
		lfstool edit --no-undo test.img chmod 610 /d/sub/new
		shows /d/sub/new mask::--x
		shows /d/sub/new group::---
		run -0 lfstool fsck -n test.img
	done
}

@test "a new file inherits NFSv4 rules, and chmod limits what they allow" {
	acl_tar ace $NFS4
	echo secret >file
	chmod 660 file
	type=ufs2ea build -s 8m from in.tar
	lfstool edit --no-undo test.img <<<$'put file /d/new\nmkdir /d/sub'
	shows /d/new user:1001:rw-p----------:------I:allow
	shows /d/new user:1002:-w------------:------I:deny
	shows /d/sub user:1002:-w------------:f-i---I:deny
	lfstool edit --no-undo test.img chmod 600 /d/new
	shows /d/new user:1001:--------------:------I:allow
	shows /d/new group@:------a-R-c--s:-------:allow
	run -0 lfstool fsck -n test.img
}

@test "verify finds an ACL to be that of its source, in whatever bytes the system stores it" {
	acl_tar access $POSIX
	type=ufs2 build --os freebsd --endian big from in.tar
	run -0 lfstool verify test.img --against in.tar
	acl_tar access "${POSIX/u:rwx/u:r--}"
	run -4 lfstool verify test.img --against in.tar
}

@test "a repair that drops mangled attributes does not give the group what the mask allowed" {
	acl_tar access $POSIX
	type=ufs2ea build -s 8m from in.tar
	poke test.img $(($(grep -obUa posix1e.acl_access test.img | cut -d: -f1) - 7)) '\1\1\1\1'
	run -1 lfstool fsck -y --no-undo test.img
	has d mode=0700
}
