// Lets the end-to-end tests read data files directly:
//   bytes_driver list PATH               prints each file's name and size
//   bytes_driver split NAME CONFIG SPLIT the same, for a dataset on the hub
//   bytes_driver cat PATH                prints the files' content
//   bytes_driver twice FILE              opens it twice at once, and prints both
//   bytes_driver head FILE BYTES         prints the start, and exits
//   bytes_driver give-up FILE            prints it until standard input is closed

#include <fmt/core.h>

#include <iostream>
#include <thread>

#include "base/file.hpp"
#include "input/bytes.hpp"
#include "input/files.hpp"
#include "remote/hub_download.hpp"

namespace inferometer::workload {
namespace {

void list(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const auto size = input::stored_size(name);
    print(fmt::format("{} {}\n", name, size ? std::to_string(*size) : "?"));
  }
}

void copy(input::ByteSource& bytes) {
  std::string block(std::size_t{64} << 10U, '\0');
  while (const std::size_t count = bytes.read(block.data(), block.size())) print({block.data(), count});
}

void run(const std::vector<std::string>& words) {
  const std::string& command = words.at(0);
  const std::string& path = words.at(1);
  if (command == "list") {
    list(input::list_data_files(path));
  } else if (command == "split") {
    list(input::list_hub_files({.name = path, .config = words.at(2), .split = words.at(3)}));
  } else if (command == "cat") {
    for (const std::string& name : input::list_data_files(path)) copy(*input::open_bytes(name));
  } else if (command == "twice") {
    const auto first = input::open_bytes(path);
    copy(*input::open_bytes(path));
    copy(*first);
  } else if (command == "head") {
    std::string head;
    input::fill_to(std::stoul(words.at(2)), head, *input::open_bytes(path));
    print(head);
  } else {
    const std::stop_source stop;
    const std::jthread watcher{[&stop] {
      std::cin.get();
      stop.request_stop();
    }};
    const remote::StopWaitingOn waits{stop.get_token()};
    copy(*input::open_bytes(path));
  }
}

}  // namespace
}  // namespace inferometer::workload

int main(int count, char** values) try {
  inferometer::workload::run({values + 1, values + count});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
