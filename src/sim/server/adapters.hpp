#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::sim {

struct Adapter {
  std::string name;
  std::string path, base_model;  // Only shown; either may be empty.
};

// One item of --lora-modules: a JSON object, or NAME=PATH as vLLM also takes. Throws Error.
Adapter parse_lora_module(std::string_view text);

// The LoRA adapters that a request may name as its model. Any thread may use them.
class Adapters {
 public:
  Adapters() = default;
  Adapters(const Adapters& other) : known_{other.list()} {}
  Adapters& operator=(const Adapters& other);

  // Replaces one of the same name. Throws Refusal.
  void add(Adapter adapter, const std::vector<std::string>& model_names);
  bool remove(std::string_view name);

  bool contains(std::string_view name) const;
  std::vector<Adapter> list() const;  // Oldest first.

 private:
  mutable std::mutex mutex_;
  std::vector<Adapter> known_;
};

}  // namespace inferometer::sim
