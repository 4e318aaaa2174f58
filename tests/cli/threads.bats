#!/usr/bin/env bats
# --threads, and the compression that threads share.
# shellcheck disable=SC2154 # bats sets stderr
load ../support/common

# volume MIB: test.img, with one file that is quick to compress and differs in each of its pieces.
volume() {
	mkdir tree
	for ((i = 0; i < $1; i++)); do
		head -c 5000 /dev/urandom
		head -c $((1024 * 1024 - 5000)) /dev/zero | tr '\0' x
	done >tree/file
	lfstool mkimage -t ufs2 test.img from tree >/dev/null
}

# started COMMAND...: how many threads it starts. The leak checker cannot run under a tracer.
started() {
	ASAN_OPTIONS=detect_leaks=0 strace -f -qq -o trace -e trace=clone,clone3 "$@" >/dev/null || return
	grep -c CLONE_THREAD trace || :
}

needs_thread_counts() {
	needs strace
	strace -o /dev/null true || skip "strace is not allowed here"
	! grep -qa __tsan_init "$TOP_BUILDDIR/lfstool/.libs/lfstool" || skip "the sanitizer has a thread"
}

@test "an archive of several pieces is the same for any threads, and its own tool reads it" {
	needs gzip xz zstd
	volume 26
	lfstool export test.img -o plain.tar
	for pair in gz:gzip zst:zstd xz:xz; do
		for threads in 1 3; do
			lfstool export test.img --threads $threads -o "$threads.tar.${pair%:*}"
		done
		cmp {1,3}".tar.${pair%:*}"
		"${pair#*:}" -dc "3.tar.${pair%:*}" >back.tar
		cmp back.tar plain.tar
	done
	lfstool verify test.img --against 3.tar.zst
	contains "$(xz -lvv 3.tar.xz)" "Sizes in headers:  Yes"
}

@test "data that does not compress fits its pieces, and no data at all is a valid file" {
	needs gzip xz zstd
	mkdir tree
	head -c 1100000 /dev/urandom >tree/noise
	lfstool mkimage test.img from tree
	for pair in gz:gzip zst:zstd xz:xz; do
		lfstool export test.img -o "out.tar.${pair%:*}"
		"${pair#*:}" -dc "out.tar.${pair%:*}" | tar xO noise | cmp - tree/noise
		lfstool undelete test.img -o "none.bodyfile.${pair%:*}"
		run -0 "${pair#*:}" -dc "none.bodyfile.${pair%:*}"
		[ -z "$output" ]
	done
}

@test "an xz archive of many blocks and streams gives one image, or one error, for any threads" {
	needs xz
	volume 3
	tar cf whole.tar -C tree file
	for half in 1 2; do
		split -n $half/2 whole.tar | xz -0 -T2 --block-size=200k
	done >whole.tar.xz
	head -c "$(($(wc -c <whole.tar.xz) * 3 / 4))" whole.tar.xz >cut.tar.xz
	cp whole.tar.xz bad.tar.xz
	poke bad.tar.xz 2000 damage
	lfstool mkimage -T 1700000000 plain.img from - < <(cat whole.tar)
	for threads in 1 2 7; do
		lfstool mkimage -T 1700000000 --threads $threads $threads.img from - <whole.tar.xz
		cmp plain.img $threads.img
		run -8 lfstool mkimage --threads $threads new.img from cut.tar.xz
		contains "$output" "the xz data is truncated"
		run -8 lfstool mkimage --threads $threads new.img from bad.tar.xz
		contains "$output" "the xz data is damaged"
		[ ! -e new.img ]
	done
}

@test "every command that starts threads starts none with --threads 1" {
	needs xz
	needs_thread_counts
	volume 1
	tar c -C tree file | xz -0 -T2 --block-size=200k >tree.tar.xz
	lfstool mkimage -s 8m first.img from tree.tar.xz
	lfstool edit --undo journal first.img rm /file
	lfstool mkimage whole.img from tree.tar.xz
	while read -r line; do
		for threads in 1 2; do
			rm -rf out out.*
			cp first.img v.img
			# shellcheck disable=SC2086
			count=$(started lfstool $line --threads $threads)
			echo "$line: $count with $threads"
			[ $((count > 0)) = $((threads > 1)) ]
		done
	done <<-END
		mkimage out.img from tree.tar.xz
		mkimage -s 8m out.zst
		mkdisk out.zst --scheme gpt -p freebsd-ufs:=test.img
		export test.img
		export test.img -o out.tar.zst
		extract test.img out
		salvage test.img -o out.tar.gz
		undelete v.img -o out.tar
		verify whole.img --against tree.tar.xz
		diff whole.img tree.tar.xz
		edit v.img untar tree.tar.xz /
		defrag-clean v.img -o out.zst
		undo v.img journal -o out.zst
	END
}

@test "verify --against lists the check's problems, then the differences, for any threads" {
	mkdir tree
	echo text >tree/absent
	tar cf tree.tar -C tree absent
	for name in {ffs,lfs}-mangled-directory; do
		zstd -dqf "$TOP_SRCDIR/tests/fixtures/damaged/$name.img.zst" -o test.img
		run -4 --separate-stderr lfstool verify test.img
		problems=${output%$'\n'*}
		run -4 lfstool verify test.img --against tree.tar --threads 1
		alone=$output
		run -4 lfstool verify test.img --against tree.tar --threads 2
		[ "$output" = "$alone" ]
		contains "${output#*"$problems"}" "/absent: is in the source, but not in the image"
		contains "${output%%"[extra-path]"*}" "$problems"

		run -8 --separate-stderr lfstool verify test.img --against nowhere.tar --threads 2
		[ "$output" = "$problems" ]
		contains "$stderr" "cannot compare with nowhere.tar"
	done
}

@test "--threads bounds those that compress" {
	needs_thread_counts
	volume 9
	[ "$(started lfstool export test.img --threads 3 -o out.tar.gz)" = 4 ] # one writes
}

@test "a write that fails ends a compressed export with an error, and leaves no file" {
	mkdir tree
	head -c 9000000 /dev/urandom >tree/noise
	lfstool mkimage test.img from tree
	for threads in 1 2; do
		run -8 bash -c "trap '' XFSZ; ulimit -f 1000; lfstool export test.img --threads $threads -o out.tar.zst"
		contains "$output" "cannot write to out.tar.zst"
		[ -z "$(find . -name 'out.*' -o -name '.lfstool*')" ]
	done
}
