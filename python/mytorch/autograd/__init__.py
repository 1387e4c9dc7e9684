"""Automatic differentiation."""

from mytorch._C._autograd import backward, grad

from .grad_mode import enable_grad, inference_mode, no_grad, set_grad_enabled
