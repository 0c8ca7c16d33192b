"""A small training job with one line that makes it run out of memory."""

import argparse

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--batch-size", type=int, default=4)
args = parser.parse_args()

layer = nn.TransformerEncoderLayer(d_model=256, nhead=4, batch_first=True)
model = nn.TransformerEncoder(layer, num_layers=2).cuda()
optimizer = torch.optim.AdamW(model.parameters())

drift = 0.0
for _ in range(10_000):
    batch = torch.randn(args.batch_size, 128, 256, device="cuda")
    loss = (model(batch) - batch).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    drift += model(batch).abs().mean()
print(f"drift {drift:.3f}")
