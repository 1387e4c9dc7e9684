"""What operators.py times: expressions over INPUTS, the library's names, and F (nn.functional).

A line of a table is expressions separated by `;`, or `names: expressions` with `@` for each name.
"""

from collections.abc import Iterator
from typing import NamedTuple

INPUTS = {
    **dict.fromkeys(["x", "y", "z"], "randn(500, 512)"),
    **dict.fromkeys(["p", "q"], "rand(500, 512) * 0.98 + 0.01"),
    **dict.fromkeys(["i", "j"], "randint(1, 500, (500, 512))"),
    **dict.fromkeys(["v", "w"], "randn(256000)"),
    **dict.fromkeys(["c", "d"], "randn(500, 512, dtype=complex64)"),
    **dict.fromkeys(["odd", "odd2"], "randn(37, 67, 101)"),
    **dict.fromkeys(["row", "row2"], "rand(512) + 0.5"),
    "turned": "randn(512, 500).T", "tbc": "randn(500, 16, 32)", "k1t": "randn(3, 32, 32)",
    "above1": "p * 9 + 1", "wide": "p * 20", "degree": "(i % 10).float()", "signs": "y.sign()",
    "mask": "y > 0", "mask2": "z > 0", "column": "randn(500, 1)", "narrow3": "randn(85000, 3)",
    "scratch": "randn(500, 512)", "rows": "randperm(500)", "ordered": "row.sort()[0]",
    "flat": "randint(256000, (256000,))", "small": "i % 8", "few": "small[:64]",
    "pairs": "randn(500, 256, 2)", "lengths": "full((50,), 10)", "tags": "i[:16, :50] - 1",
    "line": "randn(16, 32, 500)", "image": "randn(8, 32, 32, 32)", "channel": "rand(32) + 0.5",
    "last": "image.contiguous(memory_format=channels_last)", "planes": "randn(256, 32, 6, 6)",
    "volume": "randn(2, 32, 16, 16, 16)", "grid": "rand(8, 32, 32, 2) * 2 - 1",
    "grid3": "rand(2, 16, 16, 16, 3) * 2 - 1", "theta": "randn(128, 2, 3)",
    "k1": "randn(32, 32, 3)", "k2": "randn(32, 32, 3, 3)", "k3": "randn(32, 32, 3, 3, 3)",
    "state": "randn(16, 32)", "gates": "randn(128, 32) / 8",
    "tiny": "randn(5000, 3, 3)", "batch": "randn(64, 64, 64)", "patches": "randn(8, 36, 900)",
    "m": "randn(128, 128)", "n": "randn(128, 128)", "spd": "m @ m.T / 128 + eye(128)",
    "lower": "linalg.cholesky(spd)", "pivots": "arange(1, 129, dtype=int32)", "tau": "rand(128)",
}  # fmt: skip

# These also run backward, and in float64 and bfloat16.
COMMON_FLOATING = """
exp tanh sigmoid sin cos erf reciprocal: @(x)
log log1p sqrt rsqrt: @(p)
gelu silu leaky_relu elu softplus hardtanh hardswish mish glu normalize: F.@(x)
F.gelu(x, approximate='tanh'); x / p; x / 3; x ** 3; p ** 1.7; pow(p, y); lerp(x, y, 0.3)
mean var std softmax log_softmax logsumexp: @(x, 0); @(x, 1)
mean(x); std(x); norm(x); linalg.vector_norm(x, dim=1); mean(image, (2, 3)); softmax(odd, 2)
F.mse_loss(x, y); F.l1_loss(x, y); F.smooth_l1_loss(x, y); F.cross_entropy(x, rows)
F.binary_cross_entropy(p, q); F.binary_cross_entropy_with_logits(x, q); F.dropout(x, 0.1)
F.layer_norm(x, (512,), row, row2); F.rms_norm(x, (512,), row); F.group_norm(image, 8, channel)
image last planes: F.batch_norm(@, None, None, channel, channel, True)
image last: F.max_pool2d(@, 2); F.max_pool2d(@, 3, 2, 1); F.avg_pool2d(@, 2)
image last: F.adaptive_avg_pool2d(@, 1); F.interpolate(@, scale_factor=2)
F.interpolate(image, scale_factor=2, mode='bilinear'); F.embedding(rows, x)
"""

