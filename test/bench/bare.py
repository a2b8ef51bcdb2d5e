"""The baseline: jupyter_client on a stock kernel. It times itself, so the pipe adds nothing."""

import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from jupyter_client.manager import start_new_kernel

kernels = []


def run(client, code):
    began = time.perf_counter()
    reply = client.execute_interactive(code, output_hook=lambda _: None)
    assert reply["content"]["status"] == "ok", reply
    return (time.perf_counter() - began) * 1000


def start(code, count=1, keep=False):
    def one(_):
        manager, client = start_new_kernel(startup_timeout=120)
        run(client, code)
        return manager, client

    began = time.perf_counter()
    with ThreadPoolExecutor(count) as pool:
        started = list(pool.map(one, range(count)))
    ms = (time.perf_counter() - began) * 1000
    pid = started[0][0].provisioner.pid
    if keep:
        kernels.extend(started)
    else:
        end(started)
    return {"ms": ms, "pid": pid}


def batch(codes, workers):
    def one(code):
        manager, client = start_new_kernel(startup_timeout=120)
        run(client, code)
        end([(manager, client)])

    began = time.perf_counter()
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(one, codes))
    return {"ms": (time.perf_counter() - began) * 1000}


def execute(code):
    return {"ms": run(kernels[0][1], code)}


def printed(code):
    """For code that prints its own time. It runs in a new kernel."""
    texts = []
    manager, client = start_new_kernel(startup_timeout=120)
    client.execute_interactive(
        code, output_hook=lambda it: texts.append(it["content"].get("text", ""))
    )
    end([(manager, client)])
    return {"ms": float("".join(texts))}


def end(started):
    for manager, client in started:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


try:
    for line in sys.stdin:
        request = json.loads(line)
        method = {"start": start, "batch": batch, "execute": execute, "printed": printed}[
            request["method"]
        ]
        result = method(**request["params"])
        print(json.dumps({"id": request["id"], "result": result}), flush=True)
finally:
    end(kernels)
