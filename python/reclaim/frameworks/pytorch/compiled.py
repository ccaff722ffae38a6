"""torch.compile's caches. They hang on code objects, and outlive the models that they were for.

There they also count towards the limit of recompilations, past which a function runs uncompiled.
"""

from __future__ import annotations

import gc
import sys
from types import CodeType, FunctionType
from typing import Any

from reclaim import _core

_UNKNOWN = 0  # in a mark, for whatever may have been compiled


def _part(module: str, name: str) -> Any:
    return getattr(sys.modules.get(f"torch._dynamo.{module}"), name, None)


def _frames() -> Any:
    return getattr(getattr(sys.modules["torch"]._C, "_dynamo", None), "eval_frame", None)


def compiled_code() -> list[CodeType] | None:
    """All that has compilations. None if that can't be told."""
    if "torch._dynamo" not in sys.modules:
        return []
    links = getattr(_part("convert_frame", "input_codes"), "seen", None)
    entries = getattr(_frames(), "_debug_get_cache_entry_list", None)
    if links is None or not entries or not hasattr(_frames(), "reset_code"):
        return None
    return [code for link in links if (code := link()) and entries(code)]


def _is_in_use() -> bool:
    """Whether anything that torch.compile has returned may still live."""
    kind = _part("eval_frame", "OptimizeContext")
    return kind is None or bool(_core.instances(kind))


def _origin(code: CodeType) -> CodeType | None:
    """After a graph break, the rest of a function runs as code of its own."""
    if "torch_dynamo_resume_in" not in code.co_name:
        return code
    cache = _part("resume_execution", "ContinueExecutionCache")
    facts = getattr(cache, "generated_code_metadata", {}).get(code)
    return None if facts is None else _origin(facts.code)


def _orphans(codes: list[CodeType]) -> list[CodeType]:
    """Those that no function runs any more."""
    origins = [_origin(code) for code in codes]
    holders = gc.get_referrers(*(origin for origin in origins if origin))
    running = {id(each.__code__) for each in holders if type(each) is FunctionType}
    pairs = zip(codes, origins, strict=True)
    return [code for code, origin in pairs if origin and id(origin) not in running]


def _drop(code: CodeType, namespace: dict[str, Any]) -> None:
    """Each compilation has globals of its own, which PyTorch leaves behind after a graph break."""
    sources = _part("utils", "orig_code_map")
    made = (link() for link in getattr(_part("convert_frame", "output_codes"), "seen", ()))
    own = [each for each in made if each and sources is not None and sources.get(each) is code]
    names = [name for each in own for name in each.co_names]
    _frames().reset_code(code)
    for name in names:
        if name.startswith(("__compiled_fn_", "__resume_at_")):
            namespace.pop(name, None)


def mark() -> set[int]:
    codes = compiled_code()
    return {_UNKNOWN} if codes is None else set(map(id, codes))


def drop_since(older: set[int] | None, namespace: dict[str, Any]) -> None:
    """What was compiled before the mark stays, and so does what a living model may need."""
    codes = compiled_code()
    newer = [code for code in codes or () if id(code) not in (older or ())]
    if not newer and (codes is not None or older):
        return
    gc.collect()
    if codes is not None:
        for code in _orphans(newer) if _is_in_use() else newer:
            _drop(code, namespace)
    elif not _is_in_use():  # and the compiler was not even loaded at the mark
        sys.modules["torch"].compiler.reset()
