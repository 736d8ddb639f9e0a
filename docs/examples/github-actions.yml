# Guards a project's shaders with captures that are stored beside them, in captures/.
# Each runner has vkreplay installed, and a GPU that its label names.
name: shaders
on: [push, pull_request]

jobs:
  replay:
    strategy:
      fail-fast: false
      matrix:
        gpu: [rdna2, rdna3, nvidia]
    runs-on: [self-hosted, "${{ matrix.gpu }}"]
    env:
      GPU: ${{ matrix.gpu }}
    steps:
      - uses: actions/checkout@v4
      - name: Compile the shader as the project does
        run: |
          mkdir -p results
          glslc --target-env=vulkan1.2 -O shaders/matvec.comp -o matvec.spv
      - name: Its outputs are bit-exact
        run: vkreplay check "captures/$GPU" --spirv matvec.spv --json > "results/check-$GPU.json"
      - name: It keeps within its registers
        if: ${{ !cancelled() }}
        run: >
          vkreplay stats "captures/$GPU" --spirv matvec.spv --max-vgprs 128 --no-new-spills
          --json > "results/stats-$GPU.json"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.gpu }}
          path: results/

  report:
    needs: replay
    if: ${{ !cancelled() }}
    runs-on: self-hosted
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: results-*
          merge-multiple: true
          path: ${{ runner.temp }}/results
      - run: vkreplay report "$RUNNER_TEMP"/results/*.json -o report.html
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: report.html
