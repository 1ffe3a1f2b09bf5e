# The shell's side of the protocol in bash.rs. It must work on bash 3.2.
shopt -s expand_aliases

# Git's bash may not recognise a pipe that a Windows program has made.
__dsanchor_sees_stdin=
[[ ! -p /dev/stdin ]] || __dsanchor_sees_stdin=1

# Turns `set -e` off until the call ends, for failures that are not the command's own.
__dsanchor_survive() {
  case $- in *e*) __dsanchor_errexit=1; set +e ;; esac
}

# As a DEBUG trap, status 2 returns from the current function or file. So this unwinds them all, then removes itself.
__dsanchor_unwind() {
  [[ ${#BASH_SOURCE[@]} -le 1 ]] || return 2
  trap - DEBUG
  shopt -u extdebug
}

# Takes note of the channels' folder, $1, and of the FIFO for statuses, $2. Reports whether the file $3 can be written.
__dsanchor_greet() {
  readonly __dsanchor_in=$1 __dsanchor_statuses=$2
  true >>"$3"
  echo $? $$ >>"$2"
}

# Ends a call by reporting its status, $1. The newest job's process id shows whether it started any.
__dsanchor_done() {
  [[ -z ${__dsanchor_errexit-} ]] || set -e
  __dsanchor_errexit=
  # A command that closed bash's saved copy of stdin has cut it off from the agent. Ending now loses no later command.
  [[ -p /dev/stdin || -z ${__dsanchor_sees_stdin-} ]] || exit "$1"
  builtin echo "$1 ${!:-}" >>"$__dsanchor_statuses" || exit
}

# Runs a command on the name of each variable that can move to another shell.
__dsanchor_each_variable() {
  local IFS=$'\n' __dsanchor_name
  for __dsanchor_name in $(compgen -v); do
    case $__dsanchor_name in
      __dsanchor_* | _ | BASH* | COMP_* | DIRSTACK | EPOCH* | EUID | FUNCNAME | GROUPS | HISTCMD | IFS | LINENO) ;;
      PIPESTATUS | PPID | PWD | RANDOM | SECONDS | SHELLOPTS | SHLVL | SRANDOM | UID) ;;
      # Each sandbox may come with its own.
      TMPDIR) [[ $TMPDIR == "$__dsanchor_tmpdir" ]] || "$@" TMPDIR ;;
      *) "$@" "$__dsanchor_name" ;;
    esac
  done
}
__dsanchor_tmpdir=${TMPDIR-}

# Prints commands that bring a new shell to this one's state. The duty to clean up at exit moves with them.
__dsanchor_state() {
  builtin printf 'builtin cd -- %q\n__dsanchor_each_variable unset -v\n' "$PWD"
  __dsanchor_each_variable declare -p
  # Before bash 5, `set +o posix` turns aliases off, so `shopt` must come after it.
  set +o; shopt -p; declare -f; alias -p; umask -p; trap -p
  trap - EXIT
}

# Prints the ids of the descendants of process $1.
__dsanchor_descendants() {
  local child
  for child in $(__dsanchor_children "$1"); do
    builtin echo "$child"
    __dsanchor_descendants "$child"
  done
}

# Prints the ids of the descendants of the job that `jobs -l` describes as $1.
__dsanchor_below_job() {
  local child
  for child in $(__dsanchor_children $$); do
    case $1 in *" $child "*) __dsanchor_descendants "$child" ;; esac
  done
}

# Without a terminal, jobs have no process groups, so the builtin alone would leave the children of `%1` running.
kill() {
  local IFS=$' \t\n' word signal= below=
  case ${1-} in -s | -n) signal="$1 ${2-}" ;; -*) signal=$1 ;; esac
  for word in "$@"; do
    case $word in %*) { below="$below $(__dsanchor_below_job "$(builtin jobs -l "$word")")"; } 2>/dev/null || : ;; esac
  done
  builtin kill "$@" || return
  [[ $below != *[0-9]* ]] || builtin kill $signal $below 2>/dev/null || :
}

# When SIGINT ends a command substitution, bash sends that signal to itself too.
trap '{ :; } 2>/dev/null' INT

# Under `set -e`, a command that merely ends in a false `a && b` must not end the shell.
trap '{ [[ ${#BASH_SOURCE[@]} -gt 0 ]] || __dsanchor_survive; } 2>/dev/null' ERR

# The agent sends this to stop a command and keep the shell.
trap '{ __dsanchor_survive; shopt -s extdebug; trap __dsanchor_unwind DEBUG; } 2>/dev/null' USR1
