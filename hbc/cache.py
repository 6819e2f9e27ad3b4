"""Generated modules on disk, named by a hash of their content, so that an entry can be missing but never stale."""

import hashlib
import importlib.util
import pickletools
import sys
import threading
from pathlib import Path
from types import ModuleType

from hbc.files import cache_folder, write_atomically

_importing = threading.RLock()


def import_generated(text: str) -> ModuleType:
    """Imports Python text from a real file, which Numba needs in order to cache its native code."""
    data = text.encode()
    name = f"hbc_{hashlib.sha256(data).hexdigest()[:32]}"
    with _importing:
        if name not in sys.modules:
            path = cache_folder(name) / f"{name}.py"
            if not path.is_file() or path.read_bytes() != data:
                write_atomically(path, data)
            _drop_truncated(path.parent / "__pycache__")
            spec = importlib.util.spec_from_file_location(name, path)
            assert spec is not None
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            try:
                exec(compile(text, path, "exec"), vars(module))
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _drop_truncated(folder: Path) -> None:
    """Numba raises on a cache file that is cut short; without the file, it compiles again."""
    for path in folder.glob("*.nb[ic]"):
        try:
            with path.open("rb") as file:
                for _ in range(2 if path.suffix == ".nbi" else 1):
                    for _operation in pickletools.genops(file):
                        pass
        except (ValueError, FileNotFoundError):
            path.unlink(missing_ok=True)
