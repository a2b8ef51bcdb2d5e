"""torch's tensors and optimizers, and JAX's arrays."""

from __future__ import annotations

import sys
from typing import Any

from ...kinds import attributes_of, package_of, pickled_as
from .. import rebuild
from ..context import Call, Context, Reduction, Refused, StandIn, UnsafeInFork
from ..memory import bytes_at

HOOKS = ("_backward_hooks", "_post_accumulate_grad_hooks")


def tensor(value: Any, context: Context) -> Reduction | None:
    """torch's own pickle has no gradient or hook, and gives each tensor a copy of its storage."""
    torch, kind = sys.modules["torch"], type(value)
    if context.forked and value.device.type not in ("cpu", "meta"):
        raise UnsafeInFork
    is_wrapper = kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    if is_wrapper or pickled_as(kind) not in (torch.Tensor, torch.nn.Parameter):
        return None
    if not value.is_leaf:
        if value is context.value:
            raise Refused("it is part of an autograd graph, which cannot be saved")
        context.leave_out("autograd graph", "its tensors come back detached")
    with torch._C.DisableTorchFunctionSubclass():
        made = (_data_of(value, context), kind, value.is_leaf and value.requires_grad)
        # Their handles hold these very dicts.
        hooks = {name: getattr(value, name, None) for name in HOOKS if value.is_leaf}
        state = (value.grad if value.is_leaf else None, hooks, dict(attributes_of(value)))
    return rebuild.tensor, made, state, None, None, rebuild.fill_tensor


def _data_of(value: Any, context: Context) -> object:
    torch = sys.modules["torch"]
    is_dense = value.layout == torch.strided and not (value.is_quantized or value.is_nested)
    if value.device.type != "cpu" or not is_dense or value.untyped_storage().nbytes() == 0:
        function, arguments = value.detach()._reduce_ex_internal(5)
        return Call(function, *arguments)
    storage = value.untyped_storage()
    span = (storage.data_ptr(), storage.data_ptr() + storage.nbytes())
    key = -(span[0] << 128 | span[1] << 1)

    def reduce(context: Context) -> Reduction:
        if shared := context.share(span, storage):
            return rebuild.storage_on, (shared[1], span[0] - shared[0].low, span[1] - span[0])
        return rebuild.storage, (bytes_at(span, storage),)

    stand_in = context.stand_ins.setdefault(key, StandIn(key, reduce))
    layout = (value.dtype, value.storage_offset(), tuple(value.shape), value.stride())
    return Call(rebuild.tensor_on, stand_in, layout, value.is_conj(), value.is_neg())


def optimizer(value: Any, _: Context) -> Reduction | None:
    """torch's own pickle leaves out its hooks, and the attributes of a subclass."""
    if package_of(pickled_as(type(value)).__module__) != "torch":
        return None
    return rebuild.blank, (type(value),), dict(vars(value))


def jax_array(value: Any, _: Context) -> Reduction:
    """JAX would cut 64-bit values short if its flag for them were off when they are loaded."""
    return rebuild.jax_array, value.__reduce__()[:2]
