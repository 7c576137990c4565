"""A preset trades speed against accuracy. None changes a model id, so their videos all match each other."""

from typing import Any, Literal, TypeAlias

Preset: TypeAlias = Literal["fast", "default", "thorough"]

PRESETS: dict[str, dict[str, Any]] = {
    "fast": {
        "video": {"shots": {"max_frame_gap_s": 0.14}},
        "detection": {
            "anchor_stride": 5,
            "brief_shot_s": 1.5,
            "max_disagreement": 0.55,
            "pixels": 256 * 448,
            "close_pixels": 224 * 384,
        },
        "reid": {
            "major": {"candidates_per_shot": 2, "candidates_per_short_shot": 1, "min_prominence_share": 0.35},
            "views": {"leader_gap_s": 4, "gap_s": 8},
        },
        "search": {"features": {"gap_s": 1.5}},
    },
    "default": {},
    "thorough": {
        "video": {"keyframes": {"skip_deblocking": False, "bytes_a_second": 250_000}},
        "detection": {"anchor_stride": 1, "close_pixels": 320 * 576},
        "reid": {
            "major": {"candidates_per_shot": 6, "short_shot_s": 0},
            "views": {"per_tracklet": 5, "gap_s": 1},
        },
        "search": {"features": {"gap_s": 0.5, "max_points": 900, "sampled_side": 480}},
    },
}
