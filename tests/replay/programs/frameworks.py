"""Run N of a series: it resumes from what run N - 1 left in out/, and replaces that."""

import os
import sys

import lightning
import safetensors.torch
import torch
import transformers

run = int(sys.argv[1])
steps = 4 * run
torch.set_num_threads(1)


class Network(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)
        self.passes = 0

    def forward(self, values):
        self.passes += 1
        return {"loss": self.layer(values).abs().mean()}

    def training_step(self, batch):
        self.log("passes", float(self.passes))
        return self(**batch)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


rows = [{"values": torch.ones(4)}] * 999

network = Network()
arguments = transformers.TrainingArguments(
    "out/trainer", max_steps=steps, save_steps=2, save_total_limit=1, report_to=[], use_cpu=True
)
transformers.Trainer(network, arguments, train_dataset=rows).train(resume_from_checkpoint=run > 1)
assert (network.passes, os.listdir("out/trainer")) == (4, [f"checkpoint-{steps}"])

network = Network()
saver = lightning.pytorch.callbacks.ModelCheckpoint("out/saved", "{step}", every_n_train_steps=2)
logger = lightning.pytorch.loggers.CSVLogger("out", version=0)
lightning.Trainer(
    accelerator="cpu", max_steps=steps, callbacks=[saver], logger=logger, log_every_n_steps=1
).fit(
    network,
    torch.utils.data.DataLoader(rows),
    ckpt_path=f"out/saved/step={steps - 4}.ckpt" if run > 1 else None,
)
assert network.passes == 4 and f"step={steps}.ckpt" in os.listdir("out/saved")

# These write from native code.
torch.jit.trace(network.layer, torch.ones(4)).save("out/traced.pt")
safetensors.torch.save_file({"run": torch.tensor(run)}, "out/run.safetensors")
assert safetensors.torch.load_file("out/run.safetensors")["run"] == run
