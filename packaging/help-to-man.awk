# Turns the text of `runnel help` or `runnel COMMAND --help` into a man page. Variables: page, summary, version.

function escape(text,    out, i, c) {
    out = text ~ /^[.']/ ? "\\&" : ""
    for (i = 1; i <= length(text); i++) {
        c = substr(text, i, 1)
        out = out (c in escapes ? escapes[c] : c)
    }
    return out
}

function trim(text) {
    sub(/^ +/, "", text)
    return text
}

# An indented example keeps its lines.
function set_verbatim(wanted) {
    if (wanted != verbatim)
        print wanted ? ".nf" : ".fi"
    verbatim = wanted
}

# Two spaces or more part a term from its text. A long term stands alone on its line.
function print_item(line, prefix,    gap) {
    gap = index(line "  ", "  ")
    print ".TP\n\\fB" escape(prefix substr(line, 1, gap - 1)) "\\fR" (prefix ? "(1)" : "")
    if (gap < length(line))
        print escape(trim(substr(line, gap)))
}

BEGIN {
    escapes["\\"] = "\\e"
    escapes["-"] = "\\-"
    escapes["'"] = "\\(aq"
    escapes["`"] = "\\(ga"
    escapes["^"] = "\\(ha"
    escapes["~"] = "\\(ti"
    verbatim = 0
    print ".TH " toupper(page) " 1 \"\" \"" version "\""
    print ".nh\n.ad l\n.SH NAME\n" page " \\- " escape(summary)
}

NR == 1 {
    print ".SH SYNOPSIS\n" escape(substr($0, length("Usage: ") + 1)) "\n.SH DESCRIPTION"
    next
}

/^$/ {
    set_verbatim(0)
    after_gap = 1
    section = ""
    next
}

after_gap && /^[A-Z][a-z]*( [a-z]+)?:$/ {
    section = toupper(substr($0, 1, length($0) - 1))
    print ".SH " section
    after_gap = 0
    next
}

/^Exit status: / {
    print ".SH EXIT STATUS\n" escape(substr($0, length("Exit status: ") + 1))
    next
}

after_gap && NR > 3 { print ".PP" }
{ after_gap = 0 }
section == "COMMANDS" { print_item(trim($0), "runnel-"); next }
section && /^(  -[^ ], |      )--/ { print_item(trim($0), ""); in_item = section; next }
section && in_item == section { print escape(trim($0)); next }
{ set_verbatim(/^ / ? 1 : 0); print escape($0) }

END {
    set_verbatim(0)
    print ".SH SEE ALSO"
    print page == "runnel" ? "The manual, which is installed in share/doc/runnel." : ".BR runnel (1)"
}
