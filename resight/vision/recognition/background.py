"""The neutral background: everyday things that any description must fit a keyframe better than.

It names what ordinary videos show, and nothing that a policy is likely to. It names no camera or style, such
as security footage, since that would explain away what the camera saw.
"""

_THINGS = """
a person, a man, a woman, a child, a baby, a face, a hand, a crowd, a group of people, a dog, a cat,
a bird, a horse, a farm animal, a wild animal, a fish, an insect, a flower, a tree, a car, a truck,
a bicycle, a motorcycle, a train, a boat, an airplane, a meal, fruit, vegetables, a cake, a cup, a bottle,
a kitchen utensil, a household appliance, a tool, a machine, a phone, a computer, a camera, a toy, a ball,
a book, a musical instrument, furniture, clothes, shoes, a bag, jewellery, cosmetics, a package, a sign,
a lamp, a statue, a glass, a plate, a pan, a box, a pen, a watch, glasses, a hat, a door, a window,
a table, a bed, a television, a microphone, a candle, sweets, bread, a salad, coffee, juice
"""
_PLACES = """
a living room, a kitchen, a bedroom, a bathroom, an office, a classroom, a shop, a restaurant, a workshop,
a hospital, a gym, a stage, a studio, a corridor, a street, a road, a city, a building, a house, a park,
a stadium, a farm, a forest, mountains, a desert, a beach, the sea, a river, snow, the sky, a sunset,
a night scene, a market, a museum, a church, a factory, a construction site, an airport, a car park,
a swimming pool, a playground, a waterfall, rocks, clouds, rain, a field, a lake, a cave
"""
_DOINGS = """
talking, sitting, standing, walking, running, jumping, climbing, swimming, sleeping, eating, drinking,
cooking, cleaning, reading, writing, painting, singing, dancing, laughing, crying, driving, riding,
shopping, exercising, working, repairing something, making a craft, playing music, using a phone,
getting ready, posing, gesturing
"""
_PASTIMES = """
football, basketball, tennis, golf, baseball, cricket, volleyball, gymnastics, cycling, skateboarding,
horse riding, fishing, hiking, camping, yoga, gardening, sewing, woodwork, baking, hairdressing,
a board game
"""
_GATHERINGS = """
people talking, people walking, people dancing, people hugging, people celebrating, people working,
children playing, a team sport, a ball game, a race, athletics, a water sport, a winter sport, a concert,
a wedding, a meeting, an interview, a parade, a ceremony, a lecture
"""
_MEDIA = """
text, a logo, a website, a chart, a map, a cartoon, a video game, a painting, a pattern, a blank screen
"""
# SigLIP reads, so a card that says "Fire sale" fits "fire". These are enough to fill a card's baseline.
_TITLE_CARDS = """
a title card, an intro title, a title, a video title, a slogan, a saying, plain text, a text-only image,
text on a coloured background, words on a plain background, a simple text graphic, a banner with text
"""


def _listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",")]


BACKGROUND = (
    *_listed(_THINGS),
    *_listed(_PLACES),
    *(f"a person {doing}" for doing in _listed(_DOINGS)),
    *_listed(_PASTIMES),
    *_listed(_GATHERINGS),
    *_listed(_MEDIA),
    *_listed(_TITLE_CARDS),
)
