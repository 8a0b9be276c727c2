"""Write items.jsonl: for each item, a good plan and five damaged copies."""

# ruff: noqa: E501 (the table of items reads best with long lines)

import base64
import json
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path

Boxes = Sequence[tuple[bytes, int, int, int, int]]

RED, BLUE, GREEN, BROWN, GREY = (
    b"\xd0\x30\x30",
    b"\x30\x60\xd0",
    b"\x30\xa0\x50",
    b"\x90\x60\x30",
    b"\x90\x90\x90",
)
CHANGES = ["good", "removed", "wrong tool", "bad id", "moved", "repeated"]
PARAM = {"search": "query", "diffusion": "prompt", "code": "spec", "edit": "prompt"}

# Category, query, the document, its image's caption and boxes (colour, left, top, right, bottom),
# then the text that needs a second picture, with that picture's tool and request.
ITEMS = [
    ("academic", "Show how the trial's arms compare, and the drop-outs by month.", "The treated arm scored twice the control.",
     "A short grey bar beside a blue one twice as tall", [(GREY, 2, 8, 7, 14), (BLUE, 9, 2, 14, 14)],
     "Drop-outs were 9, 5 and 2 in months 1 to 3.", "code", "line chart of 9, 5, 2 for months 1, 2, 3"),
    ("academic", "Show me a Riemann sum, and the graph of x squared.", "A Riemann sum adds the areas of strips.",
     "Three green strips of rising height", [(GREEN, 1, 12, 5, 14), (GREEN, 6, 8, 10, 14), (GREEN, 11, 2, 15, 14)],
     "The curve y = x^2 rises from 0 to 9 as x goes from 0 to 3.", "code", "line chart of y = x^2, x from 0 to 3"),
    ("manual", "Show the router's front, and mark the reset button.", "The front has a green light and a red button.",
     "A grey panel with a green light and a red button", [(GREY, 1, 5, 15, 11), (GREEN, 3, 7, 5, 9), (RED, 11, 7, 13, 9)],
     "Reset is the red button on the right.", "edit", "circle the red button"),
    ("manual", "Show the finished shelf, and where its screws go.", "The shelf rests between two uprights.",
     "Two brown uprights joined by a shelf", [(BROWN, 2, 2, 4, 14), (BROWN, 12, 2, 14, 14), (BROWN, 4, 7, 12, 9)],
     "A screw goes in at each end of the shelf.", "edit", "point an arrow at each end of the shelf"),
    ("recipe", "Show the cake's layers, and how to fold the batter.", "Jam goes between two sponges.",
     "Two brown layers with a red one between", [(BROWN, 2, 4, 14, 13), (RED, 2, 8, 14, 9)],
     "Fold by cutting down and turning over with a spatula.", "diffusion", "a spatula folding batter in a bowl"),
    ("recipe", "Show how full the rice pot should be, and the oven times.", "Fill the pot half way with water.",
     "A grey pot, half full of blue water", [(GREY, 3, 3, 13, 14), (BLUE, 4, 8, 12, 13)],
     "White rice takes 25 minutes, and brown 50.", "code", "bar chart of minutes: white 25, brown 50"),
    ("fashion", "Show this T-shirt, and how it would look in green.", "The T-shirt is plain blue.",
     "A blue T-shirt", [(BLUE, 1, 3, 15, 7), (BLUE, 4, 7, 12, 14)],
     "In green it would suit brown trousers.", "edit", "make the T-shirt green"),
    ("fashion", "Show my scarf, and a coat to go with it.", "The scarf is red with a grey band.",
     "A red scarf with a grey band", [(RED, 6, 1, 10, 15), (GREY, 6, 11, 10, 13)],
     "A long charcoal coat would set it off.", "diffusion", "a long charcoal coat with a red scarf"),
    ("renovation", "Show my wall now, and painted green.", "The wall is grey, with one door.",
     "A grey wall with a brown door", [(GREY, 1, 2, 15, 14), (BROWN, 9, 6, 13, 14)],
     "Green paint would make the door stand out.", "edit", "paint the wall green"),
    ("renovation", "Show the kitchen's layout, and chart the costs.", "The worktop runs along two walls.",
     "An L-shaped brown worktop from above", [(BROWN, 2, 2, 14, 5), (BROWN, 2, 5, 5, 14)],
     "Units cost 3000 and fitting 1200.", "code", "bar chart of costs: units 3000, fitting 1200"),
    ("product", "Show this board beside a Raspberry Pi 5.", "Our board has one chip in the middle.",
     "A green board with a grey chip", [(GREEN, 2, 4, 14, 12), (GREY, 6, 6, 10, 10)],
     "The Raspberry Pi 5 has many more ports.", "search", "Raspberry Pi 5 board"),
    ("product", "Show the bottle, and chart its sales.", "The bottle is blue with a red cap.",
     "A blue bottle with a red cap", [(BLUE, 5, 4, 11, 15), (RED, 7, 1, 9, 4)],
     "It sold 40, 65 and 90 in its first three weeks.", "code", "line chart of 40, 65, 90 for weeks 1, 2, 3"),
    ("travel", "Show the river crossing, and what Tower Bridge looks like.", "The walk crosses the river once.",
     "A map of a red path across a blue river", [(BLUE, 0, 6, 16, 10), (RED, 7, 1, 9, 15)],
     "You will know Tower Bridge by its two towers.", "search", "Tower Bridge, London"),
    ("travel", "Show the flag of France, and Mont-Saint-Michel.", "The flag is blue, white and red.",
     "Upright bands of blue, white and red", [(BLUE, 2, 4, 6, 12), (RED, 10, 4, 14, 12)],
     "Mont-Saint-Michel is an abbey on a tidal island.", "search", "Mont-Saint-Michel"),
    ("encyclopedia", "Show what a trilithon is, and a real one.", "A trilithon is two uprights under a lintel.",
     "Two grey uprights under a lintel", [(GREY, 3, 5, 6, 14), (GREY, 10, 5, 13, 14), (GREY, 2, 2, 14, 5)],
     "The best known stand at Stonehenge.", "search", "Stonehenge trilithon"),
    ("encyclopedia", "Show the shape of a ziggurat, and imagine one being built.", "A ziggurat rises in steps.",
     "Three brown steps, narrowing upwards", [(BROWN, 1, 11, 15, 14), (BROWN, 3, 8, 13, 11), (BROWN, 6, 5, 10, 8)],
     "Picture workers carrying mud bricks up a ramp.", "diffusion", "workers carrying bricks up a ziggurat"),
]  # fmt: skip


