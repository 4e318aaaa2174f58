#!/usr/bin/env bats
# Plain tar members bypass libarchive, and the others do not. The two must take turns without a seam.
# shellcheck disable=SC2154,SC2034 # bats sets stderr, and the helpers read TAR_FORMAT
load ../support/common
load ../support/mkimage

# Members of both kinds in a seeded order, with sizes that put headers on the ends of chunks.
mixed_members() {
	awk -v long="$(repeat n 120)" 'BEGIN {
		srand(1)
		print "file first data=one"
		for (i = 0; i < 3000; i++) {
			name = "d" int(rand() * 4) "/e" int(rand() * 3) "/" i
			size = " size=" int(rand() * rand() * 20) * 256
			kind = int(rand() * 10)
			if (kind == 0) print "dir " name
			else if (kind == 1) print "link " name " link=first"
			else if (kind == 2) print "hard " name " link=first"
			else if (kind == 3) print "file " name long " data=" i size
			else if (kind == 4) print "file " name size
			else print "file " name " uid=" i " data=" i size
		}
	}'
}

@test "an image is the same whether libarchive reads all of the members or only the unusual ones" {
	needs bzip2
	for TAR_FORMAT in gnu pax; do
		mixed_members | make_tar mixed.tar
		bzip2 -f -k mixed.tar
		gzip -f -k mixed.tar
		build -T 2000000000 from mixed.tar.bz2
		mv test.img whole.img
		for source in mixed.tar mixed.tar.gz; do
			build -T 2000000000 from $source
			cmp test.img whole.img
		done
	done
}

@test "an export is the same whether libarchive writes all of the members or only the unusual ones" {
	mixed_members | make_tar mixed.tar
	build -T 2000000000 from mixed.tar
	lfstool export test.img -o whole.tar.gz
	lfstool export test.img -o out.tar
	gzip -dc whole.tar.gz | cmp - out.tar
}

@test "an archive that is cut within a plain member is refused" {
	make_tar whole.tar "file a data=one" "file b data=two size=1000" "file c data=three"
	for bytes in 1100 1536 2000 2540 2560; do
		head -c $bytes whole.tar >cut.tar
		refused truncated from cut.tar
	done
}

@test "what a GNU dump directory holds is not taken for a member" {
	make_tar inner.tar "file intruder"
	python3 - <<-'END'
		import tarfile
		with tarfile.open("dump.tar", "w", format=tarfile.GNU_FORMAT) as archive:
		    member = tarfile.TarInfo("d")
		    member.type, member.size = b"D", 512
		    archive.addfile(member, open("inner.tar", "rb"))
		    archive.addfile(tarfile.TarInfo("d/last"))
	END
	build from dump.tar
	[ "$(paths)" = "d d/last" ]
}
