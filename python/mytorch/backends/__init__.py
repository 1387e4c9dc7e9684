"""What each back end offers on this machine."""

from . import cpu, cuda, cudnn, mps
