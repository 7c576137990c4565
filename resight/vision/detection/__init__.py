"""Finds the objects in a keyframe, with TIFN (Qiu et al. 2021, section 3.1)."""
