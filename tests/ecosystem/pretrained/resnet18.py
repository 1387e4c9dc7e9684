"""timm's resnet18.a1_in1k: logits for drawn images, through the model's own preprocessing."""

import json

import timm
import torch
from PIL import Image

model = timm.create_model("hf-hub:timm/resnet18.a1_in1k", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
images = [
    Image.effect_mandelbrot((320, 256), (-2, -1.2, 1, 1.2), 60),
    Image.radial_gradient("L"),
]
with torch.inference_mode():
    logits = model(torch.stack([prepare(image.convert("RGB")) for image in images]))
print(json.dumps({"logits": logits.tolist(), "best": logits.topk(3).indices.tolist()}))
