// How the types go to a worker that a Wire cannot carry member by member.
#pragma once

#include "common/base/wire.h"
#include "common/format/capture_folder.h"
#include "common/format/shader.h"
#include "replay/model/json.h"

namespace vkr {

void carry_on(Wire& wire, Step& step);
void carry_on(Wire& wire, Capture& capture);
void carry_on(Wire& wire, Pass& pass);
void carry_on(Wire& wire, Shader& shader);
void carry_on(Wire& wire, CaptureFolder& folder);
void carry_on(Wire& wire, Expression& expression);

// A result struct goes as its JSON.
template <typename T>
requires requires(T value, Fields& f) { value.fields(f); }
void carry_on(Wire& wire, T& value) {
  std::string json = wire.reads() ? "" : write_json(field_list(value), JsonLayout::kOneLine);
  wire(json);
  if (wire.reads()) JsonDocument(json, "a message of the worker").read(field_list(value));
}

}  // namespace vkr
