# Joins two Google Benchmark reports into [{name, ours, peer}], in GB/s. A repeated case counts at
# its best, and one that either driver failed is left out.

def rates:
  reduce (.benchmarks[] | select(.run_type == "iteration" and .bytes_per_second > 0)) as $run
    ({}; .[$run.name | split("/")[:3] | join("/")] |= ([., $run.bytes_per_second / 1e9] | max));

def pairs:
  (.[1] | rates) as $peer
  | [.[0] | rates | to_entries[] | select($peer[.key]) | {name: .key, ours: .value, peer: $peer[.key]}]
  | if length == 0 then error("the reports have no case in common") else . end;

def geomean: map(log) | add / length | exp;

def rounded($digits): pow(10; $digits) as $scale | . * $scale | round / $scale;
