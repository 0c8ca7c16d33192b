import matplotlib.pyplot as plt
import numpy as np
import torch

import house


def train(net: torch.nn.GRUCell, data):
    total = 0
    for x in data:
        loss = net(x).sum()
        if not torch.isfinite(loss):
            continue
        house.step(loss)
        total += loss


def evaluate(net, data):
    net.eval()
    for x in data:
        print(net(x).sum().item())


def offload(net: torch.nn.GRUCell, x):
    out = net(x).detach()
    out.cpu()
    torch.cuda.empty_cache()


def draw(paths):
    heads = []
    for path in paths:
        heads.append(np.load(path)[:4])
        plt.figure()
        plt.savefig(path)
