"""Sends prompts to a llama-server on this machine, and prints its answers and timings as JSON.

It fails until the server is ready, so it can be the command of `vkreplay optimize --load`.
"""

import argparse
import json
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any


def complete(port: int, generated: int, length: int) -> Any:
    request = {
        "prompt": [3 + (7 * i + length) % 500 for i in range(length)],
        "n_predict": generated,
        "temperature": 0,
        "ignore_eos": True,
        "cache_prompt": False,
    }
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/completion", json.dumps(request).encode()) as reply:
        answer = json.load(reply)
    return {"length": length, "content": answer["content"], **answer["timings"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("lengths", type=int, nargs="+", help="the tokens of each prompt")
    parser.add_argument("--generate", type=int, default=16, help="tokens after each prompt")
    parser.add_argument("--parallel", type=int, default=1, help="requests at a time")
    options = parser.parse_args()
    try:
        with ThreadPoolExecutor(options.parallel) as pool:
            ask = partial(complete, options.port, options.generate)
            print(json.dumps(list(pool.map(ask, options.lengths))))
    except OSError as error:
        sys.exit(f"the server did not answer: {error}")


if __name__ == "__main__":
    main()
