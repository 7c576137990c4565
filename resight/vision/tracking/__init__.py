"""Follows objects within a shot, with CPSN (Qiu et al. 2021, section 3.2)."""
