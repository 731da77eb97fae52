#include "config/sections/sections.hpp"

namespace inferometer::config {

Setting study_section() {
  const Setting limits =
      block("search", "The same, within limits.",
            {number("min", "The lowest load to try.").within(1e-6, 1e9),
             number("max", "The highest load to try.").within(1e-6, 1e9),
             number("resolution", "How close to come, as a share of the load.").within(0, 1)})
          .closed();
  const Setting one_case =
      block("cases", "Named settings to compare. Each runs the whole grid.",
            {text("name", "What the results call it.").required(),
             object("set", "Flags and keys with this case's values, such as `{url: ..., gpus: 2}`."),
             list_of(text("command", "Starts this case's server, in place of `study.command`."))})
          .closed();
  return block(
             "study", "What `inferometer study` runs.",
             {object("vary", "The grid: a list of values for each flag, key or variable of the command."),
              list_of(one_case),
              list_of(text("command",
                           "A program and its arguments, which start the server and stay in the foreground. "
                           "`{KEY}` becomes the point's value of a varied key. No shell reads them.")),
              integer("repeat", "How often each point runs.").within(1, 100).defaults_to("1"),
              either({boolean("search", "Make each point a search for the highest load within the targets."),
                      limits})})
      .closed();
}

}  // namespace inferometer::config
