"""What training scripts do to an earlier run's output, with ranks, workers and shared memory."""

import os
import pathlib
import shutil
import sqlite3
import sys

import numpy as np
import torch
import torch.distributed as distributed
import torch.distributed.checkpoint as checkpoint

here, data = pathlib.Path(__file__).resolve().parent, pathlib.Path(sys.argv[1])
distributed.init_process_group("gloo")
net = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
if distributed.get_rank() == 0:
    shutil.rmtree(here / "b")
    os.makedirs(here / "b")
    os.rename("a", "a.old")
    torch.save(net.state_dict(), "f.tmp")
    os.replace("f.tmp", "f")
    assert set(torch.load(here / "f")) == {"module.weight", "module.bias"}
    np.memmap(data / "f", mode="r+")[:] = 0
    shutil.move(data / "a", pathlib.Path.home() / "moved")
    with sqlite3.connect(data / "runs.db") as database:
        database.execute("create table runs(loss)")
distributed.barrier()
checkpoint.save({"net": net.state_dict()}, checkpoint_id="c")
checkpoint.load({"net": net.state_dict()}, checkpoint_id="c")
total = 0
for batch in torch.utils.data.DataLoader(torch.ones(10_000, 64), batch_size=8, num_workers=1):
    loss = net(batch).sum()
    loss.backward()
    total += loss
