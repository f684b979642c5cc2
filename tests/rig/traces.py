"""Traces of a made-up person, who always presses the one small element among large ones."""

import json
from random import Random


def lines(episodes=40, steps=3):
    random = Random(0)
    for episode in range(episodes):
        for step in range(steps):
            target = random.randrange(4)
            boxes = [[10, 10 + 50 * row, 30 if row == target else 150, 40 + 50 * row] for row in range(4)]
            yield {
                "family": "even" if episode % 2 == 0 else "odd",
                "episode": episode,
                "step": step,
                "viewport": [160, 210],
                "elements": [[*box, 1, "div", 1, 0] for box in boxes],
                "action": "touch",
                "x": 20,
                "y": 25 + 50 * target,
                "target": target,
            }


def write(path, episodes=40):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines(episodes)))
    return path
