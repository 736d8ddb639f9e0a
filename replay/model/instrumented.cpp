#include "replay/model/instrumented.h"

#include "common/json/json.h"

namespace vkr {

void fields_of(Fields& f, CaseValue& value) {
  f.stored([&] { return value.literal ? Json(*value.literal) : Json("default"); },
           [&](const Field& field) {
             if (field.json().is_number_integer()) value.literal = field.json().get<int64_t>();
           });
}

}  // namespace vkr
