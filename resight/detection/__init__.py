"""Finds objects in keyframes, steered by what earlier keyframes showed (TIFN)."""
