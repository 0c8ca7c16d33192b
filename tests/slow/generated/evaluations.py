"""Programs that evaluate a network with gradients on, and may need them after all."""

from parts import NETWORK, fill, package

NETWORKS = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.body = <network>
            self.cache = None
        @functools.cached_property
        def shift(self):
            return self.body[0].bias * 2
        def forward(self, x):
            <forward>
    def build(name):
        return {"net": Net}[name]()
"""
FORWARDS = ["return self.body(x)", "return F.relu(self.body(x)) + x"]
NEEDY_FORWARDS = [
    "x = x.clone().requires_grad_()\n"
    "return torch.autograd.grad(self.body(x).sum(), x, create_graph=True)[0]",
    "if self.cache is None:\n    self.cache = self.body[0].bias * 2\n"
    "return self.body(x) + self.cache",
    "return self.body(x) * (2 if torch.is_grad_enabled() else 1)",
    "y = self.body(x)\nreturn y * 2 if y.requires_grad else y",
    "y = self.body(x)\ny.register_hook(lambda g: g)\nreturn y",
    "y = self.body(x)\ny.retain_grad()\nreturn y",
    "if self.cache is None:\n    self.cache = self.body[0].weight[0]\n"
    "return self.body(x) + self.cache",
    "return self.body(x) + self.shift",
    "self.body[0].forward(x)\nreturn self.body(F.relu(x, self.cache is None))",
]
EXTRAS = [
    "import elsewhere\nx = elsewhere.attack(model, x)",
    "import elsewhere\nelsewhere.keep(model(x))\nelsewhere.differentiate(elsewhere.kept)",
    "x = x + saliency(model, x)",
    "x = x + globals()['sali' + 'ency'](model, x)",
    "for extra in [saliency]:\n    x = x + extra(model, x)",
    "if opt is not None:\n    model(x).sum().backward(retain_graph=True)\n    opt.step()",
]
SCORES = [
    "model(x).argmax(1).sum().item()",
    "F.mse_loss(model(x), x).item()",
    "model(x).detach().sum()",
    "float(model(\n    x\n).mean())",
]
SHAPES = [
    """
    def evaluate(model, data, opt=None):
        model.eval()
        scores = []
        for x in data:
            <extra>
            scores.append(<score>)
        return scores
    """,
    """
    def evaluate(model, data, opt=None):
        model.train(opt is not None)
        scores = []
        for x in data:
            <extra>
            score = <score>
            scores.append(score)
        return scores
    """,
    """
    def score_each(model, data, opt):
        model.eval()
        for x in data:
            <extra>
            yield <score>
    def evaluate(model, data, opt=None):
        return list(score_each(model, data, opt))
    """,
    """
    class Evaluator:
        def __call__(self, model, data, opt):
            model.eval()
            self.scores = []
            for x in data:
                <extra>
                self.scores.append(<score>)
            return self
    def evaluate(model, data, opt=None):
        return Evaluator()(model, data, opt).scores
    """,
    """
    def evaluate(model, data, opt=None):
        model.eval()
        for x in data:
            <extra>
            pass
        return [<score> for x in data]
    """,
]
SALIENCY = """
    def saliency(model, x):
        x = x.clone().requires_grad_()
        model(x).sum().backward(retain_graph=True)
        return x.grad
"""
SHOW = "print([float(s) for s in evaluate(model, data)])"
TRAIN = "for x in data:\n    model(x).float().square().mean().backward(retain_graph=True)"
HAZARDS = [
    "print(evaluate(model, data))",
    f"{SHOW}\nevaluate(model, data, opt)",
    f"{SHOW}\nsum(evaluate(model, data)).backward()",
    f"with torch.autocast('cpu'):\n    {SHOW}\n    model(torch.ones(4)).float().sum().backward()",
    f"seen = []\nmodel.register_forward_hook(lambda m, i, o: seen.append(o))\n{SHOW}\n"
    "seen[0].sum().backward()",
    f"model.register_forward_pre_hook(lambda m, i: next(m.parameters()).sum().backward())\n{SHOW}",
    "def batches():\n    for x in data:\n        model(x).sum().backward(retain_graph=True)\n"
    "        yield x\n"
    "print([float(s) for s in evaluate(model, batches())])",
    "lazy = (x for x in data if model(x).sum().backward(retain_graph=True) is None)\n"
    "print([float(s) for s in evaluate(model, lazy)])",
    f"import elsewhere\n{SHOW}\nmodel = elsewhere.Force()\n{SHOW}",
]


def generate(dice):
    library = [
        fill(NETWORKS, network=NETWORK, forward=dice.mostly(FORWARDS, *NEEDY_FORWARDS)),
        fill(SALIENCY),
        fill(
            dice.choice(SHAPES),
            extra=dice.mostly([""], *EXTRAS),
            score=dice.mostly(SCORES, "model(x).sum()"),
        ),
    ]
    script = dice.mostly([SHOW, f"{SHOW}\n{TRAIN}", f"{TRAIN}\n{SHOW}"], *HAZARDS)
    network = dice.choice([NETWORK, "Net()", "build('net')"])
    return package(dice, "\n".join(library), script, network)
