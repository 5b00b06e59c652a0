# awk -f table.awk OURS.tsv PEER.tsv sets the counts that two drivers share side by side.
# A line of either is: kind, name, units, then up to six amounts.
BEGIN { FS = "\t" }

{
  side = FILENAME == ARGV[1] ? "ours" : "peer"
  if (side == "ours" && !((side, $1, $2, 3) in sum)) names[$1, ++count[$1]] = $2
  for (field = 3; field <= NF; ++field) sum[side, $1, $2, field] += $field
}

function mean(side, kind, name, field) {
  return sum[side, kind, name, field] / sum[side, kind, name, 3]
}

# The first `ratios` of the comma-separated `headings` get a ratio, and a summary of it.
function table(kind, title, headings, ratios, scale,
               heading, columns, c, i, name, ours, peer, rows, compared, logs, worst) {
  if (!count[kind]) return
  columns = split(headings, heading, ",")
  printf "%-48s", title
  for (c = 1; c <= columns; ++c) printf "%14s%10s%s", heading[c], "peer", c <= ratios ? "  ratio" : ""
  print ""
  for (i = 1; i <= count[kind]; ++i) {
    name = names[kind, i]
    if (!(("peer", kind, name, 3) in sum)) continue
    ++rows
    printf "%-48s", name
    for (c = 1; c <= columns; ++c) {
      ours = mean("ours", kind, name, 3 + c)
      peer = mean("peer", kind, name, 3 + c)
      printf "%14.2f%10.2f", scale * ours, scale * peer
      if (c > ratios) continue
      # A kernel that uses only images touches no line that is counted.
      if (ours == 0 || peer == 0) { printf "%7s", "-"; continue }
      printf "%7.2f", ours / peer
      logs[c] += log(ours / peer)
      ++compared[c]
      if (ours / peer > worst[c]) worst[c] = ours / peer
    }
    print ""
  }
  printf "%s: %d of our %d are the peer's too\n", kind, rows, count[kind]
  for (c = 1; c <= ratios; ++c) {
    if (compared[c]) printf "%s %s: geomean %.2f, worst %.2f\n", kind, heading[c], exp(logs[c] / compared[c]), worst[c]
  }
  print ""
}

END {
  table("kernel", "For each work-item", "issue cycles,cache lines,path at 100,path at 400,bank turns,spill bytes", 5, 1)
  table("transfer", "For each KiB written", "issue cycles,cache lines,path at 100,path at 400", 4, 1024)
  table("build", "For each program", "CPU ms", 1, 1000)
}
