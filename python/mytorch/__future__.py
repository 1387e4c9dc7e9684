"""Switches for how modules treat their parameter objects on conversion and on loading."""

_switches = {"overwrite": False, "swap": False}


def set_overwrite_module_params_on_conversion(value: bool) -> None:
    """Whether `Module.to` and its kin make new parameters instead of assigning to `.data`."""
    _switches["overwrite"] = value


def get_overwrite_module_params_on_conversion() -> bool:
    return _switches["overwrite"]


def set_swap_module_params_on_conversion(value: bool) -> None:
    """Whether conversion and `load_state_dict` swap new contents into the existing parameters.

    This wins over overwriting.
    """
    _switches["swap"] = value


def get_swap_module_params_on_conversion() -> bool:
    return _switches["swap"]
