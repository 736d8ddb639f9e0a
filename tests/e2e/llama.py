"""A real llama-bench run on a tiny model."""

import sys

from harness import CONDA, ROOT


def make_model(bench, model, quantisation):
    maker = [sys.executable, ROOT / "scripts/make_model.py"]
    bench.execute(*maker, "f16.gguf", "F16", env={"LD_LIBRARY_PATH": ""})
    quantize = [CONDA / "bin/llama-quantize", "--pure"]
    bench.execute(*quantize, "f16.gguf", model, quantisation, env={"VK_INSTANCE_LAYERS": ""})


def shared_set(bench, quantisation):
    """Gives the test the folder "set" with each distinct dispatch, and returns capture's result."""
    arguments = ["capture", "-o", "set", "--each", "--", *bench_command(bench, quantisation)]
    return bench.shared(arguments, "set", lambda: bench.json(*arguments))


def bench_command(bench, quantisation, prompt=32, generate=8, preload=""):
    bench.env.update(
        GGML_VK_VISIBLE_DEVICES="0", GGML_VK_DISABLE_COOPMAT="1", GGML_VK_DISABLE_COOPMAT2="1"
    )
    # Without it lavapipe spends minutes in LLVM, above all on instrumented shaders.
    bench.env["GALLIVM_PERF"] = "nopt"
    model = bench.folder / f"{quantisation}.gguf"
    if not model.exists():
        bench.shared("model", model.name, lambda: make_model(bench, model, quantisation))
    # ggml binds each output up to the end of its buffer, so this validation heuristic reports
    # hazards that are not real.
    return [
        *bench.foreign(preload),
        "env",
        "VK_LAYER_SYNCVAL_SHADER_ACCESSES_HEURISTIC=0",
        CONDA / "bin/llama-bench",
        "-m",
        model,
        "-ngl",
        99,
        "-p",
        prompt,
        "-n",
        generate,
        "-r",
        1,
    ]
