#!/usr/bin/env bash
# A session from start to finish with curl: create, join, watch, ask, vote, answer, export and erase.
#
#   PLENUM_URL=http://localhost:8080 PLENUM_API_KEY=… examples/session.sh
set -euo pipefail

url=${PLENUM_URL:-http://localhost:8080}
key=${PLENUM_API_KEY:?set it to the key that may create sessions}

# call TOKEN METHOD PATH [CURL OPTION…]
call() {
  curl --silent --show-error --fail-with-body --oauth2-bearer "$1" --request "$2" "$url$3" "${@:4}"
}

# Good enough for ids and tokens. Read people's text with a JSON parser.
field() {
  sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"
}

created=$(call "$key" POST /v1/sessions --json '{"title": "Trying curl"}')
session=/v1/sessions/$(field id <<<"$created")
owner=$(field token <<<"$created")
code=$(field code <<<"$created")
participant=$(curl --silent --show-error --fail "$url/v1/join" --json "{\"code\": \"$code\"}" | field token)

# The key makes it safe to retry: the question is stored once.
question=$(call "$participant" POST "$session/questions" --retry 3 \
  --header 'Idempotency-Key: first-question' --json '{"text": "Does curl work?"}' | field id)
call "$participant" PUT "$session/questions/$question/vote" --output /dev/null
call "$owner" PATCH "$session/questions/$question" --json '{"status": "answered"}' --output /dev/null

# A stream never ends by itself, so stop after a second, for which curl's exit code is 28.
call "$participant" GET "$session/events" --no-buffer --max-time 1 --no-show-error || [[ $? == 28 ]]

call "$owner" GET "$session/export?format=csv"
call "$owner" DELETE "$session"
