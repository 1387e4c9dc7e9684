"""Image models: a ResNet, a U-Net, a vision transformer."""

import copy


def resnet(lib, precision):
    nn = lib.nn

    class Residual(nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = nn.Conv2d(8, 16, 3, stride=2, padding=1, groups=2, bias=False)
            self.bn, self.relu = nn.BatchNorm2d(16), nn.ReLU(inplace=True)
            self.shortcut = nn.Sequential(nn.AvgPool2d(2, ceil_mode=True), nn.Conv2d(8, 16, 1))

        def forward(self, x):
            out = self.bn(self.conv(x))
            out += self.shortcut(x)
            return self.relu(out)

    model = nn.Sequential(
        *(nn.Conv2d(3, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8), nn.ReLU(True)),
        *(nn.MaxPool2d(3, 2, 1), Residual(), nn.AdaptiveAvgPool2d((1, 1))),
        *(nn.Flatten(), nn.Linear(16, 5)),
    )
    for module in model.modules():
        if isinstance(module, nn.Conv2d):
            nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
    model = model.to("cpu", memory_format=lib.channels_last)
    data = lib.utils.data.TensorDataset(lib.randn(12, 3, 10, 10), lib.randint(5, (12,)))
    optimizer = lib.optim.SGD(model.parameters(), 0.01, momentum=0.9, weight_decay=1e-4)
    criterion, losses = nn.CrossEntropyLoss().to("cpu"), []
    for images, labels in lib.utils.data.DataLoader(data, batch_size=4, shuffle=True):
        images = images.to("cpu", non_blocking=True).contiguous(memory_format=lib.channels_last)
        with precision():
            output = model(images)
            loss = criterion(output, labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    guesses = output.topk(5, 1, True, True)[1].t()
    hits = guesses.eq(labels.view(1, -1).expand_as(guesses)).reshape(-1).float().sum(0, True)
    return losses, {**model.state_dict(), "hits": hits.mul_(25.0)}


def unet(lib, precision):
    nn, F = lib.nn, lib.nn.functional

    def stage(inputs, outputs):
        conv = nn.Conv2d(inputs, outputs, 3, padding="same", padding_mode="reflect")
        return nn.Sequential(conv, nn.GroupNorm(2, outputs), nn.SiLU(), nn.Dropout2d(0.1))

    layers = [stage(1, 4), stage(4, 8), nn.ConvTranspose2d(8, 4, 2, 2), stage(16, 4)]
    model = nn.ModuleList([*layers, nn.Upsample(scale_factor=2), nn.Conv2d(4, 1, 1)])
    top, bottom, up, merge, enlarge, head = model
    optimizer, losses = lib.optim.Adam(model.parameters(), 1e-2, eps=1e-2), []
    for _ in range(3):
        images = lib.rand(2, 1, 7, 7)
        masks = F.interpolate((images > 0.5).float(), size=(14, 14))
        with precision():
            skip = top(images)
            deep = bottom(F.max_pool2d(skip, 2))
            parts = [skip, F.pad(up(deep), [0, 1, 0, 1]), F.interpolate(deep, skip.shape[2:])]
            logits = head(enlarge(merge(lib.cat(parts, dim=1))))
            overlap = (logits.sigmoid() * masks).sum(dim=(-1, -2))
            dice = 1 - (2 * overlap / (masks.sum(dim=(-1, -2)) + 98)).mean()
            loss = F.binary_cross_entropy_with_logits(logits, masks) + dice
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses, model.state_dict()


def vision_transformer(lib, precision):
    nn, F = lib.nn, lib.nn.functional

    class ViT(nn.Module):
        def __init__(self):
            super().__init__()
            self.patches = nn.Conv2d(3, 12, kernel_size=4, stride=4)
            self.token = nn.Parameter(lib.zeros(1, 1, 12))
            self.position = nn.Parameter(nn.init.trunc_normal_(lib.empty(1, 5, 12), std=0.5))
            self.norm, self.head = nn.LayerNorm(12, eps=1e-6), nn.Linear(12, 4)
            self.attention = nn.MultiheadAttention(12, 3, dropout=0.1, batch_first=True)
            self.depth_rate = lib.linspace(0, 0.4, 3)[1].item()

        def forward(self, images):
            x = self.patches(images).flatten(2).transpose(1, 2)
            x = lib.cat((self.token.expand(x.shape[0], -1, -1), x), dim=1) + self.position
            h = self.norm(x)
            h, _ = self.attention(h, h, h, need_weights=False)
            kept = h.new_empty((len(h),) + (1,) * (h.ndim - 1)).bernoulli_(1 - self.depth_rate)
            return self.head((x + h * kept.div_(1 - self.depth_rate))[:, 0])

    model, losses = ViT(), []
    average = copy.deepcopy(model).eval().requires_grad_(False)
    optimizer = lib.optim.AdamW(model.parameters(), 1e-2, eps=1e-2)
    for _ in range(3):
        images, labels = lib.randn(4, 3, 8, 8), lib.randint(4, (4, 1))
        targets = lib.full((4, 4), 0.025).scatter_(1, labels, 0.925)
        share, partner = float(lib.rand(())), lib.randperm(4)
        images.mul_(share).add_(images[partner], alpha=1 - share)
        targets = targets * share + targets[partner] * (1.0 - share)
        with precision():
            loss = lib.sum(-targets * F.log_softmax(model(images), dim=-1), dim=-1).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        with lib.no_grad():
            for slow, fast in zip(average.parameters(), model.parameters(), strict=True):
                slow.lerp_(fast, 0.5)
        losses.append(loss.item())
    return losses, average.state_dict()
