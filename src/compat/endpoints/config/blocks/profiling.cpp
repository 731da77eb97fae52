#include "compat/endpoints/config/blocks/blocks.hpp"
#include "config/base_url.hpp"

namespace inferometer::compat::endpoints {

Setting profiling_block() {
  std::vector<Setting> keys{
      choice("engine", "Runs this server's profiler during the measured phase.", {"vllm"}).alias("--profile"),
      list_of(text("urls", "The servers to profile. Unset: the endpoints.").secret(Secrecy::url))
          .used_with("engine", {"vllm"})
          .alias("--profile-urls"),
  };
  return block("profiling", "The server's own profiler.", std::move(keys)).always();
}

void read_profiling(const Node& profiling, Plan& plan, Findings& findings) {
  if (!profiling["engine"].is_set()) return;
  if (profiling["urls"].children.empty()) plan.server.profiled_urls = all_urls(plan.server);
  for (const Node& item : profiling["urls"].children) {
    for (const BaseUrl& url : read_base_urls(item, findings)) {
      if (!url.basic_credentials.empty())
        findings.refuse(item, "has a login, which is not sent to a profiler");
      plan.server.profiled_urls.push_back(url.address);
    }
  }
}

}  // namespace inferometer::compat::endpoints
