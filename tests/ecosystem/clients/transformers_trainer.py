"""Trainer: shuffled training, evaluation, checkpoints, and resuming from a checkpoint."""

import json
import os
import tempfile

os.environ["HF_HUB_OFFLINE"] = "1"

import torch
from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments


class Sentences(torch.utils.data.Dataset):
    def __init__(self, count, seed):
        self.tokens = torch.randint(
            1, 40, (count, 10), generator=torch.Generator().manual_seed(seed)
        )

    def __len__(self):
        return len(self.tokens)

    def __getitem__(self, index):
        row = self.tokens[index]
        return {
            "input_ids": row,
            "attention_mask": torch.ones_like(row),
            "labels": int(row[0] >= 20),
        }


def make_trainer(folder):
    torch.manual_seed(2)
    model = BertForSequenceClassification(
        BertConfig(
            vocab_size=40,
            hidden_size=32,
            num_hidden_layers=1,
            num_attention_heads=2,
            intermediate_size=48,
            max_position_embeddings=16,
            initializer_range=0.1,
        )
    )
    args = TrainingArguments(
        output_dir=folder,
        max_steps=8,
        per_device_train_batch_size=8,
        learning_rate=3e-3,
        warmup_steps=2,
        weight_decay=0.01,
        logging_steps=1,
        save_steps=5,
        seed=2,
        use_cpu=True,
        report_to="none",
        disable_tqdm=True,
    )
    return Trainer(
        model=model, args=args, train_dataset=Sentences(32, 0), eval_dataset=Sentences(8, 1)
    )


def logged(trainer, key):
    return [float(entry[key]) for entry in trainer.state.log_history if key in entry]


with tempfile.TemporaryDirectory() as folder:
    trainer = make_trainer(folder)
    trainer.train()
    eval_loss = trainer.evaluate()["eval_loss"]
    predictions = trainer.predict(Sentences(4, 3)).predictions
    resumed = make_trainer(folder)
    resumed.train(resume_from_checkpoint=os.path.join(folder, "checkpoint-5"))

print(
    json.dumps(
        {
            "losses": logged(trainer, "loss"),
            "grad_norms": logged(trainer, "grad_norm"),
            "learning_rates": logged(trainer, "learning_rate"),
            "eval_loss": eval_loss,
            "predictions": predictions.ravel().tolist(),
            "resumed_losses": logged(resumed, "loss")[5:],
        }
    )
)
