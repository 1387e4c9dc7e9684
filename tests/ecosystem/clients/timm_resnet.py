"""timm ResNet: timm's optimizer factory, label smoothing, weight averaging and feature maps."""

import json
import os

os.environ["HF_HUB_OFFLINE"] = "1"

import timm
import torch
from timm.loss import LabelSmoothingCrossEntropy
from timm.optim import create_optimizer_v2
from timm.utils import ModelEmaV3

torch.manual_seed(3)
small = {"pretrained": False, "channels": (8, 16, 24, 32)}
model = timm.create_model("resnet18", num_classes=5, drop_path_rate=0.1, **small)
images, labels = torch.randn(8, 3, 64, 64), torch.randint(0, 5, (8,))

optimizer = create_optimizer_v2(model, "sgd", lr=0.01, momentum=0.9, weight_decay=1e-4)
criterion = LabelSmoothingCrossEntropy(0.1)
average = ModelEmaV3(model, decay=0.5)
losses = []
for _ in range(4):
    loss = criterion(model(images), labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    average.update(model)
    losses.append(loss.item())

model.eval()
backbone = timm.create_model("resnet18", features_only=True, **small).eval()
skipped = backbone.load_state_dict(model.state_dict(), strict=False)
with torch.no_grad():
    features = backbone(images[:1])
    print(
        json.dumps(
            {
                "losses": losses,
                "logits": model(images)[0].tolist(),
                "averaged_logits": average.module(images)[0].tolist(),
                "running_var": model.bn1.running_var[:6].tolist(),
                "batches_tracked": model.bn1.num_batches_tracked.item(),
                "unexpected_keys": len(skipped.unexpected_keys),
                "feature_shapes": [list(f.shape) for f in features],
                "feature_means": [f.mean().item() for f in features],
            }
        )
    )
