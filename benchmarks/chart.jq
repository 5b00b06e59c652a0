# Draws two reports as an SVG bar chart of the copies and fills, at the largest size that both have.
include "pairs";

def size: .name | split("/")[2] | tonumber;
def text($x; $y; $attributes): "<text x='\($x)' y='\($y)' \($attributes)>\(@html "\(.)")</text>";
def bar($y; $colour; $most):
  (. / $most * 480 | rounded(1)) as $width
  | "<rect x='200' y='\($y)' width='\($width)' height='9' fill='\($colour)'/>",
    (rounded(1) | text(204 + $width; $y + 8; "font-size='9'"));

(pairs | map(select(.name | startswith("host/") | not))) as $all
| ($all | map(size) | max) as $size
| ($all | map(select(size == $size))) as $rows
| ($rows | map(.ours, .peer) | max) as $most
| "<svg xmlns='http://www.w3.org/2000/svg' width='740' height='\(60 + 24 * ($rows | length))'"
  + " font-family='sans-serif' font-size='12'>",
  "<rect width='100%' height='100%' fill='white'/>",
  ("GB/s for \($size / 1048576) MiB on \(.[0].context.device)" | text(10; 20; "font-size='14'")),
  (.[0].context.platform + " (OpenCL)" | text(200; 42; "fill='#c2611f' font-weight='bold'")),
  (.[1].context.platform + " (OpenCL)" | text(400; 42; "fill='#667788' font-weight='bold'")),
  ($rows | to_entries[] | (52 + 24 * .key) as $y | .value
    | (.name | split("/")[:2] | join(" ") | gsub("_"; " ") | text(194; $y + 13; "text-anchor='end'")),
      (.ours | bar($y; "#c2611f"; $most)),
      (.peer | bar($y + 10; "#667788"; $most))),
  "</svg>"
