// Has VkFFT transform a picture of complex noise, and writes the spectrum.
// usage: vkfft WIDTH HEIGHT REPEATS OUTPUT
#define VKFFT_BACKEND 0
#include <glslang/Public/resource_limits_c.h>
#include <time.h>
#include <vkFFT.h>

#define CHECK(call) check(call, #call)
#define ONE_OF(type, ...) (&(type){__VA_ARGS__})

static VkPhysicalDevice gpu;
static VkDevice device;
static VkQueue queue;
static VkCommandPool pool;

static void check(int result, const char* call) {
  if (result == 0) return;
  fprintf(stderr, "%s gave %d\n", call, result);
  exit(1);
}

// The first queue family of the first device has to support compute.
static void open_device(void) {
  const VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                         .apiVersion = VK_API_VERSION_1_1};
  VkInstance instance;
  CHECK(vkCreateInstance(ONE_OF(VkInstanceCreateInfo, VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                .pApplicationInfo = &application),
                         NULL, &instance));
  uint32_t count = 1;
  CHECK(vkEnumeratePhysicalDevices(instance, &count, &gpu) < 0 || count == 0);
  const VkDeviceQueueCreateInfo queues = {VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                          .queueCount = 1, .pQueuePriorities = ONE_OF(float, 1)};
  CHECK(vkCreateDevice(gpu,
                       ONE_OF(VkDeviceCreateInfo, VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                              .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues),
                       NULL, &device));
  vkGetDeviceQueue(device, 0, 0, &queue);
  CHECK(vkCreateCommandPool(
      device, ONE_OF(VkCommandPoolCreateInfo, VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO), NULL,
      &pool));
}

// With `mapped`, the buffer is in host memory.
static VkBuffer make_buffer(uint64_t size_bytes, void** mapped) {
  const VkBufferUsageFlags usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                   VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                   VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  VkBuffer buffer;
  CHECK(vkCreateBuffer(device,
                       ONE_OF(VkBufferCreateInfo, VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                              .size = size_bytes, .usage = usage),
                       NULL, &buffer));
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(device, buffer, &needs);
  VkPhysicalDeviceMemoryProperties types;
  vkGetPhysicalDeviceMemoryProperties(gpu, &types);
  const VkMemoryPropertyFlags wanted =
      mapped ? VK_MEMORY_PROPERTY_HOST_COHERENT_BIT | VK_MEMORY_PROPERTY_HOST_CACHED_BIT
             : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  uint32_t type = 0;
  while (!(needs.memoryTypeBits >> type & 1) ||
         (types.memoryTypes[type].propertyFlags & wanted) != wanted)
    CHECK(++type == types.memoryTypeCount);
  VkDeviceMemory memory;
  CHECK(vkAllocateMemory(device,
                         ONE_OF(VkMemoryAllocateInfo, VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                .allocationSize = needs.size, .memoryTypeIndex = type),
                         NULL, &memory));
  CHECK(vkBindBufferMemory(device, buffer, memory, 0));
  if (mapped) CHECK(vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, mapped));
  return buffer;
}

static VkCommandBuffer begin(void) {
  VkCommandBuffer commands;
  CHECK(vkAllocateCommandBuffers(
      device,
      ONE_OF(VkCommandBufferAllocateInfo, VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
             .commandPool = pool, .commandBufferCount = 1),
      &commands));
  CHECK(vkBeginCommandBuffer(
      commands, ONE_OF(VkCommandBufferBeginInfo, VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO)));
  return commands;
}

static void finish(VkCommandBuffer commands) {
  const VkMemoryBarrier all = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_MEMORY_WRITE_BIT,
                               VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all,
                       0, NULL, 0, NULL);
  CHECK(vkEndCommandBuffer(commands));
  CHECK(vkQueueSubmit(queue, 1,
                      ONE_OF(VkSubmitInfo, VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1,
                             .pCommandBuffers = &commands),
                      VK_NULL_HANDLE));
  CHECK(vkQueueWaitIdle(queue));
  vkFreeCommandBuffers(device, pool, 1, &commands);
}

static void copy(VkBuffer from, VkBuffer to, uint64_t size_bytes) {
  VkCommandBuffer commands = begin();
  vkCmdCopyBuffer(commands, from, to, 1, ONE_OF(VkBufferCopy, .size = size_bytes));
  finish(commands);
}

static double now_s(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + 1e-9 * time.tv_nsec;
}

int main(int argc, char** argv) {
  CHECK(argc != 5);
  const uint64_t width = atoi(argv[1]), height = atoi(argv[2]);
  uint64_t size_bytes = 2 * sizeof(float) * width * height;
  open_device();
  float* values;
  VkBuffer staging = make_buffer(size_bytes, (void**)&values);
  VkBuffer picture = make_buffer(size_bytes, NULL), spectrum = make_buffer(size_bytes, NULL);
  for (uint64_t i = 0; i < 2 * width * height; ++i) values[i] = (float)drand48() - 0.5f;
  copy(staging, picture, size_bytes);

  VkFence fence;
  CHECK(vkCreateFence(device, ONE_OF(VkFenceCreateInfo, VK_STRUCTURE_TYPE_FENCE_CREATE_INFO), NULL,
                      &fence));
  // The picture stays as it is, so each repeat gives the same spectrum.
  const VkFFTConfiguration configuration = {.FFTdim = 2,
                                            .size = {width, height, 1},
                                            .physicalDevice = &gpu,
                                            .device = &device,
                                            .queue = &queue,
                                            .commandPool = &pool,
                                            .fence = &fence,
                                            .isInputFormatted = 1,
                                            .inputBuffer = &picture,
                                            .inputBufferSize = &size_bytes,
                                            .buffer = &spectrum,
                                            .bufferSize = &size_bytes,
                                            .makeForwardPlanOnly = 1};
  static VkFFTApplication fft;
  CHECK(initializeVkFFT(&fft, configuration));
  const double start_s = now_s();
  for (int left = atoi(argv[3]); left > 0; --left) {
    VkCommandBuffer commands = begin();
    CHECK(VkFFTAppend(&fft, -1, ONE_OF(VkFFTLaunchParams, .commandBuffer = &commands)));
    finish(commands);
  }
  printf("seconds %f\n", now_s() - start_s);

  copy(spectrum, staging, size_bytes);
  FILE* output = fopen(argv[4], "wb");
  CHECK(!output || fwrite(values, size_bytes, 1, output) != 1 || fclose(output) != 0);
  return 0;
}
