// A small Vulkan application to try vkreplay on; it knows nothing of vkreplay. It multiplies a
// quantised matrix by a vector a few times, and checks the result on the CPU. With the argument
// --overflow, its last three products get an input on which the shader fails. With --dequantize, it
// expands a part of the matrix to floats instead.
#include <vulkan/vulkan.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string_view>
#include <vector>

namespace {

constexpr uint32_t kRows = 1024;
constexpr uint32_t kColumns = 4096;
constexpr uint32_t kBlocksPerRow = kColumns / 32;
constexpr uint32_t kThreads = 64;
constexpr uint32_t kRowsPerGroup = 2;
constexpr uint32_t kShader[] =
#include "matvec.spv.inc"
    ;
constexpr uint32_t kDenseRows = 64;
constexpr uint32_t kDequantizingShader[] =
#include "dequantize.spv.inc"
    ;

struct Block {
  float scale;
  uint32_t nibbles[4];
};

struct Data {
  Block weights[kRows * kBlocksPerRow];
  float x[kColumns];
  float y[kRows];
  float dense[kDenseRows * kColumns];
};

void check(VkResult result, const char* call) {
  if (result >= 0) return;
  std::fprintf(stderr, "matvec: %s returned %d\n", call, result);
  std::exit(1);
}
#define CHECK(call) check(call, #call)

// The objects live until the process ends.
class Application {
 public:
  explicit Application(bool dequantizes) : dequantizes_(dequantizes) {
    create_device();
    create_buffer();
    create_pipeline();
    create_set();
  }

  Data& data() const { return *data_; }
  const char* device_name() const { return properties_.deviceName; }

  void dispatch() const {
    const VkCommandBufferAllocateInfo allocation{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                                 nullptr, pool_, VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                                 1};
    VkCommandBuffer cmd = VK_NULL_HANDLE;
    CHECK(vkAllocateCommandBuffers(device_, &allocation, &cmd));
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, nullptr,
                                         VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    CHECK(vkBeginCommandBuffer(cmd, &begin));
    const uint32_t shape[] = {dequantizes_ ? kDenseRows : kRows, kColumns};
    vkCmdBindPipeline(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
    vkCmdBindDescriptorSets(cmd, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set_, 0, nullptr);
    vkCmdPushConstants(cmd, layout_, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof shape, shape);
    vkCmdDispatch(cmd, dequantizes_ ? kColumns : kRows / kRowsPerGroup, 1, 1);
    const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr,
                                  VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(cmd, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0,
                         1, &to_host, 0, nullptr, 0, nullptr);
    CHECK(vkEndCommandBuffer(cmd));
    VkSubmitInfo submit{VK_STRUCTURE_TYPE_SUBMIT_INFO};
    submit.commandBufferCount = 1;
    submit.pCommandBuffers = &cmd;
    CHECK(vkQueueSubmit(queue_, 1, &submit, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(queue_));
    vkFreeCommandBuffers(device_, pool_, 1, &cmd);
  }

 private:
  void create_device() {
    const VkApplicationInfo about{
        VK_STRUCTURE_TYPE_APPLICATION_INFO, nullptr, "matvec", 0, nullptr, 0, VK_API_VERSION_1_2};
    const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    const VkInstanceCreateInfo instance{
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, nullptr, 0, &about, 0, nullptr, 1, &extension};
    CHECK(vkCreateInstance(&instance, nullptr, &instance_));
    uint32_t count = 16;
    std::vector<VkPhysicalDevice> devices(count);
    CHECK(vkEnumeratePhysicalDevices(instance_, &count, devices.data()));
    check(count > 0 ? VK_SUCCESS : VK_ERROR_INITIALIZATION_FAILED, "the search for a device");
    for (uint32_t i = 0;
         i < count && (i == 0 || properties_.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU); ++i)
      vkGetPhysicalDeviceProperties(physical_ = devices[i], &properties_);

    std::vector<VkQueueFamilyProperties> families(count = 16);
    vkGetPhysicalDeviceQueueFamilyProperties(physical_, &count, families.data());
    uint32_t family = 0;
    while ((families.at(family).queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) ++family;
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &priority};
    const VkDeviceCreateInfo device{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, nullptr, 0, 1, &queue};
    CHECK(vkCreateDevice(physical_, &device, nullptr, &device_));
    vkGetDeviceQueue(device_, family, 0, &queue_);
    const VkCommandPoolCreateInfo pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0,
                                       family};
    CHECK(vkCreateCommandPool(device_, &pool, nullptr, &pool_));
  }

  void create_buffer() {
    const VkBufferCreateInfo info{VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, nullptr, 0, sizeof(Data),
                                  VK_BUFFER_USAGE_STORAGE_BUFFER_BIT};
    CHECK(vkCreateBuffer(device_, &info, nullptr, &buffer_));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device_, buffer_, &needs);
    VkPhysicalDeviceMemoryProperties types;
    vkGetPhysicalDeviceMemoryProperties(physical_, &types);
    constexpr VkMemoryPropertyFlags kMapped =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    VkDeviceMemory memory = VK_NULL_HANDLE;
    // Prefer device-local memory, if the host can map it.
    for (const VkMemoryPropertyFlags wanted :
         {kMapped | VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, kMapped})
      for (uint32_t i = 0; i < types.memoryTypeCount && memory == VK_NULL_HANDLE; ++i) {
        const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr,
                                              needs.size, i};
        if ((needs.memoryTypeBits >> i & 1) != 0 &&
            (types.memoryTypes[i].propertyFlags & wanted) == wanted)
          CHECK(vkAllocateMemory(device_, &allocation, nullptr, &memory));
      }
    CHECK(vkBindBufferMemory(device_, buffer_, memory, 0));
    CHECK(vkMapMemory(device_, memory, 0, VK_WHOLE_SIZE, 0, reinterpret_cast<void**>(&data_)));
  }

