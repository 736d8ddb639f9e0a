"""An application with four buffers and any shaders, for the tests of sequences and of `find`."""

from scenario import HEAD, ONE_TIME, SIZE, STORAGE, USAGE, Scenario, floats

TRANSFER = 1 | 2


def kernel(body, reads="", writes=""):
    """The buffers are a, b, c and d, at the bindings 0 to 3."""
    lines = [
        f"layout(binding = {'abcd'.index(name)}) {'' if name in writes else 'readonly'} buffer "
        f"{name.upper()} {{ float {name}[]; }};"
        for name in sorted(set(reads + writes))
    ]
    return HEAD + "\n".join(lines) + f"\nvoid main() {{ {body} }}\n"


KERNELS = {
    "double": kernel("b[i] = 2 * a[i];", "a", "b"),
    # The least of b is 2, so this makes NaNs once the factor is above that.
    "root": kernel("c[i] = sqrt(b[i] - push.factor);", "b", "c"),
    "total": kernel("d[i] += c[i];", "c", "d"),
    "other": kernel("d[i] = a[i] + 1;", "a", "d"),
}


class Steps(Scenario):
    def __init__(self, bench, *features, size=SIZE, **kernels):
        super().__init__(bench, *features)
        self.sources = {**KERNELS, **kernels}
        self.made = set()
        self.storage("a", size, usage=USAGE | TRANSFER)
        for name in "bcd":
            self.storage(name, SIZE, "00", usage=USAGE | TRANSFER)
        self.layouts([(number, STORAGE, 1, 0) for number in range(4)])
        self.bound(*[(name, 0, None) for name in "abcd"])

    def run(self, words, factor=0.5, cmd="cmd"):
        """Records dispatches. A barrier follows each, unless its name ends in +."""
        for word in words.split():
            name = word.rstrip("+")
            if name not in self.made:
                self.made.add(name)
                self.program(name, self.sources[name])
            self.work(factor, cmd, name, barrier=name == word)
        return self

    def start(self, usage=ONE_TIME):
        return self.begin(cmd="cmd", usage=usage)

    def finish(self):
        return self.end(cmd="cmd").submit(cmds=["cmd"]).print()

    def rounds(self, words, *factors):
        for factor in factors or [0.5]:
            self.start().run(words, factor).finish()
        return self

    def copies(self, source, to, **more):
        self.begin(cmd="own", usage=ONE_TIME).transfer(cmd="own", source=source, to=to, size=16)
        return self.end(cmd="own").submit(cmds=["own"], **more)

    def on_other_queue(self, add_steps):
        start = len(self.script["steps"])
        steps = add_steps(self).take_steps(start)
        # The first thread shares the first queue, and the second has the other.
        return self.threads(count=1, steps=[]).threads(count=1, steps=steps)

    def host_writes(self, name, *values, at=0):
        return self.store(memory=f"{name} memory", at=at, data=floats(*values))
