"""Which names may key an observation.

Torch keeps a layer for each key of a Dict space, as an attribute of a ModuleDict. The rule needs no torch, so
that a bad name is refused when an environment is made, and not when its training starts.
"""

from collections.abc import Iterable

_ATTRIBUTES = """
    T_destination add_module apply bfloat16 buffers call_super_init children clear compile cpu cuda double
    dump_patches eval extra_repr float forward get_buffer get_extra_state get_parameter get_submodule half ipu
    items keys load_state_dict modules mtia named_buffers named_children named_modules named_parameters
    parameters pop register_backward_hook register_buffer register_forward_hook register_forward_pre_hook
    register_full_backward_hook register_full_backward_pre_hook register_load_state_dict_post_hook
    register_load_state_dict_pre_hook register_module register_parameter register_state_dict_post_hook
    register_state_dict_pre_hook requires_grad_ set_extra_state set_submodule share_memory state_dict to
    to_empty train training type update values xpu zero_grad
"""
_TAKEN = frozenset(_ATTRIBUTES.split())


def is_layer_name(name: str) -> bool:
    return bool(name) and "." not in name and not name.startswith("_") and name not in _TAKEN


def check_names(names: Iterable[str]) -> None:
    for name in names:
        if not is_layer_name(name):
            raise ValueError(
                f"a sensor or an observation key cannot be named {name!r}, as torch could not give that name "
                "to a layer. It must not be empty, hold a dot, start with an underscore, or be an attribute "
                "of torch.nn.ModuleDict."
            )
