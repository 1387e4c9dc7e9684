"""The parts of PyTorch that mytorch does not have yet. Delete a name here when you build it."""

NAMES = {
    "mytorch": """
        ao compile compiler distributed distributions export fft func fx hub jit library linalg
        masked multiprocessing nested onnx ops profiler quantization signal sparse special vmap
        cdist cholesky det inverse istft logdet matrix_exp pca_lowrank pinverse qr slogdet stft
        svd svd_lowrank from_dlpack sparse_coo_tensor sparse_csr_tensor
        block_diag cross hann_window histc kron logcumsumexp mode poisson quantile renorm sinc
        select_scatter slice_scatter tril_indices triu_indices unravel_index
        set_default_tensor_type set_flush_denormal OutOfMemoryError scalar_tensor types
    """,
    "mytorch.nn": """
        GRU GRUCell LSTM LSTMCell RNN RNNBase RNNCell RNNCellBase
        Transformer TransformerDecoder TransformerDecoderLayer TransformerEncoder
        TransformerEncoderLayer attention DataParallel SyncBatchNorm parallel
        AdaptiveLogSoftmaxWithLoss CTCLoss ChannelShuffle EmbeddingBag
        MultiLabelMarginLoss MultiMarginLoss RReLU TripletMarginWithDistanceLoss
        UpsamplingBilinear2d
    """,
    "mytorch.nn.functional": """
        affine_grid channel_shuffle ctc_loss embedding_bag
        grid_sample multi_margin_loss multilabel_margin_loss pdist rrelu
        triplet_margin_with_distance_loss upsample
    """,
    "mytorch.func": "functionalize linearize rearrange replace_all_batch_norm_modules_ vmap",
    "mytorch.autograd": "profiler set_multithreading_enabled",
    "mytorch.cuda": """
        CUDAGraph Event OutOfMemoryError Stream current_device current_stream device
        get_device_capability get_device_name get_device_properties get_rng_state graph
        max_memory_allocated memory_allocated memory_reserved nvtx set_device
        set_rng_state stream synchronize
    """,
}


class NotYetError(AttributeError, NotImplementedError):
    """An AttributeError too, so that `hasattr` and `getattr` with a default see an absence."""


def message(feature: str) -> str:
    return f"mytorch does not have {feature} yet. docs/compatibility.md lists what it has."


def attribute_error(module: str, name: str) -> AttributeError:
    """What a module's `__getattr__` raises for a name that it lacks."""
    if name in NAMES[module].split():
        # With a name but no object, Python does not suggest a similar spelling.
        return NotYetError(message(f"{module}.{name}".removeprefix("mytorch.")), name=name)
    return AttributeError(f"module '{module}' has no attribute '{name}'")
