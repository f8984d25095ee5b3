# shellcheck shell=bash
# What `build` and `check` share.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
readonly root
# shellcheck disable=SC2034 # used by the scripts that source this file
readonly programs=(stellarsight rail402-mcp stellarsight-sim)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}

scratch=$(mktemp -d)
readonly scratch
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "error: $*" >&2
  exit 1
}

need() {
  for tool in "$@"; do
    command -v "$tool" >/dev/null || fail "$tool is not on the PATH; install it and run this again"
  done
}

# Prints the comment that opens the calling script.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

# The MCP bundle format's own packer and validator.
mcpb() {
  npx --yes @anthropic-ai/mcpb@2.1.2 "$@"
}
