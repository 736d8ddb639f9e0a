"""Images, their views and samplers."""

import pytest

from harness import edit_json
from marks import assert_marks_found
from scenario import (
    ADDRESSED,
    COMBINED,
    HEAD,
    ONE_TIME,
    PARTIALLY_BOUND,
    SAMPLED,
    SAMPLER,
    STORAGE,
    STORAGE_IMAGE,
    UPDATE_AFTER_BIND,
    USAGE,
    V12,
    Scenario,
)

RGBA8, BGRA8, R32_UINT, R32_SFLOAT, D32, BC1 = 37, 44, 98, 100, 126, 133
GENERAL, READ_ONLY, PRESENT = 1, 5, 1000001002
FROM, TO, SAMPLE, STORE = 1, 2, 4, 8
NOISE = bytes((n * n * 31 + n * 7) % 251 for n in range(1009)).hex()
OUT = "layout(binding = 1) buffer Y { float y[]; };"
PLACE = "#define p ivec2(i % 16, i / 16)\n"


class Picture(Scenario):
    def filled(self, name, usage, layout, format=RGBA8, extent=(16, 16, 1), data=NOISE, **more):
        """An image with each level filled, in that layout, and a view of all of it."""
        self.storage(f"{name} texels", 1 << 15, data, usage=FROM | TO)
        self.image(id=name, usage=usage | TO, format=format, extent=extent, **more)
        part = {
            "cmd": "upload",
            "image": name,
            **{key: more[key] for key in ("aspect", "layers") if key in more},
        }
        self.begin(cmd="upload", usage=ONE_TIME).change_layout(**part, old=0, new=GENERAL)
        for level in range(more.get("mips", 1)):
            self.copy_texels(
                **part,
                source=f"{name} texels",
                offset=64 * level,
                level=level,
                extent=[max(side >> level, 1) for side in extent],
            )
        return (
            self.change_layout(**part, old=GENERAL, new=layout)
            .end(cmd="upload")
            .submit(cmds=["upload"])
        )

    def sampling(self, body, declaration, *images, binding=(0, COMBINED, 1, 0)):
        self.storage("y").layouts([binding, (1, STORAGE, 1, 0)])
        self.program("scale", f"{HEAD}{PLACE}{declaration}{OUT} void main() {{ {body} }}")
        self.set(id="set", layout="set layout").write(
            set="set", binding=0, type=binding[1], images=images
        )
        return self.write(set="set", binding=1, type=STORAGE, ranges=[("y", 0, None)])

    def read_back(self, name, **more):
        self.begin(cmd="cmd", usage=ONE_TIME).change_layout(
            cmd="cmd", image=name, old=GENERAL, new=GENERAL
        )
        self.copy_texels(
            cmd="cmd", image=name, target=f"{name} texels", **{"extent": [16, 16, 1], **more}
        )
        return self.end(cmd="cmd").submit(cmds=["cmd"]).print()


def test_mips_layers_a_swizzle_and_a_filter(both):
    scenario = Picture(both).filled("in", SAMPLE, READ_ONLY, mips=4, layers=3)
    scenario.view(
        id="view",
        image="in",
        type=5,
        format=RGBA8,
        levels=[1, 2],
        layers=[1, 2],
        swizzle=[5, 3, 2, 4],
    )
    scenario.sampler(id="sampler", filter=1, mode=3, bias=0.25)
    scenario.sampling(
        "y[i] = dot(textureLod(t, vec3(p / 13.0 - 0.1, i % 2), i / 256.0), vec4(1, 2, 3, 4));",
        "layout(binding = 0) uniform sampler2DArray t;",
        ("view", "sampler", READ_ONLY),
    )
    # The second dispatch finds the image in the layout that the application left it in.
    binding = both.capture(scenario.submitted(1, 2))["bindings"][0]
    assert binding["image"]["parts"] == [{"mip": mip, "layer": 1, "layers": 2} for mip in (1, 2)]
    assert binding["size_bytes"] == 2 * 4 * (64 + 16)
    for part, key, value in [
        ("sampler", "min_filter", "VK_FILTER_NEAREST"),
        ("image_view", "swizzle", ["VK_COMPONENT_SWIZZLE_IDENTITY"] * 4),
    ]:
        path = both.folder / "cap/capture.json"
        text = path.read_text()
        edit_json(path, lambda capture: capture["views"][0][part].update({key: value}))
        both.vkreplay("check", "cap", status=1)
        path.write_text(text)


