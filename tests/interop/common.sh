# shellcheck shell=bash
# What every suite's `run` shares. Sourcing it checks the argument, and moves to a folder that is removed on exit.

if [[ $# -ne 1 || ! -f $1 || ! -x $1 ]]; then
    echo "usage: $0 MAPBOUND, the path of a binary such as \`cargo build --bin mapbound\` makes" >&2
    exit 2
fi
mapbound=$(realpath "$1")
scratch=$(mktemp -d)
server=
scheme=

clean_up() {
    [[ -z $server ]] || kill -KILL "$server" 2>/dev/null || true
    rm -rf "$scratch"
}
trap clean_up EXIT

# check PROMISE COMMAND...: records whether the command succeeds.
check() {
    local promise=$1 verdict=ok
    shift
    "$@" || verdict="not ok"
    echo "$verdict - $promise" | tee -a results
}

# within SECONDS COMMAND...: repeats the command until it succeeds.
within() {
    local tries=$(($1 * 20))
    shift
    until "$@"; do
        ((tries-- > 0)) || return 1
        sleep 0.05
    done
}

port() { sed -n "s|^listening on $scheme://127\.0\.0\.1:\([0-9][0-9]*\)\$|\1|p" stdout; }
has_exited() { ! kill -0 "$server" 2>/dev/null; }
has_spoken_or_exited() { [[ -n $(port) ]] || has_exited; }
prints_its_port() { within 30 has_spoken_or_exited && [[ -n $(port) && $(grep -vc '^play at ' stdout) -eq 1 ]]; }

exits_0_on_sigterm() {
    kill -TERM "$server" && within 10 has_exited || return 1
    local exited=$server
    server=
    wait "$exited"
}

# start_program SCHEME NAME COMMAND...: starts a server that has one listener.
start_program() {
    scheme=$1
    : >stdout
    "${@:3}" >stdout 2>stderr &
    server=$!
    check "$2 prints one line, with its port" prints_its_port
}

# start_server SCHEME FLAG: starts mapbound with that one listener, on a free port.
start_server() { start_program "$1" "the server" "$mapbound" serve "$2" 127.0.0.1:0; }

# check_each NAME COMMAND...: records the verdicts that the command prints. One that fails without naming a check, by
# crashing for instance, still counts as a failure.
check_each() {
    local name=$1
    shift
    "$@" | tee verdicts | tee -a results || grep -q '^not ok' verdicts || check "$name runs to its end" false
}

sum_up() {
    local passed failed
    passed=$(grep -c '^ok' results || true)
    failed=$(grep -c '^not ok' results || true)
    ((failed == 0)) || tail -n 40 stdout stderr >&2
    echo "$passed passed, $failed failed"
    ((failed == 0))
}

cd "$scratch" || exit
