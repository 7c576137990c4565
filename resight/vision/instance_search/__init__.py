"""Finds the thing in one example picture, by randomized visual phrases (Meng et al. 2015).

Start with `finder`. The paper's method is in `phrases` and `maxpath`.
"""
