#include "layer/state/objects.h"

#include "common/base/error.h"
#include "common/spirv/shader_name.h"

namespace vkr::layer {

std::shared_ptr<KeepAlive> Retainable::retain() const {
  std::shared_ptr<KeepAlive> current = keep_alive.lock();
  if (!current) keep_alive = current = std::make_shared<KeepAlive>();
  return current;
}

const spirv::Interface* Pipeline::readable_interface() {
  std::call_once(interface_read, [&] {
    try {
      if (code)
        interface_found = std::make_shared<spirv::Interface>(spirv::read_interface(
            spirv::Module(code->words, "its shader"), state.entry_point, state.specialization));
    } catch (const Error& error) {
      interface_error = error.what();
    }
  });
  return interface_found.get();
}

const spirv::AddressLayout& Pipeline::address_layout() {
  std::call_once(address_layout_read, [&] {
    const spirv::Module module(code->words, "the shader");
    address_layout_found = spirv::find_address_layout(module, {module, state.specialization});
  });
  return address_layout_found;
}

std::string Pipeline::name_for(const std::string& debug_name) const {
  return debug_name.empty() && code ? spirv::shader_name(code->words, state.entry_point)
                                    : debug_name;
}

const spirv::Interface& Pipeline::interface() {
  if (readable_interface() == nullptr) throw Error::could_not("{}", interface_error);
  return *interface_found;
}

}  // namespace vkr::layer
