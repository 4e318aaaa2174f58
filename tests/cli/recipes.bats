#!/usr/bin/env bats
# The recipes of the manual, as they are printed, with stand-ins for the sets and the boot code.
load ../support/common

# recipe PAGE HEADING: runs the first display after it.
recipe() {
	sed -n "/^\.S[sh] $2/,/^\.Ed/p" "$TOP_SRCDIR/man/$1" | sed '1,/^\.Bd/d; $d; s/\\e/\\/g' >recipe
	grep -q lfstool recipe
	bash -e recipe
}

# code FILE LENGTH: with room for a disklabel.
code() {
	mkdir -p "$(dirname "$1")"
	head -c "$2" /dev/urandom | tr '\0-\37' x >"$1"
	[ "$2" -lt 1024 ] || wipe "$1" 512 512
}

@test "a FreeBSD disk" {
	code base/boot/pmbr 512
	code base/boot/gptboot 60000
	code kernel/boot/kernel/kernel 100000
	mkdir base/etc
	for set in base kernel; do tar cJf $set.txz -C $set .; done
	recipe lfstool-mkdisk.1 "A FreeBSD disk"
	cmp -n 446 base/boot/pmbr freebsd.img
	cmp -n 60000 -i 0:1048576 base/boot/gptboot freebsd.img
	lfstool cat freebsd.img /boot/kernel/kernel | cmp - kernel/boot/kernel/kernel
	contains "$(lfstool cat freebsd.img /etc/fstab)" /dev/gpt/rootfs
	lfstool info freebsd.img | grep -E 'FreeBSD UFS +ufs2 +rootfs'
	lfstool fsck -n freebsd.img
}

@test "a NetBSD disk" {
	code base/usr/mdec/mbr 512
	code base/usr/mdec/bootxx_ffsv2 8192
	code base/usr/mdec/boot 70000
	code etc/etc/rc 100
	code kern-GENERIC/netbsd 100000
	for set in base etc kern-GENERIC; do tar cJf $set.tar.xz -C $set .; done
	recipe lfstool-mkdisk.1 "A NetBSD disk"
	cmp -n 446 base/usr/mdec/mbr netbsd.img
	cmp -n 7168 -i 1024:$((1048576 + 1024)) base/usr/mdec/bootxx_ffsv2 netbsd.img
	lfstool cat --partition a netbsd.img /boot | cmp - base/usr/mdec/boot
	lfstool cat --partition a netbsd.img /netbsd | cmp - kern-GENERIC/netbsd
	lfstool info netbsd.img | grep -E '1e .*4.4LFS +lfs'
	for letter in a e; do lfstool fsck -n --partition $letter netbsd.img; done
}

@test "a container image" {
	mkdir -p one/bin two/bin saved
	touch one/bin/old one/bin/kept two/bin/.wh.old two/bin/app
	for layer in one two; do tar cf saved/$layer.tar -C $layer .; done
	echo '{}' >saved/config.json
	echo '[{"Config":"config.json","RepoTags":["app:1"],"Layers":["one.tar","two.tar"]}]' >saved/manifest.json
	tar cf app.tar -C saved config.json one.tar two.tar manifest.json
	code kernel/boot/kernel/kernel 1000
	tar cJf kernel.txz -C kernel .
	recipe lfstool-mkdisk.1 "A disk from a container"
	[ "$(lfstool ls app.img /bin | xargs)" = "app kept" ]
	lfstool cat app.img /boot/kernel/kernel | cmp - kernel/boot/kernel/kernel
}

@test "a memory stick, by makefs and mkimg" {
	code dest/boot/mbr 512
	code dest/boot/boot 8192
	recipe lfstool-makefs.8 EXAMPLES
	cmp -n 446 dest/boot/mbr memstick.img
	cmp -n 7168 -i 1024:1536 dest/boot/boot memstick.img
	lfstool cat --partition 1a memstick.img /boot/boot | cmp - dest/boot/boot
}
