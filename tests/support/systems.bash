# Judging test.img, an FFS volume, as other systems would.

# follows_rules OS TYPE: the models of FreeBSD's and OpenBSD's programs pass test.img.
follows_rules() {
	python3 -B - "$SHARED/tools/bsdrules" "$@" <<-'END'
		import sys
		sys.path.insert(0, sys.argv[1])
		import bsd_fsck, freebsd_mount
		os, wide = sys.argv[2], sys.argv[3] == 'ufs2'
		others = {'any': () if wide else ('O:',), 'openbsd': ('F:',)}.get(os, ('O:',))
		said = [line for line in bsd_fsck.check('test.img') if not line.startswith(others)]
		if os in ('any', 'freebsd'):
		    said += freebsd_mount.judge('test.img')
		sys.exit('\n'.join(said) or None)
	END
}

# passes_all [OS TYPE]: our check, and if ../shared is there, the second reader and those models.
passes_all() {
	lfstool fsck -n test.img || return
	[ -d "$SHARED/corpus" ] || return 0
	refcheck audit test.img && { [ $# = 0 ] || follows_rules "$@"; }
}

# super FIELD [OPTION...]: of the superblock.
super() {
	lfstool dump test.img super --json "${@:2}" | jq -c "first(.. | objects | select(has(\"$1\")).$1)"
}