# These run in int64 as well.
COMMON = """
add mul maximum: @(x, y)
x - row; x * column; x + turned; x[:, ::2] * y[:, 1::2]; odd + odd2; narrow3 * v[:3]
x * 2; x ** 2; neg(x); abs(x); relu(x); clamp(x, -1, 1); where(mask, x, y); masked_fill(x, mask, 0)
sum amax max cumsum: @(x, 0); @(x, 1)
sum(x); max(x); sum(odd, 1); sum(narrow3, 0); sum(narrow3, 1); sum(image, (0, 2, 3))
cat stack: @([x, y]); @([x, y], 1)
stack([x, y], 2); cat([narrow3, narrow3], 1); clone(x); x.T.contiguous(); x.repeat(2, 2)
image.permute(0, 2, 3, 1).contiguous(); flip(x, [0]); flip(x, [1]); roll(x, 3, 1); tril(x)
x[rows]; x[:, rows]; x[mask]; v[flat]; x[i, j]; index_select(x, 0, rows); index_select(x, 1, rows)
gather(x, 0, i); gather(x, 1, i); scatter(x, 1, i, y); scatter_add(x, 0, i, y)
scatter_add(x, 1, i, y); index_add(x, 0, rows, y); index_put(x, (rows,), y); F.pad(x, (1, 2, 3, 4))
topk(x, 5); topk(x, 5, 0); topk(x, 100); topk(v, 50); sort(x)
"""

# These run in every dtype, but have no gradient.
COMMON_CONSTANT = """
eq(x, y); x > 0; argmax(x); argmax(x, 0); argmax(x, 1); x.to(float16); x.int(); zeros_like(x)
scratch.copy_(x); scratch.fill_(1); scratch.mul_(1); nonzero(x); x // p; x % p
"""

