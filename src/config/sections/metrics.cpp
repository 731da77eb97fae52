#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {

Setting metrics_section() {
  std::vector<Setting> keys{
      choice("type", "`default` collects nothing.", {"prometheus", "default"}).required(),
      block("prometheus", "The Prometheus server that scrapes them.",
            {
                seconds("scrape_interval", "How often it scrapes.").defaults_to("15"),
                text("url", "Its address.").secret(Secrecy::url),
                list_of(text("filters", "Label matchers for every query.")).defaults_to("[]"),
                boolean("google_managed", "Queries Google's managed service.").defaults_to("false"),
            })
          .used_with("type", {"prometheus"})
          .unbuilt(),
  };
  return block("metrics", "The server's own metrics.", std::move(keys));
}

}  // namespace inferometer::config
