"""Programs that open a figure in each round, and may come back to it."""

from parts import fill, package

OPENINGS = [
    "plt.figure(<size>)",
    "fig = plt.figure(<size>)",
    "fig, ax = plt.subplots(<size>)",
    "ax = plt.subplots(<size>)[1]",
    "_, ax = plt.subplots(<size>)",
    "fig = plt.figure(<size>).add_subplot()",
    "state['fig'] = plt.figure(<size>)",
    "plt.figure(i % 2, <size>)",
]
LATER = [
    "save()",
    "if i:\n    save()",
    "import elsewhere\nelsewhere.annotate()\nsave()",
    "state['number'] = plt.gcf().number",
    "plt.figure(<size>)\nsave()",
    "fig = None",
]
LIBRARY = """
    import hashlib
    import io
    import matplotlib.pyplot as plt
    def save():
        picture = io.BytesIO()
        plt.savefig(picture, format="raw")
        print(hashlib.md5(picture.getvalue()).hexdigest())
    def draw(data):
        state = {}
        for i, x in enumerate(data):
            <earlier>
            <opening>
            plt.axis("off")
            plt.plot(x[0].tolist())
            plt.savefig(io.BytesIO(), format="raw")
            <later>
        print(state.get("number"))
"""


def generate(dice):
    library = fill(
        LIBRARY,
        earlier=dice.mostly([""], "if i:\n    save()"),
        opening=dice.choice(OPENINGS),
        later=dice.mostly(["", "print(i)"], *LATER),
    )
    after = dice.mostly(
        [""],
        "save()",
        "print(plt.get_fignums())",
        "plt.figure(1)\nsave()",
        "plt.figure()\nplt.close()\nsave()",
    )
    return package(dice, fill(library, size="figsize=(0.3, 0.3)"), f"draw(data)\n{after}")
