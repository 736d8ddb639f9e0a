"""`show` and `create`, with NumPy itself on the other side."""

import re

import numpy

from scenario import HEAD, Scenario, shader
from test_images import NOISE
from test_sequences import mip_chain

X = numpy.arange(256, dtype="f4").reshape(4, 8, 8) - 3


def create(bench, *options, output="cap", status=0, x="x.npy"):
    numpy.save(bench.folder / "x.npy", X)
    bench.write("scale.comp", shader())
    usual = [
        "--glsl",
        "scale.comp",
        "--groups",
        4,
        "--push",
        "factor=2",
        "--buffer",
        "y=zeros:1024",
    ]
    return bench.vkreplay(
        "create", "-o", output, *usual, "--buffer", f"0={x}", *options, status=status
    )


def output_of(bench, capture, *options):
    bench.vkreplay("show", capture, 1, "--npy", "values", *options)
    return numpy.load(bench.folder / "values/set0-binding1.after.npy")


def test_a_created_capture_can_be_tuned_and_says_that_nothing_vouches_for_it(system):
    assert "no application vouches" in create(system).out
    assert system.json("info", "cap")["created"]
    assert (output_of(system, "cap", "--shape", "4,-1,8") == 2 * X).all()
    system.write("same.comp", shader("y[i] = push.factor * x[i];"))
    result = system.json(
        "compare", "cap", "same.comp", "--vs", "--push", "0=3", "--iterations", 1, status=1
    )
    assert [one["status"] for one in result["variants"]] == ["ok", "wrong"]
    assert any("vouches" in note for note in result["notes"])


def test_every_way_of_saving_an_array_gives_the_same_result(system):
    numpy.save(system.folder / "fortran.npy", numpy.asfortranarray(X))
    numpy.save(system.folder / "big.npy", numpy.asfortranarray(X.astype(">f4")))
    with open(system.folder / "NEWER.NPY", "wb") as file:
        numpy.lib.format.write_array(file, X, version=(3, 0))
    X.tofile(system.folder / "raw data")
    for number, name in enumerate(["fortran.npy", "big.npy", "NEWER.NPY", "raw data"]):
        create(system, output=f"cap{number}", x=name)
        assert (output_of(system, f"cap{number}") == 2 * X.ravel()).all()


def test_what_cannot_be_used_is_refused_by_its_cause(system):
    numpy.save(system.folder / "double.npy", X.astype("f8"))
    numpy.save(system.folder / "complex.npy", X.astype("c8"))
    numpy.savez(system.folder / "many.npz", X)
    (system.folder / "cut.npy").write_bytes((system.folder / "double.npy").read_bytes()[:-9])
    for source, cause in [
        ("double.npy", "holds f64 values, and the shader declares f32"),
        ("complex.npy", "dtype <c8"),
        ("many.npz", "archive"),
        ("cut.npy", "cut short"),
        ("absent.npy", "absent.npy"),
        ("zeros:lots", "zeros:BYTES"),
        ("random:99999999999", "limit"),
    ]:
        assert cause in create(system, x=source, status=2).err
    assert "--buffer 5" in create(system, "--buffer", "5=zeros:4", status=2).err
    options = ["create", "-o", "cap", "--glsl", "scale.comp"]
    assert "--groups" in system.vkreplay(*options, status=2).err
    assert "set 0 binding 0 (x)" in system.vkreplay(*options, "--groups", 1, status=2).err
    system.assert_nothing_left("cap")


def test_random_values_depend_only_on_their_seed(system):
    outputs = []
    for number, source in enumerate(["random:1024:5", "random:1024:5", "random:1024:6"]):
        create(system, output=f"cap{number}", x=source)
        outputs.append(output_of(system, f"cap{number}"))
    assert (outputs[0] == outputs[1]).all() and (outputs[0] != outputs[2]).all()
    assert -2 <= outputs[0].min() < -1 and 1 < outputs[0].max() <= 2


def test_an_expected_output_judges_the_shader_and_its_variants(system):
    numpy.save(system.folder / "y.npy", 3 * X)
    assert "differs" in create(system, "--expect", "1=y.npy", status=1).out
    assert (
        system.json("run", "cap", "--push", "factor=3", "--iterations", 1)["check"]["verdict"]
        == "bit-exact"
    )