  void create_pipeline() {
    VkDescriptorSetLayoutBinding bindings[3];
    for (uint32_t i = 0; i < 3; ++i)
      bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    const VkDescriptorSetLayoutCreateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                              nullptr, 0, 3, bindings};
    CHECK(vkCreateDescriptorSetLayout(device_, &set, nullptr, &set_layout_));
    const VkPushConstantRange push{VK_SHADER_STAGE_COMPUTE_BIT, 0, 8};
    const VkPipelineLayoutCreateInfo layout{
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &set_layout_, 1, &push};
    CHECK(vkCreatePipelineLayout(device_, &layout, nullptr, &layout_));

    const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                        dequantizes_ ? sizeof kDequantizingShader : sizeof kShader,
                                        dequantizes_ ? kDequantizingShader : kShader};
    VkShaderModule module = VK_NULL_HANDLE;
    CHECK(vkCreateShaderModule(device_, &code, nullptr, &module));
    const uint32_t values[] = {kThreads, kRowsPerGroup};
    const VkSpecializationMapEntry entries[] = {{0, 0, 4}, {1, 4, 4}};
    const VkSpecializationInfo constants{2, entries, sizeof values, values};
    const VkComputePipelineCreateInfo info{
        VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        nullptr,
        0,
        {VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0,
         VK_SHADER_STAGE_COMPUTE_BIT, module, "main", &constants},
        layout_};
    CHECK(vkCreateComputePipelines(device_, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline_));

    const VkDebugUtilsObjectNameInfoEXT name{
        VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, nullptr, VK_OBJECT_TYPE_PIPELINE,
        reinterpret_cast<uint64_t>(pipeline_), dequantizes_ ? "dequantize_q4" : "matvec_q4"};
    const auto set_name = reinterpret_cast<PFN_vkSetDebugUtilsObjectNameEXT>(
        vkGetInstanceProcAddr(instance_, "vkSetDebugUtilsObjectNameEXT"));
    CHECK(set_name(device_, &name));
  }

  void create_set() {
    const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 3};
    const VkDescriptorPoolCreateInfo info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size};
    VkDescriptorPool pool = VK_NULL_HANDLE;
    CHECK(vkCreateDescriptorPool(device_, &info, nullptr, &pool));
    const VkDescriptorSetAllocateInfo allocation{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                                 nullptr, pool, 1, &set_layout_};
    CHECK(vkAllocateDescriptorSets(device_, &allocation, &set_));
    const VkDescriptorBufferInfo ranges[] = {
        {buffer_, offsetof(Data, weights), sizeof(Data::weights)},
        {buffer_, offsetof(Data, x), sizeof(Data::x)},
        {buffer_, dequantizes_ ? offsetof(Data, dense) : offsetof(Data, y),
         dequantizes_ ? sizeof(Data::dense) : sizeof(Data::y)}};
    const VkWriteDescriptorSet write{
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, nullptr, set_,  0, 0, 3,
        VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,      nullptr, ranges};
    vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
  }

  bool dequantizes_;
  VkInstance instance_ = VK_NULL_HANDLE;
  VkPhysicalDevice physical_ = VK_NULL_HANDLE;
  VkPhysicalDeviceProperties properties_{};
  VkDevice device_ = VK_NULL_HANDLE;
  VkQueue queue_ = VK_NULL_HANDLE;
  VkCommandPool pool_ = VK_NULL_HANDLE;
  VkBuffer buffer_ = VK_NULL_HANDLE;
  Data* data_ = nullptr;
  VkDescriptorSetLayout set_layout_ = VK_NULL_HANDLE;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VkPipeline pipeline_ = VK_NULL_HANDLE;
  VkDescriptorSet set_ = VK_NULL_HANDLE;
};

