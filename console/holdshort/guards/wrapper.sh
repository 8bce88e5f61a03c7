#!/bin/bash
# Written by `holdshort guard job`; `--remove` takes it out. It runs: holdshort pass @NAME@
@ABOUT@
#
# Hermes starts the agent whenever this script fails, so every path here ends in exit 0, and the agent
# is woken only after the gate itself has exited 0.
skip() { echo '{"wakeAgent": false}'; exit 0; }
gate() { timeout -k 2 @DEADLINE@ @GATE@ --script "$0" "$@" </dev/null; }

# The job's own script, run as Hermes would have run it.
run_own() {
    case $1 in
    *.sh | *.bash) bash "$1" ;;
    *) runner=$(gate --python $PPID) && "$runner" "$1" ;;
    esac
}

# Hermes takes a monitor's output as dealt with before it runs the gate. So a change is held back, by
# repeating the last output, until the pass is clear. A monitor that fails wakes no agent.
if [ "$1" = --monitor ]; then
    output=$(@MONITOR@) || { echo "$output"; exit 1; }
    last=@LAST_OUTPUT@
    if [ -e "$last" ] && [ "$output" = "$(<"$last")" ]; then
        exec cat "$last"
    fi
    gate >/dev/null
    case $? in
    0) printf '%s\n' "$output" && exit 0 ;;
    @HELD@) [ -e "$last" ] && exec cat "$last" ;;
    esac
    echo "holdshort: pass @NAME@ is not clear, so this change waits" >&2
    exit 1
fi

trap skip TERM INT HUP
facts=$(gate) || skip
chained=@CHAINED@
[ -n "$chained" ] || { printf '%s\n' "$facts"; exit 0; }

# The pass is clear, so the outcome is the script's own.
output=$(run_own "$chained")
status=$?
[ -n "$output" ] || [ $status != 0 ] || skip
printf '%s%s\n' "${facts:+$facts$'\n\n'}" "$output"
exit $status
