#!/bin/bash
# Written by `holdshort guard job`; `--remove` takes it out. It runs: holdshort pass @NAME@
@ABOUT@
#
# Hermes starts the agent whenever this script fails, so every path here ends in exit 0, and the agent
# is woken only after the gate itself has exited 0.
skip() { echo '{"wakeAgent": false}'; exit 0; }
trap skip TERM INT HUP

facts=$(timeout -k 2 @DEADLINE@ @GATE@ </dev/null) || skip
chained=@CHAINED@
[ -n "$chained" ] || { printf '%s\n' "$facts"; exit 0; }

# The job's own script, run as Hermes would have run it. The pass is clear, so its outcome is its own.
case $chained in
*.sh | *.bash) runner=bash ;;
*)
    IFS= read -rd '' runner <"/proc/$PPID/cmdline"
    [[ $runner == /*python* ]] || runner=python3
    ;;
esac
output=$("$runner" "$chained")
status=$?
[ -n "$output" ] || [ $status != 0 ] || skip
printf '%s%s\n' "${facts:+$facts$'\n\n'}" "$output"
exit $status
