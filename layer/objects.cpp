#include "layer/objects.h"

#include "common/base/error.h"

namespace vkr::layer {

std::shared_ptr<Loan> Lendable::borrow() const {
  std::shared_ptr<Loan> current = loan.lock();
  if (!current) loan = current = std::make_shared<Loan>();
  return current;
}

const spirv::Interface* Pipeline::readable_interface() {
  std::call_once(interface_read, [&] {
    try {
      if (code)
        interface_found = spirv::read_interface(spirv::Module(code->words, "its shader"),
                                                state.entry_point, state.specialization);
    } catch (const Error& error) {
      interface_error = error.what();
    }
  });
  return interface_found ? &*interface_found : nullptr;
}

const spirv::Interface& Pipeline::interface() {
  if (readable_interface() == nullptr) throw Error::could_not("{}", interface_error);
  return *interface_found;
}

}  // namespace vkr::layer
