#include "config/sections/sections.hpp"
#include "config/targets.hpp"

namespace inferometer::config {

Setting until_precise_block() {
  return block("until_precise", "Ends each stage once a figure's 95% interval is narrow enough.",
               {
                   text("figure", "Such as `ttft.p95`.").required(),
                   number("within", "How far its bounds may be from it, as a share of it.")
                       .above(0)
                       .at_most(0.5)
                       .defaults_to("0.05"),
               })
      .closed();
}

std::optional<PrecisionPlan> read_until_precise(const Node& block, const Plan& plan, Findings& findings) {
  if (!block.is_set()) return std::nullopt;
  const Node& name = block["figure"];
  try {
    const expr::Figure figure = expr::parse_figure(name.text);
    if (!has_one_a_request(figure.metric) ||
        (!figure.is_mean && (figure.percentile == 0 || figure.percentile == 100))) {
      findings.refuse(name, "must be a mean or a percentile of " + list_metrics(has_one_a_request));
    } else if (const auto needed = setting_needed_for(figure, plan)) {
      findings.refuse(name, "would have no data", "set " + *needed);
    }
    return PrecisionPlan{expr::figure_name(figure), block["within"].number()};
  } catch (const Error& error) {
    const Diagnostic& cause = error.diagnostics().front();
    findings.refuse(name, "cannot be read: " + cause.problem, cause.hint);
    return std::nullopt;
  }
}

}  // namespace inferometer::config
