"""Reads a disassembly of the NEON kernels, and checks that each product's inner loop keeps its
tile in registers: it stores nothing, reads nothing from the stack, and copies no lane."""

import re
import sys

TILE_ROWS, PANEL_VECTORS = 4, 6
PRODUCT = re.compile(r"(fmla|smlal2?|sdot)\s")


def innermost_loops(lines):
    """The runs of (address, instruction) that end with a jump back to their own start."""
    places = {address: place for place, (address, _) in enumerate(lines)}
    for end, (_, instruction) in enumerate(lines):
        if jump := re.match(r"(?:b\.\w+|cbn?z)\s.*?(\w+) <", instruction):
            body = [text for _, text in lines[places.get(jump[1], end) : end]]
            if not any(re.match(r"b\b|[ct]bn?z|ret", text) for text in body):
                yield body


widest = 0
for function in sys.stdin.read().split("\n\n"):
    name = re.search(r"multiply_tile<.*?>(?=\()", function.partition("\n")[0])
    if not name:
        continue
    lines = re.findall(r"^ *(\w+):\t(.*)", function, re.MULTILINE)
    loops = [body for body in innermost_loops(lines) if any(map(PRODUCT.match, body))]
    assert loops, f"{name[0]} has no inner loop"
    for body in loops:
        products = list(filter(PRODUCT.match, body))
        listing = "\n".join([name[0], *body])
        assert not any(text.startswith(("st", "dup")) or "[sp" in text for text in body), listing
        if len({text.split()[1] for text in products}) == TILE_ROWS * PANEL_VECTORS:
            widest += 1
            print(f"{name[0]}: {len(products)} products in {len(body) + 1} instructions")
assert widest, "no loop has a whole tile"
