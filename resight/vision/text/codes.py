"""Reads the QR codes in a picture."""

import cv2
import numpy as np
import zxingcpp

from resight.models.arrays import Array

ENLARGEMENT = 2
"""A code with two pixels a module, or fewer, is often read only once it is enlarged."""
_FORMATS = zxingcpp.BarcodeFormats(zxingcpp.BarcodeFormat.QRCode)


def read_codes(grey: Array) -> dict[str, Array]:
    """Return the four corners of each code, by its text. It may be turned, mirrored or light on dark."""
    enlarged = cv2.resize(grey, None, fx=ENLARGEMENT, fy=ENLARGEMENT, interpolation=cv2.INTER_CUBIC)
    codes = {}
    for scale, picture in (ENLARGEMENT, enlarged), (1, grey):
        for code in zxingcpp.read_barcodes(picture, _FORMATS, text_mode=zxingcpp.TextMode.Plain):
            at = code.position
            corners = [
                (each.x, each.y) for each in (at.top_left, at.top_right, at.bottom_right, at.bottom_left)
            ]
            codes[code.text] = np.array(corners, np.float32) / scale
    return codes
