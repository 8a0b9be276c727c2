"""Write twelve small tasks beside this script: tasks.jsonl, and their workbooks."""

import json
import random
from collections.abc import Sequence
from pathlib import Path

from openpyxl import Workbook  # type: ignore[import-untyped]

Table = Sequence[Sequence[str | int | None]]
Orders = list[tuple[str, int, int]]
Task = tuple[str, str, Table, Table]  # the request, the answer's range, the input and gold

HEADER = ("Item", "Count", "Price")
ITEMS = ["bolt", "hinge", "latch", "nail", "rivet", "screw", "spring", "washer"]


def cost(orders: Orders) -> Task:
    return (
        "I need a formula in the Cost column for what each order comes to.",
        f"D2:D{len(orders) + 1}",
        [(*HEADER, "Cost"), *orders],
        [(*HEADER, "Cost"), *((item, n, price, n * price) for item, n, price in orders)],
    )


def total(orders: Orders) -> Task:
    return (
        "What formula adds up the counts? Put it next to the word Total.",
        f"B{len(orders) + 2}",
        [HEADER, *orders, ("Total",)],
        [HEADER, *orders, ("Total", sum(n for _, n, _ in orders))],
    )


def tidy(orders: Orders) -> Task:
    return (
        "Write a macro that deletes every order whose count is 0, leaving no gaps.",
        "A:C",
        [HEADER, *orders[:2], ("clip", 0, 3), ("pin", 0, 1), *orders[2:]],
        [HEADER, *orders],
    )


def save(table: Table, path: Path) -> None:
    book = Workbook()
    book.active.title = "Orders"
    for row in table:
        book.active.append(row)
    path.parent.mkdir(parents=True, exist_ok=True)
    book.save(path)


def main() -> None:
    here, draw, lines = Path(__file__).parent, random.Random(0), []
    for number in range(1, 5):
        for make in (cost, total, tidy):
            items = draw.sample(ITEMS, number + 3)
            orders = [(item, draw.randint(1, 40), draw.randint(2, 9)) for item in items]
            request, position, before, after = make(orders)
            name = f"{make.__name__}-{number}"
            save(before, here / "workbooks" / name / "input.xlsx")
            save(after, here / "workbooks" / name / "golden.xlsx")
            prompt = f"This is week {number} of my orders. {request}"
            lines.append(json.dumps({"id": name, "prompt": prompt, "answer_position": position}))
    (here / "tasks.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
