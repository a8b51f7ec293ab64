# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# Turn a page of Documentation/ into a man page. Tables become tagged lists,
# which fit any terminal. Set with -v: page (its name, less ".md"), pages (all
# that are installed), version and date.

function name_of(of_page)
{
	return of_page == "usage" ? "rdmakperf" : "rdmakperf-" of_page
}

function section_of(of_page)
{
	return of_page == "usage" ? 1 : 7
}

function reference(to_page)
{
	return "\\fB" name_of(to_page) "\\fR(" section_of(to_page) ")"
}

# Not gsub(), as awks differ on backslashes in a replacement.
function replace(text, old, new,    done, at)
{
	while ((at = index(text, old))) {
		done = done substr(text, 1, at - 1) new
		text = substr(text, at + length(old))
	}
	return done text
}

# What is copied from the page must work in a shell.
function literal(text)
{
	text = replace(replace(text, "\\", "\\e"), "-", "\\-")
	return replace(replace(text, "'", "\\(aq"), "`", "\\(ga")
}

function link(markup,    at, text, target)
{
	at = index(markup, "](")
	text = substr(markup, 1, at - 1)
	sub(/^!?\[/, "", text)
	target = substr(markup, at + 2, length(markup) - at - 2)
	if (target ~ /^https?:/)
		return inline(text) " <" literal(target) ">"
	sub(/\.md(#.*)?$/, "", target)
	return inline(text) (target in installed ? " [" reference(target) "]" : "")
}

function span(markup)
{
	if (markup ~ /^`/)
		return "\\fB" literal(substr(markup, 2, length(markup) - 2)) "\\fR"
	if (markup ~ /^\*/)
		return "\\fB" inline(substr(markup, 3, length(markup) - 4)) "\\fR"
	return link(markup)
}

function inline(text,    done, markup)
{
	while (match(text, /`[^`]+`|\*\*[^*]+\*\*|!?\[[^][]*\]\([^)]+\)/)) {
		done = done replace(substr(text, 1, RSTART - 1), "\\", "\\e")
		markup = substr(text, RSTART, RLENGTH)
		text = substr(text, RSTART + RLENGTH)
		done = done span(markup)
	}
	return done replace(text, "\\", "\\e")
}

# Text must not pass for a request.
function put(text)
{
	print (text ~ /^[.']/ || text == "" ? "\\&" : "") text
}

function heading(macro, title)
{
	print macro " " title
	after_heading = 1
	in_section = title != "SYNOPSIS"
}

function begin_block(macro)
{
	if (!in_section)
		heading(".SH", "DESCRIPTION")
	if (macro != ".PP" || !after_heading)
		print macro
	after_heading = 0
}

# Lines are gathered, since markup may go on from one to the next.
function flush_text()
{
	if (gathered != "")
		put(inline(gathered))
	gathered = ""
}

function split_row(cells,    row, count, i)
{
	row = replace($0, "\\|", SUBSEP)
	gsub(/^\| *| *\|$/, "", row)
	count = split(row, cells, / *[|] */)
	for (i = 1; i <= count; i++)
		cells[i] = replace(cells[i], SUBSEP, "|")
	return count
}

function table_header()
{
	columns = split_row(headers)
	if (headers[1] == "" || headers[1] == "Option")
		return
	begin_block(".PP")
	put("\\fI" inline(headers[1] (columns == 2 ? " / " headers[2] : "")) "\\fR")
}

function put_cell(text, label)
{
	if (text == "")
		return
	if (cells_put++)
		print ".br"
	put(inline(label text))
}

function table_row(    cells, i)
{
	split_row(cells)
	begin_block(".TP")
	put(inline(cells[1]))
	cells_put = 0
	for (i = 2; i <= columns; i++)
		if (columns == 2 || headers[i] == "Meaning")
			put_cell(cells[i], "")
	for (i = 2; i <= columns; i++)
		if (columns > 2 && headers[i] != "Meaning")
			put_cell(cells[i], headers[i] ": ")
}

BEGIN {
	for (n = split(pages, names); n; n--)
		installed[names[n]]
}

NR == 1 {
	sub(/^# */, "")
	printf ".TH %s %d %s \"rdmakperf %s\"\n.nh\n.ad l\n.SH NAME\n%s \\- %s\n",
	       toupper(name_of(page)), section_of(page), date, version, name_of(page),
	       page == "usage" ? "the same RDMA tests through kernel verbs and user verbs" : \
				 "rdmakperf's manual: " inline($0)
	next
}

/^ *```/ {
	flush_text()
	if (NR == 3)
		heading(".SH", "SYNOPSIS")
	else if (!in_code)
		begin_block(".PP")
	print (in_code = !in_code) ? ".RS 2\n.nf" : ".fi\n.RE"
	next
}

in_code {
	put(literal($0))
	next
}

/^\|/ {
	if (!columns)
		table_header()
	else if (!/^[-|: ]+$/)
		table_row()
	next
}

{
	columns = 0
}

/^ *$/ || /^<!--.*-->$/ {
	flush_text()
	next
}

/^##+ / {
	flush_text()
	level = length($1)
	sub(/^#+ /, "")
	gsub(/`/, "")
	heading(level == 2 ? ".SH" : ".SS", literal(level == 2 && !/[-_]/ ? toupper($0) : $0))
	next
}

/^ *(-|[0-9]+\.) / && ($1 == "-" || gathered == "" || in_list) {
	flush_text()
	begin_block(".IP " ($1 == "-" ? "\\(bu" : $1) " 3")
	sub(/^ *[^ ]+ /, "")
	gathered = $0
	in_list = 1
	next
}

{
	if (gathered == "") {
		begin_block(".PP")
		in_list = 0
	}
	sub(/^ +/, "")
	gathered = gathered (gathered == "" ? "" : " ") $0
}

END {
	flush_text()
	print ".SH SEE ALSO"
	for (n = 1; n in names; n++)
		if (names[n] != page)
			others = others (others ? ",\n" : "") reference(names[n])
	print others
}
