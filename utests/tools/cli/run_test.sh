#!/usr/bin/env bash
# cruller run --check and --profile.
set -euxo pipefail
cruller=$PWD/tools/cruller client=$PWD/utests/tools/cli/one_kernel
cd "$TEST_TMPDIR"

# gives STATUS WORD... leaves the output in `out` and `err`.
gives() {
  local status=0
  "$cruller" run "${@:2}" >out 2>err || status=$?
  cat err
  ((status == $1))
}

right='kernel void run(global int* p) { p[get_global_id(0)] += 1; }'
wrong='kernel void run(global int* p) {
  int id = get_global_id(0), unset;
  if (id == 63) p[id + 1] = 1;
  if (id == 5) p[id] = unset;
  if (id == 1) p[id] += 21; }'

gives 0 --check --json found.json -- "$client" "$right"
[[ ! -s err ]]
jq -e '.findings == []' found.json

# Each place once, over launches and processes, and the kernel runs to its end.
# shellcheck disable=SC2016  # The inner shell expands them.
gives 3 --check --json found.json --sarif found.sarif -- sh -c '"$0" "$1"; "$0" "$1"' "$client" "$wrong"
[[ $(<out) == $'42\n42' && $(grep -c '^Cruller: ' err) == 2 ]]
jq -e '[.findings[] | [.kind, .kernel, .place.line]] | sort ==
  [["out-of-bounds", "run", 3], ["undefined", "run", 4]]' found.json
jq -e '.version == "2.1.0" and (.runs[0].results | length == 2) and
  .runs[0].results[0].locations[0].physicalLocation.artifactLocation.uri == "%3csource%3e"' found.sarif

gives 3 --check -- "$client" 'kernel void run(global int* p) { if (get_global_id(0)) barrier(0); }'
grep -F 'does not reach a barrier' err
gives 143 --check -- sh -c 'kill $$'
gives 127 --check -- ./absent

printf '\xef\xbb\xbf# As Windows saves it\r\nundefined r?n\r\n\r\nout-of-bounds * *:9' >known
gives 3 --check --suppress known --json found.json -- "$client" "$wrong"
jq -e '.suppressed == 1 and .findings[0].kind == "out-of-bounds"' found.json
printf '\n* run <source>:3\n' >>known
gives 0 --check --suppress known -- "$client" "$wrong"
echo 'races run' >known
gives 2 --check --suppress known -- true
grep -F 'known:1' err
gives 1 --check --suppress absent -- true
gives 1 --check --json absent/found.json -- touch ran
[[ ! -e ran ]]
gives 2 --json found.json -- true

gives 0 --profile -- "$client" 'kernel void run(global int* p) {
  int id = get_global_id(0);  // </table><script>&
  if (id % 4 == 0) p[id] = p[id] * p[id] + 1; }'
# Two launches read and write four lines each.
grep -E "^ +[1-9][0-9]* +16 +0 +[1-9][0-9]?%  kernel 'run'" err
grep -E '^ +[1-9][0-9]* +16 +0 .*<source>:3  if \(id % 4' err
grep -F '// &lt;/table&gt;&lt;script&gt;&amp;' cruller-profile.html
