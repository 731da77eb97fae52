#include "base/file.hpp"
#include "base/log.hpp"
#include "cli/config_options.hpp"
#include "study/describe/account.hpp"

namespace inferometer::cli {

int describe_command(const Arguments& arguments) {
  std::string config_file;
  bool as_json = false;
  ConfigOptions options{"describe",
                        "Prints the rate, burstiness, lengths and shared prefixes of FILE, a trace, a "
                        "gateway's log or a dataset. "
                        "It takes a run's flags for reading one, such as `--tokenizer`, `--duration` and "
                        "`--load.trace.columns`.",
                        "server: {type: sim}\ndata: {overflow: send}"};
  std::string file;
  options.add("FILE", "", "The trace, log or dataset.", file).is_required = true;
  options.add("--imitate", "CONFIG", "Also write a config that imitates it, without its text.", config_file);
  options.add_switch("--json", "Print one JSON object, and no table.", as_json);
  if (!options.read(arguments)) return exit_ok;
  const study::FileKind kind =
      options.sets("--load.trace.columns") ? study::FileKind::timed : study::kind_of_file(file);
  if (kind == study::FileKind::timed) {
    options.imply("--replay", file);
  } else {
    options.imply(kind == study::FileKind::dataset ? "--dataset" : "--data.trace.file", file);
  }
  const study::Traffic traffic = study::read_traffic(options.load().plan);
  if (!config_file.empty()) {
    console::write_new_config(config_file, study::imitating_config(traffic));
    log::info("Wrote " + config_file);
  }
  print(as_json ? study::traffic_json(traffic) : study::traffic_text(traffic, console::has_colour()));
  return exit_ok;
}

}  // namespace inferometer::cli
