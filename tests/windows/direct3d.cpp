// Runs an HLSL compute shader through Direct3D 12 or 11, and prints a hash of its output.
// usage: direct3d 12|11
#include <d3d11.h>
#include <d3d12.h>
#include <d3dcompiler.h>
#include <wrl/client.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

using Microsoft::WRL::ComPtr;

constexpr UINT kCount = 1 << 14;
constexpr UINT kSizeBytes = 4 * kCount;
constexpr int kFrames = 24;
// With one thread in a group, it leaves most of a processor idle.
constexpr std::string_view kShader = R"(
RWByteAddressBuffer values : register(u0);
[numthreads(1, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
  float s = 0;
  [loop] for (uint n = 0; n < 60; ++n) s = s * 0.75 + id.x;
  values.Store(4 * id.x, asuint(s));
})";

#define CHECK(call) check(call, #call)
void check(HRESULT result, const char* call) {
  if (SUCCEEDED(result)) return;
  std::fprintf(stderr, "%s failed with %#lx\n", call, result);
  std::exit(1);
}

void print_result(const void* data) {
  UINT hash = 0;
  for (UINT i = 0; i < kCount; ++i) hash = hash * 31 + static_cast<const UINT*>(data)[i];
  std::printf("result %08x\n", hash);
}

ComPtr<ID3D12Resource> make_buffer(ID3D12Device* device, D3D12_HEAP_TYPE heap_type,
                                   D3D12_RESOURCE_FLAGS flags, D3D12_RESOURCE_STATES state) {
  const D3D12_HEAP_PROPERTIES heap{heap_type};
  const D3D12_RESOURCE_DESC about{
      D3D12_RESOURCE_DIMENSION_BUFFER, 0,    kSizeBytes, 1, 1, 1, DXGI_FORMAT_UNKNOWN, {1, 0},
      D3D12_TEXTURE_LAYOUT_ROW_MAJOR,  flags};
  ComPtr<ID3D12Resource> buffer;
  CHECK(device->CreateCommittedResource(&heap, D3D12_HEAP_FLAG_NONE, &about, state, nullptr,
                                        IID_PPV_ARGS(&buffer)));
  return buffer;
}

void run_12(ID3DBlob* code) {
  ComPtr<ID3D12Device> device;
  CHECK(D3D12CreateDevice(nullptr, D3D_FEATURE_LEVEL_11_0, IID_PPV_ARGS(&device)));
  const D3D12_ROOT_PARAMETER parameter{D3D12_ROOT_PARAMETER_TYPE_UAV};
  const D3D12_ROOT_SIGNATURE_DESC signature{1, &parameter};
  ComPtr<ID3DBlob> serialized;
  CHECK(
      D3D12SerializeRootSignature(&signature, D3D_ROOT_SIGNATURE_VERSION_1, &serialized, nullptr));
  ComPtr<ID3D12RootSignature> root;
  CHECK(device->CreateRootSignature(0, serialized->GetBufferPointer(), serialized->GetBufferSize(),
                                    IID_PPV_ARGS(&root)));
  const D3D12_COMPUTE_PIPELINE_STATE_DESC state{root.Get(),
                                                {code->GetBufferPointer(), code->GetBufferSize()}};
  ComPtr<ID3D12PipelineState> pipeline;
  CHECK(device->CreateComputePipelineState(&state, IID_PPV_ARGS(&pipeline)));
  const auto values =
      make_buffer(device.Get(), D3D12_HEAP_TYPE_DEFAULT, D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS,
                  D3D12_RESOURCE_STATE_UNORDERED_ACCESS);
  const auto copy = make_buffer(device.Get(), D3D12_HEAP_TYPE_READBACK, D3D12_RESOURCE_FLAG_NONE,
                                D3D12_RESOURCE_STATE_COPY_DEST);

  constexpr D3D12_COMMAND_LIST_TYPE kType = D3D12_COMMAND_LIST_TYPE_DIRECT;
  const D3D12_COMMAND_QUEUE_DESC about_queue{kType};
  ComPtr<ID3D12CommandQueue> queue;
  ComPtr<ID3D12CommandAllocator> allocator;
  ComPtr<ID3D12Fence> fence;
  CHECK(device->CreateCommandQueue(&about_queue, IID_PPV_ARGS(&queue)));
  CHECK(device->CreateCommandAllocator(kType, IID_PPV_ARGS(&allocator)));
  CHECK(device->CreateFence(0, D3D12_FENCE_FLAG_NONE, IID_PPV_ARGS(&fence)));
  for (int frame = 1; frame <= kFrames; ++frame) {
    ComPtr<ID3D12GraphicsCommandList> list;
    CHECK(
        device->CreateCommandList(0, kType, allocator.Get(), pipeline.Get(), IID_PPV_ARGS(&list)));
    list->SetComputeRootSignature(root.Get());
    list->SetComputeRootUnorderedAccessView(0, values->GetGPUVirtualAddress());
    list->Dispatch(kCount, 1, 1);
    D3D12_RESOURCE_BARRIER barrier{D3D12_RESOURCE_BARRIER_TYPE_TRANSITION};
    barrier.Transition = {values.Get(), 0, D3D12_RESOURCE_STATE_UNORDERED_ACCESS,
                          D3D12_RESOURCE_STATE_COPY_SOURCE};
    list->ResourceBarrier(1, &barrier);
    list->CopyResource(copy.Get(), values.Get());
    std::swap(barrier.Transition.StateBefore, barrier.Transition.StateAfter);
    list->ResourceBarrier(1, &barrier);
    CHECK(list->Close());
    ID3D12CommandList* const submitted = list.Get();
    queue->ExecuteCommandLists(1, &submitted);
    CHECK(queue->Signal(fence.Get(), frame));
    CHECK(fence->SetEventOnCompletion(frame, nullptr));
    CHECK(allocator->Reset());
  }
  void* data = nullptr;
  CHECK(copy->Map(0, nullptr, &data));
  print_result(data);
}

