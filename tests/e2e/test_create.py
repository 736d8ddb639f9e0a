"""What `create` does with types, files, images, source and subgroup sizes."""

import gzip

import numpy
import pytest

from harness import CONDA, edit
from scenario import shader, with_extensions

HEAD = "#version 450\nlayout(local_size_x = 1) in;\n#define p ivec2(gl_GlobalInvocationID)\n"


def create(bench, source, *options, output="cap", status=0, **arrays):
    """Each of `arrays` is saved as NAME.npy."""
    for name, array in arrays.items():
        numpy.save(bench.folder / f"{name}.npy", array)
    bench.write("main.comp", source)
    words = " ".join(options).split()
    return bench.vkreplay("create", "-o", output, "--glsl", "main.comp", *words, status=status)


def copying(declaration, value="x[p.x]"):
    return (
        f"{HEAD}layout(binding = 0) buffer X {{ {declaration}; }};"
        f"layout(binding = 1) buffer Y {{ float y[]; }}; void main() {{ y[p.x] = {value}; }}"
    )


COPY = "--groups 4 --buffer 0=x.npy --buffer 1=zeros:16"
STRUCT = copying("uint n; float x[]", "n + x[p.x]")


def test_an_array_of_another_type_or_layout_is_refused(system):
    ones = numpy.ones(4)
    for source, array, cause in [
        (copying("int x[]"), ones.astype("f4"), "f32 values, and the shader declares i32"),
        (copying("int x[]"), ones.astype("i2"), "astype('int32')"),
        (copying("uint x[]"), ones.astype("i8"), "astype('uint32')"),
        (copying("uint x[]"), ones > 0, "holds bool values"),
        (STRUCT, ones, "f64 values, and the shader declares u32 and f32"),
        (STRUCT, numpy.zeros(4, "u4,f4"), "structured dtype"),
        (copying("vec3 x[]", "x[p.x].z"), numpy.ones((4, 3), "f4"), "pad each to 4 values"),
    ]:
        assert cause in create(system, source, COPY, x=array, status=2).err
    options = [COPY, "--expect 1=y.npy"]
    done = create(system, copying("float x[]"), *options, x=ones.astype("f4"), y=ones, status=2)
    assert "y.npy holds f64 values" in done.err
    system.assert_nothing_left("cap")


def test_bytes_and_integers_of_the_other_sign_are_taken_as_they_are(system):
    counts = numpy.arange(4, dtype="u4")
    block = numpy.concatenate([numpy.zeros(4, "u1"), counts.astype("f4").view("u1")])
    packed = copying("uint x[]", "x[0] >> 8 * p.x & 255")
    cases = [(copying("int x[]"), counts), (STRUCT, block), (packed, counts.astype("u1"))]
    for number, (source, array) in enumerate(cases):
        arrays = {"x": array, "y": counts.astype("f4")}
        out = create(system, source, COPY, "--expect 1=y.npy", output=f"cap{number}", **arrays).out
        assert ("4 of them are packed" in out) == (source == packed)


def test_a_file_in_another_format_is_not_taken_for_raw_values(system):
    source = copying("uint x[]", "x[0] >> 8 * p.x & 255")
    rest = "--groups 4 --buffer 1=zeros:16"
    for name, contents, cause in [
        ("x.CSV", b"a,b\n", "numpy.loadtxt"),
        ("numbers", b"1.5e+00 2\n", "is text"),
        ("x.npy.gz", gzip.compress(b"1234"), "decompress it"),
        ("model.bin", b"PK\3\4....", "an archive"),
        ("x.safetensors", bytes(16), "an archive"),
        ("x.png", b"\x89PNG\r\n\x1a\n", "decode it"),
    ]:
        (system.folder / name).write_bytes(contents)
        message = create(system, source, rest, f"--buffer 0={name}", status=2).err
        assert cause in message and f"raw:{name}" in message
    y = numpy.array(list(b"a,b\n"), "f4")
    create(system, source, rest, "--buffer 0=raw:x.CSV --expect 1=y.npy", y=y)


def test_the_source_is_kept_with_its_includes_and_macros(system):
    system.write("lib/offset.glsl", "uint shifted(uint at) { return at + OFFSET; }\n")
    source = "\ufeff" + shader("y[i] = x[shifted(i)] + 1;", '#include "lib/offset.glsl"')
    buffers = "--buffer x=zeros:512 --buffer y=zeros:256"
    create(system, source, "-D OFFSET=1 --groups 1", buffers)
    (system.folder / "main.comp").unlink()
    assert "already had source" in system.vkreplay("source", "cap").out
    edit(system.folder / "cap/source/main.comp", "+ 1;", "+ 2;")
    assert "+void main() {" in system.vkreplay("source", "cap", "--patch").out
    system.vkreplay("run", "cap", "--edited", "--iterations", 1, status=1)
    system.vkreplay("create", "cap", "-o", "far", "--edited", "-D", "OFFSET=65")
    system.vkreplay("create", "far", "-o", "again")
    (finding,) = system.json("sanitize", "again", status=1)["findings"]
    assert (finding["file"], finding["line"]) == ("main.comp", source.count("\n"))


