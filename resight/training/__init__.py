"""Fits heads and a calibration to a platform's own labelled videos."""
