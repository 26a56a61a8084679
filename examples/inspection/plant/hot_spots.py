"""Finds defects that keep appearing at one place in the image, which points to dirt on the lens."""

from collections import Counter
from typing import Any

from src.utility import storage_client  # type: ignore[import-not-found]  # agentv provides it


def run(context: Any) -> dict[str, Any]:
    settings = context.agent_config()
    size = settings["cell_pixels"]
    rows = storage_client.get_detections(
        min_id=context.min_id,
        max_id=context.max_id,
        min_confidence=context.config["analysis"]["min_confidence"],
        limit=10_000,
    )
    harmless = context.config["policy"]["non_actionable_classes"]
    cells = Counter(
        (row["label"], row["x"] // size * size, row["y"] // size * size)
        for row in rows
        if row["label"] not in harmless
    )
    spots = [
        {"label": label, "x": x, "y": y, "count": count}
        for (label, x, y), count in cells.most_common()
        if count >= settings["at_least"]
    ]
    return {"spots": spots, "clean_the_lens": bool(spots)}
