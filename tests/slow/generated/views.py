"""Programs that keep a small view of a large array, which somebody may write to."""

from parts import fill, package

ARRAYS = [
    "np.random.rand(900, 40)",
    "np.zeros((900, 40))",
    "np.argsort(np.random.rand(900, 40))",
    "torch.rand(900, 40)",
    "torch.rand(900, 40).numpy()",
    "torch.rand(900, 40).argsort()",
    "torch.from_numpy(np.random.rand(900, 40))",
    "np.zeros((900, 40)) if i else torch.zeros(900, 40)",
]
WRITES = [
    "whole[0] = 5",
    "whole += 1",
    "whole[:3] *= 2",
    "other = whole.reshape(-1)\nother[0] = 5",
    "clear(whole)",
    "import elsewhere\nelsewhere.scramble(whole)",
    "np.add(whole, 1, out=whole)",
    "np.add(whole, 1, whole)",
    "whole.astype(whole.dtype, copy=False)[0] = 5",
    "np.asarray(whole).fill(3)",
    "torch.as_tensor(whole).zero_()",
    "kept[-1][0] = 5\nprint(whole.sum().item())",
    "clear(kept[-1])\nprint(whole.sum().item())",
]
LIBRARY = """
    import numpy as np
    np.random.seed(0)
    def clear(array):
        array[:] = 1
    def heads(data):
        kept = []
        for i, _ in enumerate(data):
            whole = <array>
            kept.append(whole<index>)
            <write>
        return kept
"""


def generate(dice):
    library = fill(
        LIBRARY,
        array=dice.choice(ARRAYS),
        index=dice.choice(["[:2]", "[:2, :3]", "[0]", "[:, 0]"]),
        write=dice.mostly(["", "print(whole.sum().item())"], *WRITES),
    )
    return package(dice, library, "print([each.tolist() for each in heads(data)])")
