#include <fmt/core.h>

#include <filesystem>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/endpoints/commands.hpp"
#include "cli/endpoints/loading.hpp"
#include "config/endpoints/templates.hpp"
#include "config/yaml_reader.hpp"

namespace inferometer::cli::endpoints {

int validate_yaml_command(const Arguments& arguments) {
  std::string file;
  bool verbose = false;
  Options options{"validate-yaml", "Checks a config of mlcommons/endpoints, without network or data files."};
  options.add("-c,--config", "FILE", "The config.", file);
  options.require("--config");
  options.add_switch("-v,--verbose", "Also prints it with its defaults, and without its secrets.", verbose);
  return or_exit(exit_bad_input, [&] {
    if (!options.parse(arguments)) return exit_ok;
    const config::endpoints::Config config = load_config({"--config=" + file}, std::nullopt);
    print(verbose ? config::endpoints::saved_yaml(config.settings) : printable(file) + " is valid\n");
    return exit_ok;
  });
}

int init_command(const Arguments& arguments) {
  using config::endpoints::Template;
  const std::string kinds = config::list_words(names_of(Template{}));
  std::string name;
  Options options{"init", "Writes KIND_template.yaml, a config for `benchmark from-config`."};
  options.add("kind", "offline|online|concurrency|eval|submission", "The KIND of config.", name);
  if (!options.parse(arguments)) return exit_ok;
  const auto kind = from_name<Template>(name);
  if (!kind) throw UsageError{"init must be followed by " + kinds};
  return or_exit(exit_set_up, [&] {
    const std::string file = name + "_template.yaml";
    const std::string yaml = config::endpoints::template_yaml(*kind);
    std::error_code ignored;
    if (std::filesystem::exists(file, ignored) && read_file(file, config::max_config_bytes) != yaml)
      throw Error{
          Diagnostic{.file = file, .problem = "this file exists", .hint = "move it away, or remove it"}};
    replace_file(file, yaml);
    print(fmt::format("Wrote {}\n", file));
    return exit_ok;
  });
}

}  // namespace inferometer::cli::endpoints