@pytest.mark.parametrize("immutable", [False, True])
def test_a_separate_sampler_and_a_compressed_image(both, immutable):
    scenario = Picture(both, "VkPhysicalDeviceFeatures.textureCompressionBC").storage("y")
    scenario.filled("in", SAMPLE, READ_ONLY, BC1, (18, 10, 1), mips=3).view(
        id="view", image="in", format=BC1
    )
    scenario.sampler(id="sampler", filter=1).layouts(
        [(0, SAMPLED, 1, 0), (1, STORAGE, 1, 0), (2, SAMPLER, 1, 0, ["sampler"] * immutable)]
    )
    scenario.program(
        "scale",
        f"""{HEAD}{PLACE}{OUT} layout(binding = 0) uniform texture2D t;
        layout(binding = 2) uniform sampler s;
        void main() {{ y[i] = textureLod(sampler2D(t, s), p / 9.0, i % 3).g; }}""",
    )
    scenario.set(id="set", layout="set layout").write(
        set="set", binding=1, type=STORAGE, ranges=[("y", 0, None)]
    )
    scenario.write(
        set="set",
        binding=0,
        type=SAMPLED,
        images=[("view", None, READ_ONLY)],
        via="template",
        set_layout="set layout",
    )
    if not immutable:
        scenario.write(set="set", binding=2, type=SAMPLER, images=[(None, "sampler", 77)])
    info = both.capture(scenario.submitted())
    assert info["bindings"][0]["size_bytes"] == 8 * (15 + 6 + 1) and info["bindings"][2]["sampler"]


def test_a_depth_image_with_comparison(both):
    scenario = Picture(both).filled(
        "in", SAMPLE, READ_ONLY, D32, data="0000803e0000403f0000003f", aspect=2
    )
    scenario.view(id="view", image="in", format=D32, aspect=2).sampler(id="sampler", compare=1)
    scenario.sampling(
        "y[i] = textureLod(t, vec3(p / 16.0, 0.4), 0);",
        "layout(binding = 0) uniform sampler2DShadow t;",
        ("view", "sampler", READ_ONLY),
    )
    assert (
        both.capture(scenario.submitted())["bindings"][0]["sampler"]["compare"]
        == "VK_COMPARE_OP_LESS"
    )


def storing(
    bench, body, declaration="layout(binding = 0, r32ui) uniform uimage2D t;", view={}, **image
):
    scenario = Picture(bench).filled("out", STORE | FROM, GENERAL, flags=8, **image)
    scenario.view(id="view", image="out", format=R32_UINT, **view)
    return scenario.sampling(
        body, declaration, ("view", None, GENERAL), binding=(0, STORAGE_IMAGE, 1, 0)
    )


@pytest.mark.parametrize(
    "body",
    [
        "imageStore(t, p, uvec4(i * 77));",
        "imageStore(t, p, imageLoad(t, p) | 1);",
        "imageAtomicOr(t, p, i);",
    ],
)
def test_a_storage_image_through_a_view_in_another_format(both, body):
    scenario = storing(
        both, body, view={"levels": [1, 1], "layers": [1, 1]}, extent=(32, 32, 1), mips=2, layers=2
    )
    info = both.capture(
        scenario.submitted(1, 2).read_back("out", level=1, layers=2), "--occurrence", 1
    )
    assert info["written_bytes"] == 1024 and info["bindings"][0]["format"] == "VK_FORMAT_R32_UINT"
    # The image already holds the right result, which must not hide a missing store.
    part = f"""{HEAD}{PLACE}layout(binding = 0, r32ui) uniform uimage2D t;
    void main() {{ if (i > 1) {body} }}"""
    assert (
        "leaves 8 of 1024 bytes"
        in both.vkreplay("check", "cap", "--spirv", both.compile("part", part), status=1).out
    )
    both.vkreplay("run", "cap", "--mode", "stateless", "--iterations", 2, "--placements", 2)


def test_a_volume(both):
    scenario = storing(
        both,
        "imageStore(t, ivec3(i % 8, i / 8 % 8, i / 64), uvec4(i));",
        "layout(binding = 0, r32ui) uniform uimage3D t;",
        {"type": 2},
        extent=(8, 8, 5),
    )
    info = both.capture(scenario.submitted().read_back("out", extent=[8, 8, 5]))
    assert (info["memory_bytes"] - 1024, info["written_bytes"]) == (1280, 1024)


