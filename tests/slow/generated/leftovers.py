"""Programs that skip a backward pass now and then, and so leave a graph in a variable."""

from parts import fill, package

LOOP = """
    for i, x in enumerate(batches):
        <first>
        loss = F.mse_loss(model(x), x)
        <step>
"""
STEPS = [
    "if loss.item() > 1:\n    continue\nloss.backward()\nopt.step()",
    "if not torch.isnan(loss):\n    loss.backward()\n    opt.step()",
    "try:\n    if loss.item() > 1:\n        continue\n    loss.backward()\nfinally:\n"
    "    print(loss.item())",
]
GUARDS = [
    "with contextlib.suppress(RuntimeError):\n    <loop>",
    "try:\n    <loop>\nexcept RuntimeError:\n    pass",
    "try:\n    <loop>\nfinally:\n    print(loss.item())",
    "with Quiet():\n    <loop>",
    "last = lambda: loss.item()\n<loop>\nprint(last())",
    "lazy = (loss.item() for _ in range(1))\n<loop>\nprint(*lazy)",
]
LIBRARY = """
    class Quiet:
        def __enter__(self):
            pass
        def __exit__(self, *error):
            return True
    def train(model, opt, batches):
        <guarded>
        <after>
"""


def generate(dice):
    loop = fill(
        LOOP,
        first=dice.mostly([""], "if i:\n    print(loss.item())"),
        step=dice.choice(STEPS),
    )
    library = fill(
        LIBRARY,
        guarded=fill(dice.mostly(["<loop>"], *GUARDS), loop=loop),
        after=dice.mostly([""], "print(loss.item())", "print(locals()['loss'].item())", "del loss"),
    )
    last = dice.choice(["torch.ones(4, 4) * 9", "torch.ones(4, 3)"])
    return package(dice, library, f"train(model, opt, [*data, {last}])")