def test_a_subgroup_size_that_lavapipe_lacks_is_emulated_or_refused(newest):
    if newest.is_gpu:
        pytest.skip("only lavapipe needs the emulation")
    newest.env["PATH"] = f"{CONDA}/bin:{newest.env['PATH']}"
    names = ["KHR_shader_subgroup_arithmetic", "KHR_shader_subgroup_ballot"]
    x = numpy.arange(64, dtype="f4")
    y = x.reshape(2, 32).sum(axis=1).repeat(32)
    options = "--groups 1 --subgroup-size 32 --buffer 0=x.npy --buffer 1=zeros:256"
    sums = with_extensions(shader("y[i] = subgroupAdd(x[i]);"), *names)
    assert "emulated" in create(newest, sums, options, x=x).out
    newest.vkreplay("show", "cap", 1, "--npy", "values")
    assert (numpy.load(newest.folder / "values/set0-binding1.after.npy") == y).all()
    assert newest.json("info", "cap")["pipeline"]["required_subgroup_size"] == 32
    assert "bit-exact" in newest.vkreplay("check", "cap").out
    assert "does not emulate" in newest.vkreplay("export", "cap", "-o", "out", status=3).err
    ballot = with_extensions(shader("y[i] = subgroupBallot(x[i] > 3).x;"), *names)
    message = create(newest, ballot, options, output="ballot", status=3).err
    assert "subgroup size 32" in message and "is not emulated" in message


FLIP = f"""{HEAD}layout(binding = 0, rgba8) uniform readonly image2D from;
layout(binding = 1, r32f) uniform writeonly image2D to;
void main() {{ imageStore(to, p.yx, vec4(round(255 * imageLoad(from, p).g))); }}"""
PIXELS = numpy.arange(3 * 5 * 4, dtype="u1").reshape(3, 5, 4)


def test_storage_images_come_from_arrays_and_extents(system):
    options = "--groups 5,3 --image from=x.npy --image to=zeros:3x5 --expect to=y.npy"
    y = PIXELS[:, :, 1].T.astype("f4")
    assert "bit-exact" in create(system, FLIP, options, x=PIXELS, y=y).out
    assert "differs" in create(system, FLIP, options, y=y + 1, output="wrong", status=1).out


def test_sampled_images_take_their_format_from_the_array_or_the_option(system):
    source = f"""{HEAD}layout(binding = 0) uniform sampler2D combined;
    layout(binding = 1) uniform texture2DArray layers;
    layout(binding = 2) uniform sampler separate;
    layout(binding = 3) uniform usampler3D noise;
    layout(binding = 4) buffer Y {{ float y[]; }};
    void main() {{
      y[0] = textureLod(combined, vec2(0.5, 0.25), 0).r;
      y[1] = round(255 * textureLod(sampler2DArray(layers, separate), vec3(1.1, 0, 2), 0).r);
      y[2] = textureSize(noise, 0).z;
      y[3] = texelFetch(noise, ivec3(1), 0).g;
    }}"""
    options = [
        "--groups 1 --image 0=a.npy --sampler 0=linear --image 1=b.npy --sampler 2=repeat",
        "--image 3=random:2x3x7 --format 3=r8ui --buffer 4=zeros:16 --expect 4=y.npy",
    ]
    a = numpy.array([[1, 3], [10, 30]], "f4")
    y = numpy.array([2, 40, 7, 0], "f4")
    assert "bit-exact" in create(system, source, *options, a=a, b=PIXELS[:, None], y=y).out


def test_texels_that_do_not_fit_an_image_are_refused(system):
    usual = "--groups 5,3 --image 0=x.npy"
    y = numpy.zeros((3, 5), "f4")
    for options, x, cause in [
        ("", PIXELS, "--image 0.1=zeros:64x64"),
        ("--image 1=zeros:60", PIXELS, "zeros:WIDTHxHEIGHT"),
        ("--image 1=zeros:3x5", PIXELS.astype("f4"), "astype('uint8')"),
        ("--image 1=zeros:3x5", PIXELS[:, :, :3], "needs (3, 5, 4)"),
        ("--image 1=zeros:3x5 --format 1=r16f", PIXELS, "as VK_FORMAT_R32_SFLOAT"),
        ("--image 1=zeros:3x5 --sampler 1=linear", PIXELS, "not one sampler"),
        ("--image 1=zeros:3x5 --expect 1=y.npy", PIXELS, "needs (5, 3)"),
    ]:
        assert cause in create(system, FLIP, usual, options, x=x, y=y, status=2).err
