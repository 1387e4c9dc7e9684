"""Small members of torchvision's and timm's families: outputs, gradients and extracted features."""

import copy
from functools import partial

import timm
import torch
from digest import report
from torchvision import models
from torchvision.models import detection
from torchvision.models.convnext import CNBlockConfig
from torchvision.models.feature_extraction import create_feature_extractor, get_graph_node_names

FAMILIES = {
    "resnet": lambda: models.ResNet(models.resnet.BasicBlock, [1, 1, 1, 1], num_classes=5),
    "mobilenet_v3": lambda: models.mobilenet_v3_small(num_classes=5, width_mult=0.5),
    "shufflenet": lambda: models.shufflenet_v2_x0_5(num_classes=5),
    "densenet": lambda: models.DenseNet(8, (2, 2), 16, num_classes=5),
    "convnext": lambda: models.ConvNeXt([CNBlockConfig(8, 16, 1), CNBlockConfig(16, None, 2)], 0.2),
    "vit": lambda: models.VisionTransformer(64, 16, 2, 2, 16, 32, representation_size=8),
    "swin": lambda: models.SwinTransformer([4, 4], 8, [2, 2], [2, 2], [4, 4]),
    "timm vit": partial(timm.create_model, "test_vit", img_size=64),
    "timm convnext": partial(timm.create_model, "test_convnext", drop_path_rate=0.1),
    "timm efficientnet": partial(timm.create_model, "test_efficientnet"),
    "timm byobnet": partial(timm.create_model, "test_byobnet"),
    "timm nfnet": partial(timm.create_model, "test_nfnet"),
    "timm mixer": partial(timm.models.MlpMixer, img_size=64, num_blocks=2, embed_dim=16),
    "timm eva": partial(
        timm.models.Eva, img_size=64, embed_dim=32, depth=2, num_heads=2, use_rot_pos_emb=True
    ),
    "timm swin": partial(
        timm.models.SwinTransformer, 64, embed_dim=8, depths=(2, 2), num_heads=(2, 2), window_size=4
    ),
}


def trained_and_traced(make):
    model, images = make(), torch.randn(4, 3, 64, 64)
    for parameter in model.parameters():
        if not parameter.any():  # a head of zeros would hide everything before it
            torch.nn.init.normal_(parameter, std=0.02)
    logits = model(images)
    torch.nn.functional.cross_entropy(logits, torch.arange(4)).backward()
    gradient = torch.stack([p.grad.norm() for p in model.parameters() if p.grad is not None])
    if type(model).__module__.startswith("timm"):
        names = timm.models.get_graph_node_names(model)[1]
        extractor = timm.models.create_feature_extractor(model, [names[-9], names[-1]])
    else:
        names = get_graph_node_names(model, suppress_diff_warning=True)[1]
        wanted = [names[-9], names[-1]]
        extractor = create_feature_extractor(model, wanted, suppress_diff_warning=True)
    return logits, gradient, names, copy.deepcopy(extractor).eval()(images)


def backbone():
    layers = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 8, 8), torch.nn.ReLU())
    layers.out_channels = 8
    return layers


def detected(family, **options):
    anchors = detection.rpn.AnchorGenerator(((16, 32),), ((0.5, 1.0),))
    options = {key: anchors if value is ... else value for key, value in options.items()}
    model = family(backbone(), num_classes=3, min_size=64, max_size=80, **options)
    images = [torch.rand(3, 60, 70)]
    target = {
        "boxes": torch.tensor([[5.0, 5, 30, 40], [20, 30, 60, 55]]),
        "labels": torch.tensor([1, 2]),
        "masks": (torch.rand(2, 60, 70) > 0.5).byte(),
    }
    losses = model(images, [target])
    sum(losses.values()).backward()
    with torch.no_grad():
        return losses, model.backbone[0].weight.grad, model.eval()(images)


def in_float64(case):
    torch.set_default_dtype(torch.float64)
    try:
        return case()
    finally:
        torch.set_default_dtype(torch.float32)


CASES = {
    **{name: partial(trained_and_traced, make) for name, make in FAMILIES.items()},
    "mask r-cnn": partial(
        detected,
        detection.MaskRCNN,
        rpn_anchor_generator=...,
        box_batch_size_per_image=16,
        box_detections_per_img=3,
    ),
    "retinanet": partial(
        detected, detection.RetinaNet, anchor_generator=..., score_thresh=0.0, detections_per_img=3
    ),
}
# In float32, rounding decides near ties among their scores and activations.
CASES |= {
    name: partial(in_float64, CASES[name]) for name in ("shufflenet", "mask r-cnn", "retinanet")
}

if __name__ == "__main__":
    report(CASES)
