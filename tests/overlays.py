"""Draws the graphics that unrelated videos share. A picture is an RGB array of 640 by 360 pixels."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

SIZE = (640, 360)
font = ImageFont.load_default


def end_card(avatar, name):
    card = Image.linear_gradient("L").resize(SIZE).point(lambda level: 60 - level // 6).convert("RGB")
    disc = Image.new("L", (110, 110))
    ImageDraw.Draw(disc).ellipse((0, 0, 109, 109), fill=255)
    card.paste(Image.fromarray(avatar).resize(disc.size), (265, 50), disc)
    draw = ImageDraw.Draw(card)
    draw.text((320, 195), "Watch more in the app", "white", font(22), "mm")
    draw.rounded_rectangle((190, 230, 450, 275), 8, fill=(220, 40, 90))
    draw.text((320, 252), f"Follow {name}", "white", font(18), "mm")
    return np.array(card)


def quoted(ground, text):
    picture = Image.fromarray(ground)
    ImageDraw.Draw(picture).multiline_text(
        (320, 180), text, "white", font(40), "mm", 10, "center", stroke_width=3, stroke_fill="black"
    )
    return np.array(picture)


def with_game_display(footage):
    picture = Image.fromarray(footage)
    draw = ImageDraw.Draw(picture)
    draw.rectangle((10, 10, 220, 30), fill=(200, 30, 30), outline="white")
    draw.text((12, 36), "HEALTH 100  AMMO 48", "white", font(16))
    for left in range(160, 480, 40):
        draw.rectangle((left, 314, left + 36, 350), fill=(30, 30, 30), outline="white", width=2)
    return np.array(picture)


def in_news_frame(footage):
    """The footage fills the top left 448 by 270 pixels."""
    picture = Image.new("RGB", SIZE, (15, 30, 120))
    picture.paste(Image.fromarray(cv2.resize(footage, (448, 270))))
    draw = ImageDraw.Draw(picture)
    draw.multiline_text(
        (462, 30), "Markets close higher\nStorm nears the coast", "white", font(16), spacing=20
    )
    draw.rectangle((0, 270, 640, 325), fill=(190, 20, 20))
    draw.text((14, 280), "BREAKING NEWS", "white", font(32))
    draw.rectangle((0, 325, 640, 360), fill="white")
    return np.array(picture)
