"""Counts each response's words, sentences, paragraphs and bullets, and checks case and JSON."""

import json
import re
import sys

SENTENCE_END = r"(?<=[.!?])\s+|(?<=[\u3002\uff01\uff1f])"  # CJK stops take no space


def is_json(text: str) -> bool:
    try:
        json.loads(text, parse_constant=int)  # int refuses NaN and Infinity, as JSON does
    except (ValueError, RecursionError):
        return False
    return True


def measure(text: str) -> dict[str, object]:
    fenced = re.fullmatch(r"```\w*\n(.*)```", text, re.DOTALL)
    return {
        "characters": len(text),
        "words": len(text.split()),
        "sentences": sum(bool(s.strip()) for s in re.split(SENTENCE_END, text)),
        "paragraphs": sum(bool(p.strip()) for p in re.split(r"\n\s*\n", text)),
        "bullets": len(re.findall(r"(?m)^[ \t]*[-*+•] ", text)),
        "numbered_items": len(re.findall(r"(?m)^[ \t]*\d+[.)] ", text)),
        "headings": len(re.findall(r"(?m)^#{1,6} ", text)),
        "commas": text.count(","),
        "all_lower_case": text.islower(),
        "all_upper_case": text.isupper(),
        "json": is_json(text),
        "json_in_a_fence": bool(fenced and is_json(fenced[1])),
    }


for label, response in json.load(sys.stdin)["responses"].items():
    print(f"Response {label}:", json.dumps(measure(response)))
