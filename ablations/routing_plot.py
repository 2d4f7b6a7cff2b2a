"""Draw routing.png and traffic.png in docs/images from the results.

python ablations/routing_plot.py
"""

import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

HERE = Path(__file__).parent
COLOURS = {
    "skillsurface": "#0b5cad",
    "bm25s": "#e69f00",
    "MiniLM": "#8fbf9f",
    "semantic-router": "#cc79a7",
    "skillgrep": "#999999",
}


def draw_accuracy(axes: Any, accuracy: dict[str, Any]) -> None:
    sets = accuracy["alone"] | {
        f"{name} +\ndistractors": accuracy["among_distractors"][name] for name in ("nvidia", "triggers")
    }
    del sets["briefs"]  # too few tasks for a bar
    for slot, (name, colour) in enumerate(COLOURS.items()):
        places = [position + (slot - 2) * 0.17 for position in range(len(sets))]
        axes.bar(places, [row[name]["hit1"] for row in sets.values()], 0.16, color=colour, label=name)
    axes.set_xticks(range(len(sets)), list(sets))
    axes.set(title="The first pick is right", ylabel="hit@1", ylim=(0, 1.05))
    axes.legend(ncols=5, frameon=False, fontsize=8, loc="upper center", columnspacing=1)


def draw_speed(axes: Any, speed: dict[str, Any]) -> None:
    times = {int(size): row["short_ms"] for size, row in speed.items()}
    for row in times.values():
        row["encoder + bm25s, bare"] = row["encoder"] + row["bm25s"]
    for name in ("skillsurface", "semantic-router", "encoder + bm25s, bare"):
        points = {size: row[name] for size, row in times.items() if name in row}
        axes.semilogx(
            list(points), list(points.values()), "o-", color=COLOURS.get(name, "#555555"), label=name
        )
    axes.set_xticks(list(times), [f"{size:,}" for size in times], rotation=35)
    axes.minorticks_off()
    axes.set(title="A warm route", xlabel="skills", ylabel="median ms", ylim=(0, None))
    axes.legend(frameon=False, fontsize=8, loc="upper left")


def draw_traffic(axes: Any, ours: dict[str, Any], peers: dict[str, Any]) -> None:
    for name, curve in ({"skillsurface": ours["curve"]} | peers).items():
        points = ([row[key] for row in curve] for key in ("fires", "found"))
        axes.plot(*points, color=COLOURS[name], label=name, linewidth=2.5 if name == "skillsurface" else 1.5)
    default = ours["traffic"]["fires"], ours["traffic"]["found"]
    axes.plot(*default, "o", color=COLOURS["skillsurface"])
    axes.annotate("the default", default, xytext=(-8, 6), textcoords="offset points", ha="right")
    axes.set(xlim=(0, 0.6), ylim=(0, 1), title="Real messages, as each router's threshold moves")
    axes.set(
        xlabel="False fires: messages that need no skill and get one", ylabel="Found: a right skill is picked"
    )
    axes.legend(frameon=False, loc="lower right")


def main() -> None:
    plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "font.size": 9})
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.6), width_ratios=(3, 2), layout="constrained")
    draw_accuracy(left, json.loads((HERE / "results/routing-accuracy.json").read_bytes()))
    draw_speed(right, json.loads((HERE / "results/routing-speed.json").read_bytes()))
    figure.savefig(HERE.parent / "docs/images/routing.png", dpi=130)
    figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
    ours, traffic = (
        json.loads((HERE / f"results/{name}.json").read_bytes()) for name in ("confidence", "traffic")
    )
    draw_traffic(axes, ours["default"], traffic["peers"])
    figure.savefig(HERE.parent / "docs/images/traffic.png", dpi=130)


if __name__ == "__main__":
    main()
