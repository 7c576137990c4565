from io import BytesIO

import numpy as np
from PIL import Image

from resight.rendering.thumbnails import still


def test_a_small_box_of_a_blurred_picture_shows_no_more_than_the_whole():
    squares = (np.indices((480, 480)) // 6).sum(axis=0) % 2 * 255
    Image.fromarray(squares.astype("u1")).save(jpeg := BytesIO(), "JPEG")
    clear, blurred = (
        np.std(Image.open(BytesIO(still(jpeg.getvalue(), 400, (0.5, 0.5, 0.05, 0.05), blurred))))
        for blurred in (False, True)
    )
    assert clear > 100
    assert blurred < 3
