# Reading the program's help, and its manual. Each prints a word a line.

commands() {
	lfstool --help | sed -n 's/^  \([a-z-]*\) .*/\1/p'
}

# options_in_help <HELP: short and long, but for --help itself.
options_in_help() {
	sed -nE '/^Options:/,/^$/s/^ {2,6}((-[[:alnum:]]), )?(--[a-z0-9-]+).*/\2 \3/p' | grep -v -- '--help$' | xargs -n 1 printf '%s\n'
}

# options_in_page <MDOC
options_in_page() {
	awk '{
		for (i = 1; i < NF; i++) {
			if ($i !~ /^\.?Fl$/) continue
			if ($(i + 1) ~ /^-/) print "-" $(i + 1)
			else for (j = 1; j <= length($(i + 1)); j++) print "-" substr($(i + 1), j, 1)
		}
	}' | sort -u
}
