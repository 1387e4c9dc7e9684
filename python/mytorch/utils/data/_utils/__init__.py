"""The parts of DataLoader. Those that need multiprocessing are imported when workers start."""

from . import collate, fetch, pin_memory, worker