def test_inputs_of_an_applications_capture_are_swapped(system):
    system.capture(Scenario(system).usual().submitted(3.0))
    before = output_of(system, "cap")
    numpy.save(system.folder / "x.npy", X)
    system.vkreplay("create", "cap", "-o", "other", "--buffer", "x=x.npy")
    assert (output_of(system, "other") == 3 * X.ravel()).all()
    assert (output_of(system, "cap") == before).all()
    too_long = system.vkreplay("create", "cap", "-o", "long", "--buffer", "0=zeros:1028", status=2)
    assert "1028 bytes, and the binding has 1024" in too_long.err


def test_show_counts_slices_and_compares(system):
    special = X.copy()
    special.flat[[70, 71, 200]] = numpy.nan, numpy.inf, numpy.nan
    numpy.save(system.folder / "special.npy", special)
    create(system, x="special.npy")
    x, y = system.json("show", "cap")["bindings"]
    assert x["after"] is None and y["before"]["zeros"] == 256
    after = y["after"]
    assert [after[key] for key in ("nans", "infinities", "zeros", "first_nan", "min", "max")] == [
        2,
        1,
        1,
        70,
        -6,
        504,
    ]
    assert after["histogram"] == list(numpy.histogram(2 * special[numpy.isfinite(special)], 16)[0])
    [y] = system.json("show", "cap", "y", "--shape", "4x8x8", "--at", "2,1:3,5", "--push", "0=3")[
        "bindings"
    ]
    assert [(one["at"], one["after"], one["variant"]) for one in y["values"]] == [
        ("2,1,5", "276", "414"),
        ("2,2,5", "292", "438"),
    ]
    assert y["difference"]["differing"] == 252 and max(y["error_map"]["cells"]) == 252
    assert (output_of(system, "cap", "--type", "u16") == (2 * special).ravel().view("u2")).all()
    for options, cause in [
        (["9"], "no binding 9"),
        (["1", "--at", "256"], "length of 256"),
        (["1", "--shape", "9,99"], "more elements"),
    ]:
        assert cause in system.vkreplay("show", "cap", *options, status=2).err

    system.write("shown.json", system.vkreplay("show", "--json", "cap", "--push", "0=3").out)
    system.vkreplay("report", "cap", "shown.json", "-o", "report.html")
    page = (system.folder / "report.html").read_text()
    assert "The largest error in each" in page and "not finite, from element 70" in page


def test_the_members_of_a_struct_are_shown_by_name(system):
    source = HEAD + "struct P { vec2 at; uint id; };"
    source += "layout(binding = 1) buffer Y { uint count; P points[]; };"
    source += "void main() { count = 64; if (i < 8) points[i] = P(vec2(i, 0.5), 100 + i); }"
    system.capture(Scenario(system).usual(source).submitted())
    [binding] = system.json("show", "cap", 1, "--at", 3)["bindings"]
    values = {
        one["name"]: [value["after"] for value in one["values"]] for one in binding["members"]
    }
    assert values == {"count": ["64"], "points[].at": ["3", "0.5"], "points[].id": ["103"]}
    assert re.search(r"points\.id\[3\] +\S+ +103", system.vkreplay("show", "cap", 1, "--at", 3).out)


def test_an_image_becomes_an_array_and_a_png(system):
    scenario = mip_chain(system).end(cmd="cmd").submit(cmds=["cmd"])
    system.capture(scenario.read_back("image"))
    system.vkreplay("show", "cap", "--npy", "values")
    texels = numpy.frombuffer((bytes.fromhex(NOISE) * 2)[:1024], "u1").reshape(16, 16, 4)
    assert (numpy.load(system.folder / "values/set0-binding0.before.npy") == texels).all()
    expected = 255 - texels[::2, ::2]
    assert (numpy.load(system.folder / "values/set0-binding1.after.npy") == expected).all()
    decode = [
        "ffmpeg",
        "-v",
        "error",
        "-i",
        "values/set0-binding1.after.png",
        "-f",
        "rawvideo",
        "pixels",
    ]
    system.execute(*decode)
    assert (system.folder / "pixels").read_bytes() == expected.tobytes()
