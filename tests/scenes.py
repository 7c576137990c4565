"""Seeded footage, and the edits that re-uploaders make. A clip is a list of RGB pictures."""

import cv2
import numpy as np

FPS = 12
WIDTH, HEIGHT = SIZE = (320, 180)


def painting(seed, size=SIZE):
    """Overlapping triangles of many sizes, whose corners no other seed has."""
    random = np.random.default_rng(seed)
    picture = cv2.resize(random.integers(0, 256, (3, 4, 3), np.uint8), size, interpolation=cv2.INTER_CUBIC)
    for reach in np.geomspace(50, 8, size[0] * size[1] // 400 + 8):
        corners = random.random(2) * size + random.uniform(-reach, reach, (3, 2))
        cv2.fillPoly(picture, [corners.astype(np.int32)], random.integers(0, 256, 3).tolist(), cv2.LINE_AA)
    return picture


def scene(seed, seconds=5, *, backdrop=None, pan=25, actors=3):
    """Actors who wander before a backdrop, while the camera sways by `pan` pixels."""
    random = np.random.default_rng(seed)
    behind = painting(seed if backdrop is None else backdrop, (WIDTH + 60, HEIGHT + 60))
    cast = [painting([seed, actor], (44, 56)) for actor in range(actors)]
    rates, phases = random.uniform(0.3, 1.3, (2, actors + 1, 2, 2)) * [[[[1]]], [[[6]]]]
    clip = []
    for time_s in np.arange(round(seconds * FPS)) / FPS:
        sway, *places = np.sin(rates * time_s + phases).mean(2)
        picture = _moved(behind, pan * sway - 30)
        for actor, place in zip(cast, places, strict=True):
            _moved(actor, (place + 1) / 2 * (WIDTH - 44, HEIGHT - 56), onto=picture)
        clip.append(picture)
    return clip


def _moved(picture, shift, onto=None):
    border = cv2.BORDER_CONSTANT if onto is None else cv2.BORDER_TRANSPARENT
    return cv2.warpAffine(picture, np.column_stack([np.eye(2), shift]), SIZE, onto, borderMode=border)


def card(seed, seconds):
    return [painting(seed)] * round(seconds * FPS)


def end_card(user, seconds=2.5):
    """A platform's, with the uploader's name and picture."""
    picture = np.full((HEIGHT, WIDTH, 3), 20, np.uint8)
    picture[30:66, 142:178] = painting(user, (36, 36))
    _write(picture, "Find more creators", (90, 100), 0.5)
    _write(picture, "@" + _words(user, 1), (130, 130), 0.45)
    return [picture] * round(seconds * FPS)


def editor(seed, seconds=3):
    """A recording of a text editor, in which a last line is typed."""
    screen = np.full((360, 640, 3), 30, np.uint8)
    screen[:20], screen[20:, :130], screen[344:] = 60, 45, (0, 120, 205)
    _write(screen, "File  Edit  Selection  View  Run  Help", (8, 14))
    for row in range(18):
        _write(screen, _words(row, 1) + ".py", (14, 40 + 16 * row))
    for row in range(6):
        _write(screen, _words([seed, row], 4), (150, 40 + 16 * row))
    clip = [screen.copy() for _ in range(round(seconds * FPS))]
    for typed, picture in enumerate(clip):
        _write(picture, _words(seed, 6)[: typed // 2], (150, 136))
    return clip


def slide(seed, seconds=3):
    """One line of text on a template."""
    picture = cv2.resize(painting(77), (640, 360), interpolation=cv2.INTER_CUBIC)
    picture[150:210, 120:520] = 25
    _write(picture, _words(seed, 4), (135, 187), 0.7)
    return [picture] * round(seconds * FPS)


def _words(seed, count):
    letters = np.random.default_rng(seed).integers(ord("a"), ord("z") + 1, (count, 6), np.uint8)
    return " ".join(word.tobytes().decode() for word in letters)


def _write(picture, text, place, size=0.4):
    cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, size, (230, 230, 230), 1, cv2.LINE_AA)


def black(seconds):
    return [np.zeros((HEIGHT, WIDTH, 3), np.uint8)] * round(seconds * FPS)


def cut(clip, start_s, end_s):
    return clip[round(start_s * FPS) : round(end_s * FPS)]


def retimed(clip, speed):
    return [clip[int(at)] for at in np.arange(0, len(clip), speed)]


def mirrored(clip):
    return [picture[:, ::-1] for picture in clip]


def negative(clip):
    return [255 - picture for picture in clip]


def rotated(clip, degrees=0, zoom=1.0):
    """Clockwise, within the same frame."""
    matrix = cv2.getRotationMatrix2D((WIDTH / 2, HEIGHT / 2), -degrees, zoom)
    return [cv2.warpAffine(np.ascontiguousarray(picture), matrix, SIZE) for picture in clip]


def barred(clip):
    return [cv2.copyMakeBorder(picture, 70, 70, 0, 0, cv2.BORDER_CONSTANT) for picture in clip]


def inset(clip, host):
    hosts = [picture.copy() for picture in host[: len(clip)]]
    for picture, small in zip(hosts, clip, strict=True):
        picture[10:100, 150:310] = cv2.resize(small, (160, 90), interpolation=cv2.INTER_AREA)
    return hosts


def branded(clip):
    """A logo and a caption's band, always the same."""
    pictures = [picture.copy() for picture in clip]
    for picture in pictures:
        picture[8:52, 8:78] = painting(999, (70, 44))
        picture[140:172] = 255
        cv2.putText(picture, "WAIT FOR IT", (40, 166), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 0), 2)
    return pictures


def filmed(clip):
    """A screen seen askew by a shaking hand, washed out."""
    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * SIZE
    screen = np.array([[0.12, 0.1], [0.9, 0.17], [0.87, 0.85], [0.1, 0.92]]) * SIZE
    pictures = []
    for at, picture in enumerate(clip):
        shake = 4 * np.sin(at * np.array([0.31, 0.47]))
        matrix = cv2.getPerspectiveTransform(np.float32(corners), np.float32(screen + shake))
        pictures.append(cv2.convertScaleAbs(cv2.warpPerspective(picture, matrix, SIZE), alpha=0.7, beta=50))
    return pictures


def murky(clip):
    """So smooth and dark that no corner is left."""
    return [cv2.convertScaleAbs(cv2.GaussianBlur(picture, (0, 0), 9), alpha=0.2) for picture in clip]
