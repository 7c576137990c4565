"""Finds the thing in one example picture, by randomized visual phrases (Meng et al. 2015)."""