def test_a_tolerance_goes_by_the_images_format(system):
    source = f"""{HEAD}{PLACE}layout(binding = 0, rgba8) writeonly uniform image2D t;
    void main() {{ imageStore(t, p, vec4(N / 255.0)); }}"""
    scenario = (
        Picture(system)
        .filled("out", STORE, GENERAL)
        .view(id="view", image="out", format=RGBA8)
        .storage("x")
    )
    scenario.layouts([(0, STORAGE_IMAGE, 1, 0)]).program("scale", source, glslc=["-DN=100"]).set(
        id="set", layout="set layout"
    )
    system.capture(
        scenario.write(
            set="set", binding=0, type=STORAGE_IMAGE, images=[("view", None, GENERAL)]
        ).submitted()
    )
    brighter = system.compile("brighter", source, "-DN=102")
    system.vkreplay("check", "cap", "--spirv", brighter, "--atol", 2)
    assert (
        "u8 elements"
        in system.vkreplay("check", "cap", "--spirv", brighter, "--atol", 1, status=1).out
    )


@pytest.mark.parametrize("layout, used", [(READ_ONLY, 0), (GENERAL, 0), (GENERAL, 1)])
def test_a_partially_bound_array_is_taken_only_where_layouts_are_sure(newest, layout, used):
    scenario = Picture(newest, V12 + "descriptorBindingPartiallyBound").sampler(id="sampler")
    for name, its_layout in [("a", READ_ONLY), ("b", layout)]:
        scenario.filled(name, SAMPLE, its_layout).view(id=f"{name} view", image=name, format=RGBA8)
    scenario.sampling(
        f"y[i] = texelFetch(t[{used}], p, 0).r;",
        "layout(binding = 0) uniform sampler2D t[4];",
        ("a view", "sampler", READ_ONLY),
        ("b view", "sampler", READ_ONLY),
        binding=(0, COMBINED, 4, PARTIALLY_BOUND),
    )
    if used == 1:
        # The application itself uses the image in the wrong layout.
        del newest.env["VK_INSTANCE_LAYERS"]
        command = scenario.submitted().command()
        done = newest.vkreplay("capture", "-o", "cap", "--", *command, status=3)
        assert "binding 0[1]" in done.out and "may be in another layout" in done.out
        newest.assert_nothing_left("cap")
    elif layout == GENERAL:
        info = newest.capture(scenario.submitted())
        assert len(info["bindings"]) == 2 and "may be in another layout" in info["notes"][0]
    else:
        scenario.recorded(2).destroy(id="b view").destroy(id="b").destroy(id="b memory")
        assert len(newest.capture(scenario.submit(cmds=["cmd"]).print())["bindings"]) == 3


@pytest.mark.parametrize("last", ["a", "b"])
def test_an_image_that_is_updated_after_binding(newest, last):
    scenario = (
        Picture(newest, V12 + "descriptorBindingSampledImageUpdateAfterBind")
        .sampler(id="sampler")
        .storage("y")
    )
    for name in "ab":
        scenario.filled(name, SAMPLE, READ_ONLY).view(id=f"{name} view", image=name, format=RGBA8)
    scenario.layouts([(0, COMBINED, 1, UPDATE_AFTER_BIND), (1, STORAGE, 1, 0)], flags=2).set(
        id="set", layout="set layout", pool_flags=2
    )
    scenario.program(
        "scale",
        f"{HEAD}{PLACE}{OUT} layout(binding = 0) uniform sampler2D t; "
        f"void main() {{ y[i] = texelFetch(t, p, 0).r; }}",
    )
    scenario.write(set="set", binding=1, type=STORAGE, ranges=[("y", 0, None)])
    scenario.write(
        set="set", binding=0, type=COMBINED, images=[("a view", "sampler", READ_ONLY)]
    ).recorded(2)
    scenario.write(
        set="set", binding=0, type=COMBINED, images=[(f"{last} view", "sampler", READ_ONLY)]
    ).submit(cmds=["cmd"]).print()
    if last == "a":
        assert newest.capture(scenario)["bindings"][0]["image"]
    else:
        assert "an image that was not known" in newest.refusal(scenario)


