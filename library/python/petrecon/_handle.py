"""Owns a model of the C code, and keeps Python responsive while that works."""

from __future__ import annotations

import json
import os
import sys
import threading
import weakref
from concurrent.futures import Future, ThreadPoolExecutor, wait
from ctypes import c_int, c_void_p, pointer
from typing import Any

from petrecon import _binding
from petrecon._config import Request
from petrecon._errors import Error

# A model writes nothing, but the settings need a name.
_UNUSED_IMAGE = "/petrecon-model.nii"


def _release(model: c_void_p, process: int) -> None:
    if os.getpid() == process:
        _binding.library().petrecon_model_close(model)
    model.value = None


class Handle:
    """Long work runs on a thread of its own, because Python sees Ctrl-C only between C calls."""

    def __init__(self, request: Request, device: str, frame: int, bed: int, quiet: bool) -> None:
        self._model = c_void_p()
        self._cancelled = c_int(0)
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._turn = threading.Lock()  # so that Ctrl-C cancels only the caller's own work
        self._worker = ThreadPoolExecutor(1, "petrecon")
        self._finalizer = weakref.finalize(self, _release, self._model, self._process)
        self._finalizer.atexit = False  # CUDA may have gone by then

        log, log_end = os.pipe()
        opening = _binding.ModelRequest(
            _binding.binding_config(request, _UNUSED_IMAGE),
            device.encode(),
            frame,
            bed,
            log_end,
            quiet,
            pointer(self._cancelled),
        )
        with os.fdopen(log, encoding="utf-8", errors="replace") as lines:
            future = self._worker.submit(self._open, opening)
            try:
                for line in lines:
                    print(line, end="", file=sys.stderr, flush=True)
                future.result()
            except BaseException:
                self._cancelled.value = 1
                lines.read()
                self.close()
                raise
        text = _binding.library().petrecon_model_description(self._model)
        self.description: dict[str, Any] = json.loads(text)

    def _open(self, opening: _binding.ModelRequest) -> None:
        try:
            with self._lock:
                _binding.call("petrecon_model_open", opening, self._model)
        finally:
            os.close(opening.log_descriptor)

    def _call(self, call: _binding.ModelCall, arrays: object) -> None:
        # `arrays` is only here to live as long as the call, even if its caller is interrupted.
        with self._lock:
            if not self._model:
                raise Error("the model is closed")
            _binding.call("petrecon_model_call", self._model, call)

    def _await(self, future: Future[None]) -> None:
        try:
            future.result()
        except BaseException:
            self._cancelled.value = 1
            wait([future])
            raise

    def call(self, call: _binding.ModelCall, arrays: object, is_brief: bool) -> None:
        """Work on a GPU's own arrays is brief, and is not worth a change of threads."""
        if os.getpid() != self._process:
            raise Error("a model cannot be used after a fork; make one in the new process")
        with self._turn:
            self._cancelled.value = 0
            if is_brief or not self._finalizer.alive:
                self._call(call, arrays)
            else:
                self._await(self._worker.submit(self._call, call, arrays))

    def close(self) -> None:
        if os.getpid() != self._process:
            return
        with self._turn, self._lock:
            self._finalizer()
        self._worker.shutdown()
