"""Reads the text and the QR codes that keyframes show."""
