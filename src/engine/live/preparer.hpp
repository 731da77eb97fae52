#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "engine/live/prepared.hpp"
#include "engine/live/reuse.hpp"
#include "model/plan.hpp"
#include "model/request.hpp"
#include "net/http_client.hpp"
#include "wire/body_writer.hpp"
#include "wire/request_head.hpp"

namespace inferometer::engine {

// Looks up the host of each URL and loads the certificates. Throws Error.
std::vector<net::Endpoint> endpoints_of(const Plan& plan);

// Turns requests into bytes for the plan's server. Thread-safe.
class Preparer {
 public:
  // `lengths_known` is false when prompts were sized with a stand-in for the model's tokenizer.
  Preparer(const Plan& plan, bool lengths_known);

  std::unique_ptr<Prepared> prepare(const Request& request) const;

  // The coming stage as reports number it, which span ids depend on. Only while nothing is being prepared.
  void start_stage(StageId stage, bool keep_bodies) {
    reported_ = stage;
    keep_bodies_ = keep_bodies;
  }

 private:
  // Also starts the request's span, if the run is traced.
  std::vector<Header> own_headers(const Request& request, Record& record) const;

  const Plan& plan_;
  std::vector<std::string> urls_;
  std::string id_prefix_;
  wire::BodyWriter bodies_;
  std::array<std::vector<wire::RequestFramer>, api_table.size()> framers_;  // By API, and then by URL.
  bool lengths_known_, keep_bodies_ = false;
  StageId reported_;
  mutable ReuseEstimator reuse_;
};

}  // namespace inferometer::engine
