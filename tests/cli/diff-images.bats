#!/usr/bin/env bats
# diff of two images, and of an image and a source.
# shellcheck disable=SC2034,SC2154 # blank reads type, and bats sets stderr
load ../support/common
load ../support/edit

# rows ARGUMENT...: each path's change, how and name, on one line.
rows() {
	lfstool diff --json "$@" | jq -r '.paths[] | "\(.change):\(.how):\(.path)"' | sort | xargs
}

# The two have their files at the same addresses.
pair() {
	needs jq
	type=ufs2ea blank
	printf jello >jello
	cp test.img old.img
	for pair in old.img:hello test.img:jello; do
		script "put ${pair#*:} /text" "chmod 644 /text" "put hello /mode" "ln -s ${pair#*:} /link" \
			"touch /time /attribute /only-${pair#*:}" | lfstool edit -T 1000 "${pair%:*}"
	done
	script "chmod 600 /mode" "touch -d @5 /time" "setattr user.a b /attribute" | edit -T 1000
}

CHANGES="changed:content:/link changed:content:/text changed:mode:/mode"

@test "two images differ in what was changed, with the values of both" {
	pair
	run -1 lfstool diff old.img test.img
	[ "$(rows --ignore-times old.img test.img)" = \
		"added::/only-jello changed:attributes:/attribute $CHANGES removed::/only-hello" ]
	[ "$(lfstool diff --json old.img test.img |
		jq -c '[.paths[] | select(.path == "/link" or .path == "/time") | .old, .new | .target // .mtime]')" = \
		'["hello","jello",1000,5]' ]
}

@test "a source may be on either side, or come from a pipe" {
	pair
	lfstool export old.img -o old.tar
	run -0 lfstool diff old.img - <old.tar
	[ "$(rows --ignore-times old.tar test.img)" = "added::/only-jello $CHANGES removed::/only-hello" ]
	[ "$(rows --ignore-times test.img old.tar)" = "added::/only-hello $CHANGES removed::/only-jello" ]
	[ "$(lfstool diff --json old.tar test.img | jq -c '.paths[] | select(.path == "/time") | [.old.mtime, .new.mtime]')" = '[1000,5]' ]
	run -16 lfstool diff old.tar old.tar
	run -16 lfstool diff old.img missing
	run -8 lfstool diff old.img ./missing
}

@test "the same tree in another format is no difference, and a state stays a state" {
	fixture lfs/history
	lfstool mkimage -t ufs2 115 from test.img
	run -0 lfstool diff test.img ./115
	lfstool edit 115 rm /later
	run -1 lfstool diff test.img ./115
	run -0 lfstool diff test.img 115
}

@test "a loss is put down to the image that has it" {
	blank
	noise large 300000
	edit put large /large
	cp test.img good.img
	offset=$(grep -abo large test.img | tail -n 20000 | head -n 1 | cut -d: -f1)
	poke test.img $((offset / 512 * 512)) "$(printf 'x%.0s' {1..9000})"
	for order in "good.img test.img" "test.img good.img"; do
		read -ra images <<<"$order"
		run -4 --separate-stderr lfstool diff "${images[@]}"
		contains "$stderr" "test.img: /large"
		[[ $stderr != *"good.img: /large"* ]]
	done
}

@test "names that have changed partners differ" {
	needs jq
	blank
	script "put hello /a" "put hello /b" "ln /a /c" "ln /b /d" | edit -T 1000
	cp test.img old.img
	script "ln -f /b /c" "ln -f /a /d" | edit -T 1000
	[ "$(rows old.img test.img)" = "changed:links:/c changed:links:/d" ]
}

@test "a time that is later in the source differs, even from the volume's own" {
	needs jq
	mkdir tree
	touch tree/file
	lfstool mkimage -T 1000 test.img from tree
	[ "$(rows tree test.img)" = "changed:mtime:/ changed:mtime:/file" ]
}

@test "a comparison that cannot be made does not look like one that found nothing" {
	blank
	tar -cf - hello | head -c 1024 >cut.tar
	run -8 --separate-stderr lfstool diff cut.tar test.img
	[ -z "$output" ]
}
