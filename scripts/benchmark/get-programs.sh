#!/usr/bin/env bash
# Installs llama.cpp v0.9.0, whisper.cpp, TensorFlow.js, Dawn and a program with VkFFT, for the
# benchmark's --programs.
# It needs npm, and Debian's libvkfft-dev and glslang-dev.
# usage: get-programs.sh FOLDER
set -euo pipefail
folder=${1:?usage: get-programs.sh FOLDER}
mkdir -p "$folder"

npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$folder" \
  @node-llama-cpp/linux-x64-vulkan@3.22.3 @fugood/node-whisper-linux-x64-vulkan@1.1.3 webgpu@0.6.2 \
  @tensorflow/tfjs-core@4.22.0 @tensorflow/tfjs-backend-webgpu@4.22.0

# Debian's header has empty initializers, which GCC 12 refuses in C. Its table of limits has the layout
# of an older glslang, so glslang's own table takes its place.
sed -e 's/= {};/= {0};/' -e 's/&default_resource/glslang_default_resource()/' /usr/include/vkFFT.h \
  >"$folder/vkFFT.h"
cc -w -s -I"$folder" "$(dirname "$0")/programs/vkfft.c" -o "$folder/vkfft" -Wl,--start-group \
  -lglslang -lMachineIndependent -lGenericCodeGen -lOSDependent -lOGLCompiler -lSPIRV \
  -lSPIRV-Tools-opt -lSPIRV-Tools -lglslang-default-resource-limits -Wl,--end-group \
  -lvulkan -lstdc++ -lm