float weight_at(const std::vector<Block>& weights, size_t row, size_t column) {
  const Block& block = weights[row * kBlocksPerRow + column / 32];
  const uint32_t nibble = block.nibbles[column % 32 / 8] >> (column % 8 * 4) & 15;
  return (static_cast<float>(nibble) - 8) * block.scale;
}

bool is_product_right(const std::vector<Block>& weights, const std::vector<float>& x,
                      const Data& data, size_t row) {
  double sum = 0;
  for (size_t column = 0; column < kColumns; ++column)
    sum += static_cast<double>(weight_at(weights, row, column)) * x[column];
  return std::abs(data.y[row] - sum) < 1e-3;
}

bool is_dense_row_right(const std::vector<Block>& weights, const Data& data, size_t row) {
  for (size_t column = 0; column < kColumns; ++column)
    if (data.dense[row * kColumns + column] != weight_at(weights, row, column)) return false;
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const bool overflows = argc > 1 && std::string_view(argv[1]) == "--overflow";
  const bool dequantizes = argc > 1 && std::string_view(argv[1]) == "--dequantize";
  std::mt19937 random(1);
  const auto bits = [&] { return static_cast<uint32_t>(random()); };
  const auto unit = [&] { return static_cast<float>(bits() % 2001) / 1000 - 1; };
  std::vector<Block> weights(size_t{kRows} * kBlocksPerRow);
  for (Block& block : weights) block = {unit() / 64, {bits(), bits(), bits(), bits()}};
  std::vector<float> x(kColumns);
  for (float& value : x) value = unit();

  const Application application(dequantizes);
  std::copy(weights.begin(), weights.end(), application.data().weights);
  for (int i = 0; i < 8; ++i) {
    if (overflows && i == 5) x[100] = x[101] = 1e38F;
    std::copy(x.begin(), x.end(), application.data().x);
    application.dispatch();
  }

  const uint32_t rows = dequantizes ? kDenseRows : kRows;
  size_t wrong = 0;
  for (size_t row = 0; row < rows; ++row)
    if (dequantizes ? !is_dense_row_right(weights, application.data(), row)
                    : !is_product_right(weights, x, application.data(), row))
      ++wrong;
  std::printf("matvec: %u x %u on %s, %zu rows wrong\n", rows, kColumns, application.device_name(),
              wrong);
  return wrong == 0 ? 0 : 1;
}
