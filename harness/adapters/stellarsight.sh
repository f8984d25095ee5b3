#!/bin/sh
# The stellarsight CLI as a payer for `stellarsight-sim grade`.
# Takes the binary's path; without one it uses the installed `stellarsight`.
set -eu
stellarsight=${1:-stellarsight}

export STELLARSIGHT_HOME="$STATE_DIR"
if [ -n "${MAX_PER_DAY:-}" ]; then
  STELLARSIGHT_MAX_PER_DAY=$(printf '%d.%07d' $((MAX_PER_DAY / 10000000)) $((MAX_PER_DAY % 10000000)))
  export STELLARSIGHT_MAX_PER_DAY
fi

set -- "$RESOURCE_SERVER_URL$ENDPOINT_PATH${MCP_TOOL:+#$MCP_TOOL}" --method "$REQUEST_METHOD" --max-price "$MAX_PRICE"
if [ -n "${REQUEST_BODY:-}" ]; then
  set -- "$@" --data "$REQUEST_BODY"
fi

if "$stellarsight" pay "$@"; then success=true; else success=false; fi
printf '\n{"success":%s}\n' "$success"