def drawing(boxes: Boxes, scale: int = 8) -> str:
    """Return boxes on a white grid of 16 by 16, as a PNG's data URI."""
    rows = [[b"\xff\xff\xff"] * 16 for _ in range(16)]
    for colour, left, top, right, bottom in boxes:
        for row in rows[top:bottom]:
            row[left:right] = [colour] * (right - left)
    pixels = b"".join((b"\0" + b"".join(cell * scale for cell in row)) * scale for row in rows)
    header = struct.pack(">IIBBBBB", 16 * scale, 16 * scale, 8, 2, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n"
    for chunk in (b"IHDR" + header, b"IDAT" + zlib.compress(pixels, 9), b"IEND"):
        png += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return "data:image/png;base64," + base64.b64encode(png).decode()


def call(tool: str, description: str, **params: str) -> str:
    return (
        " <tool>"
        + json.dumps({"tool_name": tool, "description": description, "params": params})
        + "</tool>"
    )


def row(
    index: int,
    category: str,
    query: str,
    document: str,
    caption: str,
    boxes: Boxes,
    text: str,
    tool: str,
    request: str,
) -> dict[str, object]:
    show = call("reference", caption, image_id="img1")
    second = call(
        tool, request, **({"image_id": "img1"} if tool == "edit" else {}), **{PARAM[tool]: request}
    )
    wrong = "search" if tool in ("code", "edit") else "code"
    plans = [
        (show, second),
        (show, ""),
        (show, call(wrong, request, **{PARAM[wrong]: request})),
        (call("reference", caption, image_id="img7"), second),
        ("", second + show),
        (show, second + second),
    ]
    image = {"id": "img1", "caption": caption, "data": drawing(boxes)}
    return {
        "id": f"{category}-{index % 2 + 1}",
        "category": category,
        "query": query,
        "documents": [{"text": f"{document} {text}", "images": [image]}],
        "responses": [f"{document}{a}\n\n{text}{b}" for a, b in plans],
        "changes": CHANGES,
        "expected": [change == "good" for change in CHANGES],
    }


if __name__ == "__main__":
    lines = [json.dumps(row(i, *item)) + "\n" for i, item in enumerate(ITEMS)]
    Path(__file__).with_name("items.jsonl").write_text("".join(lines))
