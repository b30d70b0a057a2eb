# The body of a module that has the rest of a batch job recorded; see docs/administrators.md. The module file sets
# `traces` to the root folder, and `settings` to a list of SPUR_NAME=VALUE, and then sources this one.
module-whatis "records this job with spur, below $traces"

set additions ""
if {[module-info mode remove]} {
    catch {set additions $env(SPUR_SITE)}
} elseif {[module-info mode load] && ![info exists env(SPUR_SITE)]} {
    catch {exec [file dirname [info script]]/task-prolog $traces {*}$settings} lines
    regexp -line {^export SPUR_SITE=(.*)$} $lines -> additions
}

foreach addition [split $additions %] {
    regexp {^([^=]*)=(.*)$} $addition -> name value
    if {[string match SPUR_* $name]} {
        setenv $name $value
    } else {
        # Unloading finds an item only between colons, and the user may have extended the list with a blank or a comma.
        if {[module-info mode remove] && [info exists env($name)]} {
            foreach separator {" " ,} {
                set env($name) [string map [list $separator$value :$value] $env($name)]
                set env($name) [string map [list $value$separator $value:] $env($name)]
            }
        }
        append-path $name $value
    }
}
if {$additions ne ""} {
    setenv SPUR_SITE $additions
}
