# Joins two Google Benchmark reports into [{name, ours, peer, ratio}]. A case that counts bytes is in
# GB/s, and any other in microseconds; either way a ratio above 1 means that ours is faster. A
# repeated case counts at its best, and one that either driver failed is left out.

def counts_bytes: any(.benchmarks[]; .bytes_per_second);

def figures:
  counts_bytes as $is_rate
  | .benchmarks
  | map(select(.run_type == "iteration" and (.error_occurred | not)))
  | reduce .[] as $run ({}; .[$run.name | split("/")[:3] | join("/")] += [$run])
  | map_values(if $is_rate then map(.bytes_per_second // 0) | max / 1e9 else map(.real_time) | min end)
  | with_entries(select(.value > 0));

def pairs:
  (.[0] | counts_bytes) as $is_rate
  | (.[1] | figures) as $peer
  | [.[0] | figures | to_entries[] | select($peer[.key]) | {name: .key, ours: .value, peer: $peer[.key]}]
  | map(.ratio = if $is_rate then .ours / .peer else .peer / .ours end)
  | if length == 0 then error("the reports have no case in common") else . end;

def geomean: map(log) | add / length | exp;

def rounded($digits): pow(10; $digits) as $scale | . * $scale | round / $scale;
