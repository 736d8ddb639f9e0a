// Keeps track of what happens between the dispatches of a queue: barriers, transfers, waits and the
// work of other queues. It is done only for a sequence, and for a trace.
#pragma once

#include "layer/state/device.h"

namespace vkr::layer {

// The masks may have the bits of VK_KHR_synchronization2. `limit` is the memory that the barrier is
// for, unless it is a global one.
QueueCommand barrier_command(uint64_t src_stages, uint64_t src_access, uint64_t dst_stages,
                             uint64_t dst_access, std::optional<Place> limit = {});

Place place_in(const Buffer& buffer, Range range);
// These return nothing for an object whose memory is not known. The size may be VK_WHOLE_SIZE.
std::optional<Place> place_in(Device& device, VkBuffer handle, uint64_t offset,
                              uint64_t size_bytes);
std::optional<Place> place_of(Device& device, VkImage handle);
std::optional<Place> place_at_address(Device& device, uint64_t address, uint64_t size_bytes);

// The caller of the next three holds the queue's mutex.
void note_submission(Device& device, Queue& queue, bool waits_for_semaphore);
void note_command(Queue& queue, const QueueCommand& command);
void tell_other_queues(Device& device, const Queue& queue, const Recording& recording);

}  // namespace vkr::layer
