# Announcing steps, finding Pythons and running a throwaway PostgreSQL, for .ci/run.

step() {
  printf '\n== %s (at %ss)\n' "$1" "$SECONDS"
}

skipped_steps=()

# Announces a step that needs ../shared, and returns 1 if it has to be skipped.
step_with_shared() {
  step "$1"
  if [ ! -d ../shared ]; then
    echo "Skipped, because ../shared is missing."
    skipped_steps+=("$1")
    return 1
  fi
}

summary() {
  step "Passed"
  if [ "${#skipped_steps[@]}" -gt 0 ]; then
    echo "These steps were skipped, because ../shared is missing:"
    printf '  %s\n' "${skipped_steps[@]}"
  fi
}

# Prints the first of the given versions that is on PATH or in pyenv.
find_python() {
  local version candidate
  for version in "$@"; do
    for candidate in "python$version" "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version".*/bin/python; do
      if "$candidate" -c 'import ensurepip, sys; print(sys.executable)' 2> /dev/null; then
        return
      fi
    done
  done
  echo "no Python $* was found on PATH or in pyenv" >&2
  return 1
}

postgres_bin() {
  find /usr/lib/postgresql -name pg_ctl -printf '%h\n' 2> /dev/null | sort -V | tail -n 1
}

# PostgreSQL refuses to run as root.
as_postgres_user() {
  if [ "$(id -u)" -eq 0 ]; then (cd / && runuser -u postgres -- "$@"); else "$@"; fi
}

# Starts a server on loopback, in the given folder, and sets POSTGRES_URL.
start_postgres() {
  local folder=$1 port
  if [ -z "$(postgres_bin)" ]; then
    local elevate=()
    [ "$(id -u)" -eq 0 ] || elevate=(sudo)
    "${elevate[@]}" apt-get update -qq
    "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y postgresql
  fi
  mkdir "$folder"
  [ "$(id -u)" -ne 0 ] || chown postgres "$folder"
  port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
  as_postgres_user "$(postgres_bin)/initdb" --auth trust --username postgres --encoding UTF8 --no-locale \
    --pgdata "$folder/data" > /dev/null
  as_postgres_user "$(postgres_bin)/pg_ctl" start --wait --silent --pgdata "$folder/data" --log "$folder/log" \
    --options "-p $port -c listen_addresses=127.0.0.1 -k $folder"
  POSTGRES_URL=postgresql://postgres@127.0.0.1:$port/postgres
}

stop_postgres() {
  if [ -f "$1/data/postmaster.pid" ]; then
    as_postgres_user "$(postgres_bin)/pg_ctl" stop --silent --mode immediate --pgdata "$1/data"
  fi
}
