"""Programs that keep a value with its graph in a loop, and use it later."""

from parts import fill, package

TENSORS = ["loss", "loss * 2", "out.mean()", "out", "out[0]", "-loss", "out.norm() + loss"]
OTHERS = [
    "loss if i else 0.0",
    "max(loss, 0.9)",
    "sum(p.square().sum() for p in list(model.parameters())[:i])",
    "penalty(loss, i)",
    "i and loss",
    "out.chunk(2)",
    "out.max(0)",
    "torch.where(out > 0)",
    "(loss, i)",
    "{'loss': loss}",
    "torch.distributions.Normal(out, 1.0)",
    "nn.LSTM(4, 4)(out)[1]",
    "Result(loss, out)",
    "getattr(out, 'nothing', None) if i else out",
]
# How it is made, how a value goes in, and how all of them come out as a list.
HOLDERS = [
    ("0.0", "<h> += value", "[<h>]"),
    ("0", "<h> = <h> + <value>", "[<h>]"),
    ("[]", "<h>.append(<value>)", "<h>"),
    ("[]", "<h>.append(value)", "list(<h>)"),
    ("[]", "<h> += [value]", "<h>[:]"),
    ("[]", "<h>.append((i, value))", "[each for _, each in <h>]"),
    ("[]", "<h>.append({'v': value})", "[row['v'] for row in <h>]"),
    ("{}", "<h>[len(<h>)] = value", "list(<h>.values())"),
    ("collections.defaultdict(list)", "<h>['v'].append(value)", "<h>['v']"),
    ("collections.deque()", "<h>.append(value)", "[*<h>]"),
    ("Meter()", "<h>.add(value)", "<h>.values"),
]
READS = [
    "print(len(values))",
    "print([v.tolist() for v in values if torch.is_tensor(v)])",
    "print(f'{sum(v.sum() for v in values):.5f}')",
    "print(float(values[-1].mean()))",
]
BACKWARD = "sum(v.sum() for v in values).backward(retain_graph=True)"
HAZARDS = [
    BACKWARD,
    "print(values)",
    "import json\nprint(json.dumps(values, default=str))",
    "import math\nmath.prod(v.sum() for v in values).backward()",
    "import random\nrandom.Random(0).sample(values, 1)[0].sum().backward()",
    "import typing\ntyping.cast(list, values)[-1].sum().backward()",
    "import io\nfile = io.BytesIO()\ntorch.save(values[-1], file)\nfile.seek(0)\n"
    "print(torch.load(file).requires_grad)",
    "print('%s' % (values[-1],))",
    "print(f'{values[-1]}')",
    "print(values[-1].requires_grad, values[-1].grad_fn is None)",
    "print(values[-1].grad)",
    "print(torch.autograd.grad(values[-1].sum(), model[0].bias))",
    "torch.stack(values).sum().backward()",
    "getattr(values[-1].sum(), 'back' + 'ward')()",
    "step = values[-1].sum().backward\nstep()",
    "total = torch.zeros(2)\ntotal[:1].add_(values[-1].sum())\ntotal.sum().backward()",
    "total = torch.zeros(2)\nview = total[1:]\nview[0] = values[-1].sum()\ntotal.sum().backward()",
    "list(map(lambda v: v.sum().backward(retain_graph=True), values))",
    "functools.reduce(torch.add, values).sum().backward()",
    "functools.partial(torch.autograd.backward, values[-1].sum())()",
    f"worker = threading.Thread(target=lambda: {BACKWARD})\nworker.start()\nworker.join()",
    f"model[0].register_forward_hook(lambda *_: {BACKWARD})\nmodel(torch.ones(4))",
    "import elsewhere\nelsewhere.differentiate(values)",
    "eval('values[-1].sum().backward()')",
    "import copy\ncopy.copy(values)[-1].sum().backward()",
    "try:\n    raise ValueError(values)\nexcept ValueError as e:\n"
    "    e.args[0][-1].sum().backward()",
    "match values:\n    case [*_, last]:\n        last.sum().backward()",
]
HELPERS = """
    Result = collections.namedtuple("Result", "loss out")
    def penalty(loss, i):
        if i > 0:
            return loss * i
        return 0
    class Meter:
        def __init__(self):
            self.values = []
        def add(self, value):
            self.values.append(value)
"""
LOOP = """
    <h> = <empty>
    for i, x in enumerate(data):
        out = model(x)
        loss = F.mse_loss(out, x)
        value = <value>
        <before>
        <train>
        <keep>
"""
SHAPES = [
    """
    def run(model, opt, data):
        <loop>
        values = <values>
        <use>
    """,
    """
    def collect(model, opt, data):
        <loop>
        return <values>
    def run(*args):
        model = args[0]
        values = collect(*args)
        <use>
    """,
    """
    def collect(model, opt, data, done):
        <loop>
        done(model=model, values=<values>)
    def finish(values, model):
        <use>
    def run(model, opt, data):
        collect(model, opt, data, lambda **_: None)
        collect(model, opt, data, finish)
    """,
    """
    def collect(model, opt, data):
        <loop>
        yield from <values>
    def run(model, opt, data):
        values = list(collect(model, opt, data))
        <use>
    """,
    """
    class Base:
        def fit(self, model, opt, data):
            <loop>
            self.finish(model)
        def finish(self, model):
            pass
    class Derived(Base):
        def finish(self, model):
            values = <values>
            <use>
    def run(model, opt, data):
        for kind in <kinds>:
            kind().fit(model, opt, data)
    """,
]


def generate(dice):
    shape = dice.choice(SHAPES)
    holder = "self.kept" if "class" in shape else "kept"
    empty, keep, values = dice.choice(HOLDERS)
    value = dice.mostly(TENSORS, *OTHERS)
    loop = fill(
        LOOP,
        h=holder,
        empty=empty,
        value=value,
        before=dice.mostly([""], "out.retain_grad()\nloss.retain_grad()"),
        train=dice.choice(["", "loss.backward(retain_graph=True)", "loss.backward()\nopt.step()"]),
        keep=fill(keep, h=holder, value=f"({value})" if " " in value else value),
    )
    library = fill(
        shape,
        loop=loop,
        values=fill(values, h=holder),
        use=dice.mostly(READS, *HAZARDS),
        kinds=dice.choice(["(Base, Derived)", "[Base, *Base.__subclasses__()]"]),
    )
    return package(dice, fill(HELPERS) + "\n" + library, "run(model, opt, data)")
