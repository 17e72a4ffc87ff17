"""A stand-in for GPUs that keeps books of their memory, as nvidia-smi and as a program on them.

    gpu_device.py FOLDER smi QUERY...
    gpu_device.py FOLDER train MIB PERCENT SECONDS

FOLDER/config.json has `sizes`, in MiB, and `in_container`. A program holds its memory for as long
as it keeps its file in FOLDER locked, so the memory of one that dies is free at once.
"""

import fcntl
import json
import os
import sys
import time

FOLDER = sys.argv[1]
with open(f"{FOLDER}/config.json") as file:
    CONFIG = json.load(file)


def programs_on(device):
    for name in os.listdir(FOLDER):
        if not name.startswith(f"{device}-"):
            continue
        with open(f"{FOLDER}/{name}") as record:
            try:
                fcntl.flock(record, fcntl.LOCK_SH | fcntl.LOCK_NB)
                os.remove(record.name)
            except BlockingIOError:
                yield json.load(record)


def smi(query, *_):
    if "memory.used" in query:
        with open(f"{FOLDER}/samples", "a") as samples:
            print(file=samples)
    for device, size in enumerate(CONFIG["sizes"]):
        programs = list(programs_on(device))
        if query == "--query-gpu=index,uuid,memory.total,pci.bus_id,mig.mode.current,name":
            print(f"{device}, GPU-{device}, {size}, 00000000:0{device}:00.0, [N/A], Stand-in")
        elif query == "--query-gpu=uuid,memory.used,utilization.gpu":
            used, percent = (sum(one[key] for one in programs) for key in ("size", "percent"))
            print(f"GPU-{device}, {used}, {min(percent, 100)}")
        elif query != "--query-compute-apps=gpu_uuid,pid,used_memory":
            sys.exit(2)
        elif not CONFIG["in_container"]:
            for one in programs:
                print(f"GPU-{device}, {one['pid']}, {one['size']}")


def train(size, percent, seconds):
    """A size of "all" takes nine tenths of the device. It goes on once the test's gate is open."""
    device = int(os.environ["CUDA_VISIBLE_DEVICES"])
    total = CONFIG["sizes"][device]
    size = total * 9 // 10 if size == "all" else int(size)
    used = sum(one["size"] for one in programs_on(device)) + size
    if used > total:
        sys.exit(f"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate {size} MiB.")
    with open(f"{FOLDER}/{device}-{os.getpid()}", "w") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        json.dump({"pid": os.getpid(), "size": size, "percent": int(percent)}, record)
        record.flush()
        with open(f"{FOLDER}/totals", "a") as totals:
            print(used, file=totals)
        BOOKS.close()
        with open(f"{FOLDER}/gate", "a") as gate:
            fcntl.flock(gate, fcntl.LOCK_SH)
        time.sleep(float(seconds))
        print(f"winnow: loss={1 / size}")


with open(f"{FOLDER}/books", "a") as BOOKS:
    fcntl.flock(BOOKS, fcntl.LOCK_EX)
    {"smi": smi, "train": train}[sys.argv[2]](*sys.argv[3:])
