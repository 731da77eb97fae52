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

Setting circuit_breakers_section() {
  std::vector<Setting> keys{
      text("name", "What `load.circuit_breakers` calls it.").required(),
      block("metrics", "JMESPath expressions over each finished request.",
            {
                list_of(text("matches", "Choose the requests to watch.")).required(),
                list_of(text("rules", "Choose the hits among them.")).defaults_to("[]"),
            })
          .required(),
      list_of(
          block(
              "triggers", "When the breaker opens.",
              {
                  choice("type", "Hits in a row, or their share of a window.",
                         {"consecutive", "rate_over_window"})
                      .required(),
                  number("threshold", "That count, or that share.").at_least(0).required(),
                  seconds("window_sec", "The window's length.").above(0),
                  integer("min_samples", "Requests that the window must hold.").at_least(0).defaults_to("0"),
              }))
          .required(),
  };
  return list_of(block("circuit_breakers", "Rules that stop a run early.", std::move(keys))).unbuilt();
}

}  // namespace inferometer::config