OTHERS = """
angle asinh atan ceil cosh deg2rad erfc exp2 expm1 floor frac frexp i0 isfinite isinf isnan: @(x)
isneginf isposinf isreal logical_not nan_to_num rad2deg round sgn sign signbit sinc sinh: @(x)
tan trunc square positive: @(x)
acos asin atanh erfinv log10 log2 logit: @(p)
acosh digamma lgamma: @(above1)
polygamma(1, above1); polygamma(3, above1); mvlgamma(above1, 2); round(x, decimals=2); 2 ** x
sub rsub div atan2 complex copysign fmax fmin heaviside hypot logaddexp logaddexp2 minimum: @(x, y)
clamp_max clamp_min ge gt le lt ne isclose nextafter logical_and logical_or logical_xor: @(x, y)
fmod remainder floor_divide xlogy float_power polar igamma igammac: @(wide, above1)
addcmul addcdiv lerp clamp: @(x, y, p)
gcd lcm bitwise_and bitwise_or bitwise_xor fmod: @(i, j)
bitwise_left_shift(i, small); bitwise_right_shift(i, small); bitwise_not(i); ldexp(x, small)
mask & mask2; ~mask; x * mask; i / j; i // 7; i % 7; x + i; allclose(x, x); equal(x, x)
airy_ai bessel_j0 bessel_j1 bessel_y0 bessel_y1 i0e i1 i1e modified_bessel_i0: special.@(wide)
modified_bessel_i1 modified_bessel_k0 modified_bessel_k1 spherical_bessel_j0: special.@(wide)
scaled_modified_bessel_k0 scaled_modified_bessel_k1: special.@(wide)
special.entr(p); special.ndtri(p); special.erfcx(x); special.ndtr(x); special.log_ndtr(x)
special.xlog1py(x, p); special.zeta(above1[:50], wide[:50])
t u v w: special.chebyshev_polynomial_@(p, degree)
t u v w: special.shifted_chebyshev_polynomial_@(p, degree)
hermite_polynomial_h hermite_polynomial_he laguerre_polynomial_l: special.@(p, degree)
special.legendre_polynomial_p(p, degree)
abs angle exp log sqrt sin tanh sgn reciprocal conj_physical sum mean: @(c)
c + d; c * d; c / d; c * x; c ** 2; resolve_conj(conj(c)); resolve_neg(imag(conj(c)))
celu hardshrink hardsigmoid logsigmoid relu6 selu softshrink softsign tanhshrink: F.@(x)
F.threshold(x, 0.1, 2); F.prelu(image, channel); F.rrelu(x, training=True); F.softmin(x, 1)
bfloat16 half double long short char byte bool cfloat cdouble chalf: x.@()
i.float(); mask.float(); x.type_as(i)
min amin argmin prod nansum nanmean count_nonzero var_mean std_mean median nanmedian: @(x); @(x, 1)
min prod median mode cumprod cummax cummin logcumsumexp argsort: @(p, 0)
mode cumprod cummax cummin logcumsumexp argsort: @(p, 1)
all any sum: @(mask); @(mask, 0); @(mask, 1)
aminmax msort trace diff gradient trapezoid cumulative_trapezoid histc histogram cov corrcoef: @(x)
norm(x, 1); norm(x, 3); norm(x, inf); dist(x, y); frobenius_norm(x, (0, 1)); norm_except_dim(x)
renorm(x, 2, 0, 1); hash_tensor(i); cumsum(v, 0); sort(v); sort(x, 0); sort(flat); kthvalue(x, 9)
quantile(x, 0.3, 1); nanquantile(x, 0.3, 1); histogramdd(narrow3, [8, 8, 8]); bincount(flat)
unique(i); unique(v); unique(i, return_inverse=True); unique_consecutive(small); isin(i, rows)
searchsorted(ordered, p); bucketize(p, ordered); segment_reduce(x, 'sum', lengths=lengths)
nonzero(mask); argwhere(mask); nonzero_static(mask, size=1000); masked_select(x, mask)
masked_scatter(x, mask, y); take(x, flat); take_along_dim(x, i, 1); put(x, flat, v)
index_copy(x, 0, rows, y); index_fill(x, 0, rows, 1); index_reduce(x, 0, rows, y, 'amax')
scatter_reduce(x, 0, i, y, 'amax'); scatter(x, 1, i, 1); index_put(v, (flat,), w, True)
index_add(v, 0, flat, w); index_put(x, (mask,), v[0]); unravel_index(flat, (500, 512))
F.one_hot(rows, 512); repeat_interleave(x, 2, 0); repeat_interleave(x, 2, 1)
repeat_interleave(small.view(-1)); tile(x, (2, 1)); combinations(row); cartesian_prod(row, row)
hstack vstack dstack column_stack: @([x, y])
fliplr flipud rot90 triu diag: @(x)
diag_embed diagflat vander linalg.vander: @(row)
block_diag(x, m); diagonal_scatter(x, v[:500]); select_scatter(x, row, 0, 1); slice_scatter(x, y)
as_strided_scatter(x, row, (512,), (2,)); constant_pad_nd(x, (1, 1)); fill(x, 1); zero_(scratch)
'reflect' 'replicate' 'circular': F.pad(image, (2, 2, 2, 2), @)
pixel_shuffle pixel_unshuffle channel_shuffle: @(image, 2)
alias_copy detach_copy diagonal_copy slice_copy squeeze_copy t_copy unbind_copy: @(x)
view_as_complex_copy(pairs); view_as_real_copy(c); view_copy(x, (-1,)); split_copy(x, 100)
unsqueeze_copy(x, 0); select_copy(x, 1, 3); transpose_copy(x, 0, 1); permute_copy(odd, (2, 0, 1))
narrow_copy(x, 1, 3, 400); unfold_copy(x, 1, 4, 4); expand_copy(row, (500, 512))
split_with_sizes_copy(x, (200, 300)); as_strided_copy(x, (500, 256), (512, 2)); x.sum_to_size(512)
adjoint atleast_1d atleast_2d atleast_3d detach diagonal flatten ravel squeeze t unbind: @(x)
H T mH mT cpu(): x.@
chunk split unsafe_chunk unsafe_split tensor_split hsplit vsplit dsplit unsqueeze: @(image, 2)
select swapaxes swapdims transpose movedim: @(x, 0, 1)
expand_as reshape_as view_as resize_as_: x.@(y)
expand reshape view resize_ broadcast_to new_empty new_ones new_zeros: x.@((500, 512))
split_with_sizes unsafe_split_with_sizes: @(x, (200, 300))
real(c); view_as_real(c); view_as_complex(pairs); narrow(x, 0, 1, 9); unflatten(x, 1, (2, -1))
as_strided(x, (9,), (2,)); x.unfold(1, 4, 4); broadcast_tensors(x, row); meshgrid(row, row)
linalg.diagonal(x); slice_inverse(x, y); scalar_tensor(1); x.new_empty_strided((9,), (1,))
empty ones zeros rand randn: @(500, 512)
empty_like ones_like rand_like randn_like bernoulli: @(p)
arange randperm hann_window hamming_window bartlett_window blackman_window kaiser_window: @(256000)
fft.fftfreq(256000); fft.rfftfreq(512000); range(0, 256000); eye(500); full((500, 512), 2.0)
linspace(0, 1, 256000); logspace(0, 1, 256000); full_like(x, 2); x.new_full((500, 512), 2)
tril_indices(500, 512); triu_indices(500, 512); empty_strided((9,), (1,))
empty_permuted((9,), (0,))
randint(100, (500, 512)); randint_like(i, 100); normal(x, p); multinomial(p, 1)
multinomial(p, 9, True)
bernoulli_ cauchy_ exponential_ log_normal_ normal_ random_ uniform_: scratch.@()
scratch.geometric_(0.3); poisson(wide); binomial(degree, p)
alpha_dropout feature_alpha_dropout feature_dropout native_dropout: @(image, 0.1, True)
fft ifft fft2 ifft2 fftn ifftn irfft irfft2 irfftn hfft hfft2 hfftn: fft.@(c)
rfft rfft2 rfftn ihfft ihfft2 ihfftn fftshift ifftshift: fft.@(x)
fft.fft(c.view(-1)); fft.irfft(c.view(-1), 256000); fft.rfft(v.view(16, -1))
fft.rfft(v); stft(v, 512, window=row, return_complex=True); istft(c[:257], 512, window=row)
mm matmul linalg.matmul inner: @(m, n)
addmm(m, m, n); bmm(batch, batch); baddbmm(batch, batch, batch); addbmm(batch[0], batch, batch)
mv(x, row); addmv(v[:500], x, row); dot(v, w); vdot(v, w); outer(row, row2); linalg.vecdot(x, y)
addr(x, v[:500], row); kron(m, n[:4, :4]); cross(narrow3, narrow3, 1)
linalg.cross(narrow3, narrow3)
F.linear(m, n, tau); F.bilinear(batch[0], batch[1], batch); linalg.multi_dot([m, n, m])
einsum('bij,bjk->bik', batch, batch); tensordot(m, n, 1); cdist(m, n); cdist(m, n, 1); pdist(m)
cholesky cholesky_ex cond det eig eigh eigvals eigvalsh inv inv_ex ldl_factor: linalg.@(spd)
ldl_factor_ex lu lu_factor lu_factor_ex matrix_exp matrix_rank norm matrix_norm: linalg.@(spd)
pinv qr slogdet svd svdvals: linalg.@(spd)
cholesky cholesky_inverse det geqrf inverse logdet matrix_exp nuclear_norm pinverse qr: @(spd)
slogdet svd svd_lowrank pca_lowrank: @(spd)
lstsq solve solve_ex tensorsolve: linalg.@(spd, tau)
linalg.tensorinv(spd, 1); linalg.matrix_power(spd, 5); matrix_power(spd, 5); spd.lu()
linalg.solve_triangular(lower, m, upper=False); triangular_solve(m, spd); cholesky_solve(m, lower)
linalg.lu_solve(spd, pivots, m); lu_solve(m, spd, pivots); linalg.ldl_solve(spd, pivots, m)
lu_unpack(spd, pivots); linalg.householder_product(lower, tau); orgqr(lower, tau)
ormqr(lower, tau, m); det(tiny); inverse(tiny); linalg.solve(tiny, tiny); linalg.qr(tiny)
linalg.lstsq(x[:, :100], column); linalg.qr(x)
conv1d conv_transpose1d: @(line, k1)
conv2d conv_transpose2d: @(image, k2)
conv3d conv_transpose3d: @(volume[:1, :, :8], k3)
convolution(image, k2, None, [2], [1], [1], False, [0], 1); conv_tbc(tbc, k1t, channel)
max_pool avg_pool adaptive_max_pool adaptive_avg_pool: F.@1d(line, 3); F.@2d(image, 3)
max_pool avg_pool adaptive_max_pool adaptive_avg_pool: F.@3d(volume, 3)
max_pool1d_with_indices(line, 2); F.unfold(image, 3); F.fold(patches, 32, 3)
F.interpolate(image, 48, mode='bicubic'); F.interpolate(image, 20, mode='bilinear', antialias=True)
F.grid_sample(image, grid); grid_sampler(image, grid, 0, 0, True)
grid_sampler_2d(image, grid, 1, 1, True)
grid_sampler_3d(volume, grid3, 0, 0, True); F.affine_grid(theta, (128, 1, 32, 32))
affine_grid_generator(theta, (128, 1, 32, 32), True); F.instance_norm(image)
F.local_response_norm(image, 5); native_layer_norm(x, (512,), row, row2, 1e-5)
native_batch_norm(image, channel, channel, channel, channel, False, 0.1, 1e-5)
native_group_norm(image, channel, channel, 8, 32, 1024, 8, 1e-5)
F.scaled_dot_product_attention(image, image, image); F.embedding_bag(few.view(-1, 64), m)
embedding_renorm_(scratch, rows, 1, 2); F.nll_loss(x, rows); F.multi_margin_loss(x, rows)
cosine_similarity pairwise_distance huber_loss kl_div poisson_nll_loss: F.@(x, p)
hinge_embedding_loss soft_margin_loss multilabel_soft_margin_loss: F.@(x, signs)
F.gaussian_nll_loss(x, y, p); F.margin_ranking_loss(x, y, signs); F.triplet_margin_loss(x, y, z)
F.cosine_embedding_loss(x, y, signs[:, 0]); F.multilabel_margin_loss(x[:16, :50], tags % 50 - 1)
rnn_relu rnn_tanh: @(tbc[:50], state[None], [gates[:32]] * 2, False, 1, 0, False, False, False)
gru(tbc[:50], state[None], [gates[:96], gates[:96]], False, 1, 0, False, False, False)
lstm(tbc[:50], [state[None]] * 2, [gates, gates], False, 1, 0, False, False, False)
rnn_relu_cell rnn_tanh_cell: @(state, state, gates[:32], gates[:32])
gru_cell(state, state, gates[:96], gates[:96]); lstm_cell(state, [state, state], gates, gates)
F.ctc_loss(line.permute(2, 0, 1), tags % 31 + 1, [500] * 16, [50] * 16)
"""


class Case(NamedTuple):
    code: str
    dtype: str = "float32"
    backward: bool = False

    def __str__(self) -> str:
        return f"{self.code} [{'backward' if self.backward else self.dtype}]"


def expressions(table: str) -> Iterator[str]:
    for line in table.strip().splitlines():
        names, _, codes = line.partition(": ") if "@" in line else ("", "", line)
        for name in names.split(" "):
            yield from codes.replace("@", name).split("; ")


def all_cases() -> list[Case]:
    differentiable, integral = COMMON_FLOATING + COMMON.lstrip(), COMMON + COMMON_CONSTANT.lstrip()
    common = differentiable + COMMON_CONSTANT.lstrip()
    return [
        *(Case(code) for code in expressions(common + OTHERS.lstrip())),
        *(Case(code, backward=True) for code in expressions(differentiable)),
        *(Case(code, dtype) for dtype in ("float64", "bfloat16") for code in expressions(common)),
        *(Case(code, "int64") for code in expressions(integral)),
    ]
