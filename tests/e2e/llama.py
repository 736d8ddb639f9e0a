"""A real llama-bench run on a tiny model."""

import sys

from harness import CONDA, ROOT


def bench_command(bench, quantisation, prompt=32, generate=8, preload=""):
    bench.env.update(
        GGML_VK_VISIBLE_DEVICES="0", GGML_VK_DISABLE_COOPMAT="1", GGML_VK_DISABLE_COOPMAT2="1"
    )
    # Without it lavapipe spends minutes in LLVM, above all on instrumented shaders.
    bench.env["GALLIVM_PERF"] = "nopt"
    model = bench.folder / f"{quantisation}.gguf"
    if not model.exists():
        bench.execute(
            sys.executable,
            ROOT / "scripts/make_model.py",
            "f16.gguf",
            "F16",
            env={"LD_LIBRARY_PATH": ""},
        )
        bench.execute(
            CONDA / "bin/llama-quantize",
            "--pure",
            "f16.gguf",
            model,
            quantisation,
            env={"VK_INSTANCE_LAYERS": ""},
        )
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
