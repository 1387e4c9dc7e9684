"""cuDNN's switches, which portable programs set. They concern only GPUs."""

enabled = True
benchmark = False
deterministic = False
allow_tf32 = True


def is_available() -> bool:
    return False


def version() -> int | None:
    return None
