#!/usr/bin/env bats
# The systems from before 4.4BSD, and Solaris: read, checked and converted, but never written.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common

KINDS="4.2bsd:4.3bsd sunos2:4.3bsd sun386:4.3bsd nextstep:nextstep sunos4:solaris solaris:solaris
	solaris-x86:solaris"

# old KIND [FLAW]: makes v.img.
old() {
	needs python3
	echo "$*"
	"$TOP_SRCDIR/tests/support/make-old-volume" "$1" v.img "${2:-}"
}

@test "each is named, is clean, and converts to a volume with the same files" {
	for kind in $KINDS; do
		old "${kind%:*}"
		contains "$(lfstool info --json v.img)" "\"${kind#*:}\""
		lfstool fsck -n v.img
		lfstool cat v.img /link | cmp - <(yes "old news" | head -n 300)
		lfstool mkimage --force -t ufs2ea new.img from v.img
		lfstool verify new.img --against v.img
		lfstool export v.img -o - >all.tar
		lfstool salvage v.img -o - >saved.tar
		[ "$(tar -tf saved.tar | sort)" = "$(tar -tf all.tar | sort)" ]
		[ "$(tar -tf all.tar | grep -c '[a-z]')" -eq 4 ]
	done
}

@test "none is written to, even when it is damaged or the system is overruled" {
	for kind in $KINDS; do
		old "${kind%:*}" leak
		cp v.img before.img
		run -4 lfstool fsck -n v.img
		contains "$output" "1 marked in use that are free"
		for command in "fsck -y v.img" "edit --os netbsd v.img mkdir /new" "defrag-clean v.img"; do
			# shellcheck disable=SC2086 # a whole command line
			run -8 lfstool $command
			contains "$output" "never written to"
		done
		cmp v.img before.img
	done
}

@test "OpenBSD with old inodes is not taken for Solaris, though its masks look alike" {
	old openbsd
	lfstool edit v.img mkdir /new
	lfstool fsck -n v.img
}

@test "a backup serves for a lost primary, and the volume is still not written to" {
	for kind in $KINDS; do
		old "${kind%:*}"
		dd if=/dev/zero of=v.img bs=8k seek=1 count=1 conv=notrunc status=none
		run lfstool cat v.img /file
		contains "$output" "old news"
		run -8 lfstool fsck -y v.img
	done
}

@test "owners, device numbers and microseconds are each system's own" {
	for case in "4.2bsd 12/34 3,7" "sunos4 12/34 3,7" "solaris 123456/654321 300,70000" \
		"solaris-x86 123456/654321 300,70000"; do
		read -r kind owner device <<<"$case"
		old "$kind"
		lfstool export v.img -o - | tar --numeric-owner --full-time -tvf - >list
		grep -q " $owner .*:20.25 .*file$" list
		grep -q " $device .*tty$" list
	done
}

@test "Solaris's ACLs and attributes are exported" {
	for kind in solaris solaris-x86; do
		old $kind
		lfstool export v.img -o - >all.tar
		[ "$(grep -ac 'SCHILY.acl.access=.*user:4242:rw-' all.tar)" -eq 2 ]
		[ "$(grep -ac 'SCHILY.acl.default=.*user:4242:rw-' all.tar)" -eq 1 ]
		grep -aq 'user.colour=purple' all.tar
	done
}

@test "an ACL that cannot be read is a loss, and the file is saved" {
	for flaw in bad-shadow bad-acl; do
		old solaris $flaw
		run -4 lfstool fsck -n v.img
		contains "$output" ACL
		for command in export salvage; do
			run -4 lfstool $command v.img -o $command-$flaw.tar
			contains "$output" ACL
			[ "$(tar -xOf $command-$flaw.tar --wildcards '*file' | wc -l)" -eq 300 ]
		done
	done
}

@test "a lost attribute leaves the ACL" {
	old solaris bad-attribute
	run -4 lfstool salvage v.img -o saved.tar
	[ "$(grep -ac 'SCHILY.acl.access=.*user:4242:rw-' saved.tar)" -eq 2 ]
}

@test "nothing is called whole while Solaris's log is not rolled" {
	old solaris unrolled
	for command in "info v.img" "ls v.img" "cat v.img /file" "fsck -n v.img" "verify v.img" \
		"export v.img -o a.tar" "salvage v.img -o b.tar" "extract v.img out /file"; do
		# shellcheck disable=SC2086 # a whole command line
		run -4 lfstool $command
		contains "$output" "log was not rolled"
	done
	run ! lfstool mkimage -t ufs2ea new.img from v.img
	contains "$output" "log was not rolled"
}

@test "a rolled log without a list of blocks gets a note" {
	old solaris no-extents
	run -0 lfstool fsck -n v.img
	contains "$output" "no usable list of blocks"
}

@test "a scan finds a ramdisk at any byte, in either order" {
	for case in ufs1:little:70001 ufs1:big:511 ufs2:little:$(((1 << 20) - 65536 - 2)) ufs2ea:big:4; do
		IFS=: read -r type order offset <<<"$case"
		lfstool mkimage --force -t "$type" --endian "$order" -s 2m v.img
		{ yes $'\x19' | head -c "$offset" && cat v.img && echo end; } >kernel
		run -0 lfstool info --scan kernel
		contains "$output" "--offset $offset"
		lfstool fsck -n --offset "$offset" kernel
	done
}
