"""Stands for an installed package, which oomlint cannot read."""

import matplotlib.pyplot as plt
import torch

kept = []


def keep(value):
    kept.append(value)


def differentiate(values):
    sum(value.sum() for value in values).backward(retain_graph=True)


def attack(network, x):
    x = x.clone().requires_grad_()
    return x.detach() + torch.autograd.grad(network(x).sum(), x)[0].sign()


def scramble(array):
    array[...] = 7


def annotate():
    plt.title("annotated")


class Force(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.energy = torch.nn.Linear(4, 4)

    def forward(self, x):
        x = x.clone().requires_grad_()
        return torch.autograd.grad(self.energy(x).square().sum(), x, create_graph=True)[0]
