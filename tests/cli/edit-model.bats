#!/usr/bin/env bats
# Random operations on an image and on a plain directory: see tests/model/edit.py.
# For a long run, set MODEL_SCALE to a larger number than 1, and MODEL_SEED to any. Every test then
# mixes in resize, tune, trim, rollback and set; else only some do.
load ../support/common

: "${MODEL_SCALE:=1}" "${MODEL_SEED:=0}"

# model OPERATIONS [OPTION...], on test.img. Each call has a seed of its own.
model() {
	calls=$((${calls:-0} + 1))
	python3 -B "$TOP_SRCDIR/tests/model/edit.py" test.img --operations $(($1 * MODEL_SCALE)) \
		--seed $((MODEL_SEED * 1000 + BATS_TEST_NUMBER * 20 + calls)) \
		--upkeep $((MODEL_SCALE > 1 ? 2 : 0)) "${@:2}"
}

audited_model() {
	model "$1" --upkeep $((MODEL_SCALE > 1 ? 2 : 1)) --refcheck "$SHARED/tools/refcheck"
}

# each_format COMMAND...: on new volumes, so small that LFS must clean and FFS changes group.
each_format() {
	local type endian
	for type in lfs lfs64 ufs1 ufs2 ufs2ea; do
		for endian in little big; do
			if [[ $type == lfs* ]]; then
				set_up=(-s 12m --segment-size 64k -b 4k -f 512)
			else
				set_up=(-s 12m -b 8k -f 1k)
			fi
			lfstool mkimage --force -t "$type" --endian "$endian" "${set_up[@]}" test.img
			"$@"
		done
	done
}

@test "the trees agree on every format, in both byte orders" {
	each_format model 500
}

@test "the trees agree across resize, tune, trim, rollback and set" {
	for type in ${TEST_TYPES:-lfs64 ufs2ea}; do
		lfstool mkimage --force -t "$type" -s 12m -b 8k -f 1k test.img
		model 200 --upkeep 4 >report
		grep 'resize.* set.* trim.* tune' report
	done
}

@test "a step too small for a cylinder group is not called growing or shrinking" {
	fixture ffs/ufs2-aged
	contains "$(lfstool resize test.img +1m)" "too little for the volume to use"
}

@test "the trees agree when the volume keeps filling up" {
	needs jq
	for type in lfs ufs1; do
		lfstool mkimage --force -t "$type" -s 8m test.img
		filled=0
		for turn in 1 2 3 4 5 6; do
			room=$(lfstool info --json test.img | jq '[.volume.free - 200000, 0] | max')
			yes | head -c $((room * 98 / 100)) >ballast
			lfstool edit test.img put ballast "/ballast$turn"
			model 130 >report
			grep -q 'full in 0$' report || filled=$((filled + 1))
		done
		echo "$type filled up in $filled turns"
		[ "$filled" -ge 2 ]
	done
}

@test "the trees agree on volumes with quotas and with old directories" {
	for name in ufs2-quota ufs1-olddir; do
		fixture "ffs/$name"
		model 200
	done
}

@test "the second reader passes every format throughout" {
	needs_shared
	each_format audited_model 150
}

@test "the second reader passes the aged volumes throughout" {
	needs_shared
	for name in lfs/v2-aged lfs/v2-full ffs/ufs2-aged; do
		fixture "$name"
		audited_model 200
	done
}

@test "the second reader passes FreeBSD's volumes throughout" {
	needs_shared
	for name in ufs1-links1 ufs2-le ufs2-be ufs2-cghash ufs2-le-nosu; do
		public_image "freebsd-$name"
		audited_model 200
	done
}

@test "the second reader passes OpenBSD's volumes throughout" {
	needs_shared
	for name in 2.8 2.8-olddir; do
		zstd -qdf --sparse "$SHARED/corpus/openbsd/$name.img.zst" -o test.img
		chmod u+w test.img
		audited_model 100
	done
	zstd -qd --sparse "$SHARED/corpus/openbsd/5.1-disk.img.zst" -o disk.img
	for sector in 64 16448; do
		dd if=disk.img of=test.img bs=32k skip=$((sector / 64)) count=256 conv=sparse status=none
		wipe test.img 512 512 # the label of the whole disk
		audited_model 100
	done
}
