"""Generative models: a VAE, a DCGAN, a Wasserstein critic with a gradient penalty."""


def vae(lib, precision):
    nn, F = lib.nn, lib.nn.functional
    encoder = nn.Sequential(nn.Linear(16, 8), nn.ELU(), nn.Linear(8, 6))
    decoder = nn.Sequential(nn.Linear(3, 8), nn.Softplus(), nn.Linear(8, 16), nn.Sigmoid())
    model, losses = nn.ModuleList([encoder, decoder]), []
    optimizer = lib.optim.Adam(model.parameters(), 1e-3, eps=1e-2)
    for images in lib.bernoulli(lib.rand(3, 5, 4, 4)):
        with precision():
            mean, log_variance = encoder(images.view(-1, 16)).chunk(2, dim=1)
            deviation = lib.exp(0.5 * log_variance)
            copies = decoder(mean + lib.randn_like(deviation) * deviation)
            loss = F.binary_cross_entropy(copies, images.view(-1, 16), reduction="sum")
            loss = loss - 0.5 * lib.sum(1 + log_variance - mean.pow(2) - log_variance.exp())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item() / len(images))
    return losses, model.state_dict()


def dcgan(lib, precision):
    nn = lib.nn

    def initialise(module):
        if "Conv" in type(module).__name__:
            module.weight.data.normal_(0.0, 0.2)
        elif "BatchNorm" in type(module).__name__:
            nn.init.normal_(module.weight.data, 1.0, 0.02)
            module.bias.data.fill_(0)

    artist = nn.Sequential(
        *(nn.ConvTranspose2d(5, 8, 4, 1, 0, bias=False), nn.BatchNorm2d(8), nn.ReLU(True)),
        *(nn.ConvTranspose2d(8, 1, 4, 2, 1, bias=False), nn.Tanh()),
    ).apply(initialise)
    judge = nn.Sequential(
        *(nn.Conv2d(1, 4, 4, 2, 1, bias=False), nn.LeakyReLU(0.2, inplace=True)),
        *(nn.utils.spectral_norm(nn.Conv2d(4, 1, 4)), nn.Sigmoid()),
    ).apply(initialise)
    optimizers = [lib.optim.Adam(m.parameters(), 2e-3, (0.5, 0.999), 1e-2) for m in (judge, artist)]
    criterion, label, losses = nn.BCELoss(), lib.full((4,), 1, dtype=lib.float), []

    def learn(images, truth):
        with precision():
            loss = criterion(judge(images).view(-1, 1).squeeze(1), label.fill_(truth))
        loss.backward()
        losses.append(loss.item())

    for _ in range(2):
        judge.zero_grad()
        learn(lib.rand(4, 1, 8, 8), 1)
        with precision():
            fake = artist(lib.randn(4, 5, 1, 1))
        learn(fake.detach(), 0)
        optimizers[0].step()
        artist.zero_grad()
        learn(fake, 1)
        optimizers[1].step()
    return losses, nn.ModuleList([artist, judge]).state_dict()


def gradient_penalty(lib, precision):
    nn, Variable = lib.nn, lib.autograd.Variable
    critic = nn.Sequential(
        *(nn.Conv2d(2, 4, 3, 2, 1), nn.InstanceNorm2d(4, affine=True), nn.LeakyReLU(0.2)),
        *(nn.Flatten(), nn.Linear(36, 8), nn.LayerNorm(8), nn.GELU(), nn.Linear(8, 1)),
    )
    optimizer, losses = lib.optim.SGD(critic.parameters(), 1e-3), []
    for real, fake in lib.randn(3, 2, 4, 2, 6, 6):
        share = lib.FloatTensor(4, 1, 1, 1).uniform_().expand_as(real)
        between = Variable(share * real + (1 - share) * fake, requires_grad=True)
        with precision():
            scores = critic(between)
            gap = critic(fake).mean() - lib.mean(critic(real))
        (slopes,) = lib.autograd.grad(
            scores, between, lib.ones(scores.size()), create_graph=True, only_inputs=True
        )
        loss = gap + 10 * ((slopes.view(4, -1).norm(2, dim=1) - 1) ** 2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        for parameter in critic.parameters():
            parameter.data.clamp_(-0.9, 0.9)
        losses.append(float(loss.data))
    return losses, critic.state_dict()