void run_11(ID3DBlob* code) {
  ComPtr<ID3D11Device> device;
  ComPtr<ID3D11DeviceContext> context;
  CHECK(D3D11CreateDevice(nullptr, D3D_DRIVER_TYPE_HARDWARE, nullptr, 0, nullptr, 0,
                          D3D11_SDK_VERSION, &device, nullptr, &context));
  ComPtr<ID3D11ComputeShader> shader;
  CHECK(device->CreateComputeShader(code->GetBufferPointer(), code->GetBufferSize(), nullptr,
                                    &shader));
  static const float kZeros[kCount] = {};
  const D3D11_SUBRESOURCE_DATA start{kZeros};
  const D3D11_BUFFER_DESC about_values{kSizeBytes, D3D11_USAGE_DEFAULT, D3D11_BIND_UNORDERED_ACCESS,
                                       0, D3D11_RESOURCE_MISC_BUFFER_ALLOW_RAW_VIEWS};
  const D3D11_BUFFER_DESC about_copy{kSizeBytes, D3D11_USAGE_STAGING, 0, D3D11_CPU_ACCESS_READ};
  ComPtr<ID3D11Buffer> values;
  ComPtr<ID3D11Buffer> copy;
  ComPtr<ID3D11UnorderedAccessView> view;
  CHECK(device->CreateBuffer(&about_values, &start, &values));
  CHECK(device->CreateBuffer(&about_copy, nullptr, &copy));
  D3D11_UNORDERED_ACCESS_VIEW_DESC about_view{DXGI_FORMAT_R32_TYPELESS, D3D11_UAV_DIMENSION_BUFFER};
  about_view.Buffer = {0, kCount, D3D11_BUFFER_UAV_FLAG_RAW};
  CHECK(device->CreateUnorderedAccessView(values.Get(), &about_view, &view));
  context->CSSetShader(shader.Get(), nullptr, 0);
  context->CSSetUnorderedAccessViews(0, 1, view.GetAddressOf(), nullptr);
  for (int frame = 1; frame <= kFrames; ++frame) {
    context->Dispatch(kCount, 1, 1);
    context->CopyResource(copy.Get(), values.Get());
    D3D11_MAPPED_SUBRESOURCE mapped{};
    CHECK(context->Map(copy.Get(), 0, D3D11_MAP_READ, 0, &mapped));
    if (frame == kFrames) print_result(mapped.pData);
    context->Unmap(copy.Get(), 0);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  ComPtr<ID3DBlob> code;
  CHECK(D3DCompile(kShader.data(), kShader.size(), nullptr, nullptr, nullptr, "main", "cs_5_0", 0,
                   0, &code, nullptr));
  (argv[1] == std::string_view("12") ? run_12 : run_11)(code.Get());
  return 0;
}