def test_an_image_in_a_descriptor_buffer(newest):
    scenario = Picture(
        newest,
        "VkPhysicalDeviceDescriptorBufferFeaturesEXT.descriptorBuffer",
        V12 + "bufferDeviceAddress",
    )
    scenario.filled("in", SAMPLE, READ_ONLY).view(id="view", image="in", format=RGBA8).sampler(
        id="sampler", filter=1
    )
    usage = ADDRESSED | 0x600000
    scenario.storage("y", usage=USAGE | ADDRESSED).storage(
        "table", 4096, "00", usage=usage
    ).layouts([(0, COMBINED, 1, 0), (1, STORAGE, 1, 0)], flags=0x10)
    scenario.program(
        "scale",
        f"{HEAD}{PLACE}{OUT} layout(binding = 0) uniform sampler2D t; "
        f"void main() {{ y[i] = textureLod(t, p / 9.0, 0).r; }}",
        flags=0x20000000,
    )
    scenario.put_descriptor(
        memory="table memory",
        offset=0,
        binding=0,
        type=COMBINED,
        image=("view", "sampler", READ_ONLY),
    )
    scenario.put_descriptor(
        memory="table memory", offset=0, binding=1, type=STORAGE, range=("y", 0, 1024)
    )
    scenario.begin(cmd="cmd", usage=ONE_TIME).bind_descriptor_buffer(
        cmd="cmd", buffer="table", usage=usage, offset=0
    )
    info = newest.capture(scenario.work(sets=[]).end(cmd="cmd").submit(cmds=["cmd"]).print())
    assert info["bindings"][0]["sampler"]["mag_filter"] == "VK_FILTER_LINEAR"


def test_a_multisampled_image_is_refused_and_a_set_keeps_the_rest(system):
    scenario = Picture(system).image(
        id="in", usage=SAMPLE, format=RGBA8, extent=[16, 16, 1], samples=4
    )
    scenario.begin(cmd="cmd", usage=ONE_TIME).change_layout(
        cmd="cmd", image="in", old=0, new=READ_ONLY
    ).end(cmd="cmd").submit(cmds=["cmd"])
    scenario.view(id="view", image="in", format=RGBA8).sampler(id="sampler")
    scenario.sampling(
        "y[i] = texelFetch(t, p, 1).r < -1 ? 1 : 0;",
        "layout(binding = 0) uniform sampler2DMS t;",
        ("view", "sampler", READ_ONLY),
    )
    assert "binding 0 is multisampled" in system.refusal(scenario.submitted())
    scenario.program("plain", HEAD + OUT + "void main() { y[i] = 1; }").submitted(pipeline="plain")
    result = system.json("capture", "-o", "set", "--each", "--", *scenario.command(), status=3)
    assert len(result["captures"]) == 1 and "multisampled" in result["refused"][0]


def test_an_application_that_presents_what_it_computes(newest):
    scenario = Picture(
        newest, "VK_KHR_swapchain", "VkPhysicalDeviceFeatures.shaderStorageImageWriteWithoutFormat"
    )
    scenario.acquire(format=BGRA8).view(id="view", image="screen", format=BGRA8)
    scenario.sampling(
        "imageStore(t, p, vec4(i / 255.0)); y[i] = i;",
        "layout(binding = 0) writeonly uniform image2D t;",
        ("view", None, GENERAL),
        binding=(0, STORAGE_IMAGE, 1, 0),
    )
    scenario.begin(cmd="cmd", usage=ONE_TIME).change_layout(
        cmd="cmd", image="screen", old=0, new=GENERAL
    ).work()
    scenario.change_layout(cmd="cmd", image="screen", old=GENERAL, new=PRESENT).end(cmd="cmd")
    assert newest.capture(scenario.submit(cmds=["cmd"]).present().print())["written_bytes"] == 2048


def test_sanitize_checks_the_coordinates_of_texels_and_races_on_them(newest):
    declaration = "layout(binding = 0, r32ui) uniform uimage2D t;"
    newest.capture(storing(newest, "imageStore(t, p, uvec4(i));").submitted().read_back("out"))
    assert newest.json("sanitize", "cap")["findings"] == []
    source = f"{HEAD}{PLACE}{declaration}".replace("%", "%%") + " void main() {\n%s\n}"
    assert_marks_found(newest, source % "imageStore(t, p / 2, uvec4(i)); // race")
    # Vulkan discards a store outside an image.
    (past,) = assert_marks_found(newest, source % "imageStore(t, p + ivec2(1, 0), uvec4(i));")[
        "findings"
    ]
    assert (past["kind"], past["permitted"], past["limit"]) == ("range", True, 16)
