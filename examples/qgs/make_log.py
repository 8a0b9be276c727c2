"""Prints a simulated log of a shop. Each user likes one colour, and everyone likes good ratings."""

import json
import random

COLOURS = ["red", "green", "blue"]
GOODS = ["shoes", "jacket", "hat", "scarf", "backpack", "gloves"]

draw = random.Random(0)
for day in range(1, 21):
    for user in range(120):
        query, results = draw.choice(GOODS), []
        for colour in draw.sample(COLOURS, 3):
            rating = round(draw.uniform(1, 5), 1)
            chance = (0.6 if colour == COLOURS[user % 3] else 0) + 0.07 * (rating - 1)
            features = {"rating": [rating], "price": [draw.randint(5, 90)]}
            clicked = draw.random() < chance
            results.append({"item": f"{colour} {query}", "clicked": clicked, "features": features})
        time = f"2026-03-{day:02}T09:30:00Z"
        print(json.dumps({"user": f"u{user}", "time": time, "query": query, "results": results}))
