#!/usr/bin/env bash
# Runs a command as an ordinary account, with the rig's programs first on its PATH and only loopback for a network.
# The account, its files and its processes exist only in namespaces that end with the command.
set -euo pipefail
cd "$(dirname "$0")/../.."
checkout=$PWD
account=tester id=61000

clean_run() {
    exec env -i HOME="$HOME" USER="$USER" SHELL=/bin/sh LANG=C.UTF-8 TERM="${TERM:-dumb}" \
        PATH="$checkout/.venv-rig/bin:${RIG_PATH-$checkout/.rig/bin}:/usr/local/bin:/usr/bin:/bin" \
        HERMES_BIN="${HERMES_BIN:-}" RIG_CGROUP="${RIG_CGROUP:-}" \
        PYTEST_ADDOPTS="-p no:cacheprovider" HYPOTHESIS_STORAGE_DIRECTORY="$HOME/.hypothesis" "$@"
}

# Root's checkout is often under a folder that nobody else may enter.
reveal_checkout() {
    local folder=$checkout closed=
    while [ "$folder" != / ]; do
        [ -d "$folder" ] && [ -z "$(find "$folder" -maxdepth 0 -perm -o=x)" ] && closed=$folder
        folder=$(dirname "$folder")
    done
    [ -z "$closed" ] || mount -t tmpfs -o mode=755 tmpfs "$closed"
    [ -e "$checkout/Makefile" ] && return
    mkdir -p "$checkout"
    find /run/checkout -mindepth 1 -maxdepth 1 ! -type d -exec cp -a {} "$checkout" \;
    find /run/checkout -mindepth 1 -maxdepth 1 -type d -printf '%f\n' | while read -r name; do
        mount --bind --mkdir "/run/checkout/$name" "$checkout/$name"
    done
}

add_account() {
    { cat /etc/passwd && echo "$account:*:$id:$id::/home/$account:/bin/sh"; } >/run/passwd
    { cat /etc/group && echo "$account:x:$id:"; } >/run/group
    mount --bind /run/passwd /etc/passwd
    mount --bind /run/group /etc/group
    install -d -m 700 -o $id -g $id "/home/$account"
}

# What `systemd --user` needs: signs of a system manager, and a cgroup of its own.
allow_systemd() {
    mkdir -p /run/systemd/system
    mount -t cgroup2 none /sys/fs/cgroup
    export RIG_CGROUP=/sys/fs/cgroup/user.slice
    mkdir -p $RIG_CGROUP/session.scope
    echo $$ >$RIG_CGROUP/session.scope/cgroup.procs
    chown -R $id $RIG_CGROUP
}

# One new, empty child of our own cgroup, if the machine has cgroup 2.
new_cgroup() {
    local mounted own
    mounted=$(findmnt --first-only --noheadings --types cgroup2 --output TARGET) || return 0
    own=$(sed -n 's/^0:://p' /proc/self/cgroup)
    mktemp -d "$mounted${own%/}/holdshort-rig-XXXXXX" 2>/dev/null || true
}

case ${RIG_STAGE:-} in
root)
    umask 022
    ip link set lo up
    mount -t tmpfs -o mode=755 tmpfs /run
    mount --bind --mkdir "$checkout" /run/checkout
    mount -t tmpfs -o mode=1777 tmpfs /tmp
    mount -t tmpfs -o mode=755 tmpfs /home
    mount -t devpts -o gid=5,mode=620,ptmxmode=666 devpts /dev/pts # or its sshd cannot open a terminal
    reveal_checkout
    add_account
    [ -z "$cgroup" ] || allow_systemd
    cd "$checkout"
    # Not by exec: the first process of the namespace must stay, to reap orphans.
    (HOME=/home/$account USER=$account clean_run setpriv --reuid $id --regid $id --clear-groups "$@")
    ;;
account)
    ip link set lo up
    (clean_run setpriv --inh-caps -all --ambient-caps -all "$@")
    ;;
*)
    [ ! -w console ] || .venv-rig/bin/python -m compileall -q console probes themes # the account cannot write here
    isolated=(--pid --fork --kill-child --mount --mount-proc --net)
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"; [ -z "${cgroup:-}" ] || find "$cgroup" -depth -type d -exec rmdir {} +' EXIT
    export HOME=$scratch USER
    USER=$(id -un)
    if [ "$(id -u)" = 0 ] && unshare "${isolated[@]}" true 2>/dev/null; then
        cgroup=$(new_cgroup)
        (
            [ -z "$cgroup" ] || { chmod 755 "$cgroup" && echo $BASHPID >"$cgroup/cgroup.procs"; }
            cgroup=$cgroup RIG_STAGE=root exec unshare "${isolated[@]}" --cgroup tests/rig/enter.sh "$@"
        )
    elif unshare --map-current-user "${isolated[@]}" true 2>/dev/null; then
        RIG_STAGE=account unshare --map-current-user --keep-caps "${isolated[@]}" tests/rig/enter.sh "$@"
    else
        echo "This machine allows no namespaces: running as $USER, without Hermes 0.22 and systemd." >&2
        (clean_run "$@")
    fi
    ;;
esac
