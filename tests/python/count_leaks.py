"""Makes and drops a thousand models, and prints what the process has gained."""

import contextlib
import ctypes
import gc
import json
import os
import sys
import threading
from pathlib import Path

import petrecon

PRIOR = {"recon.algorithm": "osl", "prior": {"potential": "rdp", "beta": 1}}
KINDS = [(sys.argv[1], {**PRIOR, "recon.subsets": 1}), (sys.argv[2], {"data.mode": "listmode"})]


class MallocInfo(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int) for name in (*"abcd", "mapped", *"fg", "used", *"ij"))


mallinfo = ctypes.CDLL(None).mallinfo
mallinfo.restype = MallocInfo


def resources_after(models):
    for n in range(models):
        model = petrecon.Model(*KINDS[n % 2], device="cpu", quiet=True)
        model.subsets[0].forward(model.initial)
        if n % 10 == 0:
            with contextlib.suppress(petrecon.InputError):
                petrecon.Model(*KINDS[0], frame=3, device="cpu", quiet=True)
    del model
    gc.collect()
    for thread in threading.enumerate()[1:]:
        thread.join(10)
    sys._clear_type_cache()
    info = mallinfo()
    return {
        "bytes": info.used + info.mapped,
        "blocks": sys.getallocatedblocks(),
        "descriptors": len(os.listdir("/proc/self/fd")),
        "mappings": Path("/proc/self/maps").read_text().count("/scan/"),
        "threads": threading.active_count(),
    }


resources_after(30)
before, after = resources_after(30), resources_after(1000)
print(json.dumps({name: after[name] - before[name] for name in before}))
