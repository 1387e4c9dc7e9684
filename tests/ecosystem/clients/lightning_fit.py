"""Lightning: fit with validation, a scheduler, clipping and a metric; then load the checkpoint."""

import json
import os
import tempfile

os.environ["HF_HUB_OFFLINE"] = "1"

import lightning as L
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split
from torchmetrics.classification import MulticlassAccuracy


class Classifier(L.LightningModule):
    def __init__(self, width):
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Sequential(
            nn.Linear(6, width), nn.Tanh(), nn.Dropout(0.1), nn.Linear(width, 3)
        )
        self.accuracy = MulticlassAccuracy(3)
        self.losses = []

    def forward(self, x):
        return self.net(x)

    def training_step(self, batch, index):
        loss = nn.functional.cross_entropy(self(batch[0]), batch[1])
        self.losses.append(loss.item())
        return loss

    def validation_step(self, batch, index):
        logits = self(batch[0])
        self.accuracy(logits, batch[1])
        self.log_dict(
            {
                "val_loss": nn.functional.cross_entropy(logits, batch[1]),
                "val_accuracy": self.accuracy,
            }
        )

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), lr=0.03)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, gamma=0.5)]


L.seed_everything(7)
x = torch.randn(80, 6)
train, val = random_split(TensorDataset(x, x[:, :3].argmax(1)), [64, 16])
model = Classifier(width=16)

with tempfile.TemporaryDirectory() as folder:
    trainer = L.Trainer(
        max_epochs=3,
        accelerator="cpu",
        devices=1,
        gradient_clip_val=0.5,
        logger=False,
        enable_progress_bar=False,
        default_root_dir=folder,
    )
    trainer.fit(
        model, DataLoader(train, batch_size=16, shuffle=True), DataLoader(val, batch_size=8)
    )
    restored = Classifier.load_from_checkpoint(trainer.checkpoint_callback.best_model_path).eval()

print(
    json.dumps(
        {
            "losses": model.losses,
            "metrics": {name: value.item() for name, value in trainer.callback_metrics.items()},
            "steps": trainer.global_step,
            "final_lr": trainer.optimizers[0].param_groups[0]["lr"],
            "restored_logits": restored(x[:2]).flatten().tolist(),
        }
    )
)
