import torch
from torch import nn


def evaluate(model, batches):
    model.eval()
    correct = 0
    for inputs, labels in batches:
        correct += (model(inputs).argmax(1) == labels).sum().item()
    return correct


def train(model, optimizer, batches):
    total = 0.0
    for inputs, labels in batches:
        loss = nn.functional.cross_entropy(model(inputs), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total += loss
    return total


if __name__ == "__main__":
    net = nn.Sequential(nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 3))
    data = [(torch.randn(8, 20), torch.randint(3, (8,))) for _ in range(100)]
    total = train(net, torch.optim.SGD(net.parameters(), lr=0.1), data)
    print(f"loss {total:.3f}, {evaluate(net, data)} right")
