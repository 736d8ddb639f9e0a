"""Gives prompts to llama.cpp's libraries, which come without a program, and prints times as JSON.

usage: play_requests.py LIBRARY_FOLDER MODEL ROUNDS GENERATED LENGTH...
Each request has a prompt of LENGTH tokens, and GENERATED more, one at a time. An untimed round
comes first. If tokens are generated, the prompt comes in small batches, so that every length needs
the same matmuls.
"""

import ctypes
import json
import sys
import time
from ctypes import c_int, c_void_p
from pathlib import Path
from typing import Any, Callable

CONTEXT_TOKENS = 4096
SHOWN_LOGITS = 500
SMALL_BATCH = 16


class Struct(ctypes.Structure):
    """Stands for any of llama.h's structs. Each is passed in memory, and is smaller than this."""

    _fields_ = [("words", ctypes.c_uint * 128)]


def main(folder: str, model_file: str, rounds: int, generated: int, *lengths: int) -> None:
    library = ctypes.CDLL(str(next(Path(folder).glob("libllama.*so"))), ctypes.RTLD_GLOBAL)

    def function(name: str, result: Any = None) -> Callable[..., Any]:
        library_function = getattr(library, name)
        library_function.restype = result
        return library_function  # type: ignore[no-any-return]

    # A function of the C library that does nothing with its arguments keeps the log quiet.
    function("llama_log_set")(ctypes.CDLL(None).getpid, None)
    function("ggml_backend_load_all_from_path")(folder.encode())
    defaults = function("llama_model_default_params", Struct)()
    model = c_void_p(
        function("llama_model_load_from_file", c_void_p)(model_file.encode(), defaults)
    )
    settings = function("llama_context_default_params", Struct)()
    settings.words[0] = settings.words[1] = CONTEXT_TOKENS  # n_ctx and n_batch.
    context = c_void_p(model and function("llama_init_from_model", c_void_p)(model, settings) or 0)
    if not context:
        sys.exit(f"{model_file} could not be loaded")
    # The GPU has all layers, and more threads only make the times vary.
    function("llama_set_n_threads")(context, 1, 1)
    memory = c_void_p(function("llama_get_memory", c_void_p)(context))
    tokens = (c_int * CONTEXT_TOKENS)(*(3 + 7 * i % 499 for i in range(CONTEXT_TOKENS)))
    batch_of, decode = function("llama_batch_get_one", Struct), function("llama_decode", c_int)
    logits = function("llama_get_logits_ith", ctypes.POINTER(ctypes.c_float))

    def decode_ms(first: int, count: int) -> float:
        start = time.perf_counter()
        if decode(context, batch_of(ctypes.byref(tokens, 4 * first), count)) != 0:
            sys.exit("llama_decode failed")
        # This waits for the GPU.
        logits(context, -1)
        return 1000 * (time.perf_counter() - start)

    answers = []
    for length in lengths * (1 + rounds):
        function("llama_memory_clear")(memory, False)
        batch = SMALL_BATCH if generated else length
        prompt_ms = sum(decode_ms(at, min(batch, length - at)) for at in range(0, length, batch))
        answer: dict[str, Any] = {"length": length, "prompt_ms": prompt_ms}
        answer["predicted_ms"] = sum(decode_ms(length + i, 1) for i in range(generated))
        answers.append({**answer, "logits": logits(context, -1)[:SHOWN_LOGITS]})
    print(json.dumps(answers[len(lengths) :]))
    function("llama_free")(context)
    function("llama_model_free")(model)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], *map(int, sys.argv[3:]))
